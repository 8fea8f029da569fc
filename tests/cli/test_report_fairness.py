"""What is not counted or compared changes nothing, and a report says what it did."""

import base64
import io
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from PIL import Image
from pytest import approx
from reports import SVG, Report, write_run
from runs import small

RESULTS = ["final.svg", "aggregates.svg", "profiles.svg", "marl-eval.json"]
RESULTS += ["final.csv", "final-wide.csv", "aggregates.csv", "improvement.csv"]


def write_study(harl, algos=("happo", "mappo")):
    """Each task has a learning rate of its own."""
    for index, algo in enumerate(algos):
        for cycles in (25, 30):
            scenario = "simple_spread_v2" if cycles == 25 else "simple_speaker_listener_v3"
            task = {"scenario": scenario, "continuous_actions": False}
            for seed in (1, 2, 3):
                folder = harl.folder / f"runs/{algo}/{cycles}/{seed}"
                curve = [-150, -100 + seed * (3 + index) - cycles]
                write_run(folder, curve, algo, seed, task, env="pettingzoo_mpe", lr=cycles / 1e4)


def add_run(harl, name, curve, algo, task=None, **options):
    task = {"scenario": "simple_spread_v2", "continuous_actions": False} | (task or {})
    write_run(harl.folder / "runs" / name, curve, algo, 1, task, env="pettingzoo_mpe", **options)


def results(report, names=RESULTS):
    return {name: (report.folder / name).read_text() for name in names}


def test_runs_that_do_not_count_change_no_result(harl):
    write_study(harl)
    before = results(Report(harl))
    add_run(harl, "other rate", [-900], "mappo", lr=0.5, status="failed")
    add_run(harl, "long", [-900], "happo", lr=1 / 7, gain=1 / 3, critic_lr=1 / 9, status=None)
    add_run(harl, "first by name", [-900], "haa2c", status="interrupted")
    add_run(harl, "other task", [-900], "happo", {"max_cycles": 50}, status="failed")
    report = Report(harl)
    assert results(report) == before
    assert report.says("12 runs of 2 methods on 2 tasks, and 4 not counted")
    methods = {row["folder"]: row["method"] for row in report.table("runs")}
    assert (methods["other rate"], methods["long"]) == ("MAPPO lr=0.5", "HAPPO #1")
    assert report.says(
        "the comparison across tasks leaves out",
        "MAPPO lr=0.5 (no finished run on simple_spread_v2-discrete; no run on simple_speaker",
        "max_cycles=50 (no finished run of HAPPO; no run of MAPPO)",
    )


def test_only_compared_methods_set_the_range(harl):
    write_study(harl)
    names = ["aggregates.csv", "profiles.csv", "tasks.csv"]
    before = results(Report(harl), names)
    add_run(harl, "lone", [-900, 500], "hatrpo")
    report = Report(harl)
    assert results(report, names) == before
    assert report.says("leaves out HATRPO (no run on simple_speaker_listener_v3-discrete)")
    top = report.text[: report.text.rindex("Learning curves")]
    assert "marl-eval needs equal shapes" in top


@pytest.mark.parametrize(("spread", "is_cut"), [(2, False), (40, True)])
def test_a_band_is_whole_or_is_said_to_be_cut(harl, spread, is_cut):
    for seed, sign in enumerate((-1, 1)):
        write_run(harl.folder / f"runs/{seed}", [sign, 100 + sign * spread], seed=seed)
    report = Report(harl)
    tree = ElementTree.parse(report.folder / "curves-steps.svg")
    [[first, last], [_, high, low, _]] = (
        [float(point.split(",")[1]) for point in tree.find(f".//{SVG}{tag}").get("points").split()]
        for tag in ("polyline", "polygon")
    )
    assert 100 * (low - high) / (first - last) == approx(2 * 12.706205 * spread, rel=0.01)
    clip = tree.find(f".//{SVG}clipPath")
    assert (clip is not None) == is_cut == report.says("goes on beyond the frame")
    assert ("is cut" in "".join(tree.getroot().itertext())) == is_cut
    assert (high >= 30 and low <= 220) != is_cut
    if is_cut:
        assert tree.find(f".//*[@clip-path='url(#{clip.get('id')})']//{SVG}polygon") is not None
    names = [attributes["id"] for _, attributes in report.elements if "id" in attributes]
    assert len(names) == len(set(names))


def test_what_is_played_is_what_the_page_says(harl):
    for seed in (1, 2):
        harl("train", *small(seed=seed, max_cycles=5, torch_threads=1, run_dir=f"runs/{seed}"))
    harl("export", "runs/1", "--out", "runs/exported")
    assert "harl export" in harl.refuses("report", "runs/exported", "--out", "r.html")
    report = Report(harl, "runs", "--max_cycles", 5, "--num_food", 7, episodes=3)
    assert report.column("runs", "folder") == ["1", "2"]
    assert not report.says("changes the task")
    harl("report", "runs", "--eval_episodes", 3, "--metric", "eval/return", "--out", "same.html")
    assert "over 3 fresh episodes" in (harl.folder / "same.html").read_text()
    for name in ("final.csv", "tasks.csv"):
        assert (harl.folder / "same_files" / name).read_text() == results(report, [name])[name]

    shutil.copytree(harl.folder / "runs/1", lost := harl.folder / "runs/lost")
    shutil.rmtree(lost / "models")
    config = json.loads((lost / "config.json").read_text())
    config["algo_args"]["seed"]["seed"] = 3
    (lost / "config.json").write_text(json.dumps(config))
    report = Report(harl, "runs", "--max_cycles", 20, episodes=3)
    assert report.says("max_cycles=20, which changes the task") and "changes the task" in report.log
    *scores, logged = report.column("runs", "score")
    assert logged == "" and report.says("logged score is not used", "(lost)")
    [task] = report.table("tasks")
    assert {task["lowest"], task["highest"]} == set(scores)
    names = ["final.csv", "final.svg", "final-wide.tex", "aggregates.tex", "notes.txt"]
    assert all("cycles=20" in content for content in results(report, names).values())


def test_clips_start_from_the_same_states(harl):
    for seed, algo in enumerate(("happo", "mappo")):
        options = dict(algo=algo, seed=seed, max_cycles=3, torch_threads=1)
        harl("train", *small(**options, run_dir=f"runs/{algo}"))

    def first_frames(*flags):
        report = Report(
            harl, "runs", "--render", "--clip_format", "gif", "--clip_size", 160, *flags
        )
        files = (base64.b64decode(a["src"].split(",")[1]) for _, a in report.elements if "src" in a)
        return [Image.open(io.BytesIO(file)).convert("L").tobytes() for file in files]

    def unlike(a, b):
        """Each GIF has a palette of its own."""
        return sum(abs(x - y) > 40 for x, y in zip(a, b, strict=True))

    happo, mappo = first_frames()
    assert unlike(happo, mappo) == 0
    assert unlike(happo, first_frames("--seed", 9)[0]) > 20


def test_tasks_and_methods_can_be_relabelled(harl):
    write_study(harl)
    labels = {"HAPPO": "<Ours> & co", "simple_spread_v2-discrete": "Spread", "MAPO": "Theirs"}
    report = Report(harl, "runs", "--labels", json.dumps(labels))
    before = results(report)
    assert report.column("final", "method") == ["<Ours> & co", "MAPPO"] * 2
    assert report.column("final-wide", "task")[1] == "Spread"
    words = set(ElementTree.parse(report.folder / "curves-steps.svg").getroot().itertext())
    assert {"<Ours> & co", "Spread"} <= words and "HAPPO" not in words
    assert report.says("<Ours> & co stands for HAPPO")
    assert "'MAPO', which is no task or method here; the nearest is MAPPO" in report.log
    (harl.folder / "labels.json").write_text(json.dumps(labels))
    assert results(Report(harl, "runs", "--labels", "labels.json")) == before
    command = ["report", "runs", "--episodes", 0, "--out", "r.html", "--labels"]
    assert "two methods 'MAPPO'" in harl(*command, '{"HAPPO": "MAPPO"}', status=2).stderr


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_tables_fit_an_articles_page(harl):
    write_study(harl, ("happo", "hatrpo", "mappo"))
    folder = Report(harl).folder
    inputs = "".join(rf"\input{{{file.name}}}\par" for file in folder.glob("*.tex"))
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    command = ["pdflatex", "-halt-on-error", start + inputs + r"\end{document}"]
    result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == 0, result.stdout[-1500:]
    assert not re.findall(rb"Overfull .*", result.stdout)
