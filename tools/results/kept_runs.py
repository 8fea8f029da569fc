"""Keeps a sweep's finished runs in docs/results, and makes a sweep's folder of them again.

    python3 tools/results/kept_runs.py keep results/sweeps/mpe --processor "Zen 3"
    python3 tools/results/kept_runs.py unpack docs/results/mpe results/sweeps/mpe

A run is kept as one file, `seed-N.json`, with its summary and its evaluations. The seeds of a
method share the `config.json` beside them.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any

KEPT_RESULTS = Path(__file__).resolve().parents[2] / "docs/results"
#: With this file, unpacked runs are a sweep's folder, and the sweep skips them.
SWEEP_MARKER = ".sweep.json"
KEPT_FIGURES = ("env_steps", "wall_s", "eval/return", "eval/win_rate")

Json = dict[str, Any]


def read(file: Path) -> Json:
    content: Json = json.loads(file.read_text())
    return content


def write_by_keys(file: Path, content: Json) -> None:
    """One line for each key."""
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def curve_of(metrics: Path) -> Json:
    lines = [line for line in map(json.loads, metrics.open()) if "eval/return" in line]
    return {key: [round(line[key], 3) for line in lines] for key in KEPT_FIGURES if key in lines[0]}


def learning_options(config: Json) -> list[Json]:
    sections = ("train", "eval", "model", "algo")
    return [config["env_args"], *(config["algo_args"].get(name, {}) for name in sections)]


def keep_run(run: Path, file: Path, processor: str) -> str:
    """What became of the run. A kept run is never replaced by a later try."""
    if file.exists():
        return "already kept"
    summary = read(run / "summary.json")
    if summary["status"] != "finished":
        return "not finished"
    config, shared = read(run / "config.json"), file.with_name("config.json")
    curve = curve_of(run / "metrics.jsonl")
    if not shared.exists():
        write_by_keys(shared, config)
    for kept, own in zip(learning_options(read(shared)), learning_options(config), strict=True):
        if differing := [key for key in kept if key in own and kept[key] != own[key]]:
            raise ValueError(f"its {', '.join(differing)} differ from those of {shared}")
    summary.pop("time", None)
    write_by_keys(file, {"summary": {"processor": processor} | summary, **curve})
    return "kept"


def keep(sweep: Path, into: Path, processor: str) -> None:
    if not (sweep / SWEEP_MARKER).is_file():
        sys.exit(f"{sweep} is not the folder of a sweep: it has no {SWEEP_MARKER}")
    for summary in sorted(sweep.glob("runs/*/*/*/seed-*/summary.json")):
        name = summary.parent.relative_to(sweep / "runs")
        try:
            outcome = keep_run(summary.parent, into / f"{name}.json", processor)
        except (OSError, ValueError, LookupError) as error:
            sys.exit(f"cannot keep {summary.parent}: {error!r}")
        if outcome == "kept":
            shutil.copy(sweep / SWEEP_MARKER, into)
        print(f"{outcome}: {name}")


def unpack(suite: Path, sweep: Path) -> None:
    """The folder must be new, so that no run of the user's is overwritten."""
    marker = (suite / SWEEP_MARKER).read_text()
    sweep.mkdir(parents=True)
    (sweep / SWEEP_MARKER).write_text(marker)
    for file in suite.glob("*/*/*/seed-*.json"):
        run = sweep / "runs" / file.relative_to(suite).with_suffix("")
        curve, config = read(file), read(file.with_name("config.json"))
        config["algo_args"]["seed"]["seed"] = int(file.stem.removeprefix("seed-"))
        write_by_keys(run / "config.json", config)
        write_by_keys(run / "summary.json", curve.pop("summary"))
        points = (dict(zip(curve, row, strict=True)) for row in zip(*curve.values(), strict=True))
        (run / "metrics.jsonl").write_text("".join(json.dumps(point) + "\n" for point in points))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    keeping = commands.add_parser("keep")
    keeping.add_argument("sweep", type=Path, help="the folder of a sweep, named as its suite")
    keeping.add_argument("--processor", required=True, help="what the runs were timed on")
    keeping.add_argument("--into", type=Path, default=KEPT_RESULTS)
    unpacking = commands.add_parser("unpack")
    unpacking.add_argument("suite", type=Path, help="a folder in docs/results")
    unpacking.add_argument("sweep", type=Path, help="a new folder")
    args = parser.parse_args()
    if args.command == "keep":
        keep(args.sweep.resolve(), args.into / args.sweep.resolve().name, args.processor)
        return
    try:
        unpack(args.suite, args.sweep)
    except OSError as error:
        sys.exit(f"cannot unpack {args.suite}: {error}")


if __name__ == "__main__":
    main()
