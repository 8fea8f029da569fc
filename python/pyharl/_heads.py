"""The action heads in plain PyTorch, each for one part of an action that is no Dict."""

import json
from typing import Any

import gymnasium
import torch
from torch import Tensor, distributions, nn

from . import _core
from ._layers import EXCLUDED
from .spaces import Space, choice_counts, value_count


class Choices(nn.Module):
    """Discrete, MultiDiscrete and MultiBinary. Its parameters are the masked logits."""

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.counts = choice_counts(space)
        self.is_single = not space.shape
        self.output_width = self.mask_width = self.input_width = value_count(space)
        self.action_width = len(self.counts) or self.output_width

    def forward(self, outputs: Tensor, available: Tensor | None) -> tuple[Tensor, Tensor]:
        logits = outputs if available is None else outputs.masked_fill(available == 0, EXCLUDED)
        if not self.counts:
            return (logits > 0).long(), logits
        indices = torch.stack(
            [part.argmax(1) for part in logits.split_with_sizes(self.counts, 1)], 1
        )
        return indices[:, 0] if self.is_single else indices, logits

    def as_input(self, action: Tensor) -> list[Tensor]:
        if not self.counts:
            return [action]
        return list(map(nn.functional.one_hot, action.long().unbind(1), self.counts))

    def distribution(self, logits: Tensor) -> Any:
        if not self.counts:
            return distributions.Independent(distributions.Bernoulli(logits=logits), 1)
        parts = [
            distributions.Categorical(logits=part)
            for part in logits.split_with_sizes(self.counts, 1)
        ]
        return parts[0] if self.is_single else parts


class Numbers(nn.Module):
    """A Box. Its parameters are the means and the deviations, or a Beta's alphas and betas."""

    low: Tensor
    high: Tensor
    centre: Tensor
    unit: Tensor

    def __init__(
        self,
        space: gymnasium.spaces.Box,
        scales: list[list[float]],
        config: _core.Config,
        mode_floor: float,
    ) -> None:
        super().__init__()
        self.action_width = self.input_width = value_count(space)
        self.output_width, self.mask_width = 2 * self.action_width, 0
        self.kind, self.uses_sde, *self.std_coefs = (
            json.loads(config.read(name))
            for name in ("box_distribution", "use_sde", "std_x_coef", "std_y_coef")
        )
        self.mode_floor = mode_floor
        pairs = torch.tensor(scales or [[0.0, 1.0]] * self.action_width)
        self.register_buffer("low", torch.tensor(space.low))
        self.register_buffer("high", torch.tensor(space.high))
        self.register_buffer("centre", pairs[:, 0].clone())
        self.register_buffer("unit", pairs[:, 1].clone())

    def forward(self, outputs: Tensor, available: Tensor | None) -> tuple[Tensor, Tensor]:
        first, second = outputs.chunk(2, 1)
        if self.kind == "beta":
            high, low = nn.functional.softplus(first), nn.functional.softplus(second)
            best, parameters = (high - low) / (high + low + self.mode_floor), [high + 1, low + 1]
        else:
            x_coef, y_coef = self.std_coefs
            deviation = second.exp() if self.uses_sde else y_coef * torch.sigmoid(second / x_coef)
            best, parameters = first.tanh(), [first, deviation]
            if self.kind == "gaussian":
                best, parameters = first, [self.centre + self.unit * first, self.unit * deviation]
        return (self.centre + self.unit * best).clamp(self.low, self.high), torch.cat(parameters, 1)

    def as_input(self, action: Tensor) -> list[Tensor]:
        return [(action.clamp(self.low, self.high) - self.centre) / self.unit]

    def distribution(self, parameters: Tensor) -> Any:
        first, second = parameters.chunk(2, 1)
        each: distributions.Distribution
        if self.kind == "gaussian":
            each = distributions.Normal(first, second)
        elif self.kind == "beta":
            stretch = distributions.AffineTransform(self.centre - self.unit, 2 * self.unit)
            each = distributions.TransformedDistribution(distributions.Beta(first, second), stretch)
        else:
            steps = [
                distributions.TanhTransform(),
                distributions.AffineTransform(self.centre, self.unit),
            ]
            each = distributions.TransformedDistribution(distributions.Normal(first, second), steps)
        return distributions.Independent(each, 1)
