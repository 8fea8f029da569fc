"""The results page says what the kept runs say, and the shipped policies still play as well."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from reports import write_run
from runs import read_json


def run_tool(root, name, *args):
    command = [sys.executable, root / "tools/results" / name, *args]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def keep(root, sweep, into):
    return run_tool(root, "kept_runs.py", "keep", sweep, "--processor", "Zen 3", "--into", into)


def write_page(harl, root, docs):
    result = run_tool(root, "write_page.py", "--program", harl.path, "--docs", docs)
    assert result.returncode == 0, result.stderr
    return (docs / "results.md").read_text()


def test_the_tables_and_curves_are_those_of_the_kept_runs(harl, root):
    docs = shutil.copytree(root / "docs", harl.folder / "docs")
    assert write_page(harl, root, docs) == (root / "docs/results.md").read_text()
    for figure in (docs / "results").glob("*.svg"):
        assert figure.read_text() == (root / "docs/results" / figure.name).read_text()


def test_the_kept_runs_have_their_suites_options(harl, root):
    """A suite or a default that changes what is learnt outdates its results."""
    has_mujoco = harl.has_mujoco()
    suites = [marker.parent for marker in (root / "docs/results").glob("*/.sweep.json")]
    assert suites
    for suite in suites:
        if suite.name == "mujoco" and not has_mujoco:
            continue
        file = root / f"configs/suites/{suite.name}.json"
        jobs = {j["name"]: j["config"] for j in harl.json("sweep", file, "--dry_run", "--json")}
        runs = list(suite.glob("*/*/*/seed-*.json"))
        assert runs, suite
        for run in runs:
            kept = read_json(run.with_name("config.json"))
            planned = jobs[str(run.relative_to(suite).with_suffix(""))]
            if kept["format_version"] == 1 and kept["main_args"]["env"] == "mamujoco":
                rules = {"capsule_inertia": "exact", "control_cost": "clipped"}
                kept["env_args"] = rules | kept["env_args"]
            assert kept["env_args"].items() <= planned["env_args"].items(), run
            for section in ("train", "eval", "model", "algo"):
                options = kept["algo_args"][section]
                assert options.items() <= planned["algo_args"][section].items(), run
    if not has_mujoco:
        pytest.skip("all but the MuJoCo suites were checked: this build lacks MuJoCo")


def test_a_seed_that_misses_the_target_counts_as_the_slowest(harl, root):
    docs, sweep = harl.folder / "docs", harl.folder / "fast"
    task = {"scenario": "simple_spread_v2", "continuous_actions": False}
    # Evaluations come at 2, 4 and 6 seconds.
    for seed, returns in enumerate([[-63, -70, -60], [-80, -62, -61], [-90, -80, -65]], start=1):
        folder = sweep / f"runs/spread/mappo/default/seed-{seed}"
        write_run(folder, returns, seed=seed, task=task, env="pettingzoo_mpe")
        summary = {**read_json(folder / "summary.json"), "threads": 2}
        (folder / "summary.json").write_text(json.dumps(summary))
    (sweep / ".sweep.json").write_text('{"format_version": 1}')
    assert keep(root, sweep, docs / "results").returncode == 0
    shutil.copy(root / "docs/results/published.csv", docs / "results")
    (docs / "results.md").write_text(
        "Before\n<!-- table of fast -->\n| old |\n<!-- end -->\nAfter\n"
    )
    page = write_page(harl, root, docs)
    assert "| -63 | **4.0** | 2.0, 4.0, never | 4.0, 6.0 | 6 | -62.0 | -68.6 to -55.4 |" in page
    assert page.startswith("Before\n") and page.endswith("After\n") and "old" not in page


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("<!-- table of a -->\nProse\n<!-- table of b -->\n<!-- end -->", "does not follow"),
        ("<!-- table of a -->\n<!-- end -->", "published.csv"),
    ],
)
def test_a_page_that_cannot_be_rewritten_is_left_alone(harl, root, page, cause):
    (harl.folder / "results.md").write_text(page)
    result = run_tool(root, "write_page.py", "--program", harl.path, "--docs", harl.folder)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and cause in line
    assert (harl.folder / "results.md").read_text() == page


def test_finished_runs_are_kept_and_never_replaced(harl, root):
    sweep, kept = harl.folder / "suite", harl.folder / "kept"
    runs = sweep / "runs/memory/happo/default"

    def outcomes():
        return [line.split(":")[0] for line in keep(root, sweep, kept).stdout.splitlines()]

    write_run(runs / "seed-1", [0.12345])
    write_run(runs / "seed-2", [1], seed=2, status="interrupted")
    assert "is not the folder of a sweep" in keep(root, sweep, kept).stderr
    (sweep / ".sweep.json").write_text('{"format_version": 1}')
    assert outcomes() == ["kept", "not finished"]
    shutil.rmtree(runs / "seed-1")
    write_run(runs / "seed-1", [9])
    assert outcomes() == ["already kept", "not finished"]
    (file,) = kept.glob("suite/memory/happo/default/seed-*")
    run = read_json(file)
    assert run.pop("summary")["processor"] == "Zen 3"
    assert run == {"env_steps": [100], "wall_s": [2], "eval/return": [0.123]}
    assert read_json(kept / "suite/.sweep.json") == {"format_version": 1}
    write_run(runs / "seed-3", [1], seed=3, task={"cues": 3})
    (kept / "suite/memory/happo/default/config.json").write_text(
        json.dumps({"env_args": {"cues": 2}, "algo_args": {}})
    )
    assert "its cues differ" in keep(root, sweep, kept).stderr
    (runs / "seed-2/summary.json").write_text("{")
    assert keep(root, sweep, kept).stderr.startswith(f"cannot keep {runs}/seed-2: ")


def test_a_sweep_skips_the_unpacked_runs(harl, root):
    command = ["unpack", root / "docs/results/fast", harl.folder / "results/sweeps/fast"]
    assert run_tool(root, "kept_runs.py", *command).returncode == 0
    assert "15 jobs, 0 of them left" in harl("sweep", root / "configs/suites/fast.json").stderr
    assert "File exists" in run_tool(root, "kept_runs.py", *command).stderr


def test_the_shipped_policies_score_as_their_page_says(harl, root):
    page = (root / "policies/README.md").read_text()
    rows = re.findall(r"^\| `(\w+)` .*\| (\S+) ± (\S+) \|$", page, re.MULTILINE)
    assert {row[0] for row in rows} == {c.parent.name for c in root.glob("policies/*/config.json")}
    has_mujoco = harl.has_mujoco()
    for name, mean, margin in rows:
        folder = root / "policies" / name
        is_mujoco = read_json(folder / "config.json")["main_args"]["env"] == "mamujoco"
        if is_mujoco and not has_mujoco:
            continue
        result = harl.json("eval", folder, "--episodes", 10 if is_mujoco else 2000, "--json")
        low, high = result["return_ci95"]
        assert low - float(margin) <= float(mean) <= high + float(margin), name
    assert harl.json("render", root / "policies/spread", "--out", "a.gif", "--json")["frames"] > 25
    if not has_mujoco:
        pytest.skip("all but the MuJoCo policy played: this build lacks MuJoCo")


def test_a_shipped_policy_says_what_it_lacks_and_is_left_as_it_was(harl, root):
    policy = shutil.copytree(root / "policies/spread", harl.folder / "spread")
    files = sorted(policy.rglob("*"))
    assert "has weights but no checkpoints" in harl.refuses("resume", policy)
    assert "leave out --best" in harl.refuses("eval", policy, "--best")
    refusal = harl.refuses("train", root / "configs/quickstart.json", "--model_dir", policy)
    assert "network options are those that they were trained with" in refusal
    assert sorted(policy.rglob("*")) == files
