"""Every config that ships, and HARL's own, trains."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from runs import flags, read_json

# These need Python packages, and have tests of their own.
PYTHON_FAMILIES = {"pettingzoo", "gymnasium"}


def train_briefly(harl, configs):
    """Two updates of each, on short rollouts."""
    has_mujoco = "mamujoco" in harl("list", "environments").stdout
    short = flags(episode_length=12, n_rollout_threads=2, num_env_steps=48, torch_threads=1)

    def train(config):
        needs_mujoco = "mamujoco" in config.parts or config.parent.name.endswith(("-v2", "-v5"))
        if needs_mujoco and not has_mujoco:
            return
        result = harl("train", config, *short, *flags(eval_episodes=1))
        assert "warning" not in result.stderr, config
        assert "100%" in result.stderr

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        assert len(list(pool.map(train, configs))) > 0
    assert all(
        math.isfinite(read_json(s)["eval_return"]) for s in harl.folder.rglob("summary.json")
    )
    if not has_mujoco:
        pytest.skip("all but the MuJoCo configs ran: this build lacks MuJoCo")


def test_every_shipped_config_trains(harl, root):
    configs = sorted((root / "configs").rglob("*.json"))
    native = [c for c in configs if c.relative_to(root).parts[1] not in PYTHON_FAMILIES]
    train_briefly(harl, native)


@pytest.mark.parametrize(
    ("config", "least"),
    [
        ("pendulum/trpo", -250),
        ("pendulum/ppo", -250),
        *((f"cartpole/{algo}", 475) for algo in ("ppo", "a2c", "pg")),
    ],
)
def test_the_classic_control_configs_solve_their_tasks(harl, root, config, least):
    assert harl.json("train", root / f"configs/gym/{config}.json")["eval_return"] >= least


def test_harls_tuned_configs_train(harl, root):
    folder = root.parent / "shared/reference/harl_configs"
    if not folder.exists():
        pytest.skip("HARL's tuned configs are not beside the checkout")
    configs = [*folder.glob("pettingzoo_mpe/*/*.json"), *folder.glob("mamujoco/*/*.json")]
    assert len(configs) == 46
    train_briefly(harl, configs)
