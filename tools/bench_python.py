"""Compares pyharl's speed with the command line's, in runs that alternate.

After tools/test, with the tests' Python: PYTHONPATH=build/python python tools/bench_python.py
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONFIG = ROOT / "configs/quickstart.json"
OPTIONS = {"use_eval": False, "torch_threads": 2}
PROGRAM = """
import json, runpy, sys, pyharl
runpy.run_path(sys.argv[1])
print(json.dumps(pyharl.train(sys.argv[2], quiet=True, **json.loads(sys.argv[3])).summary))
"""


def train(in_python: bool, algo: str, steps: int) -> tuple[float, str]:
    """The steps a second, and the hash of the weights."""
    with tempfile.TemporaryDirectory() as folder:
        options = {**OPTIONS, "algo": algo, "num_env_steps": steps, "run_dir": folder}
        words: list[str | Path]
        if in_python:
            example = ROOT / "python/examples/dual_clip.py"
            words = [sys.executable, "-c", PROGRAM, example, CONFIG, json.dumps(options)]
        else:
            words = [ROOT / "build/bin/harl", "train", CONFIG]
            words += [f"--{key}={value}" for key, value in options.items()]
            if algo == "dual_clip":
                words += ["--plugin", ROOT / "build/examples/dual_clip.so"]
        summary = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)
    return summary["env_steps"] / summary["train_seconds"], summary["weights_sha256"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--steps", type=int, default=200_000)
    args = parser.parse_args()
    print("| Algorithm | C++, steps/s | Python, steps/s | Ratio | Its range | Same weights |")
    print("| --- | --- | --- | --- | --- | --- |")
    for algo in ("happo", "dual_clip"):
        speeds: dict[bool, list[float]] = {False: [], True: []}
        hashes = set()
        for number in range(args.rounds):
            for in_python in (number % 2 == 0, number % 2 == 1):
                speed, weights = train(in_python, algo, args.steps)
                speeds[in_python].append(speed)
                hashes.add(weights)
        ratios = [ours / theirs for ours, theirs in zip(speeds[True], speeds[False], strict=True)]
        native, hosted = (statistics.median(speeds[side]) for side in (False, True))
        print(
            f"| {algo} | {native:,.0f} | {hosted:,.0f} | {statistics.median(ratios):.3f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} | {'yes' if len(hashes) == 1 else 'no'} |"
        )


if __name__ == "__main__":
    main()
