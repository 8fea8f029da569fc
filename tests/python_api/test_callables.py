import argparse
import functools
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from known_games import Countdown, Echo
from small import ROLLOUT, SIZES, pyharl, weights

LEARNS = {**SIZES, "lr": 0.02, "num_env_steps": 30 * ROLLOUT, "quiet": True}


def test_a_lambda_over_a_local_class_learns_and_plays_in_its_own_loop(python):
    class Local(Echo):
        pass

    size = 2
    run = pyharl.train(env=lambda: Local(size), **LEARNS)
    assert pyharl.evaluate(run, episodes=10)["return_mean"] == 6
    assert "Local" in run.dir.parts

    # Another process has no callable. It loads the policy, and plays once it is given one.
    code = f"""
import sys, pyharl
sys.path.append({str(Path(__file__).parent)!r})
from known_games import Echo
run = {str(run.dir)!r}
assert pyharl.load(run).act({{"left": 11, "right": 10}})[0] == {{"left": 11, "right": 10}}
assert pyharl.evaluate(run, env=lambda: Echo(2))["return_mean"] == 6
assert pyharl.resume(run, env=lambda: Echo(2), num_env_steps=3100).summary["env_steps"] == 3100
pyharl.evaluate({str(pyharl.train(env=Local, **SIZES).dir)!r})
"""
    last = python("-c", code, status=1).stderr.splitlines()[-1]
    assert "ConfigError: the environment is that of the Python callable 'Local-" in last


def test_each_run_keeps_the_values_that_its_lambda_had():
    runs = []
    for size in (2, 5, 2):
        runs.append(pyharl.train(env=lambda: Echo(size), seed=len(runs), **SIZES))  # noqa: B023
    assert [pyharl.load(run).task.agents["left"].action_space.n for run in runs] == [2, 5, 2]
    report = pyharl.report(runs, "page.html", episodes=2, formats="svg", quiet=True)
    assert len(report.table("tasks")) == 2


def test_a_label_tells_tasks_apart_and_not_seeds():
    def label(make):
        return pyharl._callables.label(make)

    def with_class_size(size):
        return type("Sized", (Echo,), {"size": size})

    def from_arguments(**given):
        arguments = argparse.Namespace(**given)
        return lambda: Echo(arguments.size)

    n = 3
    makers = [
        lambda: Echo(2 + n),
        lambda: Echo(2 * n),
        *(functools.partial(Echo, np.int64(size)) for size in (3, 4)),
        *(lambda *, size=size: Echo(size) for size in (3, 4)),
        *(with_class_size(size) for size in (3, 4)),
        *(from_arguments(size=size, seed=1) for size in (3, 4)),
    ]
    assert len(set(map(label, makers))) == len(makers)
    assert label(from_arguments(size=4, seed=2)) == label(makers[-1])


def test_a_batched_callable_whose_values_have_changed_is_refused(capfd):
    def make(num_envs):
        return gymnasium.make_vec("CartPole-v1", num_envs, max_episode_steps=limit)

    limit = 3
    run = pyharl.train(env=make, algo="ppo", **SIZES)
    assert pyharl.evaluate(run, episodes=2)["return_mean"] == 3
    limit = 5
    with pytest.raises(pyharl.ConfigError, match="have changed since"):
        pyharl.evaluate(run)
    pyharl.resume(run, env=make)
    assert "other code or values than the run's own" in capfd.readouterr().err


def test_the_copies_of_one_instance_share_nothing():
    env = Echo()
    assert weights(pyharl.train(env=lambda: env, **SIZES)) == weights(
        pyharl.train(env=Echo, **SIZES)
    )


def test_callables_are_a_sweeps_tasks():
    plan = {"tasks": [functools.partial(Echo, 2), {"name": "big", "env": lambda: Echo(5)}]}
    sweep = pyharl.sweep(plan, "sweep", quiet=True, **SIZES)
    runs = (pyharl.load(file.parent) for file in sweep.dir.rglob("summary.json"))
    assert sorted(policy.task.agents["left"].action_space.n for policy in runs) == [2, 5]


def test_it_resumes_exactly_and_trains_as_a_factory_does():
    Path("game.py").write_text(
        f"import sys\nsys.path.append({str(Path(__file__).parent)!r})\nfrom known_games import Echo"
    )
    expected = weights(pyharl.train(env="pettingzoo", factory="game.py:Echo", **SIZES))
    half = pyharl.train(env=Echo, **{**SIZES, "num_env_steps": ROLLOUT})
    assert weights(pyharl.resume(half, num_env_steps=4 * ROLLOUT)) == expected


def test_a_workers_traceback_comes_with_the_error():
    def broken_step(self, actions):
        raise KeyError("mine")

    with pytest.raises(pyharl.RunError, match="KeyError: 'mine'") as caught:
        pyharl.train(env=type("Broken", (Echo,), {"step": broken_step}), **SIZES)
    assert "in broken_step" in caught.value.__notes__[0]


def test_callables_that_cannot_serve_are_named():
    lock = threading.Lock()
    for env, message in (
        (Echo(), "a callable that makes an environment"),
        (lambda: lock and Echo(), "cannot be sent to the worker"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), "with the parameter num_envs"),
        (lambda num_envs: Echo(), "but it made a Echo"),
        (lambda num_envs: gymnasium.make_vec("CartPole-v1", 3), "asked for 2 copies, and made 3"),
    ):
        with pytest.raises(pyharl.ConfigError, match=message):
            pyharl.check(env=env)


def countdowns(num_envs, mode, wrapper):
    return wrapper(gymnasium.vector.SyncVectorEnv([Countdown] * num_envs, autoreset_mode=mode))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_vector_environment_trains_as_its_copies_do_in_workers(mode):
    make = functools.partial(countdowns, mode=mode, wrapper=lambda env: env)
    options = {**SIZES, "algo": "ppo", "eval_episodes": 25, "quiet": True}
    batched, apart = (pyharl.train(env=env, **options) for env in (make, Countdown))
    assert weights(batched) == weights(apart)
    for key in ("eval/return", "train/episode_length", "train/info/start"):
        assert batched.metrics()[key].equals(apart.metrics()[key])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_one_that_resets_itself_gives_whole_episodes(mode):
    make = functools.partial(countdowns, mode=mode, wrapper=gymnasium.vector.VectorWrapper)
    with pyharl.Trainer(env=make, algo="ppo", **SIZES) as trainer:
        rollout = trainer.collect()
        active, ended = rollout.active["agent_0"], rollout.ended["agent_0"]
        seen, following = rollout.observations["agent_0"], rollout.next_observations["agent_0"]
        assert (following == seen - 1)[rollout.has_next["agent_0"]].all()
        assert (seen[ended][:, 0] == 1 + rollout.truncated["agent_0"][ended].float()).all()
        assert (
            rollout.rewards["agent_0"] == (rollout.actions["agent_0"][..., 0] + 1) * active
        ).all()
        spends_a_step = ended & ~ended.all(1, keepdim=True) & (mode == "NextStep")
        assert torch.equal(~active[1:], spends_a_step[:-1])
        played = sum(active[: ended[:, n].nonzero().max() + 1, n].sum() for n in range(4))
        assert trainer.take_episode_metrics()["episode_length"] == pytest.approx(
            played / ended.sum()
        )


def test_gymnasiums_own_batched_cart_pole_learns_in_this_process():
    counts = []

    def make(num_envs):
        counts.append(num_envs)
        return gymnasium.make_vec("CartPole-v1", num_envs)

    options = {"hidden_sizes": [32], "lr": 0.003, "critic_lr": 0.003, "episode_length": 50}
    run = pyharl.train(
        env=make, algo="ppo", num_env_steps=4e4, use_feature_normalization=False, **options
    )
    assert run.summary["eval_return"] > 150 and counts == [2, 20, 10]


def test_a_batch_that_fails_leaves_a_run_that_resumes(capfd):
    class Fragile(gymnasium.vector.VectorWrapper):
        steps_left = ROLLOUT // 2

        def step(self, actions):
            Fragile.steps_left -= 1
            return self.env.step(actions) if Fragile.steps_left else 1 / 0

    make = functools.partial(countdowns, mode="SameStep", wrapper=Fragile)
    with pytest.raises(ZeroDivisionError):
        pyharl.train(env=make, algo="ppo", run_dir="run", **SIZES)
    assert pyharl.Run("run").summary["env_steps"] == ROLLOUT
    assert pyharl.resume("run").summary["status"] == "finished"
    assert "4 of 4 environments could not be saved" in capfd.readouterr().err


def test_vmas_steps_as_it_does_alone():
    vmas = pytest.importorskip("vmas")
    made = []

    def make(num_envs):
        made.append(vmas.make_env("balance", num_envs, max_steps=10, dict_spaces=True))
        step, steps = made[-1].step, []
        made[-1].step = lambda actions: steps.append((actions[:], step(actions))) or steps[-1][1]
        made[-1].steps_made = steps
        return made[-1]

    with pyharl.Trainer(env=make, **SIZES) as trainer:
        rollout = trainer.collect()
        assert len(made[1].steps_made) == 25
        for t, (actions, (seen, rewards, ended, cut, _)) in enumerate(made[1].steps_made):
            for index, agent in enumerate(rollout.agents):
                kept = rollout.has_next[agent][t]
                assert rollout.actions[agent][t].clamp(-1, 1).equal(actions[index])
                assert rollout.next_observations[agent][t][kept].equal(seen[index][kept])
                assert rollout.rewards[agent][t].equal(rewards[index])
                assert rollout.truncated[agent][t].equal(cut & ~ended)
        assert rollout.ended["agent_0"].sum() >= 8


def test_vmas_is_a_family_whose_runs_repeat_and_reopen(harl, root):
    pytest.importorskip("vmas")
    for config in sorted((root / "configs/vmas").rglob("*.json")):
        options = {**SIZES, "num_env_steps": ROLLOUT, "max_steps": 10, "quiet": True}
        options |= {"actor_num_mini_batch": 1, "critic_num_mini_batch": 1}
        run = pyharl.train(config, **options)
        assert run.summary["task"] == config.parent.name
    assert weights(run) == weights(pyharl.train(config, **options))
    assert pyharl.evaluate(run, episodes=3)["figures"]["episode_length"]["mean"] == 10
    harl("export", run.dir, "--out", "exported")
    assert "use the package pyharl" in harl.refuses("eval", run.dir)
    with pytest.raises(pyharl.ConfigError, match=r"no scenario 'navigate'; it has .*navigation"):
        pyharl.check(env="vmas", scenario="navigate")
