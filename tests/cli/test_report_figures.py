"""Figures for a paper: their formats, sizes, smoothing, curves and names."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from PIL import Image
from pypdf import PdfReader
from pytest import approx
from reports import SVG, Report, write_run
from runs import metrics, read_json, small
from sweeps import SPREAD, write_sweep

FIGURES = ["curves-steps", "curves-time", "final", "aggregates", "improvement", "profiles"]
BLUE, ORANGE = (0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)


def write_study(harl, cues=(2, 3)):
    for task in cues:
        for algo, gain in ("happo", 10), ("mappo", 6):
            for seed in 1, 2:
                curve = [seed / 20, gain / 2, gain + seed / 10]
                write_run(
                    harl.folder / f"runs/{task}/{algo}/{seed}", curve, algo, seed, {"cues": task}
                )


def lines_of(report, figure="curves-steps"):
    """Each line's points, in the figure's coordinates."""
    lines = ElementTree.parse(report.folder / f"{figure}.svg").iter(SVG + "polyline")
    return [[[*map(float, p.split(","))] for p in line.get("points").split()] for line in lines]


def page_of(file):
    (page,) = PdfReader(file, strict=True).pages
    return page


def test_every_figure_is_also_a_pdf_and_a_png_of_the_same_picture(harl):
    write_study(harl, [2])
    report = Report(harl, "runs", "--labels", '{"HAPPO": "Ours (τ=½)"}', formats=None)
    for file in report.folder.glob("*.svg"):
        root = ElementTree.parse(file).getroot()
        inches = [float(root.get(side)) / 96 for side in ("width", "height")]
        page = page_of(file.with_suffix(".pdf"))
        assert [page.mediabox.width / 72, page.mediabox.height / 72] == approx(inches)
        assert not page.images
        shown = "".join(page.extract_text().split())
        assert all("".join(words.split()) in shown for words in report.words_in(file.stem))
        # Conferences refuse Type 3 fonts, and those that are not embedded.
        for font in page["/Resources"]["/Font"].values():
            described = font["/DescendantFonts"][0] if "/DescendantFonts" in font else font
            assert "/FontFile2" in described["/FontDescriptor"]
        picture = Image.open(file.with_suffix(".png"))
        assert picture.info["dpi"] == approx((300, 300), abs=0.01)
        assert picture.size == approx([300 * side for side in inches], abs=0.5)
    links = {attributes.get("href") for _, attributes in report.elements}
    assert {f"r_files/{name}.{end}" for name in FIGURES for end in ("pdf", "png")} <= links

    picture = Image.open(report.folder / "curves-steps.png").convert("RGB")
    for line, colour in zip(lines_of(report), (BLUE, ORANGE), strict=True):
        (x1, y1), (x2, y2) = line[1:]
        place = [round((a + b) / 2 * 300 / 96) for a, b in ((x1, x2), (y1, y2))]
        assert picture.getpixel(tuple(place)) == colour

    report = Report(harl, "runs", "--labels", '{"HAPPO": "我们"}', formats="PDF, svg")
    assert not list(report.folder.glob("*.png"))
    assert report.says("The font of the PDF and PNG figures lacks letters of 我们")


@pytest.mark.parametrize(
    ("size", "inches", "scaled"),
    [
        ("6.75x2.5", (6.75, 2.5), False),
        ("84mm", (84 / 25.4, None), False),
        ("5cm x 72pt", (5 / 2.54, 1), True),
    ],
)
def test_every_file_has_the_size_that_is_asked_for(harl, size, inches, scaled):
    write_study(harl, [2, 3, 4])
    report = Report(harl, "runs", "--figure_size", size, formats="svg,pdf")
    for file in report.folder.glob("*.pdf"):
        box = page_of(file).mediabox
        assert box.width / 72 == approx(inches[0], abs=1e-4), file.name
        assert inches[1] is None or box.height / 72 == approx(inches[1], abs=1e-4), file.name
    # Text keeps its size, unless the plots cannot fit.
    root = ElementTree.parse(report.folder / "curves-steps.svg").getroot()
    scale = float(root.get("width")) / float(root.get("viewBox").split()[2])
    assert scale < 0.5 if scaled else scale == approx(1)
    assert report.says("its files are scaled to") or not scaled
    assert ("curves-steps to" in report.file("notes.txt")) == scaled


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        (3, [0, 4, 4, 4, 0, 8, 24]),
        (4, [0, 4, 3, 3, 4.5, 8, 24]),
        (99, [0, 4, 2.4, 36 / 7, 7.2, 8, 24]),
    ],
)
def test_smoothing_is_a_centred_mean_and_changes_no_number(harl, window, expected):
    write_run(harl.folder / "runs/a", [0, 0, 12, 0, 0, 0, 24])
    names = ["final.csv", "curves.csv", "tasks.csv", "marl-eval.json"]
    before = [*map(Report(harl).file, names)]
    report = Report(harl, "runs", "--smooth", window)
    heights = [y for _, y in lines_of(report)[0]]
    values = [24 * (y - heights[0]) / (heights[-1] - heights[0]) for y in heights]
    assert values == approx(expected, abs=0.03)
    assert "Return (smoothed)" in report.words_in("curves-steps")
    assert report.says(f"centred moving average of {window} points")
    assert [*map(report.file, names)] == before


def test_any_logged_metric_can_be_the_curve(harl, root):
    harl("train", *small(torch_threads=1, run_dir="runs/ours"))
    shutil.copytree(root / "tests/data/harl_run", harl.folder / "runs/theirs")
    lines = [line for line in metrics(harl.folder / "runs/ours") if "train/return" in line]
    scores = Report(harl).file("final.csv")

    def curve(name):
        report = Report(harl, "runs", "--curve", name)
        assert name in report.words_in("curves-steps") and report.file("final.csv") == scores
        assert report.says(f"No {name} was logged", "(theirs)")
        assert [len(line) for line in lines_of(report)] == [len(lines)]
        return [float(value) for value in report.column("curves", name)]

    for name in "critic/value_loss", "train/return":
        assert curve(name) == approx([line[name] for line in lines])
    entropies = [sum(line[f"actor/agent_{n}/dist_entropy"] for n in range(3)) / 3 for line in lines]
    assert curve("actor/*/dist_entropy") == approx(entropies)
    named = Report(harl, "runs", "--curve", "train/return", "--labels", '{"train/return": "Gain"}')
    assert "Gain" in named.words_in("curves-steps") and not named.says("no task or method")
    command = ["report", "runs", "--episodes", 0, "--out", "r.html"]
    assert "the nearest is 'critic/value_loss'" in harl.refuses(*command, "--curve", "value_loss")
    assert "--curve draws it" in harl.refuses(*command, "--metric", "critic/value_loss")


def test_tasks_have_the_names_that_their_sweep_gives(harl):
    unnamed = {"env": "memory"}
    tasks = [SPREAD | {"name": "Spread / 3 agents"}, unnamed]
    harl(*write_sweep(harl, {"num_env_steps": 100}, tasks=tasks), "--out", "runs")
    full_names = ["memory-4cues-4steps", "simple_spread_v2-discrete"]
    report = Report(harl)
    assert report.column("final", "task") == [full_names[0], "Spread / 3 agents"]
    assert "Spread / 3 agents" in report.words_in("curves-steps")
    assert report.column("tasks", "full_name") == full_names
    assert "Spread / 3 agents stands for simple_spread_v2-discrete" in report.file("notes.txt")
    assert Report(harl, "runs", "--task_names", "environment").column("final", "task") == full_names
    for name in "Spread / 3 agents", full_names[1]:
        report = Report(harl, "runs", "--labels", json.dumps({name: "Mine"}))
        assert report.column("final", "task")[1] == "Mine"

    # A grid over the game makes several tasks of one name.
    keys = {"tasks": tasks[:1], "grid": {"max_cycles": [5]}}
    harl(*write_sweep(harl, {"num_env_steps": 100}, **keys), "--out", "runs")
    run = read_json(harl.folder / "runs/ranking.json")["ranking"][0]["runs"][0]["run_dir"]
    assert Report(harl, f"runs/{run}").column("final", "task") == ["Spread / 3 agents"]
    assert Report(harl).column("final", "task")[1:] == [
        f"Spread / 3 agents max_cycles={cycles}" for cycles in (25, 5)
    ]


def test_named_tasks_that_are_one_environment_are_told_of(harl):
    tasks = [SPREAD | {"name": "slow", "lr": 0.001}, SPREAD | {"name": "fast", "lr": 0.01}]
    harl(*write_sweep(harl, {"num_env_steps": 100}, tasks=tasks), "--out", "runs")
    assert Report(harl).says("tasks fast, slow have one environment")
