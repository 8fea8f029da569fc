"""What this process has defined, kept so that a sweep's jobs can define it too."""

import importlib
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

#: Names a file of `save`'s on the command line of a job.
FLAG = "--definitions"

_calls: dict[str, tuple[Callable[..., object], tuple[Any, ...]]] = {}


def define(what: str, function: Callable[..., object], *arguments: Any) -> None:
    """Calls the function, and remembers that. `what` names it, as "the agent mine"."""
    function(*arguments)
    _calls[what] = function, arguments  # One that is redefined stays before those like it.


def arguments_of(what: str) -> tuple[Any, ...] | None:
    return _calls[what][1] if what in _calls else None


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
    for function, arguments in map(pickle.loads, calls):
        function(*arguments)
