"""The one API that every batched environment is given: VMAS's, and Gymnasium's vector API.

Lists have an entry for each agent, and every array begins with an axis of the copies.
"""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray

from ._hosting.gym_api import parts_of
from .errors import ConfigError

Flags = NDArray[np.bool_]


@dataclass
class Shown:
    observations: list[Any]
    infos: list[Mapping[str, Any]]


@dataclass
class Stepped(Shown):
    """The observations of a copy that has ended are its episode's last."""

    #: [copies, agents], or [copies] for the team.
    rewards: Any
    terminated: Any
    truncated: Any


class Source:
    name: str
    names: list[str]
    teams: list[str]
    observation_spaces: list[Any]
    action_spaces: list[Any]

    def __init__(self, env: Any) -> None:
        self.env = env

    def reset_all(self, seeds: list[int]) -> Shown:
        raise NotImplementedError

    def reset_some(self, chosen: Flags, seeds: list[int]) -> Shown | None:
        """None if these copies will spend their next step on starting."""
        raise NotImplementedError

    def step(self, actions: list[Any]) -> Stepped:
        raise NotImplementedError

    def picture(self, index: int) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()


class Vmas(Source):
    """Its time goes into dispatching small operators, which inference mode makes cheaper."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        env.terminated_truncated, env.dict_spaces = True, False
        self.name = scenario_name(env.scenario)
        self.names = [agent.name for agent in env.agents]
        sides = ["adversaries" if agent.adversary else "agents" for agent in env.agents]
        self.teams = sides if len(set(sides)) > 1 else ["team"] * len(sides)
        self.observation_spaces = list(env.get_observation_space(env.reset()))
        self.action_spaces = list(env.get_action_space())

    @torch.inference_mode()
    def reset_all(self, seeds: list[int]) -> Shown:
        return Shown(*self.env.reset(seed=seeds[0], return_info=True))

    @torch.inference_mode()
    def reset_some(self, chosen: Flags, seeds: list[int]) -> Shown:
        indices = np.flatnonzero(chosen).tolist()
        self.env.seed(seeds[indices[0]])
        for index in indices:
            self.env.reset_at(index, return_observations=False)
        return Shown(*self.env.get_from_scenario(True, False, True, False))

    @torch.inference_mode()
    def step(self, actions: list[Any]) -> Stepped:
        given = [torch.from_numpy(action).to(self.env.device) for action in actions]
        observations, rewards, terminated, truncated, infos = self.env.step(given)
        return Stepped(observations, infos, torch.stack(rewards, 1), terminated, truncated)

    @torch.inference_mode()
    def picture(self, index: int) -> Any:
        return self.env.render(mode="rgb_array", env_index=index)


def scenario_name(scenario: object) -> str:
    """VMAS's own are all called Scenario, and differ in their files."""
    kind = type(scenario)
    code = getattr(getattr(kind, "make_world", None), "__code__", None)
    if kind.__name__ != "Scenario" or code is None:
        return kind.__name__
    return Path(code.co_filename).stem


def with_row(batch: Any, index: int, row: Any) -> None:
    if isinstance(batch, Mapping | tuple):
        for key in batch if isinstance(batch, Mapping) else range(len(batch)):
            with_row(batch[key], index, row[key])
    else:
        batch[index] = row


class GymnasiumVector(Source):
    """One agent; or several, if its spaces are Tuples of one length."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        observations = parts_of(env.single_observation_space)
        self.action_spaces = parts_of(env.single_action_space)
        self.has_several = bool(self.action_spaces)
        if self.has_several and len(observations) != len(self.action_spaces):
            raise ConfigError(
                "the action space is a Tuple, so the observation space must be one too, with a "
                "part for each agent"
            )
        self.observation_spaces = (
            observations if self.has_several else [env.single_observation_space]
        )
        self.action_spaces = self.action_spaces or [env.single_action_space]
        self.name = getattr(getattr(env, "spec", None), "id", type(env).__name__)
        self.names = [f"agent_{index}" for index in range(len(self.action_spaces))]
        self.teams = ["team"] * len(self.names)
        mode = getattr(env, "metadata", {}).get("autoreset_mode", "NextStep")
        self.mode = gymnasium.vector.AutoresetMode(mode).value
        # Others ignore the option reset_mask, and wrappers that keep statistics refuse it.
        own_kinds = (gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv)
        self.takes_mask = self.mode == "Disabled" or isinstance(env, own_kinds)
        self.takes_seed_list = isinstance(getattr(env, "unwrapped", env), own_kinds)
        self.ended: Flags = np.zeros(env.num_envs, bool)
        #: What the last step showed of the episodes that it began.
        self.started: Shown | None = None

    def shown(self, observations: Any, info: Mapping[str, Any]) -> Shown:
        return Shown(list(observations) if self.has_several else [observations], [info])

    def reset_all(self, seeds: list[int]) -> Shown:
        return self.shown(*self.env.reset(seed=seeds if self.takes_seed_list else seeds[0]))

    def reset_some(self, chosen: Flags, seeds: list[int]) -> Shown | None:
        if self.takes_mask:
            seed = [max(seed, 0) for seed in seeds] if self.takes_seed_list else None
            return self.shown(*self.env.reset(seed=seed, options={"reset_mask": chosen}))
        if (chosen & ~self.ended).any():
            raise ConfigError(
                "an episode has reached eval_episode_limit, and the environment cannot reset one "
                "copy alone; give it a time limit of its own"
            )
        return self.started

    def step(self, actions: list[Any]) -> Stepped:
        observations, rewards, terminated, truncated, info = self.env.step(
            tuple(actions) if self.has_several else actions[0]
        )
        self.ended = as_array(terminated).astype(bool) | as_array(truncated).astype(bool)
        if self.mode == "SameStep" and self.ended.any():
            self.started = self.shown(observations, info)
            observations = copy.deepcopy(observations)
            for index in np.flatnonzero(self.ended).tolist():
                with_row(observations, index, row_of(info["final_obs"], index))
        shown = self.shown(observations, info)
        return Stepped(shown.observations, shown.infos, rewards, terminated, truncated)

    def picture(self, index: int) -> Any:
        is_drawn = getattr(self.env, "render_mode", None) == "rgb_array"
        return self.env.render()[index] if is_drawn else None


def as_array(value: Any) -> NDArray[Any]:
    return value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


def row_of(batch: Any, index: int) -> Any:
    if isinstance(batch, Mapping):
        return {key: row_of(part, index) for key, part in batch.items()}
    return (
        tuple(row_of(part, index) for part in batch) if isinstance(batch, tuple) else batch[index]
    )


def adapt(env: Any, count: int) -> Source:
    inner = getattr(env, "unwrapped", env)
    source: Source
    if hasattr(inner, "reset_at"):
        source = Vmas(inner)
    elif hasattr(env, "single_action_space"):
        source = GymnasiumVector(env)
    else:
        raise ConfigError(
            "a callable with the parameter num_envs must make an environment of VMAS's or one with "
            f"Gymnasium's vector API, but it made a {type(env).__name__}"
        )
    if source.env.num_envs != count:
        raise ConfigError(
            f"the callable was asked for {count} copies, and made {source.env.num_envs}"
        )
    return source
