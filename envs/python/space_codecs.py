"""How the elements of each kind of space are stored; see harl/core/spaces/space.hpp."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Union

from .spaces import KINDS, UnsupportedError, flat, kind_of, np, numbers_of


@dataclass
class Rules:
    image_stride: int
    #: False under `adapter_version` 1, which makes fit whatever has the right number of elements.
    strict: bool
    #: Keys that an observation may have though its space does not.
    undeclared_keys: frozenset[str] = frozenset()
    #: What was left unread, that a user should hear of.
    warnings: set[str] = field(default_factory=set)


def long_axes(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


class Codec:
    """One space: what the trainer is told of it, and how its elements are stored."""

    kind: str

    def __init__(self, what: str, rules: Rules) -> None:
        self.what = what
        self.rules = rules
        self.value_count = 0
        self.pixel_count = 0
        self.action_width = 0
        self.mask_width = 0

    def describe(self) -> dict[str, Any]:
        raise NotImplementedError

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        """Stores an observation."""
        raise NotImplementedError

    def read(self, action: Any) -> Any:
        """The action as the environment takes it, sharing no memory with `action`."""
        raise NotImplementedError

    def draw(self, mask: Any, random: Any) -> Any:
        """A random action that the mask allows, as the trainer would store it."""
        raise NotImplementedError

    def shaped(self, element: Any, shape: tuple[int, ...]) -> Any:
        """Axes of length 1 may be missing or extra, since they move no element."""
        if not self.rules.strict:
            return flat(element, int(np.prod(shape)), self.what).reshape(shape)
        array = numbers_of(element, self.what)
        if array.shape == shape:
            return array
        if long_axes(array.shape) != long_axes(shape):
            raise UnsupportedError(
                f"{self.what} has the shape {array.shape}, but its space has {shape}"
            )
        return array.reshape(shape)


class Numbers(Codec):
    """Box and MultiBinary."""

    def __init__(self, space: Any, what: str, rules: Rules) -> None:
        super().__init__(what, rules)
        self.shape, self.dtype = tuple(map(int, space.shape)), np.dtype(space.dtype)
        self.value_count = self.action_width = int(np.prod(self.shape))
        self.kind = "multi_binary" if kind_of(space) == "MultiBinary" else "box"
        self.mask_width = 0 if self.kind == "box" else self.value_count
        if self.kind == "box":
            self.low = np.broadcast_to(space.low, self.shape).reshape(-1)
            self.high = np.broadcast_to(space.high, self.shape).reshape(-1)

    def describe(self) -> dict[str, Any]:
        if self.kind != "box":
            return {"kind": self.kind, "size": self.value_count}
        largest = float(np.finfo(np.float32).max)
        low, high = (
            [bound if abs(bound) < largest else None for bound in bounds.astype(float).tolist()]
            for bounds in (self.low, self.high)
        )
        return {"kind": self.kind, "low": low, "high": high}

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        values[:] = self.shaped(element, self.shape).reshape(-1)

    def read(self, action: Any) -> Any:
        if self.dtype.kind != "f":
            action = np.rint(action)
        elif self.dtype.itemsize > 4:  # The trainer's bounds were rounded to 32 bits.
            action = np.clip(action.astype(self.dtype), self.low, self.high)
        return action.astype(self.dtype).reshape(self.shape)

    def draw(self, mask: Any, random: Any) -> Any:
        if self.kind != "box":
            return random.randint(2, size=self.value_count) * mask
        return np.clip(random.normal(size=self.value_count), self.low, self.high)


class Choices(Codec):
    """Discrete and MultiDiscrete, which are observed one-hot."""

    def __init__(self, space: Any, what: str, rules: Rules) -> None:
        super().__init__(what, rules)
        self.kind = "discrete" if kind_of(space) == "Discrete" else "multi_discrete"
        counts = np.asarray(space.n if self.kind == "discrete" else space.nvec).astype(np.int64)
        self.shape, self.dtype = counts.shape, getattr(space, "dtype", np.int64)
        self.counts = counts.reshape(-1)
        self.starts = np.broadcast_to(getattr(space, "start", 0), self.shape).reshape(-1)
        self.start = int(self.starts[0])
        self.offsets = np.cumsum(self.counts) - self.counts
        self.value_count, self.action_width = int(counts.sum()), counts.size
        self.mask_width = self.value_count

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "counts": self.counts.tolist()}

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        given = self.shaped(element, self.shape).reshape(-1)
        if self.rules.strict and given.dtype.kind == "f" and (given != np.rint(given)).any():
            raise UnsupportedError(f"{self.what} is {element}, but its space has whole numbers")
        indices = given.astype(np.int64) - self.starts
        if ((indices < 0) | (indices >= self.counts)).any():
            raise UnsupportedError(f"{self.what} is {element}, which is outside its space")
        values[:] = 0
        values[self.offsets + indices] = 1

    def read(self, action: Any) -> Any:
        if self.kind == "discrete":
            return int(action[0]) + self.start
        return (action + self.starts).astype(self.dtype).reshape(self.shape)

    def draw(self, mask: Any, random: Any) -> Any:
        allowed = [np.flatnonzero(part) for part in np.split(mask, self.offsets[1:])]
        return np.array([random.choice(part) if part.size else 0 for part in allowed])


def row_axis(shape: tuple[int, ...]) -> int:
    """Of an image. The columns come next, and all other axes are channels or stacked frames."""
    if len(shape) <= 3:
        return int(len(shape) == 3 and shape[0] < min(shape[1:]))

    def likeness(axis: int) -> tuple[int, bool, bool]:
        rows, columns = shape[axis : axis + 2]
        return min(rows, columns), rows == columns, axis == 1

    return max(range(len(shape) - 1), key=likeness)


class Image(Codec):
    """A Box of bytes up to 255, with two axes or more."""

    kind = "image"

    def __init__(self, space: Any, what: str, rules: Rules) -> None:
        super().__init__(what, rules)
        self.given = tuple(map(int, space.shape))
        is_known = rules.strict and getattr(space, "channels_last", False)
        rows = 0 if is_known else row_axis(self.given)
        self.axes = (rows, rows + 1, *range(rows), *range(rows + 2, len(self.given)))
        self.shape = self.arranged(np.empty(self.given, np.uint8)).shape
        self.pixel_count = int(np.prod(self.shape))
        #: Whether a value above 1 has shown that floats are on the scale of bytes.
        self.counts_to_255 = False

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "shape": [*self.shape[:2], int(np.prod(self.shape[2:]))]}

    def arranged(self, image: Any) -> Any:
        stride = self.rules.image_stride
        return image.transpose(self.axes)[::stride, ::stride]

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        image = self.shaped(element, self.given)
        if image.dtype != np.uint8 and self.rules.strict:
            # Black is the same on every scale, and np.zeros often stands for a dead agent's view.
            low, high = image.min(), image.max()
            self.counts_to_255 |= image.dtype.kind in "iu" or bool(high > 1)
            if not 0 <= low <= high <= (255 if self.counts_to_255 else 0):
                raise UnsupportedError(
                    f"{self.what} is of {image.dtype}, from {float(low):g} to {float(high):g}, but "
                    "its space is of uint8, from 0 to 255"
                )
        pixels.reshape(self.shape)[:] = self.arranged(image)


class Parts(Codec):
    """Dict and Tuple. A Dict's `action_mask` is not stored."""

    kind = "dict"

    def __init__(self, space: Any, what: str, rules: Rules) -> None:
        super().__init__(what, rules)
        self.is_tuple = kind_of(space) == "Tuple"
        spaces = dict(enumerate(space.spaces) if self.is_tuple else space.spaces)
        spaces.pop("action_mask", None)
        self.keys = spaces.keys()
        self.parts = []
        for key, own in spaces.items():
            part = observation_codec(own, f"{what}[{key!r}]", rules)
            values = slice(self.value_count, self.value_count + part.value_count)
            pixels = slice(self.pixel_count, self.pixel_count + part.pixel_count)
            self.value_count, self.pixel_count = values.stop, pixels.stop
            self.parts.append((key, part, values, pixels))

    def describe(self) -> dict[str, Any]:
        return describe_parts(self.parts)

    def write(self, element: Any, values: Any, pixels: Any) -> None:
        if self.rules.strict:
            self.require_own_keys(element)
        for key, part, own_values, own_pixels in self.parts:
            part.write(element[key], values[own_values], pixels[own_pixels])

    def require_own_keys(self, element: Any) -> None:
        if self.is_tuple and isinstance(element, (tuple, list, np.ndarray)):
            if len(element) != len(self.parts):
                raise UnsupportedError(
                    f"{self.what} has {len(element)} parts, but its space has {len(self.parts)}"
                )
        elif self.is_tuple or not isinstance(element, Mapping):
            wanted = "Tuple" if self.is_tuple else "Dict"
            raise UnsupportedError(
                f"{self.what} is a {type(element).__name__}, but its space is a {wanted}"
            )
        elif not self.keys <= element.keys():
            raise UnsupportedError(
                f"{self.what} has the keys {list(element)}, but its space has {list(self.keys)}"
            )
        else:
            for key in element.keys() - self.keys - self.rules.undeclared_keys:
                self.rules.warnings.add(f"the key {key!r} is not observed, as its space lacks it")


class MixedAction(Codec):
    """A Dict or Tuple of actions."""

    kind = "dict"

    def __init__(self, space: Any, what: str, rules: Rules) -> None:
        super().__init__(what, rules)
        self.is_tuple = kind_of(space) == "Tuple"
        #: Each part's key and codec, and its share of an action and of a mask.
        self.parts: list[tuple[Any, ActionCodec, slice, slice]] = []
        for key, own in enumerate(space.spaces) if self.is_tuple else space.spaces.items():
            part = action_codec(own, f"{what}[{key!r}]", rules)
            numbers = slice(self.action_width, self.action_width + part.action_width)
            entries = slice(self.mask_width, self.mask_width + part.mask_width)
            self.action_width, self.mask_width = numbers.stop, entries.stop
            self.value_count += part.value_count
            self.parts.append((key, part, numbers, entries))
        if not self.parts:
            raise UnsupportedError(f"{what} has no parts")

    def describe(self) -> dict[str, Any]:
        return describe_parts(self.parts)

    def joined(self, elements: list[Any]) -> Any:
        """The environment's own form of an element for each part."""
        if self.is_tuple:
            return tuple(elements)
        return {self.parts[index][0]: element for index, element in enumerate(elements)}

    def read(self, action: Any) -> Any:
        return self.joined([part.read(action[numbers]) for _, part, numbers, _ in self.parts])

    def draw(self, mask: Any, random: Any) -> Any:
        return np.concatenate(
            [part.draw(mask[entries], random) for _, part, _, entries in self.parts]
        )


ActionCodec = Union[Numbers, Choices, MixedAction]  # noqa: UP007 (a worker may be older)


def describe_parts(parts: list[Any]) -> dict[str, Any]:
    return {"kind": "dict", "parts": [[str(key), part.describe()] for key, part, _, _ in parts]}


def observation_codec(space: Any, what: str, rules: Rules) -> Codec:
    kind = kind_of(space)
    if kind in ("Dict", "Tuple"):
        return Parts(space, what, rules)
    if kind not in KINDS:
        raise UnsupportedError(f"{what} is a {kind}; it must be one of {', '.join(KINDS)}")
    is_bytes = kind == "Box" and space.dtype == np.uint8 and np.max(space.high) == 255
    if is_bytes and (len(space.shape) in (2, 3) or (len(space.shape) > 3 and rules.strict)):
        return Image(space, what, rules)
    return action_codec(space, what, rules)


def action_codec(space: Any, what: str, rules: Rules) -> ActionCodec:
    kind = kind_of(space)
    if kind not in KINDS:
        raise UnsupportedError(f"{what} is a {kind}; it must be one of {', '.join(KINDS)}")
    if kind in ("Dict", "Tuple"):
        return MixedAction(space, what, rules)
    return Choices(space, what, rules) if "Discrete" in kind else Numbers(space, what, rules)
