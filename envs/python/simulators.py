"""SMAC, SMACv2 and Google Research Football, set up as HARL's configs mean them."""

from __future__ import annotations

import importlib
import re
import sys
from typing import Any

from .adapters import Adapter, Step
from .spaces import Box, Discrete, UnsupportedError, np

GAME = "and StarCraft II with the maps, as its README says"
SMAC_HELP = f"`pip install git+https://github.com/oxwhirl/smac.git` {GAME}"
SMACV2_HELP = f"`pip install git+https://github.com/oxwhirl/smacv2.git` {GAME}"

#: The share of each unit type in a team, and the types that may not make up a team alone.
RACES: dict[str, tuple[dict[str, float], list[str]]] = {
    "protoss": ({"stalker": 0.45, "zealot": 0.45, "colossus": 0.1}, []),
    "terran": ({"marine": 0.45, "marauder": 0.45, "medivac": 0.1}, ["medivac"]),
    "zerg": ({"zergling": 0.45, "baneling": 0.1, "hydralisk": 0.45}, ["baneling"]),
}


def require(module: str, advice: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f"{sys.executable} has no module {error.name!r}; install it with {advice}, "
            "or name another interpreter with --python"
        ) from None


def smac(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Any:
    return require("smac.env", SMAC_HELP).StarCraft2Env(**{**arguments, "seed": seed, **kwargs})


def smacv2(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Any:
    name = arguments["map_name"]
    parts = re.fullmatch(rf"({'|'.join(RACES)})_([1-9]\d*)_vs_([1-9]\d*)", name)
    if not parts:
        raise UnsupportedError(
            f"map_name is {name!r}; it must be RACE_N_vs_M, with a race of {', '.join(RACES)}"
        )
    shares, never_alone = RACES[parts[1]]
    teams = {
        "dist_type": "weighted_teams",
        "unit_types": list(shares),
        "weights": list(shares.values()),
        "observe": True,
    }
    if never_alone:
        teams["exception_unit_types"] = never_alone
    starts = {"dist_type": "surrounded_and_reflect", "p": 0.5, "map_x": 32, "map_y": 32}
    settings = {
        "map_name": f"10gen_{parts[1]}",
        "capability_config": {
            "n_units": int(parts[2]),
            "n_enemies": int(parts[3]),
            "team_gen": teams,
            "start_positions": starts,
        },
        "conic_fov": False,
        "obs_own_pos": True,
        "use_unit_ranges": True,
        "min_attack_range": 2,
        "seed": seed,
    }
    wrapper = require("smacv2.env.starcraft2.wrapper", SMACV2_HELP)
    return wrapper.StarCraftCapabilityEnvWrapper(**{**settings, **kwargs})


class Football(Adapter):
    """As in HARL, a side's reward is its first player's, and the final whistle is an ending."""

    rewards_are_shared = True
    #: Where a simple115v2 observation says which player it belongs to.
    OWN_PLAYER = slice(97, 108)

    def __init__(self, arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> None:
        settings = {**arguments, **kwargs}
        settings["channel_dimensions"] = tuple(settings["channel_dimensions"])
        others = settings["other_config_options"] or {}
        settings["other_config_options"] = {"game_engine_random_seed": seed, **others}
        self.left = settings["number_of_left_players_agent_controls"]
        right = settings["number_of_right_players_agent_controls"]
        count = self.left + right
        if count == 0:
            raise UnsupportedError("football needs at least one player that an agent controls")
        env = require("gfootball.env", "`pip install gfootball`").create_environment(**settings)

        joint = env.observation_space  # A single player's has no axis for players.
        own = () if count == 1 else 0
        seen = Box(joint.low[own].shape, joint.low[own], joint.high[own], joint.dtype)
        choices = env.action_space.n if count == 1 else env.action_space.nvec[0]
        super().__init__(env, [seen] * count, [Discrete(int(choices))] * count)
        if right:
            self.teams = ["left"] * self.left + ["right"] * right
        self.has_state = settings["representation"] == "simple115v2" and seen.shape == (115,)
        self.seen: Any = None

    def shown(self, observations: Any, info: Any, over: bool) -> Step:
        self.seen = np.reshape(observations, (self.count, *self.observation_spaces[0].shape))
        return Step(list(self.seen), [info] * self.count, [not over] * self.count)

    def reset(self, seed: int) -> Step:
        return self.shown(self.env.reset(), None, False)

    def step(self, actions: list[Any]) -> Step:
        observations, rewards, over, info = self.env.step(actions)
        step = self.shown(observations, info, over)
        rewards = np.ravel(rewards)
        step.rewards = [rewards[0 if i < self.left else self.left] for i in range(self.count)]
        return step

    def state(self) -> list[Any] | None:
        """What all players see alike, once, and then which player each agent is."""
        if not self.has_state:
            return None
        common = np.delete(self.seen[0], self.OWN_PLAYER)
        return [np.concatenate([common, self.seen[:, self.OWN_PLAYER].ravel()])]
