"""Turns what an adapter shows into what the trainer stores, or refuses it by name."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .adapters import Adapter, StateError, Step
from .masks import KEYS, WRAPPED, Masks, holds_mask
from .space_codecs import Codec, Rules, action_codec, observation_codec
from .spaces import NUMBERS, Box, UnsupportedError, kind_of, np, numbers_of

WITHOUT_STATE = "with --global_state joined the critic gets the joined observations instead"


def numbers_in(info: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    """The finite numbers of an info, with nested keys joined by slashes."""
    for key, value in info.items() if isinstance(info, dict) else ():
        if isinstance(value, np.ndarray) and value.size == 1 and key != "action_mask":
            value = value.item()
        if isinstance(value, dict):
            yield from numbers_in(value, f"{prefix}{key}/")
        elif isinstance(value, NUMBERS) and math.isfinite(value):
            yield f"{prefix}{key}", float(value)


def without_mask(observation: Any) -> Any:
    """PettingZoo's tutorial on masks wraps an observation, but declares only its own space."""
    if holds_mask(observation):
        for key in WRAPPED:
            if key in observation:
                return observation[key]
    return observation


def state_space(adapter: Adapter, state: Any) -> Any:
    if adapter.state_space is not None:
        return adapter.state_space() if callable(adapter.state_space) else adapter.state_space
    array = np.asarray(state)
    if array.dtype == object:
        raise UnsupportedError(f"state() is no array, so it needs a state_space; {WITHOUT_STATE}")
    return Box(array.shape, 0, 255, np.uint8) if array.dtype == np.uint8 else Box(array.shape)


class Reader:
    """That of one environment, once it has been reset."""

    def __init__(self, adapter: Adapter, image_stride: int, uses_state: bool) -> None:
        self.adapter = adapter
        rules = self.rules = Rules(image_stride, adapter.version > 1, KEYS)
        self.observations = [
            observation_codec(adapter.observation_spaces[i], f"the observation of {name}", rules)
            for i, name in enumerate(adapter.names)
        ]
        self.actions = [
            action_codec(adapter.action_spaces[i], f"the action of {name}", rules)
            for i, name in enumerate(adapter.names)
        ]
        self.sees_dict = [kind_of(space) == "Dict" for space in adapter.observation_spaces]
        self.masks = Masks(adapter, self.actions)
        self.state: Codec | None = None
        states = adapter.state() if uses_state else None
        if states is not None:
            self.state = observation_codec(state_space(adapter, states[0]), "the state", rules)

    def sizes(self) -> list[list[int]]:
        codecs = [*self.observations, *self.actions, *([self.state] if self.state else [])]
        return [[codec.value_count, codec.pixel_count, codec.action_width] for codec in codecs]

    def write_observations(self, step: Step, views: list[tuple[Any, Any]]) -> None:
        if len(step.observations) != len(views) and self.rules.strict:
            raise UnsupportedError(
                f"there are {len(step.observations)} observations, for {len(views)} agents"
            )
        for agent, (values, pixels) in enumerate(views):
            seen, codec = step.observations[agent], self.observations[agent]
            if seen is None:
                if step.present[agent] and self.rules.strict:
                    raise UnsupportedError(f"{codec.what} is None, though it is in play")
                values[:] = pixels[:] = 0
            else:
                self.write_observation(agent, seen, values, pixels)

    def write_observation(self, agent: int, seen: Any, values: Any, pixels: Any) -> None:
        is_wrapped = isinstance(seen, dict) and not self.sees_dict[agent]
        self.observations[agent].write(without_mask(seen) if is_wrapped else seen, values, pixels)

    def write_states(self, step: Step, views: list[tuple[Any, Any]]) -> None:
        # Nothing follows a termination, and some environments have no state after one.
        if self.state is None or not (any(step.present) or step.truncated):
            return
        states = self.adapter.state()
        if states is None:
            raise StateError("state() gave a state after the reset, but none later")
        try:
            for view, (values, pixels) in enumerate(views):
                self.state.write(states[view], values, pixels)
        except UnsupportedError as error:
            raise UnsupportedError(f"{error}; {WITHOUT_STATE}") from None

    def rewards(self, step: Step, are_shared: bool) -> Any:
        """One for each agent. If they are to be summed, a team's is divided among its agents."""
        count = self.adapter.count
        rewards = numbers_of(step.rewards, "the reward").reshape(-1)
        if rewards.size == count:
            return rewards
        if rewards.size != 1:
            raise UnsupportedError(
                f"the reward has {rewards.size} elements; it must have one, or one for each agent"
            )
        return np.full(count, rewards[0] / (1 if are_shared else count))
