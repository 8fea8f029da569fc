"""Hosts a batched environment in this process; python/bindings/batched.cpp is the other half."""

import contextlib
import copy
import functools
import importlib
import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from . import _core
from ._batch_sources import Flags, Shown, Source, Stepped, adapt, as_array
from ._hosting.drawing import allow_drawing_unseen, as_image
from ._hosting.entities import describe_observed
from ._hosting.masks import KEYS, SURE, as_flags
from ._hosting.slot import GOES_ON, TERMINATED, TRUNCATED
from ._hosting.space_codecs import (
    ActionCodec,
    Choices,
    Codec,
    MixedAction,
    Numbers,
    Parts,
    Rules,
    action_codec,
    observation_codec,
)
from ._hosting.spaces import UnsupportedError, numbers_of, sketch
from .errors import ConfigError

Array = NDArray[Any]


@contextlib.contextmanager
def refusals_as_config_errors() -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise ConfigError(str(error)) from None


def write_rows(codec: Codec, batch: Any, values: Array, pixels: Array, rows: Flags) -> None:
    """What `codec.write` does for one copy, for those of `rows`."""
    if isinstance(codec, Parts):
        codec.require_own_keys(batch)
        for key, part, own_values, own_pixels in codec.parts:
            write_rows(part, batch[key], values[:, own_values], pixels[:, own_pixels], rows)
        return
    array = numbers_of(as_array(batch), codec.what)
    if array.shape[:1] != rows.shape:
        raise ConfigError(f"{codec.what} has the shape {array.shape}, for {len(rows)} copies")
    if isinstance(codec, Numbers):
        codec.shaped(array[0], codec.shape)
        np.copyto(values, array.reshape(values.shape), "unsafe", rows[:, None])
        return
    for row in np.flatnonzero(rows):
        codec.write(array[row], values[row], pixels[row])


def read_rows(codec: ActionCodec, actions: Array) -> Any:
    if isinstance(codec, MixedAction):
        return codec.joined([read_rows(part, actions[:, own]) for _, part, own, _ in codec.parts])
    if isinstance(codec, Choices):
        actions = actions + codec.starts
    elif codec.dtype.kind != "f":
        actions = np.rint(actions)
    elif codec.dtype.itemsize > 4:  # The trainer's bounds were rounded to 32 bits.
        actions = np.clip(actions.astype(codec.dtype), codec.low, codec.high)
    return actions.astype(codec.dtype).reshape(len(actions), *codec.shape)


def mask_of(shown: Shown, agent: int) -> Any:
    """One in the agent's observation or info; in a team's info, it has an axis of the agents."""
    is_teams = len(shown.infos) < len(shown.observations)
    for holder in (shown.observations[agent], shown.infos[0 if is_teams else agent]):
        for key in SURE if isinstance(holder, Mapping) else ():
            if key in holder:
                mask = as_array(holder[key])
                return mask[:, agent] if is_teams and holder is shown.infos[0] else mask
    return None


def statistics_in(shown: Shown, count: int) -> Iterator[tuple[str, Array, Any]]:
    """Each info with a number for each copy, and the copies that have given it."""
    for info in shown.infos:
        for key, value in info.items():
            if str(key).startswith("_") or not isinstance(value, np.ndarray | torch.Tensor):
                continue
            array = as_array(value)
            if array.dtype.kind in "biuf" and array.shape in ((count,), (count, 1)):
                yield str(key), array.reshape(count), info.get(f"_{key}", True)


class Reading:
    """An environment and the codecs of its agents."""

    def __init__(self, source: Source) -> None:
        rules = Rules(image_stride=1, strict=True, undeclared_keys=KEYS)
        self.source = source
        self.observations = [
            observation_codec(space, f"the observation of {name}", rules)
            for name, space in zip(source.names, source.observation_spaces, strict=True)
        ]
        self.actions = [
            action_codec(space, f"the action of {name}", rules)
            for name, space in zip(source.names, source.action_spaces, strict=True)
        ]

    def sizes(self) -> list[list[int]]:
        codecs = (*self.observations, *self.actions)
        return [[codec.value_count, codec.pixel_count, codec.action_width] for codec in codecs]


class Batch:
    """It writes each copy's slot, as `Slot` does in a worker."""

    def __init__(
        self,
        source: Source,
        description: dict[str, Any],
        memory: Array,
        layout: dict[str, Any],
        after_use: Callable[[], None],
    ) -> None:
        def array(region: list[int], dtype: str) -> Array:
            end = region[0] + region[1] * np.dtype(dtype).itemsize
            return memory[:, region[0] : end].view(dtype)

        self.source, self.reading, self.description = source, Reading(source), description
        self.after_use = after_use
        if self.reading.sizes() != description["sizes"]:
            raise ConfigError("the callable made environments with different spaces")
        ends = np.cumsum([codec.action_width for codec in self.reading.actions])
        self.actions = np.split(array(layout["actions"], "f4"), ends[:-1], axis=1)
        self.statistics = array(layout["statistics"], "f8")
        self.rewards = array(layout["rewards"], "f4")
        self.present = array(layout["present"], "u1")
        self.ending = array(layout["ending"], "u1")[:, 0]
        self.views = [
            (array(view["values"], "f4"), array(view["pixels"], "u1"))
            for view in layout["observations"]
        ]
        self.masks = [array(region, "u1") for region in layout["masks"]]
        self.all: Flags = np.ones(len(memory), bool)
        #: Those that the last step was for. An evaluation leaves out the copies that are done.
        self.stepping = self.all

    def write(self, shown: Shown, rows: Flags) -> None:
        if len(shown.observations) != len(self.views):
            raise ConfigError(
                f"there are {len(shown.observations)} observations, for {len(self.views)} agents"
            )
        for agent, codec in enumerate(self.reading.observations):
            write_rows(codec, shown.observations[agent], *self.views[agent], rows)
            own, action, mask = (
                self.masks[agent],
                self.reading.actions[agent],
                mask_of(shown, agent),
            )
            if own.size and mask is None:
                own[rows] = 1
            elif own.size:
                what = f"the action_mask of {self.source.names[agent]}"
                for row in np.flatnonzero(rows):
                    own[row] = as_flags(mask[row], action, what, strict=True)
            elif mask is not None and action.mask_width:
                raise ConfigError(
                    f"{self.source.names[agent]} has an action mask now, but had none after the "
                    "first reset; give one at every reset, all ones where nothing is forbidden"
                )

    def reset(self, seeds: Array) -> None:
        """A seed below 0 leaves its copy as it is."""
        chosen = seeds >= 0
        with torch.no_grad(), refusals_as_config_errors():
            if (chosen | ~self.stepping).all():
                shown: Shown | None = self.source.reset_all(np.abs(seeds).tolist())
            else:
                shown = self.source.reset_some(chosen, seeds.tolist())
            self.present[chosen] = shown is not None
            self.statistics[chosen] = 0
            if shown is not None:
                self.write(shown, chosen)

    def step(self, stepping: Array) -> None:
        self.stepping = stepping.astype(bool)
        actions = map(read_rows, self.reading.actions, self.actions)
        with torch.no_grad(), refusals_as_config_errors():
            stepped = self.source.step(list(actions))
            self.write_outcome(stepped)
            self.write(stepped, self.all)
            self.note_statistics(stepped)
            forgotten = (self.ending != GOES_ON) & ~self.stepping
            if forgotten.any():
                self.source.reset_some(forgotten, [0] * len(forgotten))

    def write_outcome(self, stepped: Stepped) -> None:
        count, agents = self.rewards.shape
        rewards = numbers_of(as_array(stepped.rewards), "the reward")
        flags = [as_array(each) for each in (stepped.terminated, stepped.truncated)]
        width = 1 if self.description["gives_team_rewards"] else agents
        if rewards.shape not in ((count, width), *([(count,)] if width == 1 else ())):
            raise ConfigError(
                f"the rewards have the shape {rewards.shape}; it must be ({count},) for the team, "
                f"or ({count}, {agents}) for each agent, and stay so"
            )
        if any(each.shape not in ((count,), (count, 1)) for each in flags):
            raise ConfigError(f"terminated and truncated must have the shape ({count},)")
        is_divided = width == 1 and not self.description["rewards_are_shared"]
        self.rewards[:] = rewards.reshape(count, width) / (agents if is_divided else 1)
        terminated, truncated = (each.reshape(count) for each in flags)
        self.ending[:] = np.where(terminated, TERMINATED, np.where(truncated, TRUNCATED, GOES_ON))
        self.present[:] = 1

    def note_statistics(self, stepped: Stepped) -> None:
        """The agents' mean of each, at every step, since the trainer may cut an episode short."""
        keys = self.description["info_keys"]
        if not keys:
            return
        sums, counts = np.zeros((2, *self.statistics.shape))
        for key, values, given in statistics_in(stepped, len(self.all)):
            if key in keys:
                counted = np.isfinite(values) & given
                sums[:, keys.index(key)] += np.where(counted, values, 0)
                counts[:, keys.index(key)] += counted
        np.divide(sums, counts, out=self.statistics, where=counts > 0)

    def picture(self, index: int) -> Array | None:
        picture = self.source.picture(index)
        return None if picture is None else np.ascontiguousarray(as_image(picture)[:, :, :3])

    def close(self) -> None:
        self.after_use()
        self.source.close()


class BatchHost:
    def __init__(
        self, make: Callable[..., object], orders: str, after_use: Callable[[], None] = lambda: None
    ) -> None:
        self.make = make
        self.after_use = after_use
        self.orders = json.loads(orders)
        self.description: dict[str, Any] = {}

    def source(self, count: int, **more: Any) -> Source:
        kwargs = {**more, **copy.deepcopy(self.orders["kwargs"])}
        with torch.no_grad():
            return adapt(self.make(num_envs=count, **kwargs), count)

    def describe(self) -> str:
        """What `read_spec` in description.cpp reads, from a reset and a step of two copies."""
        source = self.source(2)
        with contextlib.closing(source), torch.no_grad(), refusals_as_config_errors():
            reading = Reading(source)
            first = source.reset_all([0, 1])
            masks = [
                None if codec.kind == "box" else mask_of(first, agent)
                for agent, codec in enumerate(reading.actions)
            ]
            stepped = source.step(list(map(random_actions, reading.actions, masks)))
        self.after_use()
        is_teams = as_array(stepped.rewards).shape[1:] != (len(source.names),)
        chosen = self.orders["info_keys"]
        keys = sorted(
            {key for key, _, _ in statistics_in(stepped, 2)} if chosen is None else chosen
        )
        self.description = {
            "name": re.sub(r"[^\w.+-]", "_", source.name),
            "agents": [
                {
                    "name": name,
                    "team": source.teams[i],
                    "observation": describe_observed(
                        reading.observations[i], source.env, "observation_entities", name
                    ),
                    "action": reading.actions[i].describe(),
                    "masked": masks[i] is not None,
                    "sketches": [
                        sketch(source.observation_spaces[i], with_bounds=False),
                        sketch(source.action_spaces[i], with_bounds=True),
                    ],
                }
                for i, name in enumerate(source.names)
            ],
            "state": None,
            "state_per_agent": False,
            "rewards_are_shared": self.orders["team_reward"] == "shared"
            or (self.orders["team_reward"] == "auto" and is_teams),
            "statistics": [f"info/{key}" for key in keys],
            "rivalry": None,
            "warnings": [],
            "image_stride": 1,
            "adapter_version": 2,
            "info_keys": keys,
            "sizes": reading.sizes(),
            "gives_team_rewards": is_teams,
        }
        return json.dumps(self.description, allow_nan=False)

    def open(self, memory: Array, layout: str, is_drawn: bool) -> Batch:
        more = {}
        if is_drawn:
            allow_drawing_unseen()
            with contextlib.suppress(TypeError):
                inspect.signature(self.make).bind_partial(render_mode="")
                more["render_mode"] = "rgb_array"
        with refusals_as_config_errors():
            source = self.source(len(memory), **more)
            return Batch(source, self.description, memory, json.loads(layout), self.after_use)


def random_actions(codec: ActionCodec, mask: Any) -> Any:
    random = np.random.RandomState(0)
    allowed = np.ones((2, codec.mask_width), bool) if mask is None else mask.reshape(2, -1)
    return read_rows(codec, np.array([codec.draw(row, random) for row in allowed], np.float32))


def make_vmas(config: _core.Config, num_envs: int, render_mode: str = "", **kwargs: Any) -> object:
    try:
        vmas = importlib.import_module("vmas")
    except ModuleNotFoundError as error:
        raise ConfigError(f"{error}; `pip install vmas`") from None
    own = {
        name: json.loads(config.read(name))
        for name in ("scenario", "continuous_actions", "max_steps")
    }
    known = sorted((*vmas.scenarios, *vmas.mpe_scenarios, *vmas.debug_scenarios))
    if own["scenario"] not in known:
        raise ConfigError(f"VMAS has no scenario {own['scenario']!r}; it has {', '.join(known)}")
    if twice := own.keys() & kwargs.keys():
        raise ConfigError(f"{min(twice)} is an option of its own, and does not go in kwargs")
    return vmas.make_env(num_envs=num_envs, **own, **kwargs)


def vmas_host(config: _core.Config, orders: str) -> BatchHost:
    return BatchHost(functools.partial(make_vmas, config), orders)
