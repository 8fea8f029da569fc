"""Gymnasium's spaces as the trainer stores them; see harl/core/spaces/space.hpp.

A space is known by its class's name, so Gym's serve too, and neither package is imported.
"""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

np: Any = importlib.import_module("numpy")

KINDS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple")


class UnsupportedError(Exception):
    """The environment cannot be used as it is configured. The message says all."""


@dataclass
class Box:
    """For simulators that bring no spaces of their own, as is Discrete."""

    shape: tuple[int, ...]
    low: Any = -np.inf
    high: Any = np.inf
    dtype: Any = np.float32


@dataclass
class Discrete:
    n: int


def kind_of(space: Any) -> str:
    names = [base.__name__ for base in type(space).__mro__]
    return next((name for name in names if name in KINDS), names[0])


def flat(value: Any, size: int, what: str) -> Any:
    array = np.asarray(value).reshape(-1)
    if array.size != size:
        raise ValueError(f"{what} has {array.size} elements, but its space has {size}")
    return array


class Codec:
    """One space: what the trainer is told of it, and how its elements are stored."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.description: dict[str, Any] = {}
        self.value_count = 0
        self.pixel_count = 0
        self.action_width = 0

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        """Stores an observation."""
        raise NotImplementedError

    def read(self, action: Any) -> Any:
        """The action as the environment takes it, sharing no memory with `action`."""
        raise NotImplementedError

    def draw(self, mask: Any, random: Any) -> Any:
        """A random action that the mask allows, as the trainer would store it."""
        raise NotImplementedError


class Numbers(Codec):
    """Box and MultiBinary."""

    def __init__(self, space: Any, what: str) -> None:
        super().__init__(what)
        self.shape, self.dtype = tuple(space.shape), np.dtype(space.dtype)
        self.value_count = self.action_width = int(np.prod(self.shape))
        self.binary = kind_of(space) == "MultiBinary"
        if self.binary:
            self.description = {"kind": "multi_binary", "size": self.value_count}
            return
        self.low = np.broadcast_to(space.low, self.shape).reshape(-1)
        self.high = np.broadcast_to(space.high, self.shape).reshape(-1)
        largest = float(np.finfo(np.float32).max)
        self.description = {"kind": "box"}
        for name, bounds in (("low", self.low), ("high", self.high)):
            self.description[name] = [
                bound if abs(bound) < largest else None for bound in bounds.astype(float).tolist()
            ]

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        values[:] = flat(element, self.value_count, self.what)

    def read(self, action: Any) -> Any:
        if self.dtype.kind != "f":
            action = np.rint(action)
        elif self.dtype.itemsize > 4:  # The trainer's bounds were rounded to 32 bits.
            action = np.clip(action.astype(self.dtype), self.low, self.high)
        return action.astype(self.dtype).reshape(self.shape)

    def draw(self, mask: Any, random: Any) -> Any:
        if self.binary:
            return random.randint(2, size=self.value_count) * mask
        return np.clip(random.normal(size=self.value_count), self.low, self.high)


class Choices(Codec):
    """Discrete and MultiDiscrete, which are observed one-hot."""

    def __init__(self, space: Any, what: str) -> None:
        super().__init__(what)
        self.single = kind_of(space) == "Discrete"
        counts = np.asarray(space.n if self.single else space.nvec).astype(np.int64)
        self.shape, self.dtype = counts.shape, getattr(space, "dtype", np.int64)
        self.counts = counts.reshape(-1)
        self.starts = np.broadcast_to(getattr(space, "start", 0), self.shape).reshape(-1)
        self.start = int(self.starts[0])
        self.offsets = np.cumsum(self.counts) - self.counts
        self.value_count, self.action_width = int(counts.sum()), counts.size
        kind = "discrete" if self.single else "multi_discrete"
        self.description = {"kind": kind, "counts": self.counts.tolist()}

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        indices = flat(element, self.action_width, self.what).astype(np.int64) - self.starts
        if ((indices < 0) | (indices >= self.counts)).any():
            raise ValueError(f"{self.what} is {element}, which is outside its space")
        values[:] = 0
        values[self.offsets + indices] = 1

    def read(self, action: Any) -> Any:
        if self.single:
            return int(action[0]) + self.start
        return (action + self.starts).astype(self.dtype).reshape(self.shape)

    def draw(self, mask: Any, random: Any) -> Any:
        allowed = [np.flatnonzero(part) for part in np.split(mask, self.offsets[1:])]
        return np.array([random.choice(part) if part.size else 0 for part in allowed])


class Image(Codec):
    """A Box of bytes up to 255, with two or three axes. The shorter outer axis is the channels'."""

    def __init__(self, space: Any, what: str, stride: int) -> None:
        super().__init__(what)
        self.given = (*space.shape, 1)[:3]
        self.axes = (1, 2, 0) if self.given[0] < min(self.given[1:]) else (0, 1, 2)
        self.stride = stride
        self.shape = self.arranged(np.empty(self.given, np.uint8)).shape
        self.pixel_count = int(np.prod(self.shape))
        self.description = {"kind": "image", "shape": list(self.shape)}

    def arranged(self, image: Any) -> Any:
        return image.transpose(self.axes)[:: self.stride, :: self.stride]

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        image = np.asarray(element)
        if image.shape != self.given:
            image = flat(image, int(np.prod(self.given)), self.what).reshape(self.given)
        pixels.reshape(self.shape)[:] = self.arranged(image)


class Parts(Codec):
    """Dict and Tuple."""

    def __init__(self, spaces: dict[Any, Any], what: str, stride: int) -> None:
        super().__init__(what)
        self.parts = []
        for key, space in spaces.items():
            part = observation_codec(space, f"{what}[{key!r}]", stride)
            values = slice(self.value_count, self.value_count + part.value_count)
            pixels = slice(self.pixel_count, self.pixel_count + part.pixel_count)
            self.value_count, self.pixel_count = values.stop, pixels.stop
            self.parts.append((key, part, values, pixels))
        named = [[str(key), part.description] for key, part, _, _ in self.parts]
        self.description = {"kind": "dict", "parts": named}

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        for key, part, own_values, own_pixels in self.parts:
            part.write(element[key], values[own_values], pixels[own_pixels])


def has_mask(space: Any) -> bool:
    return kind_of(space) == "Dict" and "action_mask" in space.spaces


def observation_codec(space: Any, what: str, stride: int) -> Codec:
    kind = kind_of(space)
    if kind == "Dict":
        parts = {key: part for key, part in space.spaces.items() if key != "action_mask"}
        return Parts(parts, what, stride)
    if kind == "Tuple":
        return Parts(dict(enumerate(space.spaces)), what, stride)
    if kind not in KINDS:
        raise UnsupportedError(f"{what} is a {kind}; it must be one of {', '.join(KINDS)}")
    is_bytes = kind == "Box" and space.dtype == np.uint8 and np.max(space.high) == 255
    if is_bytes and len(space.shape) in (2, 3):
        return Image(space, what, stride)
    return action_codec(space, what)


def action_codec(space: Any, what: str) -> Codec:
    kind = kind_of(space)
    if kind not in KINDS[:4]:
        raise UnsupportedError(f"{what} is a {kind}; it must be one of {', '.join(KINDS[:4])}")
    return Choices(space, what) if "Discrete" in kind else Numbers(space, what)


def write_mask(mask: Any, out: Any, what: str) -> None:
    """Takes a flat mask, or one for each part of a MultiDiscrete. None allows everything."""
    if mask is None:
        out[:] = 1
        return
    if isinstance(mask, (tuple, list)):
        mask = np.concatenate([np.ravel(part) for part in mask]) if np.ndim(mask[0]) else mask
    out[:] = flat(mask, out.size, what) != 0
