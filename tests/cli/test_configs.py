"""Every config that ships, and HARL's own, trains."""

import json
import math
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from runs import flags, read_json

# These need Python packages, and have tests of their own.
PYTHON_FAMILIES = {"pettingzoo", "gymnasium"}


def train_briefly(harl, configs):
    """Two updates of each, on short rollouts."""
    has_mujoco = harl.has_mujoco()
    short = flags(episode_length=12, n_rollout_threads=2, num_env_steps=48, torch_threads=1)

    def train(config):
        family, task = config.parts[-3:-1]
        needs_mujoco = family == "mamujoco" or (family == "gym" and task.endswith(("-v2", "-v5")))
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
    others = {*PYTHON_FAMILIES, "suites", "vmas"}
    train_briefly(harl, [c for c in configs if c.relative_to(root).parts[1] not in others])


def test_the_suites_hold_the_papers_runs(harl, root):
    def jobs(suite, steps=10_000_000):
        result = harl("sweep", root / f"configs/suites/{suite}.json", "--dry_run", "--json")
        assert "warning" not in result.stderr
        found = {job["name"]: job["config"] for job in json.loads(result.stdout)}
        assert {c["algo_args"]["train"]["num_env_steps"] for c in found.values()} == {steps}
        return found

    def names(tasks, algos, seeds):
        return {f"{t}/{a}/default/seed-{s}" for t in tasks for a in algos for s in seeds}

    suites = {path.stem for path in (root / "configs/suites").iterdir()}
    assert suites == {
        "connect_four",
        "fast",
        "fast_grids",
        "hanabi",
        "lbf",
        "mat_smax",
        "mat_spread",
        "mpe",
        "mujoco",
        "mujoco_clipped",
        "overcooked",
        "quick",
        "rware",
        "sde",
        "smax",
        "time_limits",
        "tune_narrow",
        "tune_wide",
        "varying_team",
        "walker",
    }
    scenarios = ["spread_v2", "reference_v2", "speaker_listener_v3"]
    six = [f"simple_{name}-{kind}" for name in scenarios for kind in ("discrete", "continuous")]
    mpe = jobs("mpe")
    once = names(six, ["hatrpo", "haa2c"], [1])
    assert set(mpe) == names(six, ["happo", "mappo"], [1, 2, 3]) | once
    tuned = mpe["simple_spread_v2-discrete/hatrpo/default/seed-1"]
    assert tuned["algo_args"]["algo"]["kl_threshold"] == 0.005
    quick = names([six[0], six[4]], ["happo", "mappo", "hatrpo"], [1, 2, 3])
    assert set(jobs("quick", 400_000)) == quick
    fast = jobs("fast", 3_200_000)
    assert set(fast) == names(
        ["spread", "reference", "speaker_listener"], ["mappo"], [1, 2, 3, 4, 5]
    )
    tuning = [*jobs("tune_wide", 3_000_000).values(), *jobs("tune_narrow", 3_200_000).values()]
    assert {config["algo_args"]["seed"]["seed"] for config in tuning} == {11, 12, 13, 14}
    if not harl.has_mujoco():
        pytest.skip("all but the MuJoCo suite were checked: this build lacks MuJoCo")
    thrice = names(["HalfCheetah-v2-2x3", "Walker2d-v2-2x3"], ["happo"], [1, 2, 3])
    assert set(jobs("mujoco")) == thrice | names(["Hopper-v2-3x1"], ["happo"], [1])
    assert list(harl.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("family", "budget"), [("lbf", 20e6), ("rware", 20e6), ("overcooked", 5e6), ("smax", 10e6)]
)
def test_a_tuned_suite_keeps_to_the_published_budget_and_actions(harl, root, family, budget):
    jobs = harl.json("sweep", root / f"configs/suites/{family}.json", "--dry_run", "--json")
    assert len(jobs) >= 8
    for config in (job["config"] for job in jobs):
        assert config["algo_args"]["train"]["num_env_steps"] <= budget
        assert not config["env_args"].get("mask_actions")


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
