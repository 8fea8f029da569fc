"""Code that this user has trained with, or agreed to, needs no second consent."""

import json
import shutil
from pathlib import Path

import pytest
from runs import flags, read_json

EVAL = ["eval", "run", "--episodes", 1, "--eval_episode_limit", 5]


@pytest.fixture
def game(harl):
    """The file of a game that the folder `run` was trained on."""
    file = Path(shutil.copy(Path(__file__).with_name("endless.py"), harl.folder / "mine.py"))
    words = flags(env="gymnasium", algo="ppo", factory="mine.py:Corridor", use_eval=False)
    words += flags(n_rollout_threads=1, episode_length=10, num_env_steps=10, run_dir="run")
    harl("train", *words)
    return file


def test_ones_own_run_plays_unasked_and_a_strangers_is_agreed_to_once(
    harl, game, become_a_stranger
):
    harl(*EVAL)
    become_a_stranger()
    assert "names code to run" in harl.refuses(*EVAL)
    harl(*EVAL, "--trust_code", "true")
    harl(*EVAL)


def test_other_code_in_the_same_place_needs_consent(harl, game):
    approved = game.read_text()
    game.write_text(approved + "open('has run', 'w').close()\n")
    assert "names code to run" in harl.refuses(*EVAL)
    assert not (harl.folder / "has run").exists()

    game.write_text(approved)
    saved = read_json(harl.folder / "run/config.json")
    for key, value in (("kwargs", {"size": 3}), ("factory", f"{game}:Treacle")):
        edited = {**saved, "env_args": {**saved["env_args"], key: value}}
        (harl.folder / "run/config.json").write_text(json.dumps(edited))
        assert "names code to run" in harl.refuses(*EVAL)


def test_a_report_that_is_given_the_factory_again_plays_the_same_task(harl, game):
    words = flags(episodes=1, factory="mine.py:Corridor", formats="svg", eval_episode_limit=5)
    assert "changes the task" not in harl("report", "run", *words, "--out", "r.html").stderr
