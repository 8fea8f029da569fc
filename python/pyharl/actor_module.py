"""A trained actor in plain PyTorch. Tests hold it to what the core computes."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
import torch.utils._pytree
from torch import Tensor, nn

from . import _core
from ._hooks import NetworkHooks, run_base
from .errors import ConfigError
from .spaces import choice_counts, image_shapes, read_agent

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "leaky_relu": nn.LeakyReLU,
    "selu": nn.SELU,
    "hardswish": nn.Hardswish,
    "identity": nn.Identity,
}
STORED_TYPES = {"F32": np.float32, "F64": np.float64, "I64": np.int64}
#: As in the core's InputEncoder.
LARGEST_STANDARDIZED, VARIANCE_FLOOR = 10, 1e-8
#: The logit of what is unavailable.
EXCLUDED = -1e30
#: A layer's weight and bias, by their names.
Names = Sequence[str]


class ActorOutput(NamedTuple):
    #: The most likely action of each row. Indices count from 0, whatever a space's `start`.
    action: Tensor
    #: The masked logits of each part in turn; for a Box, the means and then the deviations.
    parameters: Tensor
    #: [rows, state_width], for the next step.
    state: Tensor


# torch.export.save asks for this, and has no public way to give it.
torch.utils._pytree._register_namedtuple(ActorOutput, serialized_type_name="pyharl.ActorOutput")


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

    def gru(self, own: Names, recurrent: Names) -> nn.Module:
        gates, inputs = self.weights[own[0]].shape
        names = {"weight_ih": own[0], "bias_ih": own[1]}
        names |= {"weight_hh": recurrent[0], "bias_hh": recurrent[1]}
        return self.filled(nn.GRUCell(inputs, gates // 3, device="meta"), **names)


class ActorModule(nn.Module):
    """One step of one agent, for any number of rows, with the run's preprocessing.

    Its layers are ordinary ones, so it can be moved, trained, exported or saved.
    """

    mean: Tensor
    inverse_deviation: Tensor
    agent_id: Tensor
    low: Tensor
    high: Tensor
    centre: Tensor
    unit: Tensor

    def __init__(
        self,
        agent: dict[str, Any],
        index: int,
        config: _core.Config,
        layout: dict[str, Any],
        stored: dict[str, tuple[str, list[int], bytes]],
        networks: dict[str, Any],
    ) -> None:
        """`Policy.module` makes one."""
        super().__init__()
        spec, layers = read_agent(agent), Layers(stored, layout["norm_epsilon"])
        self.observation_width = spec.observation_width
        #: Each as (height, width, channels).
        self.image_shapes = image_shapes(spec.observation_space)
        self.state_width: int = layout["state_width"]
        self.takes_previous_action: bool = layout["previous_action"]
        self.counts = choice_counts(spec.action_space)
        self.action_shape = spec.action_space.shape or ()
        self.is_box = isinstance(spec.action_space, gymnasium.spaces.Box)
        self._add_preprocessing(layers.weights, index, layout["agent_ids"])
        self.base = self._custom_base(agent, config, layout, layers.weights, networks)
        self._add_layers(layers, config, layout)
        if isinstance(space := spec.action_space, gymnasium.spaces.Box):
            scales = torch.tensor(layout["scales"] or [[0.0, 1.0]] * spec.action_width)
            self.register_buffer("low", torch.tensor(space.low))
            self.register_buffer("high", torch.tensor(space.high))
            self.register_buffer("centre", scales[:, 0].clone())
            self.register_buffer("unit", scales[:, 1].clone())
            self.log_std = nn.Parameter(layers.weights[layout["outputs"][1][1]])
            self.std_coefs = [json.loads(config.read(f"std_{axis}_coef")) for axis in "xy"]
        self.eval()

    def _add_preprocessing(self, weights: dict[str, Tensor], index: int, agent_ids: int) -> None:
        self.standardizes = "obs_normalizer.count" in weights
        if self.standardizes:
            count, sums, squares = (
                weights[f"obs_normalizer.{name}"]
                for name in ("count", "sums", "squared_deviations")
            )
            variance = squares / count if count > 0 else torch.ones_like(squares)
            self.register_buffer("mean", (sums / count.clamp(min=1)).float())
            self.register_buffer("inverse_deviation", (variance + VARIANCE_FLOOR).rsqrt().float())
        self.register_buffer("agent_id", (torch.arange(agent_ids) == index).float())

    @staticmethod
    def _custom_base(
        agent: dict[str, Any],
        config: _core.Config,
        layout: dict[str, Any],
        weights: dict[str, Tensor],
        networks: dict[str, Any],
    ) -> nn.Module | None:
        if not (name := layout["custom_base"]):
            return None
        if name not in networks:
            raise ConfigError(f"the network {name} is written in C++, so it has no Python module")
        known = {"role": "actor", "observation_widths": [], "inputs": layout["inputs"]}
        with torch.random.fork_rng(devices=[]):
            hooks = NetworkHooks(networks[name], config, json.dumps({**agent, **known}))
        for own, tensor in (*hooks.parameters, *hooks.buffers):
            tensor.detach().copy_(weights[f"base.{own}"])
        return hooks.module

    def _add_layers(self, layers: Layers, config: _core.Config, layout: dict[str, Any]) -> None:
        activation = ACTIVATIONS[json.loads(config.read("activation_func"))]
        self.input_norm = layers.norm(layout["input_norm"])
        self.convolutions = nn.ModuleList(
            nn.Sequential(*(m for own in stack for m in (layers.convolution(*own), activation())))
            for stack in layout["convolutions"]
        )
        self.hidden = nn.Sequential()
        for linear, norm in layout["hidden"]:
            self.hidden += nn.Sequential(layers.linear(linear), activation(), layers.norm(norm))
        self.gru = nn.ModuleList(layers.gru(*names) for names in layout["gru"])
        self.gru_norm = layers.norm(layout["gru_norm"])
        blocks = [names for names in layout["outputs"] if names[0] is not None]
        self.heads = nn.ModuleList(map(layers.linear, blocks))

    def forward(
        self,
        observation: Tensor | None = None,
        state: Tensor | None = None,
        *,
        images: Sequence[Tensor] = (),
        available_actions: Tensor | None = None,
        previous_action: Tensor | None = None,
    ) -> ActorOutput:
        """Takes what a `Rollout` holds, with one axis of rows in place of [T, N].

        `observation` is [rows, observation_width], with indices one-hot, and each image is bytes of
        [rows, height, width, channels]. At an episode's start, leave out `state` and
        `previous_action`.
        """
        if observation is None and images:
            observation = self.agent_id.new_zeros(len(images[0]), 0)
        shapes = [tuple(image.shape[1:]) for image in images]
        if observation is None or observation.shape[1:] != (self.observation_width,):
            raise ConfigError(
                f"the observation must have the shape [rows, {self.observation_width}]"
            )
        if shapes != self.image_shapes:
            raise ConfigError(f"the images have the shapes {shapes}, not {self.image_shapes}")
        values = self._values(observation.to(self.agent_id.dtype), previous_action)
        pictures = [image.permute(0, 3, 1, 2).to(values.dtype) / 255 for image in images]
        if state is None:
            state = values.new_zeros(values.shape[0], self.state_width)
        if self.base is not None:
            own_state = state if getattr(self.base, "state_width", 0) else None
            x, own_state = run_base(self.base, values, pictures, own_state)
            state = state if own_state is None else own_state
        else:
            seen = (
                stack(each).flatten(1)
                for stack, each in zip(self.convolutions, pictures, strict=True)
            )
            x = self.hidden(torch.cat([self.input_norm(values), *seen], 1))
        if self.gru:
            states = []
            for cell, earlier in zip(self.gru, state.chunk(len(self.gru), 1), strict=True):
                states.append(x := cell(x, earlier))
            x, state = self.gru_norm(x), torch.cat(states, 1)
        outputs = torch.cat([head(x) for head in self.heads], 1)
        return ActorOutput(*self._head(outputs, available_actions), state)

    def distribution(
        self, parameters: Tensor
    ) -> torch.distributions.Distribution | list[torch.distributions.Categorical]:
        """That of an output's `parameters`; for a MultiDiscrete, a list with one for each part."""
        kinds = torch.distributions
        if self.is_box:
            mean, deviation = parameters.chunk(2, 1)
            return kinds.Independent(kinds.Normal(mean, deviation), 1)
        if not self.counts:
            return kinds.Independent(kinds.Bernoulli(logits=parameters), 1)
        parts = [
            kinds.Categorical(logits=part) for part in parameters.split_with_sizes(self.counts, 1)
        ]
        return parts if self.action_shape else parts[0]

    def _values(self, observation: Tensor, previous: Tensor | None) -> Tensor:
        rows = observation.shape[0]
        if self.standardizes:
            observation = (observation - self.mean) * self.inverse_deviation
            observation = observation.clamp(-LARGEST_STANDARDIZED, LARGEST_STANDARDIZED)
        parts = [observation, self.agent_id.expand(rows, -1)]
        if self.takes_previous_action and previous is None:
            parts.append(observation.new_zeros(rows, sum(self.counts) or self.action_shape[0]))
        elif self.takes_previous_action and previous is not None:
            previous = previous.reshape(rows, -1)
            if self.is_box:
                parts.append((previous.clamp(self.low, self.high) - self.centre) / self.unit)
            elif self.counts:
                parts += map(nn.functional.one_hot, previous.long().unbind(1), self.counts)
            else:
                parts.append(previous)
        return torch.cat([part.to(observation.dtype) for part in parts], 1)

    def _head(self, outputs: Tensor, available: Tensor | None) -> tuple[Tensor, Tensor]:
        if self.is_box:
            mean = self.centre + self.unit * outputs
            deviation = (
                self.unit * self.std_coefs[1] * torch.sigmoid(self.log_std / self.std_coefs[0])
            )
            return mean.clamp(self.low, self.high), torch.cat([mean, deviation.expand_as(mean)], 1)
        logits = outputs if available is None else outputs.masked_fill(available == 0, EXCLUDED)
        if not self.counts:
            return (logits > 0).long(), logits
        indices = torch.stack(
            [part.argmax(1) for part in logits.split_with_sizes(self.counts, 1)], 1
        )
        return indices if self.action_shape else indices[:, 0], logits
