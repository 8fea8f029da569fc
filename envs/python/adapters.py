"""The APIs that an environment may have, each turned into the one of `Adapter`."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from typing import Any

from .spaces import Box, Discrete, UnsupportedError, flat, has_mask, kind_of, np


@dataclass
class Step:
    """What a reset or a step shows. Lists have an entry for each agent, None where it has none."""

    observations: list[Any]
    infos: list[Any]
    #: Who acts in the next step. The episode is over when nobody does.
    present: list[bool]
    rewards: Any = 0.0
    #: Whether a time limit ended it.
    truncated: bool = False
    masks: list[Any] = field(default_factory=list)


class Adapter:
    rewards_are_shared = False
    #: Whether `state` gives a view for each agent.
    has_state_views = False
    #: Whether it was made in order to be drawn.
    is_drawn = False

    def __init__(self, env: Any, observation_spaces: Any, action_spaces: Any) -> None:
        self.env = env
        self.observation_spaces = list(observation_spaces)
        self.action_spaces = list(action_spaces)
        self.count = len(self.action_spaces)
        self.names = [f"agent_{index}" for index in range(self.count)]
        self.teams = ["team"] * self.count
        self.state_space: Any = None
        self.masks_in_observations = [has_mask(space) for space in self.observation_spaces]

    def reset(self, seed: int) -> Step:
        raise NotImplementedError

    def step(self, actions: list[Any]) -> Step:
        raise NotImplementedError

    def state(self) -> list[Any] | None:
        """One state or one for each agent, or None if the environment has none."""
        return None

    def mask(self, step: Step, agent: int) -> Any:
        if step.masks:
            return step.masks[agent]
        if self.masks_in_observations[agent] and step.observations[agent] is not None:
            return step.observations[agent]["action_mask"]
        info = step.infos[agent]
        return info.get("action_mask") if isinstance(info, dict) else None

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()


def unpack(result: Any, names: str, call: str) -> Any:
    if not isinstance(result, (tuple, list)) or len(result) != names.count(",") + 1:
        raise UnsupportedError(f"the environment's {call} must return ({names})")
    return result


def one_number(reward: Any) -> Any:
    """A reward may come as an array of one element."""
    return reward if isinstance(reward, (int, float)) else flat(reward, 1, "a reward")[0]


class PettingZoo(Adapter):
    """The parallel API."""

    def __init__(self, env: Any) -> None:
        self.agents = list(env.possible_agents)
        if not self.agents:
            raise UnsupportedError("the environment's possible_agents is empty")
        super().__init__(
            env, map(env.observation_space, self.agents), map(env.action_space, self.agents)
        )
        self.names = [str(agent) for agent in self.agents]
        self.indices = {agent: index for index, agent in enumerate(self.agents)}
        self.state_space = getattr(env, "state_space", None)

    def shown(self, observations: Any, infos: Any, ended: Any = ()) -> Step:
        present = [False] * self.count
        for agent in self.env.agents:
            if agent not in self.indices:
                raise ValueError(f"the agent {agent!r} is not among possible_agents")
            if agent not in ended:
                if agent not in observations:
                    raise ValueError(f"the agent {agent!r} is in play, but has no observation")
                present[self.indices[agent]] = True
        seen = [observations.get(agent) for agent in self.agents]
        step = Step(seen, [infos.get(agent) for agent in self.agents], present)
        for index, value in enumerate(seen):
            # PettingZoo's tutorial on masks wraps an observation, but declares only its own space.
            wrapped = isinstance(value, dict) and "action_mask" in value and "observation" in value
            if wrapped and kind_of(self.observation_spaces[index]) != "Dict":
                seen[index] = value["observation"]
                step.infos[index] = {
                    **(step.infos[index] or {}),
                    "action_mask": value["action_mask"],
                }
        return step

    def reset(self, seed: int) -> Step:
        return self.shown(*unpack(self.env.reset(seed=seed), "observations, infos", "reset"))

    def step(self, actions: list[Any]) -> Step:
        observations, rewards, terminations, truncations, infos = unpack(
            self.env.step({agent: actions[self.indices[agent]] for agent in self.env.agents}),
            "observations, rewards, terminations, truncations, infos",
            "step",
        )
        dead = {agent for agent, flag in terminations.items() if flag}
        cut = {agent for agent, flag in truncations.items() if flag}
        step = self.shown(observations, infos, dead | cut)
        step.rewards = [one_number(rewards.get(agent, 0.0)) for agent in self.agents]
        step.truncated = bool(cut - dead)
        return step

    def state(self) -> list[Any] | None:
        try:
            state = self.env.state() if callable(getattr(self.env, "state", None)) else None
        except NotImplementedError:
            return None
        return None if state is None else [state]


class Gymnasium(Adapter):
    """One agent; or several, if it has `n_agents` and a Tuple of that many action spaces."""

    def __init__(self, env: Any) -> None:
        count = getattr(getattr(env, "unwrapped", env), "n_agents", None)
        self.several = kind_of(env.action_space) == "Tuple" and len(env.action_space) == count
        super().__init__(env, self.each(env.observation_space), self.each(env.action_space))

    def each(self, value: Any) -> list[Any]:
        return list(value) if self.several else [value]

    def mask(self, step: Step, agent: int) -> Any:
        mask = super().mask(step, agent)
        from_info = self.several and mask is not None and not self.masks_in_observations[agent]
        return mask[agent] if from_info else mask

    def reset(self, seed: int) -> Step:
        observation, info = unpack(self.env.reset(seed=seed), "observation, info", "reset")
        return Step(self.each(observation), [info] * self.count, [True] * self.count)

    def step(self, actions: list[Any]) -> Step:
        observation, reward, terminated, truncated, info = unpack(
            self.env.step(tuple(actions) if self.several else actions[0]),
            "observation, reward, terminated, truncated, info",
            "step",
        )
        if self.several:
            dead, cut = (np.broadcast_to(flag, self.count) != 0 for flag in (terminated, truncated))
            present, truncated = (~(dead | cut)).tolist(), (cut & ~dead).any()
        else:
            present, truncated = [not (terminated or truncated)], truncated and not terminated
        return Step(self.each(observation), [info] * self.count, present, reward, bool(truncated))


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


def to_parallel(env: Any) -> Any:
    if not getattr(env, "metadata", {}).get("is_parallelizable"):
        raise UnsupportedError(
            "the environment is turn-based (AEC), and its metadata lacks is_parallelizable: agents "
            "here all act at once, so the game may change only after the last one of each cycle"
        )
    return importlib.import_module("pettingzoo.utils.conversions").aec_to_parallel(env)


def adapt(env: Any, seed: int) -> Adapter:
    """Tells the API from the object's attributes."""
    if isinstance(env, Adapter):
        return env
    if hasattr(env, "possible_agents"):
        return PettingZoo(to_parallel(env) if hasattr(env, "agent_iter") else env)
    if hasattr(env, "share_observation_space"):
        return Harl(env, seed)
    if hasattr(env, "get_env_info"):
        return Smac(env)
    if callable(getattr(env, "action_space", None)):
        raise UnsupportedError("the environment lacks possible_agents, which each policy needs")
    if hasattr(env, "action_space") and hasattr(env, "observation_space"):
        return Gymnasium(env)
    if hasattr(env, "seed") and hasattr(env, "step"):
        return Harl(env, seed)
    raise UnsupportedError(
        f"the factory returned a {type(env).__name__}, which has none of the APIs of PettingZoo, "
        "Gymnasium, HARL and SMAC"
    )
