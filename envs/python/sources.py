"""Finds and makes the environment that a config names."""

from __future__ import annotations

import copy
import functools
import importlib
import importlib.util
import os
import random
import sys
from typing import Any

from .adapters import Adapter, adapt
from .simulators import Football, require, smac, smacv2
from .spaces import UnsupportedError, np


def seed_globals(seed: int) -> None:
    """Environments in one process share the generators of `random` and `numpy.random`."""
    random.seed(seed)
    np.random.seed(seed)


def import_file(path: str) -> Any:
    """As Python runs a script, but under the file's own name."""
    name = os.path.basename(path)[: -len(".py")]
    name = f"harl_factory_{name}" if name in sys.modules else name
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    if not os.path.isfile(path) or spec is None or spec.loader is None:
        raise UnsupportedError(f"the factory's file {path!r} is not found from {os.getcwd()!r}")
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.lru_cache(maxsize=None)  # noqa: UP033 - `cache` needs Python 3.9.
def load(place: str) -> Any:
    """A module or a file. The current folder is searched after the installed packages."""
    sys.path.append(os.getcwd())
    if place.endswith(".py"):
        return import_file(place)
    return require(place, "pip")


def factory(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Any:
    found = load(arguments["place"])
    for part in arguments["name"].split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise UnsupportedError(f"{arguments['place']} has no function {arguments['name']!r}")
    return found(**kwargs)


def gymnasium(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Any:
    package = require("gymnasium", "`pip install gymnasium`")
    module, _, name = arguments["scenario"].rpartition(":")
    if module:
        load(module)
    try:
        # The checker takes a reward for each agent for a mistake.
        return package.make(name, **{"disable_env_checker": True, **kwargs})
    except package.error.Error as error:
        raise UnsupportedError(f"Gymnasium cannot make {name!r}: {error}") from None


SOURCES: dict[str, Any] = {
    "factory": factory,
    "gymnasium": gymnasium,
    "smac": smac,
    "smacv2": smacv2,
    "football": Football,
}


def make(orders: dict[str, Any], seed: int) -> Adapter:
    arguments = orders["arguments"]
    module = arguments.get("place") or arguments.get("scenario", "").rpartition(":")[0]
    if module:
        load(module)  # Before seeding, since only a worker's first environment imports.
    seed_globals(seed)
    kwargs = copy.deepcopy(orders["kwargs"])  # An environment may keep and change them.
    return adapt(SOURCES[orders["source"]](arguments, kwargs, seed), seed)


def task_name(orders: dict[str, Any], env: Any) -> str:
    arguments = orders["arguments"]
    for key in ("scenario", "map_name", "env_name"):
        if key in arguments:
            return str(arguments[key]).rpartition(":")[2]
    metadata = getattr(env, "metadata", None)
    if isinstance(metadata, dict) and metadata.get("name"):
        return str(metadata["name"])
    place = os.path.basename(arguments["place"])
    return str(place[: -len(".py")] if place.endswith(".py") else place)
