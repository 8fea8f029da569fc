"""Torch's layers, made of a saved actor's weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

STORED_TYPES = {"F32": np.float32, "F64": np.float64, "I64": np.int64}
#: The logit of what is unavailable, and the score of what is unseen.
EXCLUDED = -1e30
#: A layer's weight and bias, by their names.
Names = Sequence[str]


class Layers:
    """Makes torch's layers of the stored weights."""

    def __init__(self, stored: dict[str, tuple[str, list[int], bytes]], epsilon: float) -> None:
        self.epsilon = epsilon
        self.weights = {
            name: torch.from_numpy(np.frombuffer(content, STORED_TYPES[kind]).reshape(shape).copy())
            for name, (kind, shape, content) in stored.items()
        }

    def filled(self, layer: nn.Module, **names: str) -> nn.Module:
        layer.load_state_dict({own: self.weights[name] for own, name in names.items()}, assign=True)
        return layer

    def linear(self, names: Names) -> nn.Module:
        outputs, inputs = self.weights[names[0]].shape
        return self.filled(
            nn.Linear(inputs, outputs, device="meta"), weight=names[0], bias=names[1]
        )

    def norm(self, names: Names | None) -> nn.Module:
        if names is None:
            return nn.Identity()
        layer = nn.LayerNorm(len(self.weights[names[0]]), self.epsilon)
        return self.filled(layer, weight=names[0], bias=names[1])

    def convolution(self, names: Names, stride: int, padding: int) -> nn.Module:
        outputs, inputs, side, _ = self.weights[names[0]].shape
        layer = nn.Conv2d(inputs, outputs, side, stride, padding, device="meta")
        return self.filled(layer, weight=names[0], bias=names[1])

    def cell(self, own: Names, recurrent: Names) -> nn.Module:
        gates, inputs = self.weights[own[0]].shape
        names = {"weight_ih": own[0], "bias_ih": own[1]}
        names |= {"weight_hh": recurrent[0], "bias_hh": recurrent[1]}
        kind = nn.GRUCell if gates == 3 * inputs else nn.LSTMCell
        return self.filled(kind(inputs, inputs, device="meta"), **names)


class Blocks(nn.Module):
    """Linear layers side by side. One without weights is a constant; one without a bias, gSDE."""

    def __init__(self, layers: Layers, blocks: Sequence[Any], least_variance: float = 0) -> None:
        super().__init__()
        self.least_variance = least_variance
        self.kinds = [
            "constant" if w is None else "sde" if b is None else "linear" for w, b in blocks
        ]
        self.linears = nn.ModuleList(layers.linear(names) for names in blocks if all(names))
        self.log_stds = nn.ParameterList(layers.weights[w or b] for w, b in blocks if not (w and b))

    def forward(self, x: Tensor) -> Tensor:
        linears, log_stds = iter(self.linears), iter(self.log_stds)
        parts = []
        for kind in self.kinds:
            if kind == "linear":
                parts.append(next(linears)(x))
            elif kind == "constant":
                parts.append(next(log_stds).expand(*x.shape[:-1], -1))
            else:
                variances = x.detach().square() @ (2 * next(log_stds)).exp()
                parts.append((variances + self.least_variance).log() / 2)
        return torch.cat(parts, -1)


class Graph(nn.Module):
    """The layers that one agent's output needs; see harl/models/layers/layer_graph.hpp."""

    constants: Tensor

    def __init__(self, layers: Layers, graph: dict[str, Any]) -> None:
        super().__init__()
        wanted = {graph["output"]}
        for index in range(graph["output"], -1, -1):
            wanted.update(graph["layers"][index]["inputs"] if index in wanted else ())
        self.steps = {index: graph["layers"][index] for index in sorted(wanted)}
        self.learnt = nn.ModuleDict()
        for index, step in self.steps.items():
            if step["kind"] == "linear":
                self.learnt[str(index)] = Blocks(layers, step["parameters"])
            elif step["kind"] == "norm":
                self.learnt[str(index)] = layers.norm(step["parameters"][0])
        constants = [np.nan if number is None else number for number in graph["constants"]]
        self.register_buffer("constants", torch.tensor(constants, dtype=torch.float32))

    def forward(self, values: Tensor) -> Tensor:
        rows = torch.cat([values, self.constants.expand(values.shape[0], -1)], 1)
        known: dict[int, Tensor] = {}
        for index, step in self.steps.items():
            inputs = [known[earlier] for earlier in step["inputs"]]
            if step["kind"] == "select":
                known[index] = torch.unflatten(rows[:, step["columns"]], 1, (step["tokens"], -1))
            elif step["parameters"]:
                known[index] = self.learnt[str(index)](*inputs)
            else:
                known[index] = apply(step, inputs)
        return known[max(known)][:, 0]


def apply(step: dict[str, Any], inputs: list[Tensor]) -> Tensor:
    """A layer without parameters, on [rows, tokens, width]."""
    x = inputs[0]
    match step["kind"]:
        case "gelu":
            return nn.functional.gelu(x)
        case "sum":
            return x + inputs[1]
        case "attention":
            q, k, v = (
                torch.unflatten(each, 2, (step["heads"], -1)).transpose(1, 2) for each in inputs[:3]
            )
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, inputs[3][:, None] != 0)
            return mixed.transpose(1, 2).flatten(2)
        case "average":
            return inputs[1] / inputs[1].sum(2, keepdim=True).clamp(min=1) @ x
        case "presence":
            return (x != 0).any(2)[:, None].to(x.dtype)
        case "links":
            reach = np.inf if step["radius"] is None else step["radius"] ** 2
            return ~((x[:, None] - x[:, :, None]).square().sum(3) > reach) * inputs[1]
        case "first_token":
            return x[:, :1]
    return torch.cat(inputs, 1 if step["kind"] == "stack" else 2)
