"""Runs `harl bench` on variants of the reference workload in turn, and prints their medians.

tools/build harl_programs harl_examples && python3 tools/bench_variants.py
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HARL = [str(ROOT / "build/bin/harl")]
TWO_RANKS = [str(ROOT / "tools/mpirun"), "-n", "2"]
DUAL_CLIP = ["--plugin", str(ROOT / "build/examples/dual_clip.so"), "--algo", "dual_clip"]
MINIBATCHES = ["--actor_num_mini_batch", "4", "--critic_num_mini_batch", "4"]

#: Each variant's program, and its flags. The first is what the others are compared with.
VARIANTS = {
    "One thread": (HARL, ["--torch_threads", "1"]),
    "Two threads": (HARL, []),
    "Two ranks of one thread": (TWO_RANKS, ["--torch_threads", "1"]),
    "bf16": (HARL, ["--precision", "bf16"]),
    "Dual-clip plugin": (HARL, DUAL_CLIP),
    "200 environments": (HARL, ["--n_rollout_threads", "200"]),
    "30 agents": (HARL, ["--N", "30", "--num_env_steps", "60000"]),
    "Box actions": (HARL, ["--continuous_actions", "true"]),
    "FP critic": (HARL, ["--state_type", "FP"]),
    "Shared actor": (HARL, ["--share_param", "true"]),
    "Four minibatches": (HARL, MINIBATCHES),
}


def measure(program: list[str], flags: list[str]) -> dict[str, float]:
    threads = [] if "--torch_threads" in flags else ["--torch_threads", "2"]
    command = [*program, "bench", "--json", "--network", "mlp", "--rounds", "1", *threads, *flags]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    keys = ("steps_per_s", "mflop_per_step", "share_of_peak")
    return {key: report["mlp"][key] for key in keys} | {"memory": report["peak_memory_mb"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--first", type=int, help="only this many of the variants")
    args = parser.parse_args()
    names = list(VARIANTS)[: args.first]
    rounds: list[dict[str, dict[str, float]]] = []
    for number in range(args.rounds):
        print(f"round {number + 1}", file=sys.stderr)
        rounds.append({name: measure(*VARIANTS[name]) for name in names})

    first = names[0]
    print("| Variant | Steps/s | Against the first | MFLOP a step | Share of peak | Memory, MB |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in names:
        median = {key: statistics.median(r[name][key] for r in rounds) for key in rounds[0][name]}
        ratio = statistics.median(r[name]["steps_per_s"] / r[first]["steps_per_s"] for r in rounds)
        print(
            f"| {name} | {median['steps_per_s']:,.0f} | {ratio:.2f} "
            f"| {median['mflop_per_step']:.2f} | {median['share_of_peak']:.0%} "
            f"| {median['memory']:.0f} |"
        )


if __name__ == "__main__":
    main()
