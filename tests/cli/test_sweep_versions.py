"""Sweeps and runs that the release stored, in config format 1, beside today's."""

import shutil

import pytest
from reports import Report, edit_json, write_run
from runs import flags, read_json
from sweeps import SMALL, outcomes, write_sweep

CHEETAH = {"name": "cheetah", "env": "mamujoco", "scenario": "HalfCheetah-v2", "agent_conf": "2x3"}
CHEETAH |= {"episode_limit": 20}
OLD_RULES = {"capsule_inertia": "exact", "control_cost": "clipped", "eval_episode_limit": 1000000}
LATER_KEYS = ["control_cost", "eval_actions", "eval_episode_limit", "action_scaling", "cnn_halving"]
LATER_KEYS += ["most_blocks", "bf16_on_cpu"]


@pytest.fixture
def mujoco(harl):
    if not harl.has_mujoco():
        pytest.skip("this build lacks MuJoCo")


def as_released(run):
    def forget(config):
        config["format_version"] = 1
        for section in config["env_args"], *config["algo_args"].values():
            for key in LATER_KEYS:
                section.pop(key, None)

    edit_json(run / "config.json", forget)
    edit_json(run / "summary.json", lambda summary: summary.pop("idle_rules"))


def test_an_old_sweep_goes_on_under_its_own_rules(harl, mujoco):
    settings = {"num_env_steps": 200}
    harl(*write_sweep(harl, settings | OLD_RULES, tasks=[CHEETAH], seeds=2), "--out", "expected")
    shutil.copytree(harl.folder / "expected", old := harl.folder / "old")
    runs = old / "runs/cheetah/happo/default"
    shutil.rmtree(runs / "seed-2")
    as_released(runs / "seed-1")
    (old / ".sweep.json").write_text('{"format_version":1}\n')

    command = write_sweep(harl, settings, tasks=[CHEETAH], seeds=2)
    assert "keeps that version's defaults" in harl(*command, "--out", "old").stderr
    assert outcomes(old) == outcomes(harl.folder / "expected")
    assert Report(harl, "old").column("final", "seeds") == ["2"]
    # A key that the stored run lacks cannot be used to mix rules.
    for key, value in ("control_cost", "raw"), ("eval_actions", "sampled"):
        errors = harl(*command, "--out", "old", f"--{key}", value, status=2).stderr
        assert "seed-1, cheetah/happo/default/seed-2: " in errors and f"{key}' was" in errors
    # The folder remembers, also once it has no config of version 1.
    shutil.rmtree(runs / "seed-1")
    harl(*command, "--out", "old")
    assert outcomes(old) == outcomes(harl.folder / "expected")

    harl(*command, "--out", "new")
    assert outcomes(harl.folder / "new") != outcomes(old)
    assert Report(harl, "old", "new").column("final", "task") == [
        "cheetah capsule_inertia=cylinder control_cost=raw",
        "cheetah capsule_inertia=exact control_cost=clipped",
    ]


def test_a_task_that_is_a_stored_config_keeps_its_rules(harl, root):
    stored = str(root / "tests/released/runs/mlp/config.json")
    command = write_sweep(harl, {"num_env_steps": 100}, tasks=[stored])
    harl(*command, "--out", "out")
    (config,) = (harl.folder / "out").rglob("config.json")
    assert read_json(config)["algo_args"]["eval"]["eval_episode_limit"] == 1000000
    assert "0 of them left" in harl(*command, "--out", "out").stderr


@pytest.mark.parametrize("env", ["mamujoco", "gym"])
def test_a_report_splits_mujoco_runs_only_where_their_rules_differ(harl, mujoco, env):
    def add(version, seed, scenario, **rules):
        task = {"scenario": scenario} | ({"agent_conf": "2x3"} if env == "mamujoco" else {}) | rules
        run = write_run(harl.folder / f"runs/{seed}", [seed], "ppo", seed, task, env=env)
        edit_json(run / "config.json", lambda config: config.update(format_version=version))

    add(1, 1, "HalfCheetah-v2")
    add(2, 2, "HalfCheetah-v2", capsule_inertia="exact", control_cost="clipped")
    add(2, 3, "HalfCheetah-v2", capsule_inertia="auto", control_cost="auto")
    add(2, 4, "HalfCheetah-v2", capsule_inertia="cylinder", control_cost="raw")
    add(1, 5, "HalfCheetah-v2", capsule_inertia="cylinder")
    add(1, 6, "HalfCheetah-v5")
    add(2, 7, "HalfCheetah-v5", capsule_inertia="auto", control_cost="auto")
    seeds = {}
    for row in Report(harl).table("runs"):
        seeds.setdefault(row["task"], []).append(int(row["seed"]))
    assert sorted(seeds.values()) == [[1, 2], [3, 4], [5], [6, 7]]


def test_a_released_run_and_its_like_of_today_are_seeds_of_one_method(harl, root):
    shutil.copytree(root / "tests/released/runs/sweep", harl.folder / "runs/old")
    shutil.copy(root / "tests/released/runs/sweep.json", harl.folder)
    edit_json(harl.folder / "sweep.json", lambda sweep: sweep.update(seeds=[2], halving=None))
    harl("sweep", "sweep.json", "--out", "runs/new")
    report = Report(harl, "runs", "--include_unfinished", episodes=2)
    assert [(row["task"], row["method"], row["seeds"]) for row in report.table("final")] == [
        ("pendulum", f"PPO lr={rate}", "2") for rate in (0.001, 0.01)
    ]

    # As with a plugin that is not loaded, the configs can then only be compared as written.
    for config in harl.folder.glob("runs/**/config.json"):
        edit_json(config, lambda saved: saved["main_args"].update(algo="mine"))
    assert Report(harl, "runs", "--include_unfinished").column("final", "seeds") == ["2", "2"]


def test_a_rule_of_the_learner_splits_runs_only_where_it_has_an_effect(harl):
    (harl.folder / "games.py").write_text(
        "import gymnasium\n"
        "def make(low):\n"
        "    game = gymnasium.make('Pendulum-v1')\n"
        "    return gymnasium.wrappers.RescaleAction(game, low, low + 4)\n"
    )
    for low in -2, 20:
        for version in 1, 2:
            options = SMALL | dict(num_env_steps=100, eval_episodes=1, n_eval_rollout_threads=1)
            options |= dict(env="gymnasium", factory="games.py:make", kwargs=f'{{"low": {low}}}')
            options |= dict(algo="ppo", workers=1, seed=version, format_version=version)
            harl("train", *flags(**options, run_dir=f"runs/{low}/{version}"))
        as_released(harl.folder / f"runs/{low}/1")
    report = Report(harl, "runs/-2")
    assert report.column("final", "seeds") == ["2"] and report.says("differ in adapter_version")
    methods = Report(harl, "runs/20").column("final", "method")
    assert methods == ["PPO action_scaling=false", "PPO action_scaling=true"]


def test_algorithms_whose_defaults_are_different_tasks_are_told_of(harl, mujoco):
    def said(task):
        command = write_sweep(harl, tasks=[{"name": "one", **task}], algos=["happo", "ppo"])
        return harl(*command, "--dry_run").stderr

    assert "play different tasks (Ant-v2, CartPole-v1)" in said({"env": "gym"})
    assert "different tasks" not in said({"env": "gym", "scenario": "CartPole-v1"})
