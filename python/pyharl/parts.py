"""What your own agents, updates, callbacks, networks and scripts derive from and are given."""

import functools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from . import _core
from .errors import ConfigError
from .rollout import Rollout, index_of
from .spaces import AgentSpec, Task

#: Numbers to log, by name. A tensor of one element serves.
Metrics = Mapping[str, float | Tensor]


class Options:
    """A run's options by their bare names, as `config["clip_param"]`."""

    def __init__(self, core: _core.Config) -> None:
        self._core = core

    def __getitem__(self, name: str) -> Any:
        return json.loads(self._core.read(name))

    def __contains__(self, name: str) -> bool:
        return self.get(name, self) is not self

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except ConfigError:
            return default


class Part:
    """It is made anew for each run. Its `__init__` takes no arguments, and can already use the
    attributes that its base class declares.

    What it keeps in attributes goes into every checkpoint: numbers, text, arrays, tensors, random
    generators, modules, optimisers, objects of your own classes, and collections of
    them. The global generators of torch, NumPy and `random` are seeded for its methods.
    """

    config: Options
    #: The attributes that checkpoints are to leave out.
    unsaved: ClassVar[Iterable[str]] = ()
    #: The name that its decorator has given it.
    registered_name: ClassVar[str]

    def state_dict(self) -> dict[str, Any]:
        """What a resumed run needs back. Override both methods to choose that yourself."""
        left_out = {*self.unsaved, "config", "task", "agent", "device", "entropy_coef", "_modules"}
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The objects that `__init__` has made have been restored in place by now."""
        vars(self).update(state)


@dataclass(frozen=True, eq=False)
class ActorSteps:
    """The n steps of a minibatch that count, in no useful order. Its methods work only in the loss
    that was given it."""

    _steps: _core.Steps = field(repr=False)
    _has_old: bool = field(repr=False)
    # These four have gradients.
    #: [n]: the action's probability now, over that when it was taken.
    ratio: Tensor
    #: [n]
    log_probs: Tensor
    #: [n]
    entropy: Tensor
    #: [n, width]: unmasked logits, or a Box's means and then its raw log_std.
    outputs: Tensor
    #: [n]
    old_log_probs: Tensor
    #: [n], standardised.
    advantages: Tensor
    #: [n]: the product of the ratios of the agents updated earlier; 1 if they update together.
    factor: Tensor

    def observations(self) -> Tensor:
        """[n, width], as the environment gave them."""
        return self._steps.observations()

    def actions(self) -> Tensor:
        """[n, width]"""
        return self._steps.actions()

    def available_actions(self) -> Tensor | None:
        """[n, choices] of bool; None for an agent without masks."""
        return self._steps.available_actions()

    def old_outputs(self) -> Tensor:
        """`outputs` as they were when the actions were taken. It needs `keeps_old_distribution`."""
        return self._with_old().old_outputs()

    def kl(self) -> Tensor:
        """[n]: the exact KL(old || new), with a gradient. It needs `keeps_old_distribution`."""
        return self._with_old().kl()

    def _with_old(self) -> _core.Steps:
        if not self._has_old:
            raise ConfigError("the loss needs `keeps_old_distribution = True` in its agent's class")
        return self._steps


class OnPolicyBase(Part):
    """The loss of one actor; see `pyharl.agent`."""

    #: The first of the agents that it acts for.
    agent: AgentSpec
    device: torch.device
    #: The option of that name, on its schedule. The loss applies it itself.
    entropy_coef: float
    keeps_old_distribution: ClassVar[bool] = False
    _modules: _core.OwnModules

    def loss(self, steps: ActorSteps) -> Tensor | tuple[Tensor, Metrics]:
        """The mean over a minibatch that one step of Adam goes down, and perhaps metrics."""
        raise NotImplementedError

    def learn(self, name: str, owner: torch.nn.Module | torch.nn.Parameter, lr: float) -> None:
        """In `__init__`: has the loss also train these parameters, with the config's Adam."""
        if isinstance(owner, torch.nn.Module):
            named = list(owner.to(self.device).named_parameters())
        elif isinstance(owner, torch.nn.Parameter):
            owner.data = owner.data.to(self.device)
            named = [("value", owner)]
        else:
            raise TypeError(f"learn takes a Module or a Parameter, not {type(owner).__name__}")
        if any(torch.nn.parameter.is_lazy(parameter) for _, parameter in named):
            raise ConfigError(f"{name} has a lazy layer; call it once before `learn`")
        if not 0 <= lr < float("inf"):
            raise ConfigError(f"the learning rate of {name} is {lr}")
        self._modules.add(name, named, lr)


class Team:
    """The agents of a team that learn, and their rollout of T steps in N environments."""

    def __init__(
        self, core: _core.Team, task: Task, groups: list[list[int]], has_value_per_agent: bool
    ) -> None:
        self._core, self._task = core, task
        names = list(task.agents)
        #: Their names, in the task's order.
        self.agents = [names[index] for index in sorted(i for group in groups for i in group)]
        #: The same, by the actor that they share.
        self.groups = [[names[index] for index in group] for group in groups]
        #: Whether one centralised critic gives each agent a value of its own.
        self.has_value_per_agent = has_value_per_agent

    def advantages(self, agent: str) -> Tensor:
        """[T, N]: what the agent's next turn learns from, at first raw. Change it in place."""
        return self._core.advantages(index_of(self._task, agent))

    def factor(self, agent: str) -> Tensor:
        """[T, N]: the same for `ActorSteps.factor`, which is at first 1."""
        return self._core.factor(index_of(self._task, agent))

    def standardize_advantages(self, agents: str | Iterable[str]) -> None:
        """Gives their advantages, taken together, a mean of 0 and a deviation of 1."""
        self._core.standardize_advantages(self._indices(agents))

    def train(self, agents: str | Iterable[str]) -> None:
        """One turn of an actor, on the steps of one agent or of several that share it."""
        self._core.train(self._indices(agents))

    def log_probs(self, agent: str) -> Tensor:
        """Those of its stored actions, under its present weights."""
        return self._core.log_probs(index_of(self._task, agent))

    def ratio(self, agent: str, earlier: Tensor) -> Tensor:
        """[T, N]: present probabilities over those of earlier `log_probs`; 1 where it was out."""
        return self._core.ratio(index_of(self._task, agent), earlier)

    def mean(self, agent: str, values: Tensor) -> float:
        """Of [T, N], over the steps where the agent acted."""
        return self._core.mean(index_of(self._task, agent), values)

    def shuffled(self, agents: Iterable[str]) -> list[str]:
        """In a random order, which the run's seed decides."""
        names = list(self._task.agents)
        return [names[index] for index in self._core.shuffled(self._indices(agents))]

    def _indices(self, agents: str | Iterable[str]) -> list[int]:
        names = [agents] if isinstance(agents, str) else agents
        return [index_of(self._task, name) for name in names]


class TeamUpdate(Part):
    """Who learns when, and from which advantages and factors; see `pyharl.team_update`."""

    task: Task

    def run(self, team: Team) -> Metrics | None:
        """Trains the actors on one rollout. The metrics are logged as update/NAME."""
        raise NotImplementedError


@dataclass(frozen=True)
class Progress:
    updates: int
    total_updates: int
    env_steps: int


class Callback(Part):
    """Takes part in a run between its phases; see `pyharl.callback`. The metrics that it returns
    are logged under its name."""

    task: Task
    device: torch.device

    def on_batch(self, rollout: Rollout, progress: Progress) -> Metrics | None:
        """After collecting. Changed rewards are learnt from."""
        return None

    def on_update(self, metrics: dict[str, float], progress: Progress) -> Metrics | None:
        """After the actors and the critics have trained."""
        return None

    def on_evaluation(self, metrics: dict[str, float], progress: Progress) -> bool | None:
        """After each evaluation. True stops the run."""
        return None


@dataclass(frozen=True)
class NetworkSetup:
    config: Options
    #: "actor" or "critic".
    role: str
    #: The width of a row of values.
    inputs: int
    #: Each as (channels, height, width).
    image_shapes: list[tuple[int, ...]]
    #: If the values begin with the agents' observations joined, the width of each.
    observation_widths: list[int]


@dataclass(frozen=True, eq=False)
class ScriptInput:
    agent: AgentSpec
    #: An element of the agent's `observation_space`.
    observation: Any
    #: None if every action is available.
    available_actions: NDArray[np.bool_] | None
    #: The steps since the episode began.
    step: int
    _seed: int = field(repr=False)

    @functools.cached_property
    def random(self) -> np.random.Generator:
        """All that a script may draw from, if a seed is to decide the run."""
        return np.random.default_rng(self._seed)
