"""A config of format version 1 keeps the rules that it was saved under."""

import json

import pytest
from runs import flags, read_json


@pytest.fixture
def stored(harl):
    """A config of version 1 that lacks every key."""
    (harl.folder / "stored.json").write_text('{"format_version": 1}')
    return "stored.json"


@pytest.mark.parametrize("env", ["mamujoco", "gym"])
def test_mujoco_keeps_its_earlier_rules_also_where_the_keys_are_missing(harl, stored, env):
    if not harl.has_mujoco():
        pytest.skip("this build lacks MuJoCo")
    task = flags(env=env, scenario="HalfCheetah-v2", hidden_sizes=8, use_eval=False)
    task += flags(n_rollout_threads=1, episode_length=50, num_env_steps=50)
    task += flags(std_y_coef=2)  # Half the actions are then out of range.

    def weights(name, *config, **rules):
        words = [*config, *task, *flags(**rules), "--run_dir", name]
        return harl.json("train", *words)["weights_sha256"]

    earlier = weights("earlier", stored)
    assert earlier == weights("spelt_out", capsule_inertia="exact", control_cost="clipped")
    today = weights("today")
    assert today == weights("papers", capsule_inertia="cylinder", control_cost="raw")
    assert len({earlier, today, weights("half", capsule_inertia="exact")}) == 3

    assert read_json(harl.folder / "earlier/config.json")["format_version"] == 2
    assert weights("again", "earlier/config.json") == earlier


def test_gym_defaults_to_harls_task_under_harls_algorithms(harl, stored):
    if not harl.has_mujoco():
        pytest.skip("this build lacks MuJoCo")

    def scenario(algo, *config):
        words = [*config, *flags(env="gym", algo=algo), "--dry_run"]
        return harl.json("train", *words)["env_args"]["scenario"]

    assert scenario("happo") == scenario("mappo") == "Ant-v2"
    assert scenario("ppo") == scenario("happo", stored) == "CartPole-v1"


def test_a_stored_run_keeps_its_long_evaluation_episodes(harl, stored):
    def limit(*config):
        return harl.json("train", *config, "--dry_run")["algo_args"]["eval"]["eval_episode_limit"]

    assert (limit(), limit(stored)) == (10_000, 1_000_000)


def test_a_stored_config_that_is_saved_again_gets_no_warning(harl, stored):
    saved = harl.json("train", stored, *flags(env="gym", algo="ppo"), "--dry_run")
    assert saved["env_args"]["control_cost"] == "clipped"
    (harl.folder / "saved.json").write_text(json.dumps(saved))
    assert "no effect" not in harl("train", "saved.json", "--dry_run").stderr
