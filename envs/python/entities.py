"""An environment's description of its entities; see harl/core/spaces/entities.hpp."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .adapters import layers
from .space_codecs import Codec, Parts
from .spaces import UnsupportedError, np, numbers_of

KIND_KEYS = (
    "name",
    "key",
    "start",
    "count",
    "width",
    "columns",
    "constants",
    "present_if",
    "position",
)


def integers(value: Any, what: str) -> Any:
    array = numbers_of(value, what)
    if (array != np.rint(array)).any() or (np.abs(array) >= 2**31).any():
        raise UnsupportedError(f"{what} is {value}; it must hold indices")
    return array.astype(np.int64)


def size(kind: Mapping[str, Any], key: str, most: int, what: str) -> int:
    number = integers(kind[key], f"{key} of {what}")
    if number.ndim or not 0 <= number <= most:
        raise UnsupportedError(f"{key} of {what} is {kind[key]}; it must be from 0 to {most}")
    return int(number)


def require_keys(given: Any, known: tuple[str, ...], needed: str, what: str) -> None:
    if not isinstance(given, Mapping) or needed not in given:
        raise UnsupportedError(f"{what} must be a dict that has the key {needed!r}")
    if unknown := [key for key in given if key not in known]:
        raise UnsupportedError(f"{what} has the key {unknown[0]!r}; choose from {', '.join(known)}")


def columns_of(kind: Mapping[str, Any], codec: Codec, what: str) -> Any:
    """[entities, features]"""
    if "key" in kind:
        for key, part, values, _ in codec.parts if isinstance(codec, Parts) else ():
            if (
                key == kind["key"]
                and len(shape := getattr(part, "shape", ())) == 2
                and values.stop > values.start
            ):
                return np.arange(values.start, values.stop).reshape(shape)
        raise UnsupportedError(
            f"{what} has the key {kind['key']!r}, which is no part of {codec.what} "
            "with the shape [entities, features]"
        )
    if "columns" in kind:
        columns = integers(kind["columns"], f"columns of {what}")
        count = (
            size(kind, "count", codec.value_count, what)
            if "count" in kind
            else len(np.atleast_1d(columns))
        )
        if count and columns.size % count:
            raise UnsupportedError(f"{what} has {columns.size} columns, for {count} entities")
        return columns.reshape(count, columns.size // max(count, 1))
    if not {"start", "count", "width"} <= kind.keys():
        raise UnsupportedError(f"{what} needs a key, or columns, or a start, a count and a width")
    start, count, width = (
        size(kind, key, codec.value_count, what) for key in ("start", "count", "width")
    )
    if start + count * width > codec.value_count:
        raise UnsupportedError(
            f"{what} ends at column {start + count * width}, "
            f"but {codec.what} has {codec.value_count}"
        )
    return start + np.arange(count * width).reshape(count, width)


def read_kind(kind: Any, codec: Codec) -> dict[str, Any]:
    require_keys(kind, KIND_KEYS, "name", f"a kind of entity in {codec.what}")
    what = f"the kind {kind['name']!r}"
    columns = columns_of(kind, codec, what)
    constants = numbers_of(kind.get("constants", []), f"constants of {what}").astype(float)
    if not np.isfinite(constants).all():
        raise UnsupportedError(f"{what} has a constant that is not finite")
    return {
        "name": str(kind["name"]),
        "count": len(columns),
        "columns": columns.ravel().tolist(),
        "constants": constants.ravel().tolist(),
        **{
            key: integers(kind.get(key, []), f"{key} of {what}").ravel().tolist()
            for key in ("present_if", "position")
        },
    }


def describe_observed(codec: Codec, env: Any, name: str, *agent: Any) -> dict[str, Any]:
    """The codec's description, with the entities that the attribute or method `name` gives."""
    described = codec.describe()
    # A wrapper would answer for what lies below it, and some warn of that.
    owners = (
        own
        for own in layers(env)
        if name in getattr(own, "__dict__", ()) or hasattr(type(own), name)
    )
    given = getattr(next(owners, None), name, None)
    if (given := given(*agent) if callable(given) else given) is None:
        return described
    given = {"kinds": given} if isinstance(given, (list, tuple)) else given
    require_keys(given, ("kinds", "own_position"), "kinds", name)
    place = given.get("own_position", [])
    is_origin = isinstance(place, str) and place == "origin"
    described["entities"] = {
        "kinds": [read_kind(kind, codec) for kind in given["kinds"]],
        "are_relative": is_origin,
        "own_position": []
        if is_origin
        else integers(place, 'own_position, unless it is "origin",').ravel().tolist(),
    }
    return described
