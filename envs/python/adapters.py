"""The one API that every environment is given, and the adapters of HARL's and SMAC's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .spaces import Box, Discrete, UnsupportedError, flat, np


class StateError(Exception):
    """An environment's `state()` has failed, which training can do without."""


@dataclass
class Step:
    """What a reset or a step shows. Lists have an entry for each agent, None where it has none."""

    observations: list[Any]
    infos: list[Any]
    #: Who acts in the next step. The episode is over when nobody does.
    present: list[bool]
    #: One for each agent, or one for the team.
    rewards: Any = 0.0
    #: Whether a time limit ended it.
    truncated: bool = False
    masks: list[Any] = field(default_factory=list)
    #: An info that belongs to no one agent.
    team_info: Any = None


class Adapter:
    #: The option `adapter_version`.
    version = 2
    rewards_are_shared = False
    takes_turns = False
    #: Whether `state` gives a view for each agent.
    has_state_views = False
    #: Keys of its infos that are always logged, and under their own names.
    own_statistics: tuple[str, ...] = ()
    #: Whether the environment may have a method or an attribute for its masks.
    may_hold_masks = False
    #: Whether an agent that is terminated may play on at once; None if the trial left that open.
    respawns: bool | None = False
    #: Whether it was made in order to be drawn.
    is_drawn = False
    draws_blue_first = False

    def __init__(self, env: Any, observation_spaces: Any, action_spaces: Any) -> None:
        self.env = env
        self.observation_spaces = list(observation_spaces)
        self.action_spaces = list(action_spaces)
        self.count = len(self.action_spaces)
        #: What the environment calls its agents.
        self.agents: list[Any] = list(range(self.count))
        self.names = [f"agent_{index}" for index in range(self.count)]
        self.teams = ["team"] * self.count
        self.state_space: Any = None
        #: What was left unread, that a user should hear of.
        self.warnings: set[str] = set()

    def reset(self, seed: int) -> Step:
        raise NotImplementedError

    def step(self, actions: list[Any]) -> Step:
        raise NotImplementedError

    def state(self) -> list[Any] | None:
        """One state or one for each agent, or None if the environment has none."""
        return None

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()


def innermost(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


def layers(env: Any) -> Iterator[Any]:
    """An environment's wrappers from the outside in, and then the environment."""
    yield env
    if innermost(env) is not env:
        own = getattr(env, "__dict__", {})
        yield from layers(own.get("env", own.get("aec_env", innermost(env))))


def defines(layer: Any, name: str) -> bool:
    """Unlike hasattr, for which a wrapper would answer from below it, and perhaps warn."""
    return name in getattr(layer, "__dict__", ()) or hasattr(type(layer), name)


def unpack(result: Any, names: str, call: str) -> Any:
    if not isinstance(result, (tuple, list)) or len(result) != names.count(",") + 1:
        raise UnsupportedError(f"the environment's {call} must return ({names})")
    return result


class Harl(Adapter):
    """HARL's protocol. It is seeded once, and its spaces may exist only after that."""

    rewards_are_shared = True
    has_state_views = True

    def __init__(self, env: Any, seed: int) -> None:
        if hasattr(env, "seed"):
            env.seed(seed)
        agents = range(env.n_agents)
        super().__init__(
            env,
            [self.space(env.observation_space[agent]) for agent in agents],
            [env.action_space[agent] for agent in agents],
        )
        self.state_space = self.space(env.share_observation_space[0])
        self.states: list[Any] = []

    @staticmethod
    def space(space: Any) -> Any:
        """HARL lets a list that starts with the size stand for a Box."""
        return Box((space[0],)) if isinstance(space, list) else space

    def reset(self, seed: int) -> Step:
        observations, states, masks = unpack(
            self.env.reset(), "obs, state, available_actions", "reset"
        )
        return self.shown(observations, states, masks, [None] * self.count, [True] * self.count)

    def step(self, actions: list[Any]) -> Step:
        rows = [np.atleast_1d(action) for action in actions]  # A Discrete action is [index].
        alike = len({row.shape for row in rows}) == 1
        if self.version > 1 and len({row.dtype.kind == "f" for row in rows}) > 1:
            alike = False  # One array would make floats of the indices.
        observations, states, rewards, dones, infos, masks = unpack(
            self.env.step(np.array(rows) if alike else rows),
            "obs, state, rewards, dones, infos, available_actions",
            "step",
        )
        present = [not done for done in flat(dones, self.count, "dones")]
        step = self.shown(observations, states, masks, list(infos), present)
        step.rewards = rewards
        step.truncated = bool(infos[0].get("bad_transition"))
        return step

    def shown(self, seen: Any, states: Any, masks: Any, infos: Any, present: list[bool]) -> Step:
        self.states = list(states)
        return Step(list(seen), infos, present, masks=[] if masks is None else list(masks))

    def state(self) -> list[Any] | None:
        return self.states


class Smac(Adapter):
    """SMAC's API. A unit is dead when all that it may do is action 0, the no-op."""

    rewards_are_shared = True

    def __init__(self, env: Any) -> None:
        sizes = env.get_env_info()
        super().__init__(
            env,
            [Box(tuple(np.atleast_1d(sizes["obs_shape"]).tolist()))] * sizes["n_agents"],
            [Discrete(sizes["n_actions"])] * sizes["n_agents"],
        )
        self.limit = sizes["episode_limit"]
        self.steps = 0

    def shown(self, info: Any) -> Step:
        masks = list(self.env.get_avail_actions())
        alive = [any(mask[1:]) for mask in masks]
        # Only the environment may end an episode.
        present = alive if any(alive) else [True] * self.count
        return Step(list(self.env.get_obs()), [info] * self.count, present, masks=masks)

    def reset(self, seed: int) -> Step:
        self.env.reset()
        self.steps = 0
        return self.shown(None)

    def step(self, actions: list[Any]) -> Step:
        reward, over, info = unpack(self.env.step(actions), "reward, terminated, info", "step")
        self.steps += 1
        step = self.shown(info)
        step.rewards = [reward] * self.count
        if over:
            # SMAC sets `episode_limit` in the info only with `continuing_episode`.
            undecided = not info.get("battle_won") and any(any(mask[1:]) for mask in step.masks)
            timed_out = self.steps >= self.limit and undecided
            step.truncated = bool(info.get("episode_limit", timed_out))
            step.present = [False] * self.count
        return step

    def state(self) -> list[Any] | None:
        return [self.env.get_state()]
