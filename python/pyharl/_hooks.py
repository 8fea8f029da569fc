"""What the core calls, between itself and the user's classes and functions."""

import contextlib
import inspect
import json
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from . import _core, _state
from ._batches import refusals_as_config_errors
from ._hosting.space_codecs import Codec, Rules
from .errors import ConfigError
from .parts import (
    ActorSteps,
    Callback,
    NetworkSetup,
    OnPolicyBase,
    Options,
    Part,
    Progress,
    ScriptInput,
    Team,
    TeamUpdate,
)
from .rollout import Rollout
from .spaces import element_of, image_shapes, read_agent, read_space, read_task

Own = TypeVar("Own", bound=Part)


def as_metrics(given: object, hook: str) -> dict[str, float]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(f"{hook} gave a {type(given).__name__}, where a dict of metrics belongs")
    metrics = {}
    for name, value in given.items():
        try:
            metrics[str(name)] = float(value.detach() if isinstance(value, Tensor) else value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise TypeError(f"the metric {name!r} of {hook} is not one number: {error}") from None
    return metrics


class PartHooks(Generic[Own]):
    def __init__(self, kind: type[Own], config: _core.Config, **attributes: Any) -> None:
        self.device = attributes.get("device", torch.device("cpu"))
        #: The core has seeded torch for this part, and does so for each iteration.
        self.seed = torch.initial_seed()
        self.calls = 0
        self.told: set[str] = set()
        self.part = kind.__new__(kind)
        vars(self.part).update(attributes, config=Options(config))
        with self.own_generators():
            kind.__init__(self.part)
        self.made = _state.inventory(self.part, self.part.state_dict())

    @contextlib.contextmanager
    def own_generators(self) -> Iterator[None]:
        """Gives `random` and `numpy.random` a stream that depends on the run's course alone."""
        self.calls += 1
        usual, usual_numpy = random.getstate(), np.random.get_state(legacy=False)
        random.seed(self.seed + (self.calls << 64))
        np.random.seed(random.getrandbits(32))
        try:
            yield
        finally:
            random.setstate(usual)
            np.random.set_state(usual_numpy)

    def save(self) -> bytes:
        encoder = _state.Encoder(self.made)
        state = {
            name: encoder.encode(value, f"{type(self.part).__name__}.{name}")
            for name, value in self.part.state_dict().items()
        }
        if news := [each for each in dict.fromkeys(encoder.left_out) if each not in self.told]:
            self.told.update(news)
            print(
                f"warning: checkpoints cannot hold {'; '.join(news[:5])}. A resumed run has what "
                "__init__ makes, or else None; list an attribute in `unsaved` if that is right, or "
                "override state_dict and load_state_dict",
                file=sys.stderr,
            )
        return json.dumps({"calls": self.calls, "state": state}).encode()

    def restore(self, saved: bytes) -> None:
        content = json.loads(saved)
        self.calls = content["calls"]
        decode = _state.Decoder(self.made, self.device).decode
        self.part.load_state_dict({name: decode(node) for name, node in content["state"].items()})


class AgentHooks(PartHooks[OnPolicyBase]):
    def __init__(
        self, kind: type[OnPolicyBase], config: _core.Config, known: str, modules: _core.OwnModules
    ) -> None:
        fields = json.loads(known)
        agent, device = read_agent(fields["agent"]), torch.device(fields["device"])
        entropy_coef = Options(config)["entropy_coef"]
        super().__init__(
            kind, config, agent=agent, device=device, entropy_coef=entropy_coef, _modules=modules
        )
        self.keeps_old_distribution = bool(self.part.keeps_old_distribution)

    def loss(
        self, steps: _core.Steps, entropy_coef: float, *fields: Tensor
    ) -> tuple[object, dict[str, float]]:
        self.part.entropy_coef = entropy_coef
        with self.own_generators():
            result = self.part.loss(ActorSteps(steps, self.keeps_old_distribution, *fields))
        if isinstance(result, tuple) and len(result) == 2:
            return result[0], as_metrics(result[1], "loss")
        return result, {}


class UpdateHooks(PartHooks[TeamUpdate]):
    def __init__(self, kind: type[TeamUpdate], config: _core.Config, known: str) -> None:
        fields = json.loads(known)
        self.task = read_task(fields["task"])
        super().__init__(kind, config, task=self.task)

    def run(self, team: _core.Team, groups: list[list[int]], per_agent: bool) -> dict[str, float]:
        with self.own_generators():
            return as_metrics(self.part.run(Team(team, self.task, groups, per_agent)), "run")


class CallbackHooks(PartHooks[Callback]):
    def __init__(self, kind: type[Callback], config: _core.Config, known: str) -> None:
        fields = json.loads(known)
        self.task = read_task(fields["task"])
        super().__init__(kind, config, task=self.task, device=torch.device(fields["device"]))
        self.sees_rollouts = kind.on_batch is not Callback.on_batch

    def on_batch(self, rollout: _core.Rollout, *progress: int) -> dict[str, float]:
        with self.own_generators():
            metrics = self.part.on_batch(Rollout(rollout, self.task), Progress(*progress))
        return as_metrics(metrics, "on_batch")

    def on_update(self, metrics: dict[str, float], *progress: int) -> dict[str, float]:
        with self.own_generators():
            return as_metrics(self.part.on_update(metrics, Progress(*progress)), "on_update")

    def on_evaluation(self, metrics: dict[str, float], *progress: int) -> bool:
        with self.own_generators():
            verdict: object = self.part.on_evaluation(metrics, Progress(*progress))
        if isinstance(verdict, Mapping):
            raise TypeError("on_evaluation gave a dict, but it says only whether to stop the run")
        return bool(verdict)


def run_base(
    module: torch.nn.Module, values: Tensor, images: list[Tensor], state: Tensor | None
) -> tuple[Any, Any]:
    """The features of a user's module, and its next state."""
    images = [image.contiguous() for image in images]  # For `view` after a convolution.
    inputs = [values, *images] if values.shape[1] > 0 else images
    if state is None:
        return module(*inputs), None
    result = module(*inputs, state)
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError("a network with a state_width must return (features, next state)")
    return result


class NetworkHooks:
    def __init__(self, make: Callable[..., object], config: _core.Config, known: str) -> None:
        fields = json.loads(known)
        shapes = [(c, h, w) for h, w, c in image_shapes(read_space(fields["observation"]))]
        setup = NetworkSetup(
            Options(config),
            fields["role"],
            fields["inputs"],
            [*shapes],
            fields["observation_widths"],
        )
        names = list(inspect.signature(make).parameters)
        first = [setup.inputs] if names[:1] not in ([], ["setup"]) else []
        module = make(*first, **({"setup": setup} if "setup" in names else {}))
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"a network must be a torch.nn.Module, not {type(module).__name__}")
        self.module = module
        self.state_width = getattr(module, "state_width", 0)
        if not isinstance(self.state_width, int) or not 0 <= self.state_width <= 1 << 20:
            raise ConfigError(f"a network's state_width is {self.state_width!r}")
        if any(map(torch.nn.parameter.is_lazy, (*module.parameters(), *module.buffers()))):
            module.eval()
            state = torch.zeros(2, self.state_width) if self.state_width else None
            self.forward(torch.zeros(2, setup.inputs), [torch.zeros(2, *s) for s in shapes], state)
        self.parameters = list(module.named_parameters())
        self.buffers = list(module.named_buffers())
        self.numbers = [
            (part, name, value)
            for part in module.modules()
            for name, value in vars(part).items()
            if type(value) in (int, float)
        ]

    def forward(
        self, values: Tensor, images: list[Tensor], state: Tensor | None
    ) -> tuple[Any, Any]:
        return run_base(self.module, values, images, state)

    def train(self, is_on: bool) -> None:
        for part, name, value in self.numbers if is_on else ():
            if (now := getattr(part, name)) is not value and now != value:
                raise ConfigError(
                    f"the network changes {type(part).__name__}.{name}, which is not saved with "
                    "its weights; keep it in a tensor of register_buffer"
                )
        self.module.train(is_on)
        # The core saves the tensors that the module had at first, so it gets those back.
        for name, first in self.buffers:
            if (present := self.module.get_buffer(name)) is not first:
                first.data = present.detach()
                path, _, own = name.rpartition(".")
                setattr(self.module.get_submodule(path), own, first)


class ScriptHook:
    def __init__(self, script: Callable[[ScriptInput], object], agent: str) -> None:
        self.script, self.agent = script, read_agent(json.loads(agent))
        self.codec = Codec(f"the scripted action of {self.agent.name}", Rules(1, strict=True))

    def __call__(
        self, values: NDArray[Any], pixels: NDArray[Any], mask: NDArray[Any], step: int, seed: int
    ) -> tuple[Any, bool]:
        """The action, and whether the seed was used."""
        observation = element_of(self.agent.observation_space, values, pixels)
        available = mask.astype(bool) if mask.size else None
        given = ScriptInput(self.agent, observation, available, step, seed)
        with torch.no_grad():
            action = self.script(given)
        with refusals_as_config_errors():
            return self.codec.shaped(action, (self.agent.action_width,)), "random" in vars(given)
