"""Hashes of the user's code, which are the same whenever a script is run."""

import argparse
import functools
import hashlib
import os
import sys
import types
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

NAMESPACES = (argparse.Namespace, types.SimpleNamespace)


def is_own(code: Any) -> bool:
    """Whether a class or a function is the user's, and not Python's or an installed package's."""
    name = getattr(code, "__module__", None) or ""
    if name.partition(".")[0] in sys.stdlib_module_names and name != "__main__":
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    return name == "__main__" or not (is_installed or name.partition(".")[0] == "pyharl")


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested_code(constant)


class Fingerprint:
    """Of code and the user's code that it names; `with_values`, also of the values they use."""

    def __init__(self, code: object, with_values: bool) -> None:
        self.with_values = with_values
        self.hash = hashlib.sha256()
        self.seen: dict[int, object] = {}
        self.add(code)

    def __str__(self) -> str:
        return self.hash.hexdigest()[:8]

    def note(self, *facts: object) -> None:
        self.hash.update(repr(facts).encode(errors="replace"))

    def add(self, value: Any, mentioned: Container[object] = ()) -> None:
        """`mentioned` has the names and strings of the code that uses the value."""
        if value is None or isinstance(value, bool | int | float | str | bytes):
            if self.with_values:
                self.note(value)
        elif id(value) not in self.seen:
            self.seen[id(value)] = value
            if isinstance(value, types.FunctionType | type | types.ModuleType):
                self.add_code(value, mentioned)
            elif isinstance(value, functools.partial):
                self.add_each([value.func, value.args, sorted(value.keywords.items())])
            elif isinstance(value, types.MethodType | staticmethod | classmethod):
                self.add_each([value.__func__, getattr(value, "__self__", None)])
            elif isinstance(value, property):
                self.add(value.fget)
            elif isinstance(value, list | tuple):
                self.add_each(value, mentioned)
            elif self.with_values:
                self.add_data(value, mentioned)

    def add_each(self, values: Iterable[object], mentioned: Container[object] = ()) -> None:
        for value in values:
            self.add(value, mentioned)

    def add_code(self, code: Any, mentioned: Container[object]) -> None:
        self.note(getattr(code, "__name__", ""))
        if isinstance(code, types.ModuleType):
            if is_own(types.SimpleNamespace(__module__=code.__name__)):
                self.add_each(v for name, v in vars(code).items() if name in mentioned)
        elif isinstance(code, type) and is_own(code):
            own = [
                v
                for k, v in vars(code).items()
                if callable(v) or not k.startswith(("_abc", "__", "registered_"))
            ]
            self.add_each([*code.__bases__, *own])
        elif is_own(code):
            self.add_function(code)

    def add_function(self, function: types.FunctionType) -> None:
        mentioned: set[object] = set()
        names: list[str] = []
        for code in nested_code(function.__code__):
            constants = [c for c in code.co_consts if not isinstance(c, types.CodeType | frozenset)]
            self.note(code.co_code, code.co_names, constants)
            names += code.co_names
            mentioned |= {*code.co_names, *(c for c in constants if isinstance(c, str))}
        cells = [
            cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()
        ]
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        self.add_each([*used, *cells, *defaults], mentioned)

    def add_data(self, value: Any, mentioned: Container[object]) -> None:
        if isinstance(value, np.ndarray | np.generic | torch.Tensor):
            array = np.asarray(
                value.detach().cpu().float() if isinstance(value, torch.Tensor) else value
            )
            self.note(array.shape, b"" if array.dtype == object else array.tobytes())
        elif isinstance(value, set | frozenset):
            self.note(sorted(repr(part) for part in value if isinstance(part, int | str | tuple)))
        elif isinstance(value, range | os.PathLike):
            self.note(str(value))
        else:
            self.add(type(value), mentioned)
            entries = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
            # `args.size` does not use the seed beside it. Where nothing is named, all may be used.
            named = [key for key in entries if isinstance(key, str) and key in mentioned]
            is_readable = isinstance(value, (Mapping, *NAMESPACES)) or is_own(type(value))
            for key in named or (entries if is_readable else ()):
                self.add_each([key, entries[key]], mentioned)
