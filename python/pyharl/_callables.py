"""An environment that is given as a callable."""

import base64
import functools
import hashlib
import inspect
import json
import pickle
import types
import uuid
from collections.abc import Callable
from typing import Any

from . import _core, _definitions
from ._batches import callable_host
from .errors import ConfigError


def is_plain(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        parts = value.items() if isinstance(value, dict) else value
        return len(value) <= 100 and all(part is not value and is_plain(part) for part in parts)
    return value is None or isinstance(value, bool | int | float | str)


def traits_of_code(code: types.CodeType, scope: dict[str, Any]) -> list[object]:
    traits: list[object] = [code.co_names]
    for value in (*code.co_consts, *(scope.get(name) for name in code.co_names)):
        traits += traits_of_code(value, scope) if isinstance(value, types.CodeType) else [value]
    return traits


def traits(make: object) -> list[object]:
    """What tells one task from another, and is the same whenever a script is run."""
    if isinstance(make, functools.partial):
        return [*traits(make.func), *make.args, *sorted(make.keywords.items())]
    if not isinstance(make, types.FunctionType):
        return [getattr(make, "__qualname__", type(make).__qualname__)]
    enclosed = inspect.getclosurevars(make).nonlocals.values()
    names = [value.__qualname__ for value in enclosed if isinstance(value, type)]
    own = traits_of_code(make.__code__, make.__globals__)
    return [*own, *enclosed, *names, *(make.__defaults__ or ())]


def label(make: object) -> str:
    """Reports take runs with one label for runs of one task."""
    inner = make.func if isinstance(make, functools.partial) else make
    name = getattr(inner, "__name__", type(inner).__name__)
    if isinstance(make, type):
        return name
    told = repr([trait for trait in traits(make) if is_plain(trait)])
    return f"{name}-{hashlib.sha256(told.encode()).hexdigest()[:6]}"


def takes_num_envs(make: Callable[..., object]) -> bool:
    try:
        return "num_envs" in inspect.signature(make).parameters
    except ValueError:  # It is compiled, and shows no signature.
        return False


def provide_batched(identity: str, make: Callable[..., object]) -> None:
    _core.provide_batched(f"callable {identity}", functools.partial(callable_host, make))


def provide_pickled(identity: str, payload: bytes) -> None:
    arguments = {"pickle": base64.b64encode(payload).decode()}
    _core.provide_pickled(f"callable {identity}", json.dumps(arguments))


def options_for(make: object) -> dict[str, str]:
    """Makes the callable known to the core, and returns the options that choose it."""
    if not callable(make):
        raise ConfigError(
            f"env is a {type(make).__name__}, but it must be a family's name or a callable that "
            "makes an environment, since a run needs many copies: env=lambda: ..."
        )
    name = label(make)
    if takes_num_envs(make):
        identity = uuid.uuid4().hex[:16]
        _definitions.define(f"the environment {name}", provide_batched, identity, make)
    else:
        try:
            payload = pickle.dumps((_definitions.search_path(), _definitions.dumps(make)))
        except Exception as error:
            raise ConfigError(
                f"env cannot be sent to the worker processes ({error}); have the callable create "
                "that object itself, in place of using one from outside"
            ) from error
        identity = hashlib.sha256(payload).hexdigest()[:16]
        _definitions.define(f"the environment {name}", provide_pickled, identity, payload)
    return {"env": "callable", "callable": name, "callable_id": identity}
