"""The transformer and the networks for entities, through the commands."""

import numpy as np
from exports import record
from runs import small
from safetensors.numpy import load_file

SPREAD = dict(scenario="simple_spread_v4", n_embd=8, gain=1, num_env_steps=200)


def test_a_shared_actor_for_entities_plays_with_more_agents_and_with_fewer(harl):
    harl(
        "train",
        *small(**SPREAD, algo="mappo", actor_network="attention", N=4, min_N=2),
        "--run_dir",
        "run",
    )
    for count in (2, 10):
        steps = record(harl, "run", "--N", count, "--min_N", count)
        (harl.folder / "run.safetensors").unlink()
        assert sum(name.endswith("/action") for name in steps) == count
    assert "entities.kinds.agents" in harl.refuses("eval", "run", "--N", 1, "--min_N", 1)
    harl("train", *small(**SPREAD, algo="mappo"), "--run_dir", "plain")
    assert "do not fit" in harl.refuses("eval", "plain", "--N", 10)


def test_a_frozen_transformer_plays_as_in_its_own_run(harl):
    tag = SPREAD | dict(scenario="simple_tag_v4")
    harl("train", *small(**tag, teams='{"adversaries": {"algo": "mat"}}'), "--run_dir", "old")
    frozen = '{"adversaries": "old"}'
    harl("train", *small(**tag, frozen=frozen, model_dir="old", lr=0), "--run_dir", "new")
    before, after = record(harl, "old"), record(harl, "new")
    assert len(np.unique(before["adversary_2/action"])) > 1
    np.testing.assert_equal(after, before)
    one = '{"adversary_0": "old"}'
    assert "freeze the whole team" in harl.refuses("train", *small(**tag, frozen=one))


def test_one_agent_of_mat_dec_can_be_frozen_and_mat_can_have_a_scripted_one(harl):
    harl("train", *small(**SPREAD, algo="mat_dec"), "--run_dir", "old")
    others = dict(frozen='{"agent_1": "old"}', scripted='{"agent_2": "random"}')
    harl("train", *small(**SPREAD, **others, algo="mat", N=3), "--run_dir", "new")
    files = [
        load_file(harl.folder / run / "models/actor_agent1.safetensors") for run in ("old", "new")
    ]
    np.testing.assert_equal(*files)


def test_a_transformer_and_a_varying_team_are_rendered(harl):
    harl("train", *small(**SPREAD, algo="mat", N=4, min_N=2), "--run_dir", "run")
    harl("render", "run", "--out", "clip.gif", "--episodes", 2, "--size", 160)
    assert (harl.folder / "clip.gif").read_bytes().startswith(b"GIF")


def test_a_saved_transformers_network_does_not_outlast_its_algorithm(harl):
    harl("train", *small(**SPREAD, algo="mat"), "--run_dir", "run")
    for algo, network in ("mat_dec", "mat_dec"), ("mappo", "standard"):
        words = ["train", "run/config.json", "--algo", algo, "--dry_run"]
        assert f"set actor_network to {network}" in harl.refuses(*words)
        harl(*words, "--actor_network", network)
    (advice,) = [
        line for line in harl("export", "run", "--out", "out").stderr.splitlines() if "HARL" in line
    ]
    assert "no transformer" in advice and "train with" not in advice


def test_padded_agents_keep_their_entities(harl):
    harl("train", *small(scenario="simple_tag_v4", pad_agents=True, actor_network="attention"))


def test_a_radius_for_a_critic_without_positions_is_refused_unless_the_actors_use_it(harl):
    words = ["train", *small(**SPREAD, critic_network="graph", graph_radius=1), "--dry_run"]
    assert "needs positions" in harl.refuses(*words)
    harl(*words, "--actor_network", "graph")
