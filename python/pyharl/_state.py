"""A part's attributes as JSON. It is never a pickle, since opening a checkpoint must run no code.

Objects refer to one another: an optimiser holds a module's parameters, and an array may be a view
of another. So whatever `__init__` has made is known by the path at which it first stood, and is
restored in place. What came later is made anew, once however often it is referred to.
"""

import base64
import collections
import dataclasses
import enum
import pathlib
import random
import sys
import types
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from torch.nn.parameter import is_lazy

from ._fingerprints import is_own
from .errors import ConfigError
from .parts import Options
from .spaces import AgentSpec, Task

COLLECTIONS = (list, tuple, set, frozenset, collections.deque, dict)
GENERATORS = (torch.Generator, np.random.Generator, np.random.RandomState, random.Random)
#: Those that are no more than their attributes, besides dataclasses and the user's own.
RECORDS = (
    torch.nn.Module,
    torch.optim.Optimizer,
    torch.optim.lr_scheduler.LRScheduler,
    types.SimpleNamespace,
)
#: `__init__` gives the same again, as it does any function.
CONSTANTS = (
    types.ModuleType,
    gymnasium.Space,
    torch.utils.hooks.RemovableHandle,
    AgentSpec,
    Options,
    Task,
    range,
)
FACTORIES = (int, float, bool, str, list, set, dict, collections.Counter, collections.deque)


def is_record(kind: type) -> bool:
    return issubclass(kind, RECORDS) or dataclasses.is_dataclass(kind) or is_own(kind)


def class_named(name: list[str]) -> Any:
    """None unless it is imported already, and its instances are only data."""
    found: Any = sys.modules.get(name[0])
    for part in name[1].split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if not isinstance(found, type):
        return None
    is_data = issubclass(found, (*COLLECTIONS, enum.Enum)) or found in FACTORIES
    return found if is_data or is_record(found) else None


def name_of(kind: type) -> list[str]:
    return [kind.__module__, kind.__qualname__]


def attributes(value: Any) -> dict[str, Any] | None:
    if isinstance(value, (*CONSTANTS, type, enum.Enum)) or not is_record(type(value)):
        return None
    if hasattr(value, "__dict__"):
        return dict(vars(value))
    if not dataclasses.is_dataclass(value):
        return None
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def children(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for index, (key, part) in enumerate(value.items()):
            yield f"[{key if isinstance(key, str | int) else index!r}]", part
        yield ".default_factory", getattr(value, "default_factory", None)
    elif isinstance(value, list | tuple | collections.deque):
        yield from ((f"[{index}]", part) for index, part in enumerate(value))
    else:
        yield from ((f".{name}", part) for name, part in (attributes(value) or {}).items())


def inventory(part: object, state: dict[str, Any]) -> dict[str, Any]:
    """Every object in the state, by the shortest path to it."""
    found: dict[int, tuple[str, Any]] = {id(part): ("self", part)}
    waiting = collections.deque((f"self.{name}", value) for name, value in state.items())
    while waiting:
        path, value = waiting.popleft()
        if not is_plain(value) and id(value) not in found:
            found[id(value)] = path, value
            waiting += ((path + step, child) for step, child in children(value))
    return dict(found.values())


def is_plain(value: object) -> bool:
    return value is None or type(value) in (bool, int, float, str)


def text_of(content: bytes) -> str:
    return base64.b64encode(content).decode()


def generator_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


class Encoder:
    """An object becomes a dict: its `id`, its `origin` if `__init__` made it, and its content."""

    def __init__(self, made: dict[str, Any]) -> None:
        self.origins = {id(value): path for path, value in made.items()}
        #: It keeps them alive, so that no id is used twice.
        self.seen: dict[int, tuple[int, Any]] = {}
        #: What could not be saved.
        self.left_out: list[str] = []

    def encode(self, value: Any, path: str) -> Any:
        if is_plain(value):
            return value
        if id(value) in self.seen:
            return {"again": self.seen[id(value)][0]}
        node: dict[str, Any] = {"id": len(self.seen)}
        self.seen[id(value)] = node["id"], value
        if (origin := self.origins.get(id(value))) is not None:
            node["origin"] = origin
        if origin == "self":
            return node
        content = self.content(value, path, origin is not None)
        is_constant = origin is not None and (isinstance(value, CONSTANTS) or callable(value))
        if content is None and not is_constant:
            self.left_out.append(f"{path}, a {type(value).__name__}")
        return node | (content or {})

    def content(self, value: Any, path: str, is_from_init: bool) -> dict[str, Any] | None:
        if isinstance(value, torch.Tensor):
            return self.tensor(value, path)
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
            key = "array" if isinstance(value, np.ndarray) else "scalar"
            return {key: [value.dtype.str, value.shape, text_of(value.tobytes())]}
        if isinstance(value, bytes):
            return {"bytes": text_of(value)}
        if isinstance(value, pathlib.PurePath | torch.dtype | torch.device):
            return {
                "path" if isinstance(value, pathlib.PurePath) else type(value).__name__: str(value)
            }
        if any(value is factory for factory in FACTORIES):
            return {"factory": name_of(value)}
        if isinstance(value, GENERATORS) and is_from_init:
            return {"generator": self.encode(generator_state(value), path)}
        name = name_of(type(value))
        if not is_from_init and class_named(name) is not type(value):
            return None
        if isinstance(value, enum.Enum):
            return {} if is_from_init else {"class": name, "member": value.name}
        if isinstance(value, dict):
            pairs = [
                [self.encode(k, path), self.encode(v, f"{path}[{k!r:.40}]")]
                for k, v in value.items()
            ]
            factory = self.encode(
                getattr(value, "default_factory", None), f"{path}.default_factory"
            )
            return {"class": name, "pairs": pairs, "default_factory": factory}
        if isinstance(value, COLLECTIONS):
            items = [self.encode(item, f"{path}[...]") for item in value]
            return {"class": name, "items": items, "maxlen": getattr(value, "maxlen", None)}
        if (own := attributes(value)) is not None:
            return {
                "class": name,
                "attributes": {k: self.encode(v, f"{path}.{k}") for k, v in own.items()},
            }
        if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
            return {"state_dict": self.encode(value.state_dict(), path)}
        return None

    def tensor(self, value: torch.Tensor, path: str) -> dict[str, Any] | None:
        if is_lazy(value):
            return {}
        if value.layout != torch.strided or value.is_meta:
            return None
        flat = value.detach().cpu().clone(memory_format=torch.contiguous_format).reshape(-1)
        return {
            "tensor": [
                str(value.dtype),
                value.shape,
                text_of(flat.view(torch.uint8).numpy().tobytes()),
            ],
            "is_on_cpu": value.is_cpu,
            "is_parameter": isinstance(value, torch.nn.Parameter),
            "requires_grad": value.is_leaf and value.requires_grad,
            "grad": self.encode(value.grad if value.is_leaf else None, f"{path}.grad"),
        }


def array_of(text: str, dtype: Any) -> Any:
    return np.frombuffer(bytearray(base64.b64decode(text)), dtype)


def dtype_named(name: str) -> torch.dtype:
    return next(d for d in vars(torch).values() if isinstance(d, torch.dtype) and str(d) == name)


class Decoder:
    def __init__(self, made: dict[str, Any], device: torch.device) -> None:
        self.made, self.device = made, device
        self.seen: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        if "again" in node:
            return self.seen.get(node["again"])
        if "origin" in node and node["origin"] not in self.made:
            raise ConfigError(
                f"the checkpoint has {node['origin']}, which __init__ no longer makes"
            )
        present = self.made.get(node.get("origin", ""))
        restore = (
            self.instance if "class" in node else self.tensor if "tensor" in node else self.other
        )
        value = self.seen[node["id"]] = restore(node, present)
        return value

    def other(self, node: dict[str, Any], present: Any) -> Any:
        if "array" in node or "scalar" in node:
            dtype, shape, text = node.get("array") or node["scalar"]
            array = array_of(text, dtype).reshape(shape)
            if not isinstance(present, np.ndarray) or present.shape != array.shape:
                return array if "array" in node else array[()]
            if present.flags.writeable:
                present[...] = array
        elif "generator" in node:
            state = self.decode(node["generator"])
            if isinstance(present, np.random.Generator):
                present.bit_generator.state = state
            else:
                (present.setstate if isinstance(present, random.Random) else present.set_state)(
                    state
                )
        elif "state_dict" in node:
            present.load_state_dict(self.decode(node["state_dict"]))
        readers: dict[str, Any] = {
            "bytes": base64.b64decode,
            "path": pathlib.Path,
            "dtype": dtype_named,
            "device": lambda name: torch.device(name) if name == "cpu" else self.device,
            "factory": lambda name: next(kind for kind in FACTORIES if name_of(kind) == name),
        }
        return next((read(node[key]) for key, read in readers.items() if key in node), present)

    def tensor(self, node: dict[str, Any], present: Any) -> Any:
        name, shape, text = node["tensor"]
        saved = torch.empty(shape, dtype=dtype_named(name))
        if text:
            saved = torch.from_numpy(array_of(text, np.uint8)).view(saved.dtype).reshape(shape)
        if present is None:
            present = saved if node["is_on_cpu"] else saved.to(self.device)
            present = torch.nn.Parameter(present, False) if node["is_parameter"] else present
        elif is_lazy(present):
            present.materialize(shape, dtype=saved.dtype)
        if present.shape != saved.shape or present.dtype != saved.dtype:
            present.data = saved.to(present.device)
        elif not torch.equal(present.detach().cpu(), saved):  # An expanded one takes no copy.
            present.detach().copy_(saved)
        if present.is_leaf:
            gradient = self.decode(node["grad"])
            present.grad = None if gradient is None else gradient.to(present.device)
            present.requires_grad_(node["requires_grad"])
        return present

    def instance(self, node: dict[str, Any], present: Any) -> Any:
        kind = class_named(node["class"])
        if present is None and kind is None:
            raise ConfigError(f"the checkpoint needs the class {'.'.join(node['class'])}")
        if "member" in node:
            return kind[node["member"]]
        if isinstance(present, tuple | frozenset) or (kind and issubclass(kind, tuple | frozenset)):
            items = [self.decode(item) for item in node["items"]]
            base: Any = tuple if issubclass(kind or tuple, tuple) else frozenset
            return (
                present
                if present is not None
                else kind(items)
                if kind is torch.Size
                else base.__new__(kind, items)
            )
        if present is None:
            present = kind.__new__(kind)
            if isinstance(present, collections.deque):
                collections.deque.__init__(present, (), node["maxlen"])
        elif kind is not None and kind is getattr(present, "cls_to_become", None):
            present.__class__ = kind  # A lazy layer has had its first input.
        self.seen[node["id"]] = present
        self.fill(present, node)
        return present

    def fill(self, value: Any, node: dict[str, Any]) -> None:
        if "attributes" in node:
            own = {name: self.decode(part) for name, part in node["attributes"].items()}
            getattr(value, "__dict__", {}).clear()
            for name, part in own.items():
                object.__setattr__(value, name, part)
        elif "pairs" in node:
            pairs = [(self.decode(key), self.decode(part)) for key, part in node["pairs"]]
            value.clear()
            for key, part in pairs:
                value[key] = part
            if isinstance(value, collections.defaultdict):
                value.default_factory = self.decode(node["default_factory"])
        else:
            items = [self.decode(item) for item in node["items"]]
            value.clear()
            (value.update if isinstance(value, set) else value.extend)(items)
