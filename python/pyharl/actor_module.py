"""A trained actor in plain PyTorch. Tests hold it to what the core computes."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import torch
import torch.utils._pytree
from torch import Tensor, nn

from . import _core
from ._heads import Choices, Numbers
from ._hooks import NetworkHooks, run_base
from ._layers import Blocks, Graph, Layers
from .errors import ConfigError
from .spaces import action_parts, image_shapes, read_agent

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "leaky_relu": nn.LeakyReLU,
    "selu": nn.SELU,
    "hardswish": nn.Hardswish,
    "identity": nn.Identity,
}
#: As in the core's InputEncoder.
LARGEST_STANDARDIZED, VARIANCE_FLOOR = 10, 1e-8


class ActorOutput(NamedTuple):
    #: The most likely action of each row. Indices count from 0, whatever a space's `start`. A
    #: Dict's is the numbers of all its parts, as floats.
    action: Tensor
    #: The masked logits of each part in turn; for a Box, the means and then the deviations, or a
    #: Beta's alphas and then its betas. A Dict's parts follow one another.
    parameters: Tensor
    #: [rows, state_width], for the next step.
    state: Tensor


# torch.export.save asks for this, and has no public way to give it.
torch.utils._pytree._register_namedtuple(ActorOutput, serialized_type_name="pyharl.ActorOutput")


class ActorModule(nn.Module):
    """One step of one agent, for any number of rows, with the run's preprocessing.

    Its layers are ordinary ones, so it can be moved, trained, exported or saved.
    """

    mean: Tensor
    inverse_deviation: Tensor
    agent_id: Tensor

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
        self.is_dict = isinstance(spec.action_space, gymnasium.spaces.Dict)
        self._add_preprocessing(layers.weights, index, layout["agent_ids"])
        self.base = self._custom_base(agent, config, layout, layers.weights, networks)
        self._add_layers(layers, config, layout)
        self.action_heads = nn.ModuleList()
        scales = layout["scales"]
        for part in action_parts(spec.action_space):
            head: Numbers | Choices
            if isinstance(part, gymnasium.spaces.Box):
                head = Numbers(part, scales[: part.shape[0]], config, layout["beta_mode_floor"])
            else:
                head = Choices(part)
            scales = scales[head.action_width :]
            self.action_heads.append(head)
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
        self.layer_graph = Graph(layers, layout["graph"]) if layout["graph"] else None
        #: The layers of the GRU, or of the LSTM.
        self.gru = nn.ModuleList(layers.cell(*names) for names in layout["gru"])
        self.gru_norm = layers.norm(layout["gru_norm"])
        self.outputs = (
            Blocks(layers, layout["outputs"], layout["least_sde_variance"])
            if layout["outputs"]
            else nn.Identity()
        )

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
        elif self.layer_graph is not None:
            x = self.hidden(self.layer_graph(values))
        else:
            seen = (
                stack(each).flatten(1)
                for stack, each in zip(self.convolutions, pictures, strict=True)
            )
            x = self.hidden(torch.cat([self.input_norm(values), *seen], 1))
        if self.gru:
            x, state = self._remember(x, state)
        return ActorOutput(*self._choose(self.outputs(x), available_actions), state)

    def distribution(self, parameters: Tensor) -> Any:
        """The `torch.distributions` object of an output's `parameters`; for a MultiDiscrete or a
        Dict, a list with one for each part."""
        parts = [head.distribution(own) for head, own in self._by_head(parameters, "output_width")]
        return parts if self.is_dict else parts[0]

    def _by_head(self, columns: Tensor, width: str) -> list[tuple[Any, Tensor]]:
        parts = columns.split_with_sizes(self._widths(width), 1)
        return list(zip(self.action_heads, parts, strict=True))

    def _widths(self, name: str) -> list[int]:
        return [getattr(head, name) for head in self.action_heads]

    def _remember(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        states: list[Tensor] = []
        for cell, earlier in zip(self.gru, state.chunk(len(self.gru), 1), strict=True):
            own = (
                cell(x, earlier.chunk(2, 1))
                if isinstance(cell, nn.LSTMCell)
                else [cell(x, earlier)]
            )
            x = own[0]
            states += own
        return self.gru_norm(x), torch.cat(states, 1)

    def _values(self, observation: Tensor, previous: Tensor | None) -> Tensor:
        rows = observation.shape[0]
        if self.standardizes:
            observation = (observation - self.mean) * self.inverse_deviation
            observation = observation.clamp(-LARGEST_STANDARDIZED, LARGEST_STANDARDIZED)
        parts = [observation, self.agent_id.expand(rows, -1)]
        if self.takes_previous_action and previous is None:
            parts.append(observation.new_zeros(rows, sum(self._widths("input_width"))))
        elif self.takes_previous_action and previous is not None:
            for head, own in self._by_head(previous.reshape(rows, -1), "action_width"):
                parts += head.as_input(own)
        return torch.cat([part.to(observation.dtype) for part in parts], 1)

    def _choose(self, outputs: Tensor, available: Tensor | None) -> tuple[Tensor, Tensor]:
        actions, parameters, entry = [], [], 0
        for head, own in self._by_head(outputs, "output_width"):
            mask = None if available is None else available[..., entry : entry + head.mask_width]
            entry += head.mask_width
            action, described = head(own, mask)
            actions.append(action)
            parameters.append(described)
        if not self.is_dict:
            return actions[0], parameters[0]
        numbers = [action.reshape(outputs.shape[0], -1).to(outputs.dtype) for action in actions]
        return torch.cat(numbers, 1), torch.cat(parameters, 1)
