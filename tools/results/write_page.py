"""Rewrites the tables and curves of docs/results.md from the runs kept in docs/results.

tools/build harl_programs && python3 tools/results/write_page.py
"""

import argparse
import csv
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from kept_runs import unpack

ROOT = Path(__file__).resolve().parents[2]
#: A suite's table stands between these two lines of the page.
TABLE = re.compile(r"(<!-- table of (\w+) -->\n)(?:(?:\|.*)?\n)*(<!-- end -->)")

Row = dict[str, str]
#: By task and method.
Published = dict[tuple[str, str], str]


@dataclass(frozen=True)
class Layout:
    """How a suite is shown."""

    metric: str = "return"
    decimals: int = 1
    #: The config that trains a row's weights, below `configs`; empty if no one file does.
    config: str = ""
    #: The heading of the figures in published.csv; empty if its tasks have none.
    published_as: str = "Published"
    #: A race is to this share of the published return, and is drawn against time; 0 if it is none.
    race_to: float = 0
    #: Whose published return a race is to, if not its own method's.
    race_against: str = ""
    #: How far a race's target may have been misread.
    reading_error: float = 0


LAYOUTS = {
    "mpe": Layout(config="pettingzoo_mpe/{task}/{algo}.json"),
    "mujoco": Layout(decimals=0, config="mamujoco/{task}/{algo}.json"),
    "time_limits": Layout(published_as=""),
    "smax": Layout(metric="win_rate", decimals=2, config="smax/{task}/tuned.json"),
    "lbf": Layout(decimals=2, config="lbf/{task}/{algo}.json"),
    "rware": Layout(config="rware/{task}/{algo}.json"),
    "overcooked": Layout(config="overcooked/{task}/{algo}.json", published_as="JaxMARL"),
    "mat_spread": Layout(published_as=""),
    "mat_smax": Layout(metric="win_rate", decimals=3, published_as=""),
    "varying_team": Layout(published_as=""),
    "sde": Layout(published_as=""),
    "connect_four": Layout(decimals=2, published_as=""),
    "hanabi": Layout(published_as=""),
    "fast": Layout(race_to=1, race_against="HAPPO", reading_error=1),
    "fast_grids": Layout(decimals=2, race_to=0.9),
}


def read_csv(file: Path) -> list[Row]:
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


@dataclass
class Group:
    """One method's seeds on one task, as rows of the tables that `harl report` writes."""

    final: Row
    runs: list[Row]
    curves: list[Row]
    machines: set[str]

    def seconds_to_reach(self, target: float) -> list[float]:
        """For each seed, the time of its first evaluation that is as high; infinite if none is."""
        high = [point for point in self.curves if float(point["return"]) >= target]
        return [
            min((float(p["wall_s"]) for p in high if p["seed"] == run["seed"]), default=math.inf)
            for run in self.runs
        ]

    def mean_seconds(self) -> float:
        return statistics.mean(float(run["wall_s"]) for run in self.runs)


def machine_of(run: Path) -> str:
    summary = json.loads((run / "summary.json").read_text())
    return f"{summary['processor']} x {summary['threads']}"


def report_on(program: Path, suite: Path, layout: Layout) -> list[Group]:
    """Also replaces the suite's figure."""
    with tempfile.TemporaryDirectory() as folder:
        sweep = Path(folder, suite.name)
        unpack(suite, sweep)
        flags = ["--episodes", "0", "--metric", layout.metric, "--band", "range"]
        flags += ["--formats", "svg", "--task_names", "environment"]
        command = [str(program), "report", str(sweep), *flags, "--out", f"{folder}/report.html"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        files = Path(folder, "report_files")
        figure = "curves-time.svg" if layout.race_to else "curves-steps.svg"
        suite.with_suffix(".svg").write_bytes((files / figure).read_bytes())
        finals, runs, curves = (read_csv(files / f"{n}.csv") for n in ("final", "runs", "curves"))
        # A report names the runs from the folder that they share.
        shared = Path(os.path.commonpath([f.parents[1] for f in sweep.rglob("summary.json")]))
        machines = {run["folder"]: machine_of(shared / run["folder"]) for run in runs}

    def group(final: Row) -> Group:
        def own(rows: list[Row]) -> list[Row]:
            return [r for r in rows if (r["task"], r["method"]) == (final["task"], final["method"])]

        return Group(final, own(runs), own(curves), {machines[run["folder"]] for run in own(runs)})

    return [group(final) for final in finals]


def score_cells(group: Group, decimals: int) -> Row:
    def shown(number: str) -> str:
        return f"{float(number):.{decimals}f}"

    low, high = group.final["mean_low"], group.final["mean_high"]
    return {
        "Ours": f"**{shown(group.final['mean'])}**",
        "95% interval": f"{shown(low)} to {shown(high)}" if low else "",
        "Seeds 1, 2, ...": ", ".join(shown(run["score"]) for run in group.runs),
    }


def command_of(group: Group, config: str) -> str:
    """Every suite's seeds count from 1."""
    file = config.format(task=group.final["task"], algo=group.final["method"].split()[0].lower())
    return f"harl train configs/{file}" + f" --seeds 1-{len(group.runs)}" * (len(group.runs) > 1)


def comparison_row(group: Group, published: Published, layout: Layout) -> Row:
    task, method = group.final["task"], group.final["method"]
    beside = published.get((task, method.split()[0]), "")
    return {
        "Task": task,
        "Method": method,
        **({layout.published_as: beside} if layout.published_as else {}),
        **score_cells(group, layout.decimals),
        "Million steps": f"{max(float(point['env_steps']) for point in group.curves) / 1e6:.3g}",
        "Minutes": f"{group.mean_seconds() / 60:.1f}",
        "Cores": ", ".join(sorted(group.machines)),
        **({"Command": f"`{command_of(group, layout.config)}`"} if layout.config else {}),
    }


def race_row(group: Group, published: Published, layout: Layout) -> Row:
    method = layout.race_against or group.final["method"].split()[0]
    target = layout.race_to * float(published[group.final["task"], method])
    seconds = group.seconds_to_reach(target)
    error = layout.reading_error
    nearby = [statistics.median(group.seconds_to_reach(target + by)) for by in (-error, error)]
    scores = score_cells(group, layout.decimals)

    def shown(times: list[float]) -> str:
        return ", ".join(f"{time:.1f}" if math.isfinite(time) else "never" for time in times)

    return {
        "Task": group.final["task"],
        "Target": f"{target:.3g}",
        "Median seconds to it": f"**{shown([statistics.median(seconds)])}**",
        "Seeds 1, 2, ...": shown(seconds),
        **({f"Medians for a target {error} lower, {error} higher": shown(nearby)} if error else {}),
        "Whole run, seconds": f"{group.mean_seconds():.0f}",
        "Final return": scores["Ours"].strip("*"),
        "95% interval": scores["95% interval"],
        "Cores": ", ".join(sorted(group.machines)),
    }


def markdown(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def table_of(program: Path, suite: Path) -> str:
    rows = read_csv(suite.with_name("published.csv"))
    published = {(row["task"], row["method"]): row["value"] for row in rows}
    layout = LAYOUTS.get(suite.name, Layout())

    def row(group: Group) -> Row:
        if layout.race_to:
            return race_row(group, published, layout)
        return comparison_row(group, published, layout)

    return markdown([row(group) for group in report_on(program, suite, layout)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/harl")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    args = parser.parse_args()

    def rewritten(match: re.Match[str]) -> str:
        table = table_of(args.program, args.docs / "results" / match[2])
        return f"{match[1]}\n{table}\n{match[3]}"

    page = args.docs / "results.md"
    try:
        old = page.read_text()
        if len(TABLE.findall(old)) != old.count("<!-- table of "):
            sys.exit(f"{page} has a table that <!-- end --> does not follow")
        page.write_text(TABLE.sub(rewritten, old))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot rewrite {page}: {error}")


if __name__ == "__main__":
    main()
