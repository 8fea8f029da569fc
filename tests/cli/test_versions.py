"""A config of format version 1 keeps the rules that it was saved under."""

import json

import pytest
from runs import read_json


def resolved(harl, config, *words):
    (harl.folder / "config.json").write_text(json.dumps(config))
    return harl.json("train", "config.json", *words, "--dry_run")


@pytest.mark.parametrize("env", ["mamujoco", "gym"])
def test_mujoco_keeps_its_earlier_rules_also_where_the_keys_are_missing(harl, env):
    if not harl.has_mujoco():
        pytest.skip("this build lacks MuJoCo")
    config = {"env": env, "scenario": "HalfCheetah-v2", "hidden_sizes": [8], "use_eval": False}
    config |= {"n_rollout_threads": 1, "episode_length": 50, "num_env_steps": 50}
    config |= {"std_y_coef": 2}  # Most actions are then out of range.

    def weights(name, **more):
        (harl.folder / f"{name}.json").write_text(json.dumps(config | more))
        return harl.json("train", f"{name}.json", "--run_dir", name)["weights_sha256"]

    stored = weights("stored", format_version=1)
    assert stored == weights("spelt_out", capsule_inertia="exact", control_cost="clipped")
    today = weights("today")
    assert today == weights("papers", capsule_inertia="cylinder", control_cost="raw")
    assert len({stored, today, weights("half", capsule_inertia="exact")}) == 3

    saved = read_json(harl.folder / "stored/config.json")
    assert saved["format_version"] == 2
    again = harl.json("train", "stored/config.json", "--run_dir", "again")
    assert again["weights_sha256"] == stored


def test_gym_defaults_to_harls_task_under_harls_algorithms(harl):
    if not harl.has_mujoco():
        pytest.skip("this build lacks MuJoCo")

    def scenario(**config):
        return resolved(harl, {"env": "gym", **config})["env_args"]["scenario"]

    assert scenario(algo="happo") == scenario(algo="mappo") == "Ant-v2"
    assert scenario(algo="ppo") == scenario(algo="happo", format_version=1) == "CartPole-v1"


def test_a_stored_run_keeps_its_long_evaluation_episodes(harl):
    def limit(**config):
        return resolved(harl, config)["algo_args"]["eval"]["eval_episode_limit"]

    assert (limit(), limit(format_version=1)) == (10_000, 1_000_000)


def test_a_stored_config_that_is_saved_again_gets_no_warning(harl):
    saved = resolved(harl, {"format_version": 1, "env": "gym", "algo": "ppo", "cuda": False})
    assert saved["env_args"]["control_cost"] == "clipped"
    (harl.folder / "saved.json").write_text(json.dumps(saved))
    assert "no effect" not in harl("train", "saved.json", "--dry_run").stderr
