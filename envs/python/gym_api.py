"""Gymnasium's API, and Gym's before it."""

from __future__ import annotations

import inspect
from typing import Any

from .adapters import Adapter, Step, innermost, layers, unpack
from .spaces import UnsupportedError, kind_of, np, numbers_of


def takes_seed(env: Any) -> bool | None:
    """Whether its `reset` does. Gym's wrappers take any keyword, and pass it on; None if the
    environment takes any too, and so may ignore it."""
    for layer in layers(env):
        try:
            parameters = inspect.signature(layer.reset).parameters
        except ValueError:  # It is compiled, and shows no signature.
            return True
        if "seed" in parameters:
            return True
        if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
            return False
    return None


class SeededReset:
    """Resets an environment with a seed, which older ones take through their method `seed`."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.takes_seed = takes_seed(env)

    def __call__(self, seed: int) -> Any:
        if not self.takes_seed and callable(getattr(self.env, "seed", None)):
            self.env.seed(seed)
        return self.env.reset() if self.takes_seed is False else self.env.reset(seed=seed)


def is_old_step(result: Any) -> bool:
    """Whether it has one `done` in place of `terminated` and `truncated`."""
    return isinstance(result, (tuple, list)) and len(result) == 4


def met_time_limit(info: Any) -> bool:
    """The older API tells it in the info, as Gym's TimeLimit does."""
    return isinstance(info, dict) and bool(info.get("TimeLimit.truncated"))


def parts_of(space: Any) -> list[Any]:
    """Those of a Tuple, or of the list that older environments have in its place."""
    return list(space) if isinstance(space, (list, tuple)) or kind_of(space) == "Tuple" else []


class Gymnasium(Adapter):
    """One agent; or several, if it has an action space for each."""

    may_hold_masks = True

    def __init__(self, env: Any) -> None:
        self.seen_parts, actions = parts_of(env.observation_space), parts_of(env.action_space)
        count = getattr(innermost(env), "n_agents", len(self.seen_parts))
        self.several = bool(actions) and len(actions) == count
        actions = actions if self.several else [env.action_space]
        self.sees_apart = self.several and len(self.seen_parts) == count
        seen = self.seen_parts if self.sees_apart else [env.observation_space] * len(actions)
        super().__init__(env, seen, actions)
        self.joined = list if isinstance(env.action_space, list) else tuple
        self.seeded_reset = SeededReset(env)

    def has_info(self, result: Any) -> bool:
        """An older `reset` returns only the observation, which may be a pair too."""
        if not isinstance(result, (tuple, list)) or len(result) != 2:
            return False
        if isinstance(result[1], (tuple, list)):
            return all(isinstance(info, dict) for info in result[1])
        if not isinstance(result[1], dict):
            return result[1] is None
        if len(self.seen_parts) != 2 or kind_of(self.seen_parts[1]) != "Dict":
            return True
        return not all(key in result[1] for key in self.seen_parts[1].spaces)

    def shown(self, observation: Any, info: Any) -> Step:
        if self.sees_apart and not hasattr(observation, "__len__"):
            raise UnsupportedError("the observation must have a part for each agent")
        seen = list(observation) if self.sees_apart else [observation] * self.count
        step = Step(seen, [None] * self.count, [True] * self.count)
        if not self.several:
            step.infos = [info]
        elif isinstance(info, dict):
            step.team_info = info
            if self.version > 1:
                step.infos = [info.get(i, info.get(name)) for i, name in enumerate(self.names)]
        elif self.version > 1 and isinstance(info, (tuple, list)) and len(info) == self.count:
            step.infos = list(info)
        return step

    def each(self, flag: Any, name: str) -> Any:
        """One for all agents, or one for each."""
        flags = numbers_of(flag, name).reshape(-1) != 0
        if flags.size not in (1, self.count):
            raise UnsupportedError(f"{name} has {flags.size} elements, for {self.count} agents")
        return np.broadcast_to(flags, self.count)

    def reset(self, seed: int) -> Step:
        result = self.seeded_reset(seed)
        return self.shown(*result) if self.has_info(result) else self.shown(result, None)

    def step(self, actions: list[Any]) -> Step:
        result = self.env.step(self.joined(actions) if self.several else actions[0])
        if is_old_step(result):
            observation, reward, done, info = result
            late = any(map(met_time_limit, info if isinstance(info, (tuple, list)) else [info]))
            terminated, truncated = (False, done) if late else (done, False)
        else:
            observation, reward, terminated, truncated, info = unpack(
                result, "observation, reward, terminated, truncated, info", "step"
            )
        step = self.shown(observation, info)
        step.rewards = reward
        if self.several:
            dead, cut = self.each(terminated, "terminated"), self.each(truncated, "truncated")
            step.present, step.truncated = (~(dead | cut)).tolist(), bool((cut & ~dead).any())
        else:
            step.present = [not (terminated or truncated)]
            step.truncated = bool(truncated and not terminated)
        return step
