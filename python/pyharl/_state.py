"""A part's state as JSON. It is never a pickle, since opening a checkpoint must run no code.

Each value is [tag, content]. What has an identity that other objects rely on, such as a module
whose parameters an optimiser holds, is restored in place into the one that `__init__` has made.
"""

import base64
import collections
import dataclasses
import enum
import pathlib
import random
import types
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .errors import ConfigError

SEQUENCES: dict[str, Any] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": collections.deque,
}
#: `__init__` gives the same again.
CONSTANTS = (
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    types.ModuleType,
    type,
    range,
    pathlib.PurePath,
    torch.device,
    torch.dtype,
)
KEEP = ["keep", None]


def text_of(content: bytes) -> str:
    return base64.b64encode(content).decode()


def encode_object(value: Any) -> list[Any] | None:
    """Those that are restored in place, as a tag and a state that is yet to be encoded."""
    if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
        return ["state_dict", value.state_dict()]
    if isinstance(value, torch.Generator | np.random.RandomState):
        return ["generator", value.get_state()]
    if isinstance(value, np.random.Generator):
        return ["generator", value.bit_generator.state]
    if isinstance(value, random.Random):
        return ["generator", value.getstate()]
    # A class of the user's own is taken to be its attributes.
    is_own = type(value).__module__ == "__main__" or dataclasses.is_dataclass(value)
    return ["object", vars(value)] if is_own and hasattr(value, "__dict__") else None


class Encoder:
    def __init__(self, owner: object) -> None:
        #: The paths of what could not be saved.
        self.left_out: list[str] = []
        self.within = [id(owner)]

    def encode(self, value: Any, path: str) -> list[Any]:
        if isinstance(value, CONSTANTS) or id(value) in self.within:
            return KEEP
        self.within.append(id(value))
        encoded = self.encode_data(value, path)
        self.within.pop()
        return encoded

    def encode_data(self, value: Any, path: str) -> list[Any]:
        if isinstance(value, enum.Enum):
            return ["enum", value.name]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
            tag = "array" if isinstance(value, np.ndarray) else "scalar"
            return [tag, [value.dtype.str, value.shape, text_of(value.tobytes())]]
        if value is None or isinstance(value, bool | int | float | str):
            return ["plain", value]
        if isinstance(value, bytes):
            return ["bytes", text_of(value)]
        if isinstance(value, torch.Tensor) and value.layout == torch.strided:
            flat = value.detach().cpu().clone(memory_format=torch.contiguous_format).reshape(-1)
            content = text_of(flat.view(torch.uint8).numpy().tobytes())
            return ["tensor", [str(value.dtype), value.shape, value.device.type, content]]
        if isinstance(value, Mapping) and not isinstance(value, torch.nn.Module):
            pairs = [
                [self.encode(key, path), self.encode(part, f"{path}.{key}")]
                for key, part in value.items()
            ]
            return ["dict", pairs]
        for tag, kind in SEQUENCES.items():
            if isinstance(value, kind):
                items = [self.encode(item, f"{path}[]") for item in value]
                return [tag, [items, getattr(value, "maxlen", None)]]
        if (found := encode_object(value)) is not None:
            return [found[0], self.encode(found[1], path)]
        self.left_out.append(f"{path}, a {type(value).__name__}")
        return KEEP


def decode_tensor(content: list[Any], present: Any, device: torch.device) -> torch.Tensor:
    name, shape, place, text = content
    dtype = getattr(torch, name.removeprefix("torch."))
    flat = torch.from_numpy(np.frombuffer(bytearray(base64.b64decode(text)), np.uint8))
    tensor = (flat.view(dtype) if text else torch.empty(0, dtype=dtype)).reshape(shape)
    if isinstance(present, torch.Tensor) and present.is_leaf and present.requires_grad:
        present.detach().copy_(tensor)
        return present
    # The run may be resumed on another device, where `__init__` has put its tensors.
    return tensor.to(getattr(present, "device", "cpu" if place == "cpu" else device))


def restore_object(tag: str, content: list[Any], present: Any, device: torch.device) -> Any:
    if tag == "object":
        vars(present).update(decode(content, vars(present), device))
        return present
    state = decode(content, None, device)
    if tag == "state_dict":
        present.load_state_dict(state)
    elif isinstance(present, np.random.Generator):
        present.bit_generator.state = state
    elif isinstance(present, random.Random):
        present.setstate(state)
    else:
        present.set_state(state)
    return present


def decode_collection(tag: str, content: list[Any], present: Any, device: torch.device) -> Any:
    if tag == "dict":
        known = present if isinstance(present, Mapping) else {}
        keys = [decode(key, None, device) for key, _ in content]
        parts = {
            key: decode(part, known.get(key), device)
            for key, (_, part) in zip(keys, content, strict=True)
        }
        if not isinstance(present, dict):
            return parts
        present.clear()  # It may be a defaultdict, or shared with the user's script.
        for key, part in parts.items():
            present[key] = part
        return present
    earlier = list(present) if isinstance(present, list | tuple | collections.deque) else []
    items = [
        decode(item, earlier[index] if index < len(earlier) else None, device)
        for index, item in enumerate(content[0])
    ]
    if tag == "list" and isinstance(present, list):
        present[:] = items
        return present
    if tag == "tuple" and hasattr(present, "_make"):
        return present._make(items)
    return collections.deque(items, content[1]) if tag == "deque" else SEQUENCES[tag](items)


def decode(encoded: list[Any], present: Any, device: torch.device) -> Any:
    """`present` is what stands in its place now, or None."""
    tag, content = encoded
    if tag in ("plain", "keep"):
        return content if tag == "plain" else present
    if tag == "bytes":
        return base64.b64decode(content)
    if tag in ("array", "scalar"):
        array = np.frombuffer(bytearray(base64.b64decode(content[2])), content[0])
        return array.reshape(content[1]) if tag == "array" else array[0]
    if tag == "tensor":
        return decode_tensor(content, present, device)
    if tag == "dict" or tag in SEQUENCES:
        return decode_collection(tag, content, present, device)
    if present is None:
        raise ConfigError(
            "a module, optimiser, generator or other object was saved that __init__ has not made; "
            "make it there, or override state_dict and load_state_dict"
        )
    if tag == "enum":
        return type(present)[content]
    return restore_object(tag, content, present, device)
