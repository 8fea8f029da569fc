"""Imports the packages that users install."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from .spaces import UnsupportedError


def require(module: str, advice: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f"{sys.executable} has no module {error.name!r}; install it with {advice}, "
            "or name another interpreter with --python"
        ) from None
