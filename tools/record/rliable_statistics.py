"""Records rliable's statistics of made-up scores into tests/data/rliable.json.

pip install rliable==1.2.0 arch==7.2.0 'pandas<3'
python tools/record/rliable_statistics.py
"""

import importlib
import itertools
import json
from pathlib import Path
from typing import Any

np = importlib.import_module("numpy")
library = importlib.import_module("rliable.library")
metrics = importlib.import_module("rliable.metrics")

FILE = Path(__file__).resolve().parents[2] / "tests" / "data" / "rliable.json"
METHODS = ["happo", "hatrpo", "mappo"]
THRESHOLDS = [step / 100 for step in range(0, 101, 5)]
# Runs, tasks, and the decimals of a score. A quarter of 6, 35 or 15 runs is not a whole number, and
# one decimal makes ties.
CASES = {"small": (3, 2, 4), "even": (10, 4, 4), "odd": (7, 5, 4), "ties": (5, 3, 1)}
AGGREGATES = {
    "iqm": metrics.aggregate_iqm,
    "median": metrics.aggregate_median,
    "mean": metrics.aggregate_mean,
    "optimality_gap": metrics.aggregate_optimality_gap,
}


def with_ends(values: dict[str, Any], intervals: dict[str, Any]) -> dict[str, Any]:
    """For each key, a [value, low, high] for each of its statistics."""
    return {key: np.vstack([values[key], intervals[key]]).T.round(9).tolist() for key in values}


def record_case(runs: int, tasks: int, decimals: int) -> dict[str, Any]:
    """Scores are [run][task], and already normalised."""
    difficulty = np.random.uniform(-0.2, 0.2, tasks)
    scores = {
        method: np.random.normal(0.6 - 0.08 * index + difficulty, 0.15, (runs, tasks))
        .clip(0, 1)
        .round(decimals)
        for index, method in enumerate(METHODS)
    }
    aggregates = library.get_interval_estimates(
        scores, lambda drawn: np.array([each(drawn) for each in AGGREGATES.values()]), reps=20_000
    )
    pairs = {f"{x},{y}": (scores[x], scores[y]) for x, y in itertools.combinations(METHODS, 2)}
    improvements = library.get_interval_estimates(
        pairs, metrics.probability_of_improvement, reps=2_000
    )
    return {
        "scores": {method: table.tolist() for method, table in scores.items()},
        "aggregates": with_ends(*aggregates),
        "improvement": with_ends(*improvements),
        "profiles": with_ends(*library.create_performance_profile(scores, THRESHOLDS)),
    }


def main() -> None:
    np.random.seed(1)
    cases = {name: record_case(*shape) for name, shape in CASES.items()}
    document = {"aggregates": list(AGGREGATES), "thresholds": THRESHOLDS, "cases": cases}
    FILE.write_text(json.dumps(document, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
