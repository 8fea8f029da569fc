"""Boxes that the policy has to move to, and stored weights that it never moved for."""

import json

import numpy as np
import pytest
from exports import THERMOSTAT, export, python_game, record
from runs import flags, read_json

UNTRAINED = dict(gain=0, lr=0)


def greedy_actions(harl, run, *words):
    return set(np.unique(record(harl, run, *words)["agent_0/action"]))


def make_version_1(run):
    config = read_json(run / "config.json") | {"format_version": 1}
    del config["algo_args"]["model"]["action_scaling"]
    (run / "config.json").write_text(json.dumps(config))


def test_a_box_far_from_zero_is_learnt(harl):
    options = THERMOSTAT | dict(n_rollout_threads=4, episode_length=50, num_env_steps=40000)
    result = harl("train", *flags(**options))
    assert json.loads(result.stdout)["eval_return"] > -1
    assert "centred and stretched to its Box" in result.stderr


@pytest.mark.parametrize("task", [dict(env="gym", scenario="Pendulum-v1"), dict()], ids=str)
def test_the_boxes_of_native_tasks_are_left_alone(harl, task):
    few = flags(**task, hidden_sizes=4, n_rollout_threads=2, episode_length=20, num_env_steps=80)
    scaled, plain = harl.json("train", *few), harl("train", *few, "--action_scaling", "false")
    assert json.loads(plain.stdout)["weights_sha256"] == scaled["weights_sha256"]
    assert "action_scaling has no effect" in plain.stderr and "centred" not in plain.stderr


def test_a_scaled_policy_starts_in_the_middle_and_is_not_given_to_harl(harl):
    (obstacle,) = export(harl, **THERMOSTAT, **UNTRAINED)["harl"]["obstacles"]
    assert "action_scaling false" in obstacle
    assert greedy_actions(harl, "run") == {22}


def test_weights_that_were_trained_unscaled_stay_unscaled(harl):
    assert export(harl, **THERMOSTAT, **UNTRAINED, action_scaling=False)["harl"]["written"]
    assert greedy_actions(harl, "out") == {16}

    def train_on(name):
        few = dict(hidden_sizes="12,8", n_rollout_threads=1, episode_length=5, num_env_steps=5)
        words = flags(**THERMOSTAT, **few, lr=0, use_eval=False, model_dir="run", run_dir=name)
        assert "warning" not in harl("train", *words).stderr
        return greedy_actions(harl, name)

    assert train_on("from the option") == {16}
    make_version_1(harl.folder / "run")
    assert greedy_actions(harl, "run") == {16}
    assert train_on("from version 1") == {16}


@pytest.mark.parametrize("scaled", [True, False])
def test_a_frozen_agent_keeps_the_scaling_of_its_own_run(harl, scaled):
    export(harl, **python_game("Arena"), action_scaling=scaled, gain=0.01, lr=0)
    if not scaled:
        make_version_1(harl.folder / "run")
    own = record(harl)["pilot/action"]
    assert np.abs(own).min() > 0
    (harl.folder / "run.safetensors").unlink()
    frozen = record(harl, "run", "--frozen", '{"pilot": "run"}')["pilot/action"]
    np.testing.assert_array_equal(frozen, own)
