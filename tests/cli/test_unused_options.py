"""A setting that has no effect is named. tests/runners has the cases that need no run folder."""

import json
import re

import pytest
from runs import flags, small

#: The options of `algo_args` that decide how a saved policy is built, and how it plays.
OF_PLAYING = {
    *("seed", "seed_specify", "backend", "cuda", "device", "torch_threads", "model_dir"),
    *("eval_actions", "eval_episode_limit", "eval_episodes", "n_eval_rollout_threads"),
    *("actor_network", "activation_func", "hidden_sizes", "recurrent_n"),
    *("use_recurrent_policy", "use_naive_recurrent_policy", "std_x_coef", "std_y_coef"),
    *("use_agent_id", "use_previous_action", "use_feature_normalization", "use_obs_normalization"),
    *("self_play", "opponents", "partners", "eval_opponents", "eval_partners"),
    *("scripted", "share_groups", "share_param", "precision"),
    *("recurrent_cell", "box_distribution", "use_sde", "use_noisy_layers"),
}


def unused(result):
    return set(re.findall(r"warning: .*: (\S+) has no effect", result.stderr))


@pytest.mark.parametrize("algo", ["happo", "hatrpo", "haa2c"])
def test_eval_names_every_option_that_only_training_has(harl, algo):
    options = small(algo=algo, num_env_steps=100, continuous_actions=True)
    harl("train", *options, "--use_recurrent_policy", True, "--run_dir", "run")
    sections = json.loads((harl.folder / "run/config.json").read_text())["algo_args"].values()
    values = {key: value for section in sections for key, value in section.items()}
    values["model_dir"] = "run"
    words = flags(**{k: v if isinstance(v, str) else json.dumps(v) for k, v in values.items()})
    assert values.keys() - unused(harl("eval", "run", *words)) == OF_PLAYING & values.keys()


def test_how_weights_start_has_no_effect_once_all_are_loaded(harl):
    first = flags(gain=1, initialization_method="xavier_normal_")
    assert not unused(harl("train", *small(num_env_steps=100), *first, "--run_dir", "run"))
    again = ["train", *small(), *first, "--model_dir", "run", "--dry_run"]
    assert unused(harl(*again)) == {"gain", "initialization_method"}
    (harl.folder / "run/models/actor_agent1.safetensors").unlink()
    assert not unused(harl(*again))
