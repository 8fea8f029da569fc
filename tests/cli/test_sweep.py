"""Sweeps that run: ranking, halving, kills, failures, shards and Slurm."""

import csv
import json
import os
import pty
import shutil
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest
from runs import checkpoints, contents, flags, metrics, read_json, results, wait_until
from sweeps import SMALL, SPREAD, children, decisions, is_running, outcomes, summaries, write_sweep

RATES = [0.0001, 0.001, 0.01, 0.03]
HALVING = {"grid": {"lr": RATES}, "seeds": 2, "halving": {"at": [0.25, 0.5]}}
ENDLESS = {"num_env_steps": 1e9}


def value_at(run, steps, figure="eval/return"):
    return next(line[figure] for line in metrics(run) if line["env_steps"] == steps)


def test_a_sweep_is_ordinary_runs_and_only_what_is_missing_is_run_again(harl):
    out = harl.folder / "results/sweeps/s"
    keys = {"algos": ["happo", "mappo"], "objective": {"figure": "return", "last": 2}}
    table = harl(*write_sweep(harl, **keys)).stdout
    assert table.startswith("spread\nrank") and table.count("finished") == 2
    own = {key: value for key, value in SPREAD.items() if key != "name"}
    harl("train", *flags(**SMALL | own, algo="mappo", run_dir="alone"))
    assert results(out / "runs/spread/mappo/default/seed-1") == results(harl.folder / "alone")

    before = contents(out / "runs")
    command = write_sweep(harl, **keys, seeds=2)
    rows = harl.json(*command, "--json", "--torch_threads", 1)["ranking"]
    assert before.items() < contents(out / "runs").items()
    for row in rows:
        runs = [out / run["run_dir"] for run in row["runs"]]
        scores = [(value_at(run, 600) + value_at(run, 800)) / 2 for run in runs]
        assert row["score"] == pytest.approx(statistics.mean(scores))
        assert row["score_std"] == pytest.approx(statistics.stdev(scores))
    assert rows[0]["score"] > rows[1]["score"]
    sheet = list(csv.DictReader((out / "ranking.csv").read_text().splitlines()))
    assert [(r["algo"], float(r["score"])) for r in sheet] == [
        (r["algo"], r["score"]) for r in rows
    ]

    before = contents(out)
    refusal = harl(*command, "--gamma", 0.5, status=2).stderr
    assert "seed-1 and 1 more: 'algo_args.algo.gamma' was '0.99' and is now '0.5'" in refusal
    assert contents(out) == before
    assert "no job of this sweep, 3 in all" in harl(*write_sweep(harl)).stderr


def test_halving_keeps_the_best_and_leaves_them_as_they_would_have_been(harl):
    harl(*write_sweep(harl, **HALVING | {"halving": None}), "--out", "whole")
    harl(*write_sweep(harl, **HALVING), "--out", "halved")
    whole, halved = (harl.folder / name / "runs/spread/happo" for name in ("whole", "halved"))

    def best_first(settings, steps):
        def total(setting):
            return sum(value_at(whole / setting / f"seed-{seed}", steps) for seed in (1, 2))

        return sorted(settings, key=total, reverse=True)

    first = best_first([f"lr={rate}" for rate in RATES], 200)
    order = best_first(first[:2], 400) + first[2:]
    found = [(row[2], row[3], row[4], row[7]) for row in decisions(harl.folder / "halved")]
    ends = ["finished", None, 800], ["stopped", 2, 400], ["stopped", 1, 200], ["stopped", 1, 200]
    assert found == [(setting, *end) for setting, end in zip(order, ends, strict=True)]
    for seed in "seed-1", "seed-2":
        assert results(halved / order[0] / seed) == results(whole / order[0] / seed)
    stopped = harl.json("resume", halved / order[3] / "seed-1")
    expected = read_json(whole / order[3] / "seed-1/summary.json")
    assert stopped["weights_sha256"] == expected["weights_sha256"]


def test_a_sweep_killed_halfway_and_run_again_equals_one_left_alone(harl):
    longer = {"num_env_steps": 16_000, "checkpoint_interval": 7}
    command = [*write_sweep(harl, longer, **HALVING), "--jobs", 2]
    harl(*command, "--out", "alone")
    out = harl.folder / "killed"

    def is_between(low, high):
        """Whether a job that is running has a checkpoint in that stretch."""
        runs = [run for run in out.glob("runs/*/*/*/*") if not (run / "summary.json").exists()]
        newest = [int(saved[-1].stem[5:]) for run in runs if (saved := checkpoints(run))]
        return any(low < steps < high for steps in newest)

    # Once before each rung and once after the last: the sweep alone, or its whole group.
    for kill, low, high in (os.kill, 0, 4000), (os.killpg, 4000, 8000), (os.kill, 8000, 16_000):
        sweep = harl.start(*command, "--out", out, start_new_session=True)
        wait_until(lambda low=low, high=high: is_between(low, high), sweep)
        kill(sweep.pid, signal.SIGKILL)
        sweep.communicate()
        assert not (out / "ranking.json").exists()
    harl(*command, "--out", out)
    assert any("resuming at step" in log.read_text() for log in out.rglob("*.log"))
    assert len(outcomes(out)) == 8
    assert outcomes(out) == outcomes(harl.folder / "alone")
    assert decisions(out) == decisions(harl.folder / "alone")


def start_endless(harl, **options):
    command = [*write_sweep(harl, ENDLESS, seeds=3), "--jobs", 2, "--out", "out"]
    sweep = harl.start(*command, start_new_session=True, **options)
    logs = [harl.folder / f"out/runs/spread/happo/default/seed-{n}/progress.txt" for n in (1, 2)]
    try:
        wait_until(lambda: all(log.exists() and log.stat().st_size for log in logs), sweep)
    except BaseException:
        sweep.kill()
        raise
    return command, sweep


def test_a_second_sweep_is_refused_and_no_job_outlives_the_first(harl):
    command, sweep = start_endless(harl)
    try:
        jobs = children(sweep)
        assert len(jobs) == 1  # The two seeds are a pack.
        for pid in jobs:
            os.kill(pid, signal.SIGSTOP)  # As if stuck.
        assert "another sweep is at work on spread/happo" in harl.refuses(*command)
    finally:
        sweep.kill()
        sweep.communicate()
    deadline = time.monotonic() + 60
    while any(map(is_running, jobs)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupt_checkpoints_the_jobs_under_one_progress_line(harl, kill, number):
    ours, theirs = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "HARL_CORES": "4"}
    _, sweep = start_endless(harl, stderr=theirs, env=variables)
    os.close(theirs)
    shown = b""
    while b"0/3 jobs, 2 running\033[K" not in shown and shown.count(b"\r") < 50:
        shown += os.read(ours, 4096)
    kill(sweep.pid, number)
    sweep.communicate()
    os.close(ours)
    assert b"0/3 jobs, 2 running\033[K" in shown
    assert sweep.returncode == 128 + number
    ended = summaries(harl.folder / "out")
    assert [(run["status"], run["threads"]) for run in ended.values()] == [("interrupted", 2)] * 2
    for job, run in ended.items():
        assert int(checkpoints(harl.folder / "out/runs" / job)[-1].stem[5:]) == run["env_steps"] > 0


def test_failed_jobs_leave_the_others_alone_and_are_tried_again(harl):
    command = write_sweep(harl, grid={"lr": [1e38, 0.001, 0.002]}, halving={"at": 0.5})
    blocked = harl.folder / "out/runs/spread/happo/lr=0.002/seed-1"
    blocked.mkdir(parents=True)
    (harl.folder / "out/.sweep.json").write_text('{"format_version": 1}')
    (blocked / "notes.txt").write_text("mine")
    errors = harl(*command, "--out", "out", status=1).stderr
    assert "lr=0.002/seed-1 failed: cannot use" in errors and "2 of 3 jobs failed" in errors
    rows = read_json(harl.folder / "out/ranking.json")["ranking"]
    assert [row["status"] for row in rows] == ["finished", "failed", "failed"]
    (blocked / "notes.txt").unlink()
    assert "1 of 3 jobs failed" in harl(*command, "--out", "out", status=1).stderr
    assert [row[3] for row in decisions(harl.folder / "out")] == ["finished", "finished", "failed"]


def test_jobs_that_do_the_same_work_share_a_process_and_outlast_its_crash(harl):
    grid = {"lr": RATES[1:3], "ppo_epoch": [1, 2]}
    command = write_sweep(harl, {"num_env_steps": 5000, "checkpoint_interval": 7}, grid=grid)
    harl(*command, "--out", "alone", "--jobs", 1)
    sweep = harl.start(*command, "--out", "out", "--jobs", 4)
    try:
        wait_until(lambda: any(harl.folder.glob("out/runs/*/*/*/*/checkpoints")), sweep)
        packs = children(sweep)
        assert len(packs) == 2
        for pid in packs:
            os.kill(pid, signal.SIGKILL)
    finally:
        log = sweep.communicate()[1]
    assert sweep.returncode == 0 and "is tried alone" in log
    assert outcomes(harl.folder / "out") == outcomes(harl.folder / "alone")
    for job in outcomes(harl.folder / "out"):
        lines = (harl.folder / f"out/logs/{job}.log").read_text().splitlines()
        assert {line for line in lines if "run folder" in line} == {f"run folder: out/runs/{job}"}


@pytest.mark.parametrize(("cost", "key"), [("steps", "env_steps"), ("seconds", "wall_s")])
def test_settings_are_ranked_by_what_reaching_a_return_costs(harl, cost, key):
    game = {"name": "game", "env": "matrix_game", "payoff": [[0, 0], [0, 1]]}
    settings = {"stop_return": 0.9, "use_eval": False, "eval_episodes": 20, "num_env_steps": 4000}
    keys = {"tasks": [game], "grid": {"lr": [1e-9, 0.004, 0.02]}}
    command = write_sweep(harl, settings, **keys, objective=f"{cost}_to_stop_return")
    rows = harl.json(*command, "--out", "out", "--json")["ranking"]
    assert [(row["seeds_scored"], row["rank"]) for row in rows] == [(1, 1), (1, 2), (0, 3)]
    assert rows[0]["score"] < rows[1]["score"] and rows[2]["options"] == {"lr": 1e-9}
    for row in rows[:2]:
        *earlier, last = metrics(harl.folder / "out" / row["runs"][0]["run_dir"])
        assert max(line["train/return"] for line in earlier) < 0.9 <= last["train/return"]
        assert row["score"] == last[key]


def test_rungs_in_seconds_judge_by_what_was_logged_by_then(harl):
    """No clock decides: the runs' logs are given times and returns."""
    keys = {"grid": {"ppo_epoch": [1, 2, 3]}}
    harl(*write_sweep(harl, **keys), "--out", "out")
    # The first leads after 10 seconds, the second after any number of steps, the third at the end.
    logs = {
        1: [(2, 10), (4, 20), (10, 35), (11, 40)],
        2: [(5, 30), (10.5, 50), (15, 60), (20, 70)],
        3: [(12, 0), (13, 0), (14, 0), (15, 99)],
    }
    for epochs, points in logs.items():
        lines = (
            {"env_steps": 200 * number, "wall_s": seconds, "eval/return": value}
            for number, (seconds, value) in enumerate(points, start=1)
        )
        log = harl.folder / f"out/runs/spread/happo/ppo_epoch={epochs}/seed-1/metrics.jsonl"
        log.write_text("".join(json.dumps(line) + "\n" for line in lines))
    harl(*write_sweep(harl, **keys, halving={"at_seconds": 10, "keep": 0.3}), "--out", "out")
    assert [row[2:6] for row in decisions(harl.folder / "out")] == [
        ["ppo_epoch=1", "finished", None, 40],
        ["ppo_epoch=2", "stopped", 1, 30],
        ["ppo_epoch=3", "stopped", 1, None],
    ]


def test_jobs_pause_at_a_rung_in_seconds_and_all_go_on_if_none_has_logged(harl):
    command = write_sweep(harl, grid={"ppo_epoch": [1, 2]}, halving={"at_seconds": 1e-9})
    log = harl(*command, "--out", "out").stderr
    assert log.count("paused at step 0\n") == 2 and log.count("finished at step 800") == 2


def test_a_rung_is_not_passed_until_its_evaluation_is_logged(harl):
    settings = {"eval_episodes": 100_000, "max_cycles": 5000}
    command = write_sweep(harl, settings, grid={"lr": RATES[:2]}, halving={"at": 0.25})
    sweep = harl.start(*command, "--out", "out", "--jobs", 2)
    try:
        saved = "out/runs/*/*/*/*/checkpoints/*200.safetensors"
        wait_until(lambda: len(list(harl.folder.glob(saved))) == 2, sweep)
    finally:
        sweep.terminate()
        log = sweep.communicate()[1]
    assert [row[3:5] + row[7:] for row in decisions(harl.folder / "out")] == [
        ["incomplete", 1, 200]
    ] * 2
    assert "damaged" not in log


def test_a_slurm_array_runs_the_shards_whatever_the_paths(harl):
    keys = {"algos": ["happo", "mappo"], "grid": {"lr": RATES[:2]}, "halving": {"at": 0.5}}
    command = [*write_sweep(harl, **keys), "--exp_name", "it's $(touch hit) `touch hit`"]
    harl(*command, "--out", "whole")
    odd = "a 'b' \"$HOME\"\n#SBATCH;*"
    made = harl(*command, "--out", odd, "--slurm", 5)
    assert "#SBATCH --array=1-2\n" in made.stdout and "the array has 2 tasks" in made.stderr
    script = harl.folder / "array.sh"
    script.write_text(made.stdout)
    mock = os.environ | {"SLURM_CPUS_PER_TASK": "1"}
    tasks = [
        subprocess.Popen(["bash", script], cwd="/", env=mock | {"SLURM_ARRAY_TASK_ID": number})
        for number in "12"
    ]
    assert [task.wait() for task in tasks] == [0, 0]
    assert outcomes(harl.folder / odd) == outcomes(harl.folder / "whole")
    assert decisions(harl.folder / odd) == decisions(harl.folder / "whole")
    config = read_json(next((harl.folder / odd).rglob("config.json")))
    assert config["main_args"]["exp_name"] == command[-1]

    command = [*write_sweep(harl, **keys | {"halving": None}), "--dry_run", "--json"]
    parts = [[job["name"] for job in harl.json(*command, "--shard", f"{i}/3")] for i in (1, 2, 3)]
    assert [len(part) for part in parts] == [2, 1, 1]
    assert len({name for part in parts for name in part}) == 4


def test_a_value_stays_text_in_the_spreadsheet(harl):
    harl(*write_sweep(harl, grid={"exp_name": ['=1+"2",3']}), "--out", "out")
    (row,) = csv.DictReader((harl.folder / "out/ranking.csv").read_text().splitlines())
    assert row["options.exp_name"] == '\'=1+"2",3'


def test_the_ranking_has_the_users_own_names(harl):
    tasks = [SPREAD | {"name": name} for name in ("my task", "=é\x1b[2J")]
    command = write_sweep(harl, {"num_env_steps": 100}, tasks=tasks, blocks=[{"name": "a b"}])
    table = harl(*command, "--out", "out").stdout
    assert table.startswith("my task\nrank") and "\n=é\ufffd[2J\nrank" in table
    assert table.endswith("  a b\n")
    rows = csv.DictReader((harl.folder / "out/ranking.csv").read_text().splitlines())
    assert [(row["task"], row["setting"]) for row in rows] == [
        ("my task", "a b"),
        ("'=é\ufffd[2J", "a b"),
    ]
    for row, task in zip(
        read_json(harl.folder / "out/ranking.json")["ranking"], tasks, strict=True
    ):
        assert row["task"] == task["name"]
        assert (harl.folder / "out" / row["runs"][0]["run_dir"] / "config.json").exists()


def test_code_that_the_sweep_names_runs_and_code_that_a_run_folder_names_does_not(harl):
    (harl.folder / "make.py").write_text(
        "import gymnasium\ndef make():\n    return gymnasium.make('CartPole-v1')\n"
    )
    task = {"name": "pole", "env": "gymnasium", "factory": "make.py:make", "workers": 1}
    settings = {"use_eval": False, "eval_episodes": 20}
    command = [*write_sweep(harl, settings, tasks=[task]), "--out", "out"]
    harl(*command)
    finished = outcomes(harl.folder / "out")
    run = harl.folder / "out/runs/pole/happo/default/seed-1"
    (run / "summary.json").unlink()
    harl(*command)
    assert outcomes(harl.folder / "out") == finished

    config = read_json(run / "config.json")
    config["env_args"]["factory"] = "other.py:make"
    (run / "config.json").write_text(json.dumps(config))
    assert "was '\"other.py:make\"'" in harl(*command, status=2).stderr
    command = write_sweep(harl, tasks=[str(run / "config.json")])
    assert "names code to run" in harl(*command, status=2).stderr


@pytest.mark.parametrize("typed", [False, True])
def test_a_plugin_reaches_the_jobs_also_on_a_rerun(harl, typed):
    (harl.folder / "lab").mkdir()
    shutil.copy(Path(harl.path).parents[1] / "tests/plugins/probe.so", harl.folder / "lab")
    block = {"algos": ["probe"], "settings": {} if typed else {"plugin": "probe.so"}}
    write_sweep(harl, blocks=[block, {"algos": ["happo"]}])
    (harl.folder / "s.json").rename(harl.folder / "lab/s.json")
    command = ["sweep", "lab/s.json", "--out", "out", *["--plugin", "lab/probe.so"] * typed]
    harl(*command)
    finished = outcomes(harl.folder / "out")
    assert [outcome[0] for outcome in finished.values()] == ["finished"] * 2
    (harl.folder / "out/runs/spread/probe/default/seed-1/summary.json").unlink()
    harl(*command)
    assert outcomes(harl.folder / "out") == finished
    assert ("/lab/probe.so'" in harl(*command, "--slurm", 1).stdout) == typed
