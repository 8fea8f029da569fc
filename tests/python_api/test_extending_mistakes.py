"""What users are told when their own parts are wrong, or have changed."""

import functools
import traceback

import pytest
import torch
from small import clipped_gain, pyharl, train, trainer
from torch import nn


class MistakeError(Exception):
    pass


def fail_here(*arguments):
    raise MistakeError("mine")


class FailsBackwards(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.clone())
    backward = staticmethod(fail_here)


def define_failing(where):
    def part(base, **methods):
        return type("Failing", (base,), methods)

    if where in ("loss", "__init__", "backward"):
        loss = (
            (lambda _, s: FailsBackwards.apply(s.ratio).mean())
            if where == "backward"
            else fail_here
        )
        methods = {"loss": loss, **({where: fail_here} if where == "__init__" else {})}
        return {"algo": pyharl.agent("failing")(part(pyharl.OnPolicyBase, **methods))}
    if where == "run":
        return {"algo": pyharl.team_update("failing")(part(pyharl.TeamUpdate, run=fail_here))}
    if where == "forward":
        pyharl.network("failing")(lambda inputs: part(nn.Module, forward=fail_here)())
        return {"critic_network": "failing"}
    if where == "script":
        pyharl.script("failing")(lambda now: fail_here())
        return {"scripted": {"agent_0": "failing"}}
    return {"callbacks": [pyharl.callback("failing")(part(pyharl.Callback, **{where: fail_here}))]}


@pytest.mark.parametrize(
    "where",
    [
        "loss",
        "__init__",
        "backward",
        "run",
        "forward",
        "script",
        "on_batch",
        "on_update",
        "on_evaluation",
        "state_dict",
    ],
)
def test_an_exception_arrives_as_itself_with_its_traceback(where):
    with pytest.raises(MistakeError, match="mine") as caught:
        train(run_dir="run", **define_failing(where))
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "fail_here"
    if where not in ("__init__", "forward", "state_dict"):  # Those fail before there is a folder.
        summary = pyharl.Run("run").summary
        assert summary["status"] == "failed" and "mine" in summary["error"]


@pytest.mark.parametrize(
    ("loss", "error", "message"),
    [
        (lambda steps: steps.ratio, pyharl.RunError, "has 100 elements"),
        (lambda steps: 1.0, TypeError, "must be a tensor, not float"),
        (lambda steps: steps.ratio.mean().detach(), pyharl.RunError, "is it detached"),
        (lambda steps: steps.ratio.mean().to("meta"), TypeError, "on a CPU or a GPU"),
        (lambda steps: steps.ratio.mean() * torch.nan, pyharl.RunError, "nan"),
        (lambda steps: steps.kl().mean(), pyharl.ConfigError, "keeps_old_distribution"),
        (lambda steps: (steps.ratio.mean(), {"x": steps.ratio}), TypeError, "not one number"),
        (lambda s: s.ratio.mean() * nn.Parameter(torch.ones(())), pyharl.RunError, "no optimiser"),
    ],
)
def test_a_wrong_loss_is_named(loss, error, message):
    pyharl.agent("wrong")(type("Wrong", (pyharl.OnPolicyBase,), {"loss": staticmethod(loss)}))
    with pytest.raises(error, match=message):
        train(algo="wrong")


def test_what_a_part_was_lent_is_refused_afterwards():
    kept = []

    @pyharl.agent("keeps_steps")
    class KeepsSteps(pyharl.OnPolicyBase):
        def loss(self, steps):
            kept.extend([steps.actions, lambda: self.learn("late", nn.Linear(1, 1), 0.1)])
            return steps.ratio.mean()

    @pyharl.team_update("keeps_team", like="keeps_steps")
    class KeepsTeam(pyharl.TeamUpdate):
        def run(self, team):
            kept.append(lambda: team.factor("agent_0"))
            team.train("agent_0")

    with trainer(algo="keeps_team") as own:
        own.collect()
        own.update()
        for call in kept:
            with pytest.raises(pyharl.ConfigError, match="only in"):
                call()


def test_a_script_cannot_call_pyharl():
    pyharl.script("nested")(lambda now: pyharl.check())
    with pytest.raises(pyharl.RunError, match="cannot call pyharl"):
        train(scripted={"agent_0": "nested"})


def test_a_refused_definition_leaves_the_rest_working():
    kind = type("Plain", (pyharl.OnPolicyBase,), {"loss": clipped_gain})
    for arguments, message in (
        ({"name": "HAPPO", "like": "mappo"}, "has the algorithm 'HAPPO' already"),
        ({"name": "a/b"}, "letters, digits"),
        ({"name": "mine", "like": "hatrpo"}, "no gradient steps"),
        ({"name": "mine", "like": "nope"}, "unknown algorithm"),
        ({"name": "mine", "options": {"lr": 1.0}}, "algo_args.model.lr exists already"),
    ):
        with pytest.raises(pyharl.ConfigError, match=message):
            pyharl.agent(**arguments)(kind)
    with pytest.raises(TypeError, match="give the agent a name"):
        pyharl.agent(kind)
    assert train().summary["status"] == "finished"


def test_changed_code_is_told_and_mistakes_in_a_definition_are_refused(capfd):
    def define(activation):
        return pyharl.network("changing", options={"width": 4})(activation)

    define(lambda inputs: nn.Sequential(nn.Linear(inputs, 4), nn.ReLU()))
    pyharl.network("sharing", options={"width": 4})(lambda inputs: nn.Linear(inputs, 4))
    run = train(actor_network="changing", width=5)
    policy = pyharl.load(run)
    assert run.config["algo_args"]["model"]["width"] == 5 and not capfd.readouterr().err
    define(lambda inputs: nn.Sequential(nn.Linear(inputs, 4), nn.Tanh()))
    assert isinstance(policy.module("agent_0").base[1], nn.ReLU)
    pyharl.evaluate(run, episodes=1)
    assert "the code of the network 'changing' has changed" in capfd.readouterr().err

    parent = pyharl.callback("parent")(type("Parent", (pyharl.Callback,), {}))
    with pytest.raises(pyharl.ConfigError, match="its decorator"):
        train(callbacks=[type("Child", (parent,), {})])
    with pytest.raises(TypeError, match="on_rollout is never called"):
        pyharl.callback("deaf")(type("Deaf", (pyharl.Callback,), {"on_rollout": fail_here}))

    @pyharl.network("counting")
    class Counting(nn.Identity):
        def __init__(self, inputs):
            super().__init__()
            self.calls = 0

        def forward(self, values):
            self.calls += self.training
            return values

    with pytest.raises(pyharl.ConfigError, match=r"changes Counting\.calls"):
        train(actor_network="counting")


@pytest.mark.parametrize("keyword", [False, True])
def test_changed_code_is_told_in_the_arguments_of_a_partial(capfd, keyword):
    def stack(inputs, layers):
        return nn.Sequential(nn.Linear(inputs, 4), *(layer() for layer in layers))

    def define(*layers):
        by_position = functools.partial(lambda layers, inputs: stack(inputs, layers), layers)
        by_keyword = functools.partial(
            lambda inputs, *, layers: stack(inputs, layers), layers=layers
        )
        pyharl.network("stacked")(by_keyword if keyword else by_position)

    define(nn.ReLU)
    run = train(actor_network="stacked")
    define(nn.ReLU)
    pyharl.evaluate(run, episodes=1)
    assert not capfd.readouterr().err
    define(nn.Tanh)
    pyharl.evaluate(run, episodes=1)
    assert "the code of the network 'stacked' has changed" in capfd.readouterr().err
