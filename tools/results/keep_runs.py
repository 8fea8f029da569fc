"""Copies a sweep's finished runs to docs/results, without their weights and training figures.

python3 tools/results/keep_runs.py results/sweeps/mpe --processor "Zen 3"
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

KEPT_RESULTS = Path(__file__).resolve().parents[2] / "docs/results"
#: With this file, a copy of the kept runs is a sweep's folder, and the sweep skips them.
SWEEP_MARKER = ".sweep.json"
KEPT_FIGURES = ("env_steps", "wall_s", "eval/return", "eval/win_rate")


def evaluations(metrics: Path) -> str:
    lines = (json.loads(line) for line in metrics.read_text().splitlines())
    kept = (
        {key: round(line[key], 3) for key in KEPT_FIGURES if key in line}
        for line in lines
        if "eval/return" in line
    )
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in kept)


def keep_run(run: Path, copy: Path, processor: str) -> str:
    """What became of the run. A kept run is never replaced by a later try."""
    if (copy / "summary.json").exists():
        return "already kept"
    summary = json.loads((run / "summary.json").read_text())
    if summary["status"] != "finished":
        return "not finished"
    curve = evaluations(run / "metrics.jsonl")
    copy.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(run / "config.json", copy / "config.json")
    (copy / "metrics.jsonl").write_text(curve)
    summary["processor"] = processor
    (copy / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return "kept"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path, help="the folder of a sweep, named as its suite")
    parser.add_argument("--processor", required=True, help="what the runs were timed on")
    parser.add_argument("--into", type=Path, default=KEPT_RESULTS)
    args = parser.parse_args()
    sweep = args.sweep.resolve()
    if not (sweep / SWEEP_MARKER).is_file():
        sys.exit(f"{args.sweep} is not the folder of a sweep: it has no {SWEEP_MARKER}")
    for summary in sorted(sweep.glob("runs/*/*/*/seed-*/summary.json")):
        name = summary.parent.relative_to(sweep.parent)
        try:
            outcome = keep_run(summary.parent, args.into / name, args.processor)
        except (OSError, ValueError, KeyError) as error:
            sys.exit(f"cannot keep {summary.parent}: {error!r}")
        if outcome == "kept":
            shutil.copy(sweep / SWEEP_MARKER, args.into / sweep.name)
        print(f"{outcome}: {name}")


if __name__ == "__main__":
    main()
