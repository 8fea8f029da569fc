"""Times training against a pool of 32 beside training against one frozen opponent.

python3 tools/bench_pool.py [--rounds N]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
#: Each task's options, the agent that does not learn, and the steps that are timed.
TASKS = {
    "tag": (["--scenario", "simple_tag_v4"], "agent_0", 400_000),
    "connect four": ([str(ROOT / "configs/connect_four/self_play.json")], "player_1", 2_000_000),
}
SNAPSHOTS = {"self_play": "true", "pool_size": "32", "pool_interval": "1"}


def steps_per_second(task: list[str], folder: Path, **options: object) -> float:
    words = [word for key, value in options.items() for word in (f"--{key}", str(value))]
    command = [str(ROOT / "build/bin/harl"), "train", *task, "--use_eval", "false", *words]
    done = subprocess.run([*command, "--run_dir", str(folder)], capture_output=True, check=True)
    summary = json.loads(done.stdout)
    return float(summary["env_steps"] / summary["train_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    for name, (task, opponent, steps) in TASKS.items():
        with tempfile.TemporaryDirectory() as temporary:
            source = Path(temporary, "source")
            steps_per_second(task, source, num_env_steps=300_000, **SNAPSHOTS)
            one = {"frozen": json.dumps({opponent: str(source)}), "self_play": "false"}
            pool = {"pool_share": 1, "pool_sampling": "uniform"}
            ways: dict[str, dict[str, object]] = {
                "one frozen opponent": {**one},
                "32 opponents": {**one, **pool, "opponents": f"{source}@pool"},
                "32 snapshots, and a new one at each update": {**one, **pool, **SNAPSHOTS},
            }
            speeds: dict[str, list[float]] = {way: [] for way in ways}
            for number in range(rounds):
                for way, options in ways.items():
                    folder = Path(temporary, f"{way} {number}")
                    speeds[way].append(
                        steps_per_second(task, folder, num_env_steps=steps, **options)
                    )
        medians = {way: statistics.median(each) for way, each in speeds.items()}
        for way, median in medians.items():
            share = median / medians["one frozen opponent"]
            print(f"{name}, {way}: {median:,.0f} steps/s, {share:.0%}")


if __name__ == "__main__":
    main()
