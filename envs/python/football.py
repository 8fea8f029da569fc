"""Google Research Football."""

from __future__ import annotations

from typing import Any

from .adapters import Adapter, Step
from .packages import require
from .spaces import Box, Discrete, UnsupportedError, np

PLAYERS, GAME_MODES = 11, 7
#: Where a simple115v2 observation says which player it belongs to.
OWN_PLAYER = slice(97, 108)


class Football(Adapter):
    """As in HARL, a side's reward is its first player's, and the final whistle is an ending."""

    rewards_are_shared = True
    draws_blue_first = True

    def __init__(self, settings: dict[str, Any]) -> None:
        self.left = settings["number_of_left_players_agent_controls"]
        right = settings["number_of_right_players_agent_controls"]
        count = self.left + right
        if count == 0:
            raise UnsupportedError("football needs at least one player that an agent controls")
        if settings["representation"].startswith("pixels") and not settings["render"]:
            raise UnsupportedError(
                f"the representation {settings['representation']} is what the simulator draws, "
                "so it needs --render true"
            )
        try:
            env = require("gfootball.env", "`pip install gfootball`").create_environment(**settings)
        except SystemExit:  # It has logged which of the two it could not import.
            raise UnsupportedError(
                f"gfootball has no scenario {settings['env_name']!r}, or lacks one of the players"
            ) from None

        joint = env.observation_space  # A single player's has no axis for players.
        own = () if count == 1 else 0
        low, high = joint.low[own], joint.high[own]
        seen = Box(low.shape, low, high, joint.dtype, channels_last=True)
        choices = env.action_space.n if count == 1 else env.action_space.nvec[0]
        super().__init__(env, [seen] * count, [Discrete(int(choices))] * count)
        if right:
            self.teams = ["left"] * self.left + ["right"] * right
        self.is_simple = settings["representation"] == "simple115v2" and seen.shape == (115,)
        self.seen: Any = None

    def shown(self, observations: Any, info: Any, over: bool) -> Step:
        self.seen = np.reshape(observations, (self.count, *self.observation_spaces[0].shape))
        return Step(list(self.seen), [info] * self.count, [not over] * self.count)

    def reset(self, seed: int) -> Step:
        # Unless its settings fix one, the package draws the engine's seed from `random`.
        return self.shown(self.env.reset(), None, False)

    def step(self, actions: list[Any]) -> Step:
        observations, rewards, over, info = self.env.step(actions)
        step = self.shown(observations, info, over)
        rewards = np.ravel(rewards)
        step.rewards = [rewards[0 if i < self.left else self.left] for i in range(self.count)]
        return step

    def state(self) -> list[Any] | None:
        """What all players see alike, once, and then which player each agent is."""
        if not self.is_simple:
            return None
        common = np.delete(self.seen[0], OWN_PLAYER)
        return [np.concatenate([common, self.seen[:, OWN_PLAYER].ravel()])]


class HarlFootball(Football):
    """An episode counts as scored if its last step was a goal for the first agent's side."""

    own_statistics = ("score_rate",)

    def step(self, actions: list[Any]) -> Step:
        step = super().step(actions)
        info = step.infos[0]
        goals = info["score_reward"] if self.left else -info["score_reward"]
        step.infos = [{**info, "score_rate": goals > 0}] * self.count
        return step

    def state(self) -> list[Any] | None:
        """The same state for every kind of observation."""
        views = self.env.unwrapped.observation()
        match = views[0]
        teams = np.full((4, 2 * PLAYERS), -1.0)  # -1 stands for a player that the scenario lacks.
        keys = ("left_team", "left_team_direction", "right_team", "right_team_direction")
        for row, key in enumerate(keys):
            teams[row, : np.size(match[key])] = np.ravel(match[key])
        parts = (
            teams.ravel(),
            match["ball"],
            match["ball_direction"],
            np.arange(-1, 2) == match["ball_owned_team"],
            np.arange(GAME_MODES) == match["game_mode"],
            *(np.arange(PLAYERS) == view["active"] for view in views),
        )
        return [np.concatenate(parts).astype(np.float32)]


def football(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Adapter:
    settings = {**arguments, **kwargs}
    settings["channel_dimensions"] = tuple(settings["channel_dimensions"])
    others = settings["other_config_options"] = dict(settings["other_config_options"] or {})
    if settings.pop("harl_wrapper"):
        return HarlFootball(settings)
    others.setdefault("game_engine_random_seed", seed)
    return Football(settings)
