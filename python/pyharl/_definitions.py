"""What this process has defined, kept so that a sweep's jobs can define it too."""

import contextlib
import importlib
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .errors import ConfigError

#: Names a file of `save`'s on the command line of a job.
FLAG = "--definitions"

_calls: dict[str, tuple[Callable[..., object], tuple[Any, ...]]] = {}


def define(what: str, function: Callable[..., object], *arguments: Any) -> None:
    """Calls the function, and remembers that. `what` names it, as "the agent mine"."""
    function(*arguments)
    _calls[what] = function, arguments


def networks() -> dict[str, Any]:
    """What makes each, by its name."""
    return {own[1]: own[2] for what, (_, own) in _calls.items() if what.startswith("the network")}


def dumps(value: object) -> bytes:
    """Also of lambdas, and of what a script or a notebook defines."""
    return bytes(importlib.import_module("cloudpickle").dumps(value))


def search_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]


def save(file: Path) -> None:
    calls = []
    for what, call in _calls.items():
        try:
            calls.append(dumps(call))
        except Exception as error:
            warnings.warn(f"a sweep's jobs cannot use {what}: {error}", stacklevel=3)
    file.write_bytes(pickle.dumps((search_path(), calls)))


def load(file: str) -> None:
    sys.path[:], calls = pickle.loads(Path(file).read_bytes())
    waiting = list(map(pickle.loads, calls))
    # An algorithm may be like one that comes later, or like one that could not be sent.
    for _ in range(len(waiting)):
        for call in list(waiting):
            with contextlib.suppress(ConfigError):
                call[0](*call[1])
                waiting = [other for other in waiting if other is not call]
