"""What the examples are meant to show. test_install.py builds them outside the tree."""

from pathlib import Path

import pytest
from runs import flags, metrics, results, small


@pytest.fixture
def plugins(harl):
    folder = Path(harl.path).parents[1] / "examples"
    return lambda *names: [word for name in names for word in ("--plugin", folder / f"{name}.so")]


def test_the_dual_clip_agent_is_short_and_learns_spread(harl, root, plugins):
    assert len((root / "tools/examples/dual_clip.cpp").read_text().splitlines()) < 60
    config = root / "configs/pettingzoo_mpe/simple_spread_v2-discrete/fast.json"
    options = flags(algo="dual_clip", num_env_steps=480_000)
    # An untrained team earns about -155, and seeds 1 to 8 end between -77 and -65. The bound is
    # clear of them all, since another processor's rounding acts as another seed.
    assert harl.json("train", config, *plugins("dual_clip"), *options)["eval_return"] > -90


def test_greedy_order_is_short_changes_the_order_and_learns_spread(harl, root, plugins):
    assert len((root / "tools/examples/greedy_order.cpp").read_text().splitlines()) < 60
    config = root / "configs/pettingzoo_mpe/simple_spread_v2-discrete/fast.json"
    options = flags(algo="greedy_order", state_type="FP", num_env_steps=480_000, log_interval=1)
    summary = harl.json("train", config, *plugins("greedy_order"), *options, "--run_dir", "run")
    # Seeds 1 to 8 end between -70 and -65, and each goes through all six orders.
    assert summary["eval_return"] > -90
    lines = metrics(harl.folder / "run")
    orders = {tuple(line[f"update/agent_{agent}/turn"] for agent in range(3)) for line in lines}
    assert {tuple(sorted(order)) for order in orders} == {(0, 1, 2)}
    assert len(orders) >= 3


def test_greedy_order_resumes_exactly(harl, plugins):
    loaded = plugins("greedy_order")
    options = dict(algo="greedy_order", state_type="FP", log_interval=1, eval_interval=2)
    harl("train", *loaded, *small(**options, run_dir="whole"))
    harl("train", *loaded, *small(**options, run_dir="halves", num_env_steps=600))
    harl("resume", "halves", *loaded, "--num_env_steps", 1200)
    assert results(harl.folder / "halves") == results(harl.folder / "whole")


def test_curiosity_finds_the_goal_where_plain_ppo_does_not(harl, root, plugins):
    def finds_goal(seed, callbacks):
        run = harl.folder / f"{callbacks}-{seed}"
        options = flags(seed=seed, callbacks=callbacks, run_dir=run, torch_threads=1)
        config = root / "tools/examples/sparse_grid.json"
        harl("train", config, *plugins("grid", "curiosity"), *options)
        return any(line.get("train/reached_goal", 0) > 0 for line in metrics(run))

    seeds = range(1, 6)
    assert sum(finds_goal(seed, "curiosity") for seed in seeds) >= 3
    assert sum(finds_goal(seed, "") for seed in seeds) <= 1


def test_a_run_with_all_the_examples_resumes_exactly(harl, plugins):
    loaded = plugins("grid", "curiosity", "dual_clip", "attention_critic")
    options = flags(env="grid", n_agents=2, algo="dual_clip", critic_network="attention")
    options += flags(callbacks="curiosity", hidden_sizes=8, n_rollout_threads=3, episode_length=30)
    options += flags(log_interval=1, eval_interval=2, eval_episodes=2)
    harl("train", *loaded, *options, *flags(num_env_steps=360, run_dir="whole"))
    harl("train", *loaded, *options, *flags(num_env_steps=180, run_dir="halves"))
    harl("resume", "halves", *loaded, "--num_env_steps", 360)
    assert results(harl.folder / "halves") == results(harl.folder / "whole")
    assert "curiosity/prediction_error" in metrics(harl.folder / "whole")[-1]
    assert "custom network" not in harl("export", "whole", *loaded, "--out", "exported").stderr
