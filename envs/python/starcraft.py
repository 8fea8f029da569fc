"""SMAC and SMACv2, from their original packages."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .adapters import Adapter, Smac, Step
from .packages import require
from .spaces import Box, UnsupportedError, np
from .starcraft_features import Battle

GAME = "and StarCraft II with the maps, as its README says"
SMAC_HELP = (
    f"`pip install git+https://github.com/oxwhirl/smac.git` (PyPI's smac is unrelated) {GAME}"
)
SMACV2_HELP = f"`pip install git+https://github.com/oxwhirl/smacv2.git` {GAME}"

#: The share of each unit type in a team, and the types that may not make up a team alone.
RACES: dict[str, tuple[dict[str, float], list[str]]] = {
    "protoss": ({"stalker": 0.45, "zealot": 0.45, "colossus": 0.1}, []),
    "terran": ({"marine": 0.45, "marauder": 0.45, "medivac": 0.1}, ["medivac"]),
    "zerg": ({"zergling": 0.45, "baneling": 0.1, "hydralisk": 0.45}, ["baneling"]),
}


def share_generator(distributions: Iterable[Any], generator: Any) -> None:
    """SMACv2 gives each distribution an unseeded generator, and some hold further distributions."""
    for distribution in distributions:
        distribution.rng = generator
        parts = [part for part in vars(distribution).values() if hasattr(part, "generate")]
        share_generator(parts, generator)


class StarCraft(Smac):
    """`game` is the package's `StarCraft2Env`. SMACv2 wraps it, to draw the teams and starts."""

    def __init__(self, env: Any, game: Any, distributions: Iterable[Any] = ()) -> None:
        super().__init__(env)
        self.game = game
        self.distributions = list(distributions)

    def reset(self, seed: int) -> Step:
        share_generator(self.distributions, np.random.default_rng(seed))
        step = super().reset(seed)
        # While this count is 0, every reset starts another StarCraft, and adds the enemies' health
        # once more to the number that the rewards are divided by.
        self.game._episode_count = max(self.game._episode_count, 1)
        return step


class HarlStarCraft(StarCraft):
    """What both of HARL's wrappers do."""

    own_statistics = ("win_rate",)

    def step(self, actions: list[Any]) -> Step:
        timeouts = self.game.timeouts
        step = super().step(actions)
        step.truncated = self.game.timeouts > timeouts
        info = step.infos[0]  # It is empty if the game has crashed.
        step.infos = [{**info, "win_rate": info.get("battle_won", False)}] * self.count
        return step


class HarlSmacV2(HarlStarCraft):
    """A dead unit stays in play, with the no-op."""

    def shown(self, info: Any) -> Step:
        step = super().shown(info)
        step.present = [True] * self.count
        return step


class HarlSmac(HarlStarCraft):
    """HARL's fork of SMAC plays by the package's rules, but has other observations and states."""

    def __init__(self, game: Any, state_per_agent: bool) -> None:
        super().__init__(game, game)
        self.has_state_views = state_per_agent
        self.battle: Battle

    def reset(self, seed: int) -> Step:
        step = super().reset(seed)
        self.observation_spaces = [Box(step.observations[0].shape)] * self.count
        return step

    def shown(self, info: Any) -> Step:
        self.battle = Battle(self.game)
        observations, masks = list(self.battle.observations()), list(self.battle.masks)
        alive = self.battle.allies.alive.ravel().tolist()
        return Step(observations, [info] * self.count, alive, masks=masks)

    def state(self) -> list[Any] | None:
        if self.has_state_views:
            return list(self.battle.agent_states())
        return [self.battle.team_state(self.steps / self.limit)]


def smac(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Adapter:
    settings = {"map_name": arguments["map_name"], "seed": seed, **kwargs}
    try:
        game = require("smac.env", SMAC_HELP).StarCraft2Env(**settings)
    except KeyError as error:  # The map is the one thing that it looks up.
        maps = require("smac.env.starcraft2.maps.smac_maps", SMAC_HELP).get_smac_map_registry()
        raise UnsupportedError(f"map_name is {error}; SMAC has {', '.join(maps)}") from None
    if not arguments["harl_wrapper"]:
        return StarCraft(game, game)
    if any(key.startswith(("obs_", "state_")) for key in kwargs):  # They ask for SMAC's features.
        return HarlStarCraft(game, game)
    return HarlSmac(game, arguments["state_per_agent"])


def smacv2_settings(name: str) -> dict[str, Any]:
    """Where HARL's file for the map differs from the package's defaults."""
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
    return {
        "map_name": f"10gen_{parts[1]}",
        "capability_config": {
            "n_units": int(parts[2]),
            "n_enemies": int(parts[3]),
            "team_gen": teams,
            "start_positions": starts,
        },
        "obs_own_pos": True,
        "use_unit_ranges": True,
    }


def smacv2(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Adapter:
    settings = {**smacv2_settings(arguments["map_name"]), "seed": seed, **kwargs}
    wrapper = require("smacv2.env.starcraft2.wrapper", SMACV2_HELP)
    env = wrapper.StarCraftCapabilityEnvWrapper(**settings)
    kind = HarlSmacV2 if arguments["harl_wrapper"] else StarCraft
    return kind(env, env.env, env.env_key_to_distribution_map.values())
