"""An environment's description of its entities; see harl/core/spaces/entities.hpp."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .adapters import defines, layers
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
    if array.dtype == bool or (array != np.rint(array)).any() or (np.abs(array) >= 2**31).any():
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


def rows_of_part(key: Any, codec: Codec, what: str) -> Any:
    tables = {
        own: np.arange(values.start, values.stop).reshape(shape)
        for own, part, values, _ in (codec.parts if isinstance(codec, Parts) else ())
        if len(shape := getattr(part, "shape", ())) == 2 and values.stop > values.start
    }
    if key not in list(tables):
        raise UnsupportedError(
            f"{what} has the key {key!r}, but the parts of the observation with the shape "
            f"[entities, features] are {list(tables)}"
        )
    return tables[key]


def listed_columns(kind: Mapping[str, Any], codec: Codec, what: str) -> Any:
    """With a count, the lists may be joined into one, as a native environment gives them."""
    columns = integers(kind["columns"], f"columns of {what}")
    if "count" not in kind:
        if columns.ndim != 2:
            raise UnsupportedError(f"columns of {what} must hold a list for each entity")
        return columns
    count = size(kind, "count", codec.value_count, what)
    if columns.size % count if count else columns.size:
        raise UnsupportedError(f"{what} has {columns.size} columns, for {count} entities")
    return columns.reshape(count, columns.size // max(count, 1))


def columns_of(kind: Mapping[str, Any], codec: Codec, what: str) -> Any:
    """[entities, features]"""
    for way, others in (
        ("key", ("columns", "start", "count", "width")),
        ("columns", ("start", "width")),
    ):
        if way in kind and (both := [other for other in others if other in kind]):
            raise UnsupportedError(f"{what} has both {way} and {both[0]}; give its columns one way")
    if "key" in kind:
        return rows_of_part(kind["key"], codec, what)
    if "columns" in kind:
        return listed_columns(kind, codec, what)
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


def attribute_of(env: Any, name: str) -> Any:
    for layer in layers(env):
        if defines(layer, name):
            return getattr(layer, name)
        # That is the method of Gym's ObservationWrapper, whose columns are not those below it.
        if callable(getattr(type(layer), "observation", None)):
            break
    return None


def describe_observed(codec: Codec, env: Any, name: str, *agent: Any) -> dict[str, Any]:
    """The codec's description, with the entities that the attribute or method `name` gives."""
    described = codec.describe()
    given = attribute_of(env, name)
    if (given := given(*agent) if callable(given) else given) is None:
        return described
    given = {"kinds": given} if isinstance(given, (list, tuple)) else given
    require_keys(given, ("kinds", "own_position"), "kinds", f"{name}, unless it is a list,")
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
