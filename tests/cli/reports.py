"""Made-up run folders with known curves, and readers of a report."""

import csv
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

from runs import read_json

SVG = "{http://www.w3.org/2000/svg}"


def write_run(folder, returns, algo="happo", seed=1, task=None, steps=None, **options):
    """A run without weights. `task` is its env_args, and `options` have bare names."""
    status = options.pop("status", "finished")
    source = options.pop("source", "eval")
    steps = steps or [100 * (index + 1) for index in range(len(returns))]
    config = {
        "format_version": 1,
        "main_args": {"algo": algo, "env": options.pop("env", "memory")},
        "algo_args": {"seed": {"seed": seed}},
        "env_args": task or {},
    }
    sections = {"exp_name": None, "torch_threads": "device", "eval_interval": "train"}
    sections["eval_actions"] = "eval"
    for key, value in options.items():
        section = sections.get(key, "algo" if key == "entropy_coef" else "model")
        (config["algo_args"].setdefault(section, {}) if section else config["main_args"])[key] = (
            value
        )
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    lines = (
        {"env_steps": step, "wall_s": step / 50, f"{source}/return": value}
        for step, value in zip(steps, returns, strict=True)
    )
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    if status:
        summary = {"status": status, "env_steps": steps[-1], "train_seconds": steps[-1] / 50}
        if status == "failed":
            summary["error"] = "the loss is nan"
        (folder / "summary.json").write_text(json.dumps(summary))
    return folder


class Report(HTMLParser):
    """Runs `harl report`, and reads what it wrote."""

    def __init__(self, harl, *args, episodes=0, formats="svg"):
        super().__init__()
        flags = ["--episodes", episodes, *(["--formats", formats] if formats else [])]
        result = harl("report", *(args or ["runs"]), *flags, "--out", "out/r.html")
        assert result.stdout == "out/r.html\n"
        self.log = result.stderr
        self.page = harl.folder / "out/r.html"
        self.folder = harl.folder / "out/r_files"
        self.elements, self.words = [], []
        self.feed(self.page.read_text())
        self.text = "\n".join(self.words)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.words.append(data)

    def says(self, *parts):
        """Whether one passage of the page has all the parts."""
        return any(all(part in passage for part in parts) for passage in self.words)

    def table(self, name):
        with (self.folder / f"{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def column(self, name, key):
        return [row[key] for row in self.table(name)]

    def file(self, name):
        return (self.folder / name).read_text()

    def words_in(self, figure):
        """The texts that an SVG file shows."""
        tree = ElementTree.parse(self.folder / f"{figure}.svg")
        return [element.text for element in tree.iter(SVG + "text")]

    def marl_eval(self):
        return read_json(self.folder / "marl-eval.json")


def edit_json(file, change):
    document = read_json(file)
    change(document)
    file.write_text(json.dumps(document))


def keep_lines(file, kept):
    """`kept` is a slice, or the numbers of lines."""
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[kept] if isinstance(kept, slice) else [lines[n] for n in kept]))


def estimate(row, key):
    return [float(row[key + end]) for end in ("", "_low", "_high")]
