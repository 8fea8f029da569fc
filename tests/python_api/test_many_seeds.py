import gymnasium
import pytest
from small import ROLLOUT, SIZES, SPREAD, pyharl, train, weights


def test_seeds_are_their_lone_runs_and_resume_together():
    runs = pyharl.train({**SPREAD, "seed": 9}, seeds=range(1, 3), quiet=True)
    assert list(runs) == [1, 2] and runs[2].dir == runs.dir / "seed-00002"
    longer = pyharl.resume(runs, num_env_steps=6 * ROLLOUT, quiet=True)
    alone = [train(seed=seed, num_env_steps=6 * ROLLOUT) for seed in runs]
    assert list(map(weights, longer.values())) == list(map(weights, alone))
    assert pyharl.check(seeds="4-5", **SPREAD)["algo_args"]["seed"]["seed"] == 4


def test_failed_seeds_are_named_through_the_console_and_the_error(capsys):
    with pytest.raises(pyharl.RunError, match="seeds 1-2 failed, 2 of the 2"):
        train(seeds=[2, 1], lr=1e38, run_dir="runs")
    assert "error: seed 2: " in capsys.readouterr().err
    assert pyharl.Runs("runs")[2].summary["status"] == "failed"


def test_what_cannot_run_on_other_threads_is_refused_by_name():
    @pyharl.callback("watching")
    class Watching(pyharl.Callback):
        pass

    with pytest.raises(pyharl.ConfigError, match="the callback 'watching' is written in Python"):
        train(seeds=[1, 2], callbacks=[Watching])

    def make(num_envs):
        return gymnasium.make_vec("CartPole-v1", num_envs)

    with pytest.raises(pyharl.ConfigError, match="steps as one batch"):
        pyharl.train(env=make, seeds=[1, 2], **SIZES)
    for seeds, message in (4, "range"), ([], "empty"), ([1.5], "whole"), (range(10**12), "1000"):
        with pytest.raises(pyharl.ConfigError, match=message):
            train(seeds=seeds)
