"""Finds and makes the environment that a config names."""

from __future__ import annotations

import base64
import copy
import functools
import importlib
import importlib.util
import os
import pickle
import random
import sys
from typing import Any

from .adapters import Adapter, Harl, Smac, innermost
from .football import football
from .gym_api import Gymnasium
from .packages import require
from .pettingzoo_api import PettingZoo
from .spaces import UnsupportedError, np
from .starcraft import smac, smacv2
from .turns import Turns, takes_turns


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


def unpickled(payload: str) -> Any:
    """The callable of the program that started the run; no run folder or config can hold one. Each
    copy of the environment gets its own, so they share nothing that it refers to."""
    search_path, function = pickle.loads(base64.b64decode(payload))
    sys.path[:] = search_path
    return pickle.loads(function)


def pickled(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Any:
    return unpickled(arguments["pickle"])(**kwargs)


def is_registered(package: Any, name: str) -> bool:
    try:
        package.spec(name)
    except package.error.Error:
        return False
    return True


def gymnasium(arguments: dict[str, Any], kwargs: dict[str, Any], seed: int) -> Any:
    module, _, name = arguments["scenario"].rpartition(":")
    if module:
        load(module)
    # An older module registers its environments with Gym.
    old = sys.modules.get("gym")
    if old and is_registered(old, name):
        has_new = importlib.util.find_spec("gymnasium")
        if not has_new or not is_registered(importlib.import_module("gymnasium"), name):
            return old.make(name, **kwargs)
    package = require("gymnasium", "`pip install gymnasium`")
    try:
        # The checker takes a reward for each agent for a mistake.
        return package.make(name, **{"disable_env_checker": True, **kwargs})
    except package.error.Error as error:
        raise UnsupportedError(f"Gymnasium cannot make {name!r}: {error}") from None


SOURCES: dict[str, Any] = {
    "factory": factory,
    "pickled": pickled,
    "gymnasium": gymnasium,
    "smac": smac,
    "smacv2": smacv2,
    "football": football,
}


def is_batched(env: Any) -> bool:
    """Whether it is one of VMAS's or a vector environment of Gymnasium's."""
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(env).__mro__}
    return not bases.isdisjoint({("vmas", "Environment"), ("gymnasium", "VectorEnv")})


def adapt(env: Any, seed: int) -> Adapter:
    """Tells the API from the object's attributes."""
    if isinstance(env, Adapter):
        return env
    if is_batched(env):
        raise UnsupportedError(
            "the environment is batched; give pyharl a callable with the parameter num_envs, as "
            "env=lambda num_envs: ..., so that it can choose the number of copies"
        )
    if hasattr(env, "possible_agents"):
        return Turns(env) if takes_turns(env) else PettingZoo(env)
    if hasattr(env, "share_observation_space"):
        return Harl(env, seed)
    if hasattr(env, "get_env_info"):
        return Smac(env)
    if callable(getattr(env, "action_space", None)):
        raise UnsupportedError("the environment lacks possible_agents, which each policy needs")
    if hasattr(env, "action_space") and hasattr(env, "observation_space"):
        return Gymnasium(env)
    if hasattr(env, "seed") and hasattr(env, "step"):
        return Harl(env, seed)
    raise UnsupportedError(
        f"the factory returned a {type(env).__name__}, which has none of the APIs of PettingZoo, "
        "Gymnasium, HARL and SMAC"
    )


def make(orders: dict[str, Any], seed: int) -> Adapter:
    arguments = orders["arguments"]
    module = arguments.get("place") or arguments.get("scenario", "").rpartition(":")[0]
    if module:
        load(module)  # Before seeding, since only a worker's first environment imports.
    if "pickle" in arguments:
        unpickled(arguments["pickle"])
    seed_globals(seed)
    kwargs = copy.deepcopy(orders["kwargs"])  # An environment may keep and change them.
    adapter = adapt(SOURCES[orders["source"]](arguments, kwargs, seed), seed)
    adapter.version = orders["adapter_version"]
    return adapter


def task_name(orders: dict[str, Any], env: Any) -> str:
    arguments = orders["arguments"]
    for key in ("scenario", "map_name", "env_name"):
        if key in arguments:
            return str(arguments[key]).rpartition(":")[2]
    metadata = getattr(env, "metadata", None)
    if isinstance(metadata, dict) and metadata.get("name"):
        return str(metadata["name"])
    if "pickle" in arguments:
        return str(getattr(getattr(env, "spec", None), "id", type(innermost(env)).__name__))
    place = os.path.basename(arguments["place"])
    return str(place[: -len(".py")] if place.endswith(".py") else place)
