"""Saved policies, for a loop of your own."""

import functools
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from . import _core, _definitions
from ._arguments import StrPath, as_json, located
from ._batch_sources import as_array
from ._batches import refusals_as_config_errors
from ._hosting.adapters import Adapter, Step
from ._hosting.masks import as_flags
from ._hosting.reader import Reader
from ._hosting.spaces import from_sketch
from .actor_module import ActorModule
from .errors import ConfigError
from .rollout import index_of
from .spaces import Task, read_agent, read_task

#: What the agents carry from step to step. `act` never changes the one that it is given.
Memory = _core.Memory


def reader_for(task: dict[str, Any]) -> Reader:
    """One that reads the environment's own observations, as the run did."""
    stride, version = 1, 2
    if task["description"]:
        description = json.loads(task["description"])
        spaces = [[from_sketch(s) for s in agent["sketches"]] for agent in description["agents"]]
        stride, version = description["image_stride"], description["adapter_version"]
    else:
        agents = map(read_agent, task["unpadded_agents"] or task["agents"])
        spaces = [[agent.observation_space, agent.action_space] for agent in agents]
    adapter = Adapter(None, *zip(*spaces, strict=True))
    adapter.names = [agent["name"] for agent in task["agents"]]
    adapter.version = version
    return Reader(adapter, stride, uses_state=False)


def padded(row: NDArray[Any], width: int) -> NDArray[Any]:
    return np.concatenate([row, np.zeros(width - len(row), row.dtype)])


class Policy:
    """The agents of a run folder, ours or HARL's; see `load`."""

    #: The agents and their spaces.
    task: Task

    def __init__(self, run: StrPath, *, best: bool = False, **options: Any) -> None:
        self._core = _core.Policy(located(run), best, as_json(options))
        self._recipe = os.path.abspath(os.fsdecode(located(run))), {**options, "best": best}
        self._networks = _definitions.networks()
        self._fields = json.loads(self._core.task())
        self.task = read_task(self._fields)
        self._reader = reader_for(self._fields)
        self._widths = [
            (agent.observation_width, agent.mask_width) for agent in self.task.agents.values()
        ]

    def act(
        self,
        observations: Mapping[Any, Any],
        memory: Memory | None = None,
        *,
        sampled: bool = False,
        infos: Mapping[Any, Any] | None = None,
        masks: Mapping[Any, Any] | None = None,
    ) -> tuple[dict[Any, Any], Memory]:
        """An action for each agent that has an observation, and the memory for the next step.

        Give the observations as the environment does, and no memory at an episode's start.
        Masks are taken from the observations, the `infos` or `masks`; an agent whose mask
        allows nothing is out, and gets no action. Actions are the most likely, unless `sampled`.
        """
        for name, given in (("observations", observations), ("infos", infos), ("masks", masks)):
            if not isinstance(given, Mapping) and (given is not None or name == "observations"):
                raise ConfigError(
                    f"{name} is a {type(given).__name__}; it must be a dict by agent, with keys "
                    f"{', '.join(self.task.agents)}"
                )
        if not isinstance(memory, Memory | None):
            raise TypeError(
                f"memory must be None or what act returned, not {type(memory).__name__}"
            )
        indices = {key: index_of(self.task, str(key)) for key in observations}
        seen = {}
        with refusals_as_config_errors():
            for key, index in indices.items():
                info = None if infos is None else infos.get(key, {})
                mask = self._mask(index, observations[key], info, (masks or {}).get(key))
                if mask.size == 0 or mask.any():
                    seen[str(key)] = (*self._stored(index, observations[key]), mask)
        chosen, memory = self._core.act(seen, memory or Memory(), bool(sampled))
        acting = [key for key in indices if str(key) in chosen]
        return {key: self._action(indices[key], chosen[str(key)]) for key in acting}, memory

    def module(self, agent: object) -> ActorModule:
        """A copy of the agent's actor, in plain PyTorch."""
        index = index_of(self.task, str(agent))
        config, layout, weights = self._core.actor(index)
        return ActorModule(
            self._fields["agents"][index],
            index,
            config,
            json.loads(layout),
            weights,
            self._networks,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy loads the run folder again."""
        return functools.partial(type(self), **self._recipe[1]), (self._recipe[0],)

    def _stored(self, index: int, observation: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        codec = self._reader.observations[index]
        values = np.zeros(self._widths[index][0], np.float32)
        pixels = np.zeros(codec.pixel_count, np.uint8)
        if isinstance(observation, torch.Tensor):
            observation = as_array(observation)
        self._reader.write_observation(index, observation, values[: codec.value_count], pixels)
        return values, pixels

    def _mask(self, index: int, observation: Any, info: Any, given: Any) -> NDArray[Any]:
        name, codec = self._reader.adapter.names[index], self._reader.actions[index]
        if given is not None:
            given = given if isinstance(given, Mapping | tuple) else as_array(given)
            flags = as_flags(given, codec, f"the mask of {name}", strict=True)
        else:
            count = len(self.task.agents)
            step = Step([observation] * count, [info] * count, [True] * count)
            flags = self._reader.masks.of_agent(step, index, None)
        if not self.task.agents[name].has_action_mask:
            if flags is not None:
                raise ConfigError(f"{name} was trained without action masks, and cannot take one")
            return np.zeros(0, np.uint8)
        if flags is None and info is None:
            raise ConfigError(
                f"{name} was trained with action masks, and its observation has none; pass the "
                "environment's infos=, or masks="
            )
        return padded(
            np.ones(codec.mask_width, bool) if flags is None else flags, self._widths[index][1]
        )

    def _action(self, index: int, action: NDArray[Any]) -> Any:
        """As `pad_agents` does, it drops what the agent lacks."""
        codec = self._reader.actions[index]
        is_extra = codec.kind == "discrete" and action[0] >= codec.value_count
        return codec.read(np.zeros(1) if is_extra else action[: codec.action_width])


def load(run: StrPath, *, best: bool = False, **options: Any) -> Policy:
    """The policy of a run, with its latest weights or those of its `best` evaluation.

    Options override the run's config; `seed` decides the sampled actions.
    """
    return Policy(run, best=best, **options)
