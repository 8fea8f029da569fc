import collections
import dataclasses
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from small import ROLLOUT, SPREAD, clipped_gain, flags, pyharl, train, weights
from torch import nn


def assert_close(first, second):
    for file in (first.dir / "models").glob("*.safetensors"):
        torch.testing.assert_close(
            load_file(file), load_file(second.dir / "models" / file.name), atol=1e-5, rtol=0
        )


def assert_resumes_exactly(**options):
    whole = train(**options)
    half = pyharl.resume(train(**options, num_env_steps=2 * ROLLOUT), num_env_steps=4 * ROLLOUT)
    assert weights(half) == weights(whole) == weights(train(**options, torch_threads=1))
    logs = [run.metrics().filter(regex="^(?!time|wall)") for run in (whole, half)]
    assert logs[0].equals(logs[1])
    return whole


@pytest.mark.parametrize("like", ["happo", "mappo", "ippo"])
def test_ppos_loss_in_python_learns_what_the_built_in_one_does(like):
    @pyharl.agent("again", like=like)
    class Again(pyharl.OnPolicyBase):
        def loss(self, steps):
            return -clipped_gain(self, steps), {"rows": len(steps.ratio)}

    run = train(algo=Again, final_entropy_coef=0.5)
    assert_close(run, train(algo=like, final_entropy_coef=0.5))
    assert run.summary["backend"] == "fused"
    assert run.metrics()["actor/agent_0/rows"].iloc[0] % ROLLOUT == 0


def test_happos_update_in_python_has_its_weights():
    @pyharl.team_update("in_turn")
    class InTurn(pyharl.TeamUpdate):
        def run(self, team):
            factor = torch.ones_like(team.factor("agent_0"))
            for agent in team.shuffled(team.agents):
                team.standardize_advantages(agent)
                team.factor(agent).copy_(factor)
                before = team.log_probs(agent)
                team.train(agent)
                factor *= team.ratio(agent, before)
            return {"factor": team.mean("agent_0", factor)}

    run = train(algo="in_turn")
    assert weights(run) == weights(train())
    assert run.metrics()["update/factor"].between(0.9, 1.1).all()


def test_an_agent_and_an_update_resume_with_their_state_and_their_draws():
    @pyharl.agent("stateful", options={"pull": 0.1})
    class Stateful(pyharl.OnPolicyBase):
        keeps_old_distribution = True

        def __init__(self):
            self.calls = 0
            self.weight = nn.Parameter(torch.zeros(1))
            self.guess = nn.Linear(self.agent.observation_width, 1)
            self.learn("weight", self.weight, 0.1)
            self.learn("guess", self.guess, 0.1)

        def loss(self, steps):
            self.calls += 1
            noise = random.random() + np.random.rand() + torch.rand(()) + self.calls
            own = (self.guess(steps.observations()) - steps.actions()).square().mean()
            pull = self.config["pull"] * (self.weight - 1).square().sum()
            loss = noise * steps.kl().mean() - clipped_gain(self, steps) + own + pull
            return loss, {"weight": self.weight, "own": own}

    @pyharl.team_update("rotating", like="stateful")
    class Rotating(pyharl.TeamUpdate):
        def __init__(self):
            self.order = collections.deque(self.task.agents)

        def run(self, team):
            self.order.rotate()
            team.train(self.order[0])
            team.train(self.order[1])

    random.seed(1)
    run = assert_resumes_exactly(algo="rotating", pull=0.5)
    assert run.metrics()["actor/agent_0/weight"].dropna().iloc[-1] > 0.5
    assert random.random() == random.Random(1).random()


def test_a_callback_resumes_with_whatever_it_keeps(capfd):
    @dataclasses.dataclass
    class Tally:
        total: float = 0.0

    @pyharl.callback("hoarder")
    class Hoarder(pyharl.Callback):
        unsaved = ("lock",)

        def __init__(self):
            self.model = nn.Sequential(nn.Linear(18, 4), nn.BatchNorm1d(4), nn.Dropout())
            self.optimizer = torch.optim.Adam(self.model.parameters())
            self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.optimizer, 0.5)
            self.visits = collections.defaultdict(int)
            self.generators = np.random.default_rng(1), random.Random(2), torch.Generator()
            self.arrays = [np.zeros(2, np.float16), torch.zeros(2, dtype=torch.bfloat16)]
            self.tally, self.seen, self.lock = Tally(), set(), object()

        def on_batch(self, rollout, progress):
            loss = self.model(rollout.observations["agent_0"].flatten(0, 1)).square().mean()
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            self.schedule.step()
            self.visits[progress.updates % 2, "key"] += 1
            self.seen.add(progress.env_steps)
            self.tally.total += self.generators[0].random() + self.generators[1].random()
            self.arrays = [each + 1 for each in self.arrays]
            total = self.tally.total + torch.rand((), generator=self.generators[2]) + loss
            total = total + sum(self.visits.values()) + len(self.seen) + self.arrays[1][0]
            rollout.add_rewards("agent_1", total * rollout.actions["agent_1"][..., 0])
            return {"total": total, "array": self.arrays[0][0]}

    assert weights(assert_resumes_exactly(callbacks=["hoarder"])) != weights(train())
    assert "warning" not in capfd.readouterr().err
    Hoarder.unsaved = ()
    train(callbacks=["hoarder"])
    assert capfd.readouterr().err.count("cannot hold Hoarder.lock, a object") == 1


Transition = collections.namedtuple("Transition", ["reward", "seen"])


class Normalizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.count, self.mean, self.norm = 0, torch.zeros(()), nn.BatchNorm1d(1)

    def forward(self, values):
        self.count, self.mean = self.count + 1, self.mean + values.mean()
        return self.norm(values) + self.mean / self.count


def test_a_callbacks_objects_keep_their_relations_and_may_come_late(capfd):
    @pyharl.callback("tangled")
    class Tangled(pyharl.Callback):
        def __init__(self):
            self.model, self.target = nn.Linear(18, 1), nn.Linear(18, 1).requires_grad_(False)
            self.pairs = list(zip(self.model.parameters(), self.target.parameters(), strict=True))
            self.optimizer = torch.optim.SGD(self.model.parameters(), 0.01, momentum=0.9)
            self.lazy, self.normalizer, self.late = nn.LazyLinear(1), Normalizer(), None
            self.counts = np.zeros((2, 3))
            self.row = self.counts[1]
            self.newer = self.older = torch.zeros(1)
            self.replay = collections.deque(maxlen=3)
            self.tallies = collections.defaultdict(collections.Counter)

        def on_batch(self, rollout, progress):
            seen = rollout.observations["agent_0"].flatten(0, 1).clone()
            if self.late is None:
                self.late = nn.Linear(18, 1)
                self.late_optimizer = torch.optim.Adam(self.late.parameters())
            (self.model(seen) + self.late(seen)).square().mean().backward()
            if progress.updates % 3 == 2:  # Gradients add up across the checkpoint.
                self.optimizer.step()
            self.late_optimizer.step()
            for own, target in self.pairs:
                target.lerp_(own.detach(), 0.5)
            self.row += 1
            self.newer, self.older = self.newer + 1, self.newer
            self.replay.append(Transition(seen.mean(), progress))
            self.tallies["a"][progress.updates] += 1
            total = self.normalizer(self.target(seen) + self.lazy(seen) + self.late(seen)).mean()
            self.normalizer.eval()
            total = total + self.counts.sum() + self.newer * self.older + len(self.tallies["a"])
            return {"total": total + sum(t.reward * t.seen.updates for t in self.replay)}

    assert_resumes_exactly(callbacks=["tangled"])
    assert "warning" not in capfd.readouterr().err


def test_a_callback_stops_the_run():
    @pyharl.callback("impatient")
    class Impatient(pyharl.Callback):
        def on_evaluation(self, metrics, progress):
            return metrics["return"] < 0

    assert train(callbacks="impatient").summary["env_steps"] == 2 * ROLLOUT


class Averaging(nn.Module):
    """It has tied weights, dropout, and a buffer that it replaces."""

    def __init__(self, inputs):
        super().__init__()
        self.first = self.again = nn.LazyLinear(8)
        self.register_buffer("level", torch.zeros(()))

    def forward(self, values):
        if self.training:
            self.level = 0.9 * self.level + 0.1 * values.mean()
        return nn.functional.dropout(self.first(values - self.level), 0.1, self.training)


class Remembering(nn.Module):
    state_width = 32

    def __init__(self, inputs):
        super().__init__()
        self.cell = nn.LSTMCell(inputs, 16)

    def forward(self, values, state):
        state = self.cell(values, state.chunk(2, 1))
        return state[0], torch.cat(state, 1)


@pytest.mark.parametrize("kind", [Averaging, Remembering, lambda inputs: nn.Linear(inputs, 5)])
def test_a_network_resumes_exactly(kind):
    pyharl.network("own")(kind)
    run = assert_resumes_exactly(actor_network="own", critic_network="own")
    stored = load_file(run.dir / "models/actor_agent0.safetensors")
    assert kind is not Averaging or stored["base.level"] != 0


def test_a_network_with_memory_solves_the_memory_task():
    pyharl.network("lstm_of_mine")(Remembering)
    options = {"env": "memory", "cues": 2, "delay": 2, "lr": 0.01, "episode_length": 30}
    run = pyharl.train(
        actor_network="lstm_of_mine", hidden_sizes=[16], num_env_steps=18000, **options
    )
    assert run.summary["eval_return"] == 1


def test_a_script_plays_as_the_list_of_its_actions_and_draws_from_the_seed():
    pyharl.script("cycling")(lambda now: np.array([1, 4, 2])[now.step % 3])
    assert weights(train(scripted={"agent_1": "cycling"})) == weights(
        train(scripted={"agent_1": [1, 4, 2]})
    )
    pyharl.script("drawing")(lambda now: now.random.integers(now.agent.action_space.n))
    assert_resumes_exactly(scripted={"agent_1": "drawing"})


DEFINITIONS = """
import pathlib, torch, pyharl
pathlib.Path("ran").touch()

@pyharl.agent("mine", like="mappo", options={"limit": 1.2})
class Mine(pyharl.OnPolicyBase):
    def loss(self, steps):
        return -(steps.ratio.clamp(max=self.config["limit"]) * steps.advantages).mean()

@pyharl.network("trunk", options={"trunk_width": 4})
def trunk(inputs, setup):
    return torch.nn.Linear(inputs, setup.config["trunk_width"])

@pyharl.callback("idle", options={"idleness": {"eval": 1}})
class Idle(pyharl.Callback):
    pass

if __name__ == "__main__":
    pyharl.train(run_dir="plain", **SPREAD)
    pyharl.train(run_dir="learner", algo="mine", critic_network="trunk", callbacks="idle", **SPREAD)
    teams = {"a": {"agents": ["agent_0"], "algo": "mine", "limit": 2}}
    teams["b"] = {"agents": ["agent_1", "agent_2"], "critic_network": "trunk", "trunk_width": 2}
    pyharl.train(run_dir="teams", teams=teams, **SPREAD)
    pyharl.train(run_dir="actor", actor_network="trunk", trunk_width=3, **SPREAD)
"""


def test_a_run_folder_names_its_parts_and_never_runs_them(harl, python):
    Path("parts.py").write_text(f"SPREAD = {SPREAD}\n{DEFINITIONS}")
    python("parts.py")
    Path("ran").unlink()
    assert pyharl.Run("plain").config == train().config
    for name in ("learner", "teams", "actor"):
        shutil.copytree(name, harl.folder / name)

    # Playing needs neither the loss, nor the critic, nor the callback.
    score = harl.json("eval", "learner", "--json", "--episodes", 3)["return_mean"]
    assert score == pytest.approx(pyharl.evaluate("learner", episodes=3)["return_mean"])
    harl("eval", "teams", "--episodes", 3)
    assert "the network 'trunk', which is written in Python" in harl.refuses("eval", "actor")
    assert "--plugin FILE.py" in harl.refuses("resume", "learner")
    with pytest.raises(pyharl.ConfigError, match="run its definition first"):
        pyharl.load("actor", trust_code=True)
    other = harl.json("train", "actor/config.json", "--actor_network", "standard", "--dry_run")
    assert "python_parts" not in other
    assert not Path("ran").exists()

    resumed = python(
        "-m", "pyharl", "resume", "learner", "--plugin", "parts.py", "--num_env_steps=500"
    )
    assert json.loads(resumed.stdout)["env_steps"] == 500
    failed = python("-m", "pyharl", "train", "--algo=mine", *flags(SPREAD), status=2)
    assert len(failed.stderr.splitlines()) == 1
