"""A rollout as tensors."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

import torch

from . import _core
from .errors import ConfigError
from .spaces import Task, image_shapes

Value = TypeVar("Value")


def index_of(task: Task, agent: str) -> int:
    if not isinstance(agent, str) or agent not in task.agents:
        raise ConfigError(f"there is no agent {agent!r}; the task has {', '.join(task.agents)}")
    return list(task.agents).index(agent)


class ByAgent(Mapping[str, Value], Generic[Value]):
    """It reads an agent's value when it is asked for."""

    def __init__(self, task: Task, read: Callable[[str], Value]) -> None:
        self._task, self._read = task, read

    def __getitem__(self, agent: str) -> Value:
        if agent not in self._task.agents:
            raise KeyError(f"there is no agent {agent!r}; the task has {', '.join(self)}")
        return self._read(agent)

    def __iter__(self) -> Iterator[str]:
        return iter(self._task.agents)

    def __len__(self) -> int:
        return len(self._task.agents)

    def __repr__(self) -> str:
        return f"<for each of {', '.join(self)}>"


class SharedByAgent(ByAgent[torch.Tensor]):
    """Assigning writes into the rollout, so `+=` works too."""

    def __setitem__(self, agent: str, value: torch.Tensor) -> None:
        own = self[agent]
        if not isinstance(value, torch.Tensor) or value.shape != own.shape:
            raise ConfigError(f"it must be a tensor of the shape {list(own.shape)}")
        own.copy_(value.detach().clone())


class Rollout:
    """T steps of N environments. Each field is a mapping from an agent's name to a tensor that
    begins with [T, N], on the run's device.

    It can be used until the update that learns from it. A tensor that shares its memory is then
    overwritten by later steps, so clone what you keep.
    """

    def __init__(self, core: _core.Rollout, task: Task) -> None:
        self._core, self._task = core, task

        def field(name: str) -> ByAgent[torch.Tensor]:
            return ByAgent(task, lambda agent: core.field(name, index_of(task, agent)))

        def shared(name: str) -> SharedByAgent:
            return SharedByAgent(task, field(name).__getitem__)

        #: The agents' names.
        self.agents = list(task.agents)
        # These share the rollout's memory.
        #: [T, N, width]: what the agent saw before each action, with indices one-hot.
        self.observations = shared("observations")
        #: A list of [T, N, height, width, channels] bytes: the observation's images.
        self.images = ByAgent(task, self._images)
        #: [T, N, width]: what a centralised critic sees.
        self.states = shared("states")
        #: [T, N, width]: indices as floats, or a Box's values before clipping.
        self.actions = shared("actions")
        #: [T, N, parts]: those of the actions.
        self.log_probs = shared("log_probs")
        #: [T, N]. Where the agents share a team's reward, change it with `add_rewards`.
        self.rewards = shared("rewards")
        # These are copies.
        #: [T, N, choices] of bool; None for an agent without masks.
        self.available_actions: Mapping[str, torch.Tensor | None] = field("available_actions")
        #: [T, N] of bool: the agent acted.
        self.active = field("active")
        #: [T, N] of bool: the step was its episode's last.
        self.ended = field("ended")
        #: [T, N] of bool: a time limit ended it.
        self.truncated = field("truncated")
        #: [T, N, width]: what the agent saw after each action, also at a time limit.
        self.next_observations = field("next_observations")
        #: [T, N] of bool: it acted, and that observation is of the same episode.
        self.has_next = field("has_next")

    def add_rewards(self, agent: str, bonus: torch.Tensor) -> None:
        """Adds [T, N] to what is learnt from. Logged returns stay the environment's."""
        self._core.add_rewards(index_of(self._task, agent), bonus)

    def _images(self, agent: str) -> list[torch.Tensor]:
        shapes = image_shapes(self._task.agents[agent].observation_space)
        pixels = self._core.field("pixels", index_of(self._task, agent))
        parts = pixels.split_with_sizes([math.prod(shape) for shape in shapes], 2) if shapes else ()
        return [torch.unflatten(part, 2, shape) for part, shape in zip(parts, shapes, strict=True)]
