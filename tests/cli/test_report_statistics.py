"""A report's numbers, against rliable's and against answers worked by hand."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pytest import approx
from reports import Report, estimate, write_run

RLIABLE = json.loads((Path(__file__).parents[1] / "data/rliable.json").read_text())
SVG = "{http://www.w3.org/2000/svg}"


def write_scores(harl, scores, scale=lambda task, score: score):
    """`scores` are [method][task][seed]. Each curve passes through 0 and 1 before its score."""
    for algo, tasks in scores.items():
        for task, seeds in enumerate(tasks):
            for seed, score in enumerate(seeds):
                curve = [scale(task, value) for value in (0, 1, score)]
                folder = harl.folder / f"runs/{algo}/{task}/{seed}"
                write_run(folder, curve, algo, seed, {"cues": task + 2})


@pytest.mark.parametrize("name", RLIABLE["cases"])
def test_statistics_agree_with_rliable(harl, name):
    case = RLIABLE["cases"][name]
    scores = {algo: list(zip(*table, strict=True)) for algo, table in case["scores"].items()}
    # Powers of two keep a score that lies on a threshold exactly there.
    write_scores(harl, scores, lambda task, score: score * 8**task)
    report = Report(harl)
    tasks, runs = len(scores["happo"]), len(scores["happo"][0])

    def check(ours, theirs, tolerance):
        assert ours[0] == approx(theirs[0], abs=1e-6)
        # The two draw different resamples.
        assert ours[1:] == approx(theirs[1:], abs=tolerance + 1e-6)

    aggregates = report.table("aggregates")
    assert len(aggregates) == 3
    for row in aggregates:
        recorded = case["aggregates"][row["method"].lower()]
        for key, theirs in zip(RLIABLE["aggregates"], recorded, strict=True):
            # With one decimal and five runs, the median moves in steps of 0.02.
            check(estimate(row, key), theirs, 0.02 if name == "ties" else 0.005)

    improvements = report.table("improvement")
    assert len(improvements) == 3
    for row in improvements:
        x, y = row["x"].lower(), row["y"].lower()
        if f"{x},{y}" in case["improvement"]:
            [theirs] = case["improvement"][f"{x},{y}"]
        else:
            [(value, low, high)] = case["improvement"][f"{y},{x}"]
            theirs = [1 - value, 1 - high, 1 - low]
        check(estimate(row, "probability"), theirs, max(0.02, 1 / (tasks * runs**2)))

    profiles = {(row["method"], float(row["threshold"])): row for row in report.table("profiles")}
    for algo, recorded in case["profiles"].items():
        for threshold, theirs in zip(RLIABLE["thresholds"], recorded, strict=True):
            check(estimate(profiles[algo.upper(), threshold], "share"), theirs, 1 / (tasks * runs))


def test_final_scores_have_students_interval_and_are_normalised_by_task(harl):
    write_scores(harl, {"happo": [[0.2, 0.4, 0.9]]}, lambda _, score: 50 * score - 100)
    report = Report(harl)
    [row] = report.table("final")
    reach = 4.302653 * 18.027756 / 3**0.5
    assert estimate(row, "mean") == approx([-75, -75 - reach, -75 + reach])
    assert (float(row["std"]), row["seeds"], row["scored_by"]) == (approx(18.027756), "3", "log")
    [task] = report.table("tasks")
    assert (task["lowest"], task["highest"]) == ("-100", "-50")
    assert float(report.column("aggregates", "mean")[0]) == approx(0.5)


def test_a_task_with_more_seeds_weighs_no_more(harl):
    write_scores(harl, {"happo": [[0.2] * 6, [0.8] * 2], "mappo": [[0.1], [0.9] * 3]})
    report = Report(harl)
    assert list(map(float, report.column("aggregates", "iqm"))) == approx([0.5, 0.5])
    assert report.column("improvement", "probability") == ["0.5"]
    assert {row["share"] for row in report.table("profiles") if row["threshold"] == "0.5"} == {
        "0.5"
    }
    assert report.says("unequal numbers of seeds") and report.says("every task counts the same")


def test_one_seed_has_no_interval(harl):
    write_scores(harl, {"happo": [[0.7], [0.6]], "mappo": [[0.3], [0.9]]})
    report = Report(harl)
    for table, key in (("final", "mean"), ("aggregates", "iqm"), ("improvement", "probability")):
        assert set(report.column(table, key + "_low")) == {""}
    assert report.says("One seed only", "HAPPO on memory")
    assert "polygon" not in dict(report.elements)


def test_equal_and_extreme_scores_give_finite_figures(harl):
    for task, value in enumerate([0, 3, 1e-200, -1e90]):
        for seed in (1, 2):
            write_run(
                harl.folder / f"runs/{task}/{seed}", [value], seed=seed, task={"cues": task + 2}
            )
    report = Report(harl)
    assert report.says("are equal, so its normalised scores are 0")
    for file in [report.page, *report.folder.iterdir()]:
        assert not re.search(r"\b(nan|inf)\b", file.read_text()), file


@pytest.mark.parametrize(("band", "reach"), [("range", 1), ("std", 2**0.5), ("ci", 12.706205)])
def test_curves_are_interpolated_over_the_steps_that_all_seeds_reached(harl, band, reach):
    # The seeds are the lines steps - 1 and steps + 1.
    write_run(harl.folder / "runs/a", [99, 199, 299, 399, 499], seed=1)
    write_run(harl.folder / "runs/b", [51, 251, 451], seed=2, steps=[50, 250, 450])
    report = Report(harl, "runs", "--band", band)
    assert report.says("evaluated at different steps")

    def shapes(tag):
        found = ElementTree.parse(report.folder / "curves-steps.svg").iter(SVG + tag)
        pairs = ([point.split(",") for point in shape.get("points").split()] for shape in found)
        return [[(float(x), float(y)) for x, y in shape] for shape in pairs]

    mean, tail = shapes("polyline")
    (x0, y0), (x1, y1) = mean[0], mean[-1]

    def read(points):
        """In steps and returns, given that the mean goes from (100, 100) to (450, 450)."""
        shares = (((x - x0) / (x1 - x0), (y - y0) / (y1 - y0)) for x, y in points)
        return [100 + 350 * share for pair in shares for share in pair]

    assert read(mean) == approx([100, 100, 250, 250, 450, 450], abs=0.4)
    assert read(tail) == approx([450, 449, 500, 499], abs=0.4)
    [shading] = shapes("polygon")
    assert read([shading[1], shading[4]]) == approx([250, 250 + reach, 250, 250 - reach], abs=0.4)


def test_marl_eval_gets_steps_in_numeric_order(harl):
    write_run(harl.folder / "runs/a", list(range(12)))
    [[[run]]] = (
        [list(runs.values()) for runs in task.values()]
        for task in Report(harl).marl_eval()["memory"].values()
    )
    assert list(run) == [f"step_{number}" for number in range(1, 13)] + ["absolute_metrics"]
    assert run["step_10"] == {"step_count": 1000, "return": [9]}
    assert run["absolute_metrics"] == {"return": [11]}


def test_marl_eval_gets_equal_shapes_and_no_commas(harl):
    for cues, points in ((2, 5), (3, 3)):
        for sizes in ([8, 8], [16, 16]):
            for seed in range(cues):
                folder = harl.folder / f"runs/{cues}/{sizes[0]}/{seed}"
                write_run(folder, range(points), seed=seed, task={"cues": cues}, hidden_sizes=sizes)
    write_run(harl.folder / "runs/lone", [1, 2], "mappo", task={"cues": 2})
    report = Report(harl)
    tasks = report.marl_eval()["memory"]
    assert len(tasks) == 2
    for methods in tasks.values():
        assert set(methods) == {"HAPPO hidden_sizes=[8;8]", "HAPPO hidden_sizes=[16;16]"}
        for runs in methods.values():
            assert {name: len(steps) for name, steps in runs.items()} == {"run_1": 4, "run_2": 4}
    assert report.says("marl-eval", "leaves out MAPPO", "only 2 seeds", "at 3 steps")
    assert report.says("the comparison across tasks leaves out MAPPO")
