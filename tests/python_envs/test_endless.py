"""An episode that never ends costs neither the run nor the user's patience."""

import json
import signal
from pathlib import Path

import pytest
from runs import checkpoints, flags, metrics, read_json, results, wait_until

ENDLESS = Path(__file__).with_name("endless.py")


def short_run(game, **options):
    """Two updates of 100 steps, each with an evaluation of one episode."""
    usual = dict(env="gymnasium", algo="ppo", factory=f"{ENDLESS}:{game}", hidden_sizes=8)
    usual |= dict(n_rollout_threads=2, episode_length=50, num_env_steps=200, workers=1)
    usual |= dict(eval_interval=1, log_interval=1, eval_episodes=1)
    return flags(**{k: v for k, v in (usual | options).items() if v is not None})


def test_gymnasiums_cliff_is_cut_at_the_stated_limit(harl):
    # So small a rate leaves the first policy, which does not find the goal.
    words = short_run(None, factory=None, scenario="CliffWalking-v1", num_env_steps=100, lr=1e-9)
    said = harl("train", *words, "--run_dir", "run").stderr
    assert "1 of 1 episodes were cut at the eval_episode_limit of 10000 steps" in said
    assert metrics(harl.folder / "run")[-1]["eval/episode_length"] == 10_000
    assert read_json(harl.folder / "run/summary.json")["status"] == "finished"


def test_every_command_that_plays_cuts_an_episode_and_warns_once(harl):
    words = short_run("Corridor", eval_episode_limit=30)
    warning = "cut at the eval_episode_limit of 30 steps"
    assert harl("train", *words, "--run_dir", "run").stderr.count(warning) == 1
    played = harl("eval", "run", "--episodes", 3, "--json", "--record", "steps")
    assert f"3 of 3 episodes were {warning}" in played.stderr
    assert json.loads(played.stdout)["figures"]["episode_length"]["mean"] == 30

    for command in (["eval", "--episodes", 1], ["render", "--out", "a.gif", "--episodes", 1]):
        policy = Path(__file__).parents[2] / "policies/spread"
        said = harl(command[0], policy, *command[1:], "--eval_episode_limit", 4).stderr
        assert "cut at the eval_episode_limit of 4 steps" in said and "no effect" not in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["signal", "kill"])
def test_a_run_that_is_stopped_in_an_evaluation_loses_nothing(harl, number):
    words = short_run("Treacle", eval_episode_limit=3000)
    run = harl.folder / "run"
    (harl.folder / "slow").touch()  # The evaluation would now take over twenty minutes.
    process = harl.start("train", *words, "--run_dir", run)
    wait_until((harl.folder / "crawling").exists, process)
    process.send_signal(number)
    out, _ = process.communicate(timeout=120)
    if number == signal.SIGINT:
        assert (process.returncode, json.loads(out)["status"]) == (128 + number, "interrupted")
    assert int(checkpoints(run)[-1].stem.removeprefix("step-")) == 100

    (harl.folder / "slow").unlink()
    harl("resume", run)
    harl("train", *words, "--run_dir", "alone")
    assert results(run) == results(harl.folder / "alone")
