"""Finds out what the trainer must know in advance, by playing one episode at random."""

from __future__ import annotations

import math
import random
import re
from collections.abc import Callable, Iterator
from typing import Any

from .adapters import Adapter, Step
from .sources import seed_globals, task_name
from .spaces import Box, Codec, UnsupportedError, action_codec, np, observation_codec, write_mask

LONGEST_TRIAL = 1000
NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def numbers_in(info: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    """The finite numbers of an info, with nested keys joined by slashes."""
    for key, value in info.items() if isinstance(info, dict) else ():
        if isinstance(value, np.ndarray) and value.size == 1 and key != "action_mask":
            value = value.item()
        if isinstance(value, dict):
            yield from numbers_in(value, f"{prefix}{key}/")
        elif isinstance(value, NUMBERS) and math.isfinite(value):
            yield f"{prefix}{key}", float(value)


class Codecs:
    """Those of one environment, once it has been reset."""

    def __init__(self, adapter: Adapter, orders: dict[str, Any]) -> None:
        stride = orders["image_stride"]
        self.observations = [
            observation_codec(adapter.observation_spaces[i], f"the observation of {name}", stride)
            for i, name in enumerate(adapter.names)
        ]
        self.actions = [
            action_codec(adapter.action_spaces[i], f"the action of {name}")
            for i, name in enumerate(adapter.names)
        ]
        self.state: Codec | None = None
        states = adapter.state() if orders["use_state"] else None
        if states is not None:
            space = adapter.state_space
            if space is None:
                state = np.asarray(states[0])
                if state.dtype == object:
                    raise UnsupportedError("state() is not an array, so it needs a state_space")
                is_bytes = state.dtype == np.uint8
                space = Box(state.shape, 0, 255, np.uint8) if is_bytes else Box(state.shape)
            self.state = observation_codec(space, "the state", stride)

    def sizes(self) -> list[list[int]]:
        codecs = [*self.observations, *self.actions, *([self.state] if self.state else [])]
        return [[codec.value_count, codec.pixel_count, codec.action_width] for codec in codecs]


def global_draws() -> tuple[float, float]:
    return random.random(), np.random.random_sample()


def random_actions(adapter: Adapter, codecs: Codecs, step: Step, generator: Any) -> list[Any]:
    actions = []
    for agent, codec in enumerate(codecs.actions):
        mask = np.ones(codec.value_count, np.uint8)
        if codec.description["kind"] != "box":
            write_mask(adapter.mask(step, agent), mask, f"the mask of {adapter.names[agent]}")
        actions.append(codec.read(codec.draw(mask, generator).astype(np.float32)))
    return actions


def describe(adapter: Adapter, orders: dict[str, Any], beat: Callable[[], None]) -> dict[str, Any]:
    """What `read_spec` in description.cpp reads, and what each worker needs besides."""
    seed_globals(0)
    untouched = global_draws()
    seed_globals(0)
    step = adapter.reset(0)
    codecs = Codecs(adapter, orders)
    generator = np.random.RandomState(0)
    keys: set[str] = set()
    masked = any(adapter.masks_in_observations)
    for count in range(LONGEST_TRIAL + 1):
        masked = masked or any(adapter.mask(step, i) is not None for i in range(adapter.count))
        keys.update(key for info in step.infos for key, _ in numbers_in(info))
        if not any(step.present) or count == LONGEST_TRIAL:
            break
        beat()
        step = adapter.step(random_actions(adapter, codecs, step, generator))

    shared = {"auto": adapter.rewards_are_shared, "sum": False, "shared": True}
    views = bool(codecs.state) and adapter.has_state_views and orders["state_per_agent"]
    return {
        "name": re.sub(r"[^\w.+-]", "_", task_name(orders, adapter.env)),
        "agents": [
            {
                "name": name,
                "team": adapter.teams[i],
                "observation": codecs.observations[i].description,
                "action": codecs.actions[i].description,
                "masked": masked and codecs.actions[i].description["kind"] != "box",
            }
            for i, name in enumerate(adapter.names)
        ],
        "state": codecs.state.description if codecs.state else None,
        "state_per_agent": views,
        "rewards_are_shared": shared[orders["team_reward"]],
        "statistics": sorted(keys if orders["info_keys"] is None else set(orders["info_keys"])),
        "sizes": codecs.sizes(),
        "uses_global_generators": global_draws() != untouched,
    }
