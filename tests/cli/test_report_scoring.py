"""Sweeps and reports say how each score was got, and compare only like with like."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx
from reports import Report, keep_lines, write_run
from runs import metrics, read_json, small
from sweeps import SMALL, SPREAD, decisions, write_sweep

BOLD = r"\boldmath"


def test_a_report_samples_as_asked_or_as_its_runs_do(harl):
    harl("train", *small(torch_threads=1, run_dir="runs/greedy"))
    harl("train", *small(algo="mappo", eval_actions="sampled", run_dir="runs/sampled"))

    def played(run, actions):
        flags = ["--episodes", 5, "--eval_actions", actions, "--json"]
        return harl.json("eval", f"runs/{run}", *flags)["return_mean"]

    def scores(report):
        return [float(score) for score in report.column("runs", "score")]

    sampled = [played("greedy", "sampled"), played("sampled", "sampled")]
    greedy = [played("greedy", "greedy"), played("sampled", "greedy")]
    assert sampled[0] != approx(greedy[0]) and sampled[1] != approx(greedy[1])

    report = Report(harl, "runs/sampled", episodes=5)
    assert scores(report) == approx(sampled[1:])
    assert "Team return (sampled)" in report.words_in("curves-steps")
    for flags in ["--sampled"], ["--eval_actions", "Sampled"]:
        report = Report(harl, "runs", *flags, episodes=5)
        assert scores(report) == approx(sampled)
    assert report.column("final", "actions") == ["sampled"] * 2
    assert "Team return (sampled)" in report.words_in("final")
    for name in "final.tex", "final-wide.tex", "aggregates.tex", "notes.txt":
        assert "with sampled actions" in report.file(name), name

    report = Report(harl, episodes=5)
    assert scores(report) == approx(greedy)
    assert report.says("Scored by greedy actions, like other runs", "(sampled)")
    assert "with greedy actions" in report.file("final.tex") and BOLD in report.file("final.tex")
    assert "some curves are of greedy actions" in " ".join(report.words_in("curves-steps"))


def test_logged_scores_of_unlike_actions_are_neither_pooled_nor_crowned(harl):
    write_run(harl.folder / "runs/a", [1], seed=1)
    write_run(harl.folder / "runs/b", [2], seed=2, eval_actions="sampled")
    for algo, score in ("happo", 3), ("mappo", 4):
        write_run(harl.folder / f"runs/{algo}", [score], algo, task={"cues": 5})
    report = Report(harl)
    assert [(row["method"], row["actions"]) for row in report.table("final")[:2]] == [
        ("HAPPO eval_actions=greedy", "greedy"),
        ("HAPPO eval_actions=sampled", "sampled"),
    ]
    latex = report.file("final.tex")
    assert latex.count(BOLD) == 1 and BOLD + "$4.000$" in latex
    assert "others of sampled ones" in latex.partition(r"\end{tabular}")[2]
    assert "others of sampled ones" in report.log


def test_a_sweep_says_which_actions_it_ranks_by(harl):
    command = write_sweep(harl, grid={"eval_actions": ["greedy", "sampled"]})
    result = harl(*command, "--out", "out")
    assert "on 'spread', some settings are scored by greedy actions and others" in result.stderr
    assert "actions" in result.stdout.splitlines()[1]
    rows = read_json(harl.folder / "out/ranking.json")["ranking"]
    assert [row["actions"] for row in rows] == [row["options"]["eval_actions"] for row in rows]
    assert rows[0]["score"] != rows[1]["score"]
    assert rows[0]["runs"][0]["weights_sha256"] == rows[1]["runs"][0]["weights_sha256"]


def test_ones_own_plugin_needs_no_consent_and_a_fall_back_is_stated(harl, become_a_stranger):
    shutil.copy(Path(harl.path).parents[1] / "tests/plugins/probe.so", harl.folder)
    blocks = [{"algos": ["probe"], "settings": {"plugin": "probe.so"}}, {"algos": ["happo"]}]
    harl(*write_sweep(harl, blocks=blocks), "--out", "runs")
    report = Report(harl, episodes=3)
    assert report.column("final", "scored_by") == ["fresh episodes"] * 2
    assert BOLD in report.file("final.tex") and "†" not in report.text

    become_a_stranger()
    (harl.folder / "probe-ran").unlink()
    report = Report(harl, episodes=3)
    assert not (harl.folder / "probe-ran").exists()
    assert report.column("final", "scored_by") == ["fresh episodes", "log"]
    note = "Scored by the last logged evaluation, as the weights could not be evaluated: PROBE on"
    assert report.says(note) and note in report.log and note in report.file("notes.txt")
    for table in "final", "final-wide", "aggregates", "improvement", "tasks":
        printed = report.file(f"{table}.tex").partition(r"\end{tabular}")[2]
        assert note in printed and "%" not in printed, table
        assert all(note in row["note"] for row in report.table(table)), table
    for table in "final", "final-wide":
        latex = report.file(f"{table}.tex")
        assert latex.count(r"^\dagger") == 1 and BOLD not in latex
    for figure in "final", "aggregates", "improvement", "profiles", "aggregates-2-Median":
        assert note in " ".join(report.words_in(figure)), figure
    assert "PROBE †" in report.words_in("final")
    assert list(report.marl_eval()["pettingzoo_mpe"]["spread"]) == [
        "HAPPO",
        "PROBE (has logged scores)",
    ]


@pytest.fixture
def swept(harl):
    """Its command, and the folder of the winner, whose log has a line every 100 steps."""
    command = [*write_sweep(harl, grid={"lr": [0.01, 0.0001]}), "--out", "runs"]
    result = harl(*command, "--json")
    assert "damaged" not in result.stderr
    run = json.loads(result.stdout)["ranking"][0]["runs"][0]["run_dir"]
    return command, harl.folder / "runs" / run


def test_a_shortened_log_keeps_its_score_and_its_run_is_named(harl, swept):
    command, run = swept
    job = str(run.relative_to(harl.folder / "runs/runs"))
    ranking, scores = decisions(harl.folder / "runs"), Report(harl).column("runs", "score")
    curves = Report(harl).column("curves", "return")

    def check(fault):
        warning = harl(*command).stderr
        assert f"{job} is ranked by a damaged log: " in warning and fault in warning
        assert warning.count("damaged log") == 1
        assert decisions(harl.folder / "runs") == ranking
        rows = read_json(harl.folder / "runs/ranking.json")["ranking"]
        assert fault in rows[0]["runs"][0]["log_fault"]
        report = Report(harl)
        assert report.column("runs", "score") == scores and "†" not in report.text
        assert report.says(fault, run.parent.name) and fault in report.log
        return report

    log = run / "metrics.jsonl"
    whole = log.read_text()
    log.write_text(whole[:-40])
    check("Skipped 1 damaged line")
    log.write_text(whole)
    keep_lines(log, [0, 1, 2, 4, 5, 6, 7])
    assert check("has lost lines before its end").column("curves", "return") == curves
    keep_lines(log, slice(2))
    assert check("ends at step 200 of the run's 800").column("curves", "return") == curves
    # Then only the summary has the last value, and progress.txt ends within its number.
    (run / "progress.txt").write_text((run / "progress.txt").read_text().rpartition(".")[0][:-1])
    check("Restored 3 values of eval/return")
    log.unlink()
    (run / "progress.txt").write_text("200,-1\n")
    check("metrics.jsonl is missing")


def test_a_score_that_is_lost_for_good_is_told_of(harl, swept):
    _, run = swept
    earlier = metrics(run)[1]["eval/agent/agent_0/return"]
    keep_lines(run / "metrics.jsonl", slice(3))
    command = write_sweep(harl, grid={"lr": [0.01, 0.0001]}, objective="eval/agent/agent_0/return")
    result = harl(*command, "--out", "runs", "--json")
    assert f"{run.parent.name}/seed-1 is ranked by a damaged log" in result.stderr
    assert earlier in [row["score"] for row in json.loads(result.stdout)["ranking"]]
    report = Report(harl, "runs", "--metric", "agent/agent_0/return")
    assert report.says("ends at step 300 of the run's 800", run.parent.name)
    latex = report.file("final.tex")
    assert "Scored by an earlier evaluation" in latex and BOLD not in latex


def test_a_shortened_log_changes_no_halving(harl):
    keys = {"tasks": [SPREAD], "grid": {"lr": [0.01, 0.001, 0.0001]}, "halving": {"at": 0.5}}
    command = [*write_sweep(harl, SMALL | {"eval_interval": 1}, **keys), "--out", "out"]
    harl(*command)
    before = decisions(harl.folder / "out")
    for log in harl.folder.glob("out/runs/*/*/*/*/metrics.jsonl"):
        keep_lines(log, slice(1))
    log = harl(*command).stderr
    assert "0 of them left" in log and log.count("damaged log") == 3
    assert decisions(harl.folder / "out") == before


def test_a_log_of_harls_that_ends_within_a_number_is_told_of(harl, root):
    run = shutil.copytree(root / "tests/data/harl_run", harl.folder / "runs/theirs")
    assert not Report(harl).says("cut short")
    (run / "progress.txt").write_text((run / "progress.txt").read_text().rpartition(".")[0][:-1])
    assert Report(harl).says("may be cut short", "(theirs)")
