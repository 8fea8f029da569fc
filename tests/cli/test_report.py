"""`harl report`: which runs it finds, how it groups and scores them, and what it writes."""

import base64
import io
import json
import os
import resource
import shutil
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from PIL import Image
from pytest import approx
from reports import Report, write_run
from runs import contents, read_json, small

NAMES = [
    '=HYPERLINK("x",1)',
    "</title></text><script>alert(1)</script>",
    "' onload='x\" & ]]>",
    r"\input{secret} $x^2$ #1 %_~ & |--",
    "[1]*\n\t\x1b\u202e 中文 é ð 🙂",
    "@x;=1+1 {0} ../../up",
]


def test_final_scores_are_those_of_harl_eval(harl):
    for algo in ("happo", "mappo"):
        for seed in (1, 2):
            harl("train", *small(algo=algo, seed=seed, torch_threads=1, log_dir="runs"))
    before = contents(harl.folder / "runs")
    report = Report(harl, episodes=7)
    assert contents(harl.folder / "runs") == before
    rows = report.table("runs")
    assert [(row["method"], row["seed"]) for row in rows] == [
        (algo, seed) for algo in ("HAPPO", "MAPPO") for seed in "12"
    ]
    [task] = (harl.folder / "runs/pettingzoo_mpe").iterdir()
    for row in rows:
        fresh = harl.json("eval", task / row["folder"], "--episodes", 7, "--json")["return_mean"]
        assert float(row["score"]) == approx(fresh)
        assert fresh != approx(read_json(task / row["folder"] / "summary.json")["eval_return"])
    [described] = report.table("tasks")
    assert described["task"] == task.name == "simple_spread_v2-discrete"
    assert described["return_is"] == "that of the team: the sum over its 3 agents"
    assert report.says("7 fresh episodes") and report.says("Wall-clock time (seconds)")

    other = Report(harl, "runs", "--metric", "episode_length", "--max_cycles", 9, episodes=2)
    assert other.column("final", "mean") == ["9", "9"]
    assert set(other.column("curves", "episode_length")) == {"25"}
    assert other.says("played with max_cycles=9")
    for key, value, hint in (("max_cycle", 9, "max_cycles"), ("metric", "wins", "episode_length")):
        assert hint in harl("report", "runs", "--out", "r.html", f"--{key}", value, status=2).stderr


def test_harls_runs_join_ours(harl, root):
    harl("train", *small(run_dir="runs/ours", use_eval=False, torch_threads=1))
    theirs = shutil.copytree(root / "tests/data/harl_run", harl.folder / "runs/theirs")
    report = Report(harl, episodes=5)
    assert report.column("tasks", "task") == ["simple_spread_v2-discrete"]
    assert report.column("final", "method") == ["HAPPO", "HAPPO (HARL)"]
    assert report.column("final", "scored_by") == ["fresh episodes"] * 2
    curves = report.table("curves")
    assert {(row["method"], row["source"], row["wall_s"] != "") for row in curves} == {
        ("HAPPO", "train", True),
        ("HAPPO (HARL)", "eval", False),
    }
    assert report.says("HARL logs no times") and report.says(
        "curve is of training episodes", "ours"
    )
    assert report.says("unequal numbers of steps")

    (theirs / "models/actor_agent1.pt").write_bytes(b"damaged")
    report = Report(harl, episodes=5)
    assert float(report.column("final", "mean")[1]) == approx(-82.91236894)
    assert report.says("last logged evaluation", "RUN/models/actor_agent1.pt", "theirs")
    assert str(harl.folder) not in report.text

    (theirs / "progress.txt").write_text("100000,-105.2\n200000,-97.1\n")
    assert Report(harl).column("runs", "status") == ["finished", "unfinished"]


def test_harls_algorithms_and_environments_that_we_lack(harl):
    for name, env, task in (("a", "smac", {"map_name": "3s5z"}), ("b", "lag", {"task": "2v2"})):
        (folder := harl.folder / "runs" / name).mkdir(parents=True)
        config = {"main_args": {"algo": "hasac", "env": env}, "env_args": task}
        config["algo_args"] = {"train": {"num_env_steps": 200, "warmup_steps": 5}}
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "progress.txt").write_text("100,8.5,0.25\r\n200,19,0.75\r\n")
    report = Report(harl, episodes=1)
    assert [(row["task"], row["method"], row["mean"]) for row in report.table("final")] == [
        ("2v2", "HASAC (HARL)", "19"),
        ("3s5z", "HASAC (HARL)", "19"),
    ]
    assert report.says("could not be evaluated", "hasac")
    assert Report(harl, "runs", "--metric", "win_rate").column("final", "mean") == ["0.75"]


def test_code_that_a_run_names_needs_consent(harl):
    (harl.folder / "game.py").write_text("open('ran', 'w').close()\n")
    task = {"factory": "game.py:make"}
    run = write_run(harl.folder / "runs/a", [1, 2], env="pettingzoo", task=task)
    (run / "models").mkdir()
    report = Report(harl, episodes=1)
    assert not (harl.folder / "ran").exists()
    assert report.says("last logged evaluation", "--trust_code true")


def test_methods_are_told_apart_only_by_what_differs_on_one_task(harl):
    def add(algo, cues, seed, **options):
        name = f"runs/{len(list(harl.folder.glob('runs/*')))}"
        write_run(harl.folder / name, [0, seed], algo, seed, {"cues": cues}, **options)

    for cues in (2, 3):
        for seed in (1, 2):
            add("happo", cues, seed, lr=cues / 1000, torch_threads=seed, eval_interval=seed)
            for entropy in (1e-5, 0.01, 0.5):
                add("mappo", cues, seed, entropy_coef=entropy, exp_name=f"job {seed}")
    report = Report(harl)
    methods = ["HAPPO"] + [f"MAPPO entropy_coef={value}" for value in ("1e-05", "0.01", "0.5")]
    assert report.column("final", "method") == methods * 2
    assert set(report.column("final", "seeds")) == {"2"}
    assert report.column("tasks", "task") == ["memory-2cues-4steps", "memory-3cues-4steps"]
    assert report.column("aggregates", "runs") == ["4"] * 4
    options = report.table("options")
    differing = {"entropy_coef", "eval_interval", "exp_name", "lr", "torch_threads"}
    differing |= {"fixed_order", "share_param"}  # MAPPO has defaults of its own.
    assert set(options[0]) == {"task", "method"} | differing
    assert [options[0]["lr"], options[4]["lr"]] == ["0.002", "0.003"]
    assert options[0]["torch_threads"] == "1, 2"


def test_an_option_without_effect_makes_no_new_task(harl):
    for seed, task in enumerate([{}, {"num_food": 3}, {"max_cycles": 25}, {"max_cycles": 50}]):
        write_run(harl.folder / f"runs/{seed}", [1], seed=seed, env="pettingzoo_mpe", task=task)
    report = Report(harl)
    assert report.column("final", "seeds") == ["3", "1"]
    assert report.column("tasks", "settings") == ["", "max_cycles=50"]
    assert report.column("tasks", "task")[1] == "simple_spread_v2-continuous max_cycles=50"


def test_many_long_names_are_numbered(harl):
    for index in range(1, 10):
        options = dict(lr=index / 7000, critic_lr=index / 9000, gain=index / 70)
        write_run(harl.folder / f"runs/{index}", [0, index], **options)
    report = Report(harl)
    assert report.column("options", "method") == [f"HAPPO #{index}" for index in range(1, 10)]
    assert report.column("improvement", "x") == ["HAPPO #9"] * 8
    assert report.says("only the leader")


def test_faulty_runs_are_told_of(harl):
    runs = harl.folder / "runs"
    write_run(runs / "good", [0, 10], seed=1)
    write_run(runs / "copy", [0, 99], seed=1, exp_name="other")
    write_run(runs / "failed", [-500], seed=2, status="failed")
    write_run(runs / "killed", [40], seed=3, status=None)
    with (write_run(runs / "cut", [0, 20], seed=4) / "metrics.jsonl").open("a") as log:
        log.write('[1]\n{"env_steps": 300, "eval/return": null}\n{"env_steps": 400, "eval/ret')
    (write_run(runs / "no summary", [70], seed=5) / "summary.json").write_text("{")
    (write_run(runs / "no config", [1], seed=6) / "config.json").write_text("\0\1")
    (write_run(runs / "later", [1], seed=7) / "config.json").write_text('{"format_version": 3}')
    (write_run(runs / "empty", [1], seed=8) / "metrics.jsonl").write_text("")
    report = Report(harl)
    assert [(row["mean"], row["seeds"]) for row in report.table("final")] == [("15", "2")]
    assert report.column("tasks", "lowest") == ["0"]
    assert report.says("2 runs of 1 method on 1 task, and 7 not counted")
    for told in (
        ("same task, method and seed", "(copy)"),
        ("the loss is nan", "(failed)"),
        ("Unfinished", "failed, killed, no summary"),
        ("3 damaged lines", "(cut)"),
        ("Not known to have finished", "(no summary)"),
        ("Left out", "(no config)"),
        ("later format", "(later)"),
        ("no curve", "(empty)"),
    ):
        assert report.says(*told), told
        assert told[0] in report.log

    report = Report(harl, "runs", "--include_unfinished", "--group_by", "exp_name")
    assert [(row["method"], row["mean"], row["seeds"]) for row in report.table("final")] == [
        ("HAPPO exp_name=installtest", "-72", "5"),
        ("HAPPO exp_name=other", "99", "1"),
    ]


def test_runs_that_are_all_still_going_have_curves(harl):
    write_run(harl.folder / "runs/a", [1, 2, 3], status=None)
    report = Report(harl, episodes=1)
    assert report.says("seed 1, unfinished") and not report.says("Across tasks")
    assert report.column("curves", "counted") == ["no"] * 3


def test_output_depends_on_the_runs_alone(harl):
    for index, algo in enumerate(["happo", "mappo"] * 3):
        write_run(harl.folder / f"runs/{algo}/{index}", [0, index**2, index], algo, index)
    (harl.folder / "runs/loop").symlink_to(harl.folder / "runs")
    (harl.folder / "runs/config.json").write_text("{}")
    Report(harl, formats=None)
    first = contents(harl.folder / "out")
    shutil.rmtree(harl.folder / "out")
    (harl.folder / "runs").rename(harl.folder / "moved")
    Report(harl, "moved/mappo", harl.folder / "moved/happo/2", "moved/happo/", formats=None)
    assert contents(harl.folder / "out") == first


@pytest.fixture
def odd_names(harl):
    for index, name in enumerate(NAMES):
        folder = harl.folder / "runs" / (name.replace("/", "|") + os.fsdecode(b"\xff"))
        write_run(folder, [0, index], name, env="custom", task={"scenario": name}, **{name: name})
        write_run(harl.folder / f"runs/{index}", [0, 1], env="custom", task={"scenario": name})
    return Report(harl, "runs", "--title", NAMES[1])


def test_names_stay_text(odd_names):
    report = odd_names
    assert all(report.says(name) for name in NAMES[:4])
    assert not set("\x1b\u202e") & set(report.text + report.log)
    for tag, attributes in report.elements:
        assert tag not in ("script", "link", "iframe")
        assert not any(key.startswith("on") or key == "src" for key in attributes)
        if not (address := attributes.get("href", "#")).startswith("#"):
            assert (report.page.parent / unquote(address)).parent.samefile(report.folder)
    for file in report.folder.glob("*.svg"):
        assert not any("script" in element.tag for element in ElementTree.parse(file).iter())
    assert "'" + NAMES[0] in report.column("tasks", "task")
    for file in report.folder.glob("*.csv"):
        for row in report.table(file.stem):
            assert not any(field.startswith(("=", "@", "+")) for field in [*row, *row.values()])
    latex = (report.folder / "tasks.tex").read_text()
    assert r"\textbackslash{}input\{secret\} \$x\textasciicircum{}2\$ \#1 \%\_" in latex
    assert len(report.marl_eval()["custom"]) >= 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_tables_compile(odd_names):
    inputs = "".join(rf"\input{{{file.name}}}\par" for file in odd_names.folder.glob("*.tex"))
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{inputs}"
    command = ["pdflatex", "-halt-on-error", document + r"\end{document}"]
    result = subprocess.run(
        command, cwd=odd_names.folder, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert result.returncode == 0, result.stdout[-1500:]


def gif(shade):
    Image.new("L", (4, 4), shade).save(file := io.BytesIO(), "GIF")
    return file.getvalue()


def test_the_median_seeds_newest_clip_is_embedded(harl):
    for seed, score in enumerate([5, 9, 1]):
        clips = write_run(harl.folder / f"runs/{seed}", [score], seed=seed) / "clips"
        clips.mkdir()
        (clips / "step-900.gif").write_bytes(gif(seed))
        (clips / "step-1000.gif").write_bytes(gif(100 + seed))
        (harl.folder / "private.gif").write_bytes(gif(255))
        (clips / "step-2000.gif").symlink_to(harl.folder / "private.gif")
    clips = write_run(harl.folder / "runs/other", [1], "mappo") / "clips"
    clips.mkdir()
    (clips / "step-1.mp4").write_text("no video")
    report = Report(harl)
    [source] = [attributes["src"] for _, attributes in report.elements if "src" in attributes]
    assert source == "data:image/gif;base64," + base64.b64encode(gif(100)).decode()
    assert report.says("HAPPO, seed 0, after 1000 steps")
    assert report.says("The clip of other is left out", "neither a GIF nor an MP4")


def test_render_films_a_clip_for_each_method(harl):
    for algo in ("happo", "mappo"):
        harl("train", *small(algo=algo, max_cycles=3, torch_threads=1, run_dir=f"runs/{algo}"))
    write_run(harl.folder / "runs/no weights", [1])
    report = Report(harl, "runs", "--render", "--clip_format", "gif", "--clip_size", 160)
    sources = [attributes["src"] for tag, attributes in report.elements if tag == "img"]
    assert len(sources) == 2
    for source in sources:
        clip = Image.open(io.BytesIO(base64.b64decode(source.split(",")[1])))
        assert clip.width == 160 and clip.n_frames > 1
    assert report.says("MAPPO, seed 1, latest weights")
    assert report.says("The clip of no weights is left out")


def test_only_a_reports_own_files_are_replaced(harl):
    for cues in (2, 3):
        write_run(harl.folder / f"runs/{cues}", [1, 2], task={"cues": cues})
    folder = Report(harl).folder
    assert len(list(folder.glob("curves-steps*.svg"))) == 3
    (folder / "mine.txt").write_text("mine")
    listed = read_json(folder / "contents.json")
    listed["files"].append("../../runs/2/config.json")
    (folder / "contents.json").write_text(json.dumps(listed))
    Report(harl, "runs/2")
    kept = {*read_json(folder / "contents.json")["files"], "contents.json", "mine.txt"}
    assert {file.name for file in folder.iterdir()} == kept
    assert len(list(folder.glob("curves-steps*.svg"))) == 1

    (harl.folder / "thesis.html").write_text("mine")
    (harl.folder / "paper_files").mkdir()
    (harl.folder / "paper_files/final.csv").write_text("mine")
    before = contents(harl.folder)
    assert "is no report" in harl.refuses("report", "runs/2", "--out", "thesis.html")
    assert "not a report's folder" in harl.refuses("report", "runs/2", "--out", "paper.html")
    assert contents(harl.folder) == before


def test_a_write_that_fails_is_named_and_the_next_report_is_whole(harl):
    for cues in (2, 3):
        write_run(harl.folder / f"runs/{cues}", [1, 2], task={"cues": cues})
    Report(harl, formats=None)
    whole = contents(harl.folder / "out")
    shutil.rmtree(harl.folder / "out")
    # Too little for the list of files, and then too little for a figure.
    for limit, file in (1024, "contents.json"), (4096, "aggregates"):
        result = harl(
            *("report", "runs", "--episodes", 0, "--out", "out/r.html"),
            preexec_fn=lambda size=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
            status=1,
        )
        assert (
            f"cannot write 'out/r_files/{file}" in result.stderr
            and "File too large" in result.stderr
        )
        assert not list(harl.folder.rglob("*.partial"))
    (harl.folder / "out/r_files/final.png.partial").write_text("left by a kill")
    Report(harl, formats=None)
    assert contents(harl.folder / "out") == whole


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--out r.html", "run folder"),
        ("runs", "--out"),
        ("runs --out r.pdf", ".html"),
        ("runs lost --out r.html", "'lost'"),
        ("runs empty --out r.html", "'empty' holds no run"),
        ("runs/a/config.json --out r.html", "not a folder"),
        ("runs --out r.html --episodes -1", "--episodes"),
        ("runs --out r.html --episodes 2.5", "--episodes"),
        ("runs --out r.html --band wide", "ci, std, range"),
        ("runs --out r.html --episodes 0 --titel x", "--titel"),
        ("runs --out r.html --episodes 0 --group_by expname", "exp_name"),
        ("runs --out r.html --episodes 0 --metric wins", "'wins'; choose from return"),
        ("runs --out r.html --metric eval/", "--metric is empty"),
        ("runs --out r.html --episodes 3 --eval_episodes 4", "only one"),
        ("runs --out r.html --model_dir runs/a", "same weights"),
        ("runs --out r.html --episodes 0 --sampled", "need fresh episodes"),
        ("runs --out r.html --sampled --eval_actions greedy", "contradicts"),
        ("runs --out r.html --eval_actions best", "one of greedy, sampled"),
        ("runs --out r.html --curve eval/retrun", "the nearest is 'eval/return'"),
        ("runs --out r.html --smooth 0.6", "--smooth is '0.6'; it must be an integer"),
        ("runs --out r.html --formats eps", "'eps'; choose from svg, pdf, png"),
        ("runs --out r.html --figure_size 800x600", "from 0.5 to 100 inches"),
        ("runs --out r.html --figure_size 3xnan", "--figure_size"),
        ("runs --out r.html --figure_size 3x", "--figure_size"),
        ("runs --out r.html --task_names mine", "sweep, environment"),
        ("runs --out r.html --labels lost.json", "lost.json"),
        ("runs --out r.html --labels {HAPPO}", "--labels"),
        ('runs --out r.html --labels {"HAPPO":1}', "'HAPPO' a text"),
    ],
)
def test_bad_usage(harl, words, cause):
    write_run(harl.folder / "runs/a", [1])
    (harl.folder / "empty").mkdir()
    assert cause in harl.refuses("report", *words.split())
    assert not list(harl.folder.glob("r[._]*"))
