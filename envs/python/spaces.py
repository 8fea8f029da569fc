"""Gymnasium's spaces, and the numbers that their elements hold.

A space is known by its class's name, so Gym's serve too, and neither package is imported.
"""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

np: Any = importlib.import_module("numpy")

KINDS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple")
NUMBERS = (int, float, np.integer, np.floating, np.bool_)


class UnsupportedError(Exception):
    """The environment cannot be used as it is configured. The message says all."""


@dataclass
class Box:
    """For simulators that bring no spaces of their own, as is Discrete."""

    shape: tuple[int, ...]
    low: Any = -np.inf
    high: Any = np.inf
    dtype: Any = np.float32
    #: Whether an image is known to be [height, width, channels].
    channels_last: bool = False


@dataclass
class Discrete:
    n: int


def kind_of(space: Any) -> str:
    names = [base.__name__ for base in type(space).__mro__]
    return next((name for name in names if name in KINDS), names[0])


def sketch(space: Any, with_bounds: bool) -> dict[str, Any]:
    """As JSON, all that a codec reads of a space. Without its bounds, a Box keeps the highest."""
    kind = kind_of(space)
    if kind in ("Dict", "Tuple"):
        parts = enumerate(space.spaces) if kind == "Tuple" else space.spaces.items()
        return {
            "kind": kind,
            "parts": [
                [key if isinstance(key, (int, str)) else str(key), sketch(part, with_bounds)]
                for key, part in parts
                if kind_of(part) in KINDS
            ],
        }
    fields = {"kind": kind, "dtype": np.dtype(getattr(space, "dtype", np.int64)).name}
    for name in ("shape", "n", "nvec", "start", "channels_last"):
        if hasattr(space, name):
            fields[name] = np.asarray(getattr(space, name)).tolist()
    if kind == "Box":
        bounds = (space.low, space.high) if with_bounds else (0, np.max(space.high, initial=0))
        largest = np.finfo(float).max  # JSON has no infinity.
        fields["low"], fields["high"] = (
            np.clip(np.asarray(bound, float), -largest, largest).tolist() for bound in bounds
        )
    return fields


def from_sketch(fields: dict[str, Any]) -> Any:
    space = type(fields["kind"], (), {})()
    vars(space).update(fields)
    if "parts" in fields:
        parts = {key: from_sketch(part) for key, part in fields["parts"]}
        space.spaces = parts if fields["kind"] == "Dict" else list(parts.values())
    else:
        space.dtype = np.dtype(fields["dtype"])
    return space


def numbers_of(value: Any, what: str) -> Any:
    """As an array. NumPy would also make numbers of text, of None and of a complex number."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise UnsupportedError(f"{what} has parts of different shapes") from None
    if array.dtype.kind in "biuf":
        return array
    for element in array.flat:
        if not isinstance(element, NUMBERS):
            kind = type(element).__name__.rstrip("_")
            raise UnsupportedError(f"{what} holds a {kind}, where real numbers belong")
    return array.astype(float)


def flat(value: Any, size: int, what: str) -> Any:
    array = np.asarray(value).reshape(-1)
    if array.size != size:
        raise UnsupportedError(f"{what} has {array.size} elements, but it must have {size}")
    return array
