"""Records single steps of the MuJoCo tasks into tests/data/mujoco, one file for each scenario.

HARL is a checkout of PKU-MARL/HARL; the recordings were made with its commit d539bad.

    pip install mujoco==3.12.0 gymnasium==1.3.0 gymnasium-robotics==1.4.2 gym==0.23.1 jinja2
    python tools/record/mujoco_tasks.py HARL
"""

import argparse
import importlib
import itertools
import json
from pathlib import Path
from typing import Any

from mujoco_originals import Gym, Gymnasium, Harl, Original, Robotics

np = importlib.import_module("numpy")

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "data" / "mujoco"
PARTITIONS = {
    "Ant": ["2x4", "2x4d", "4x2", "8x1"],
    "HalfCheetah": ["2x3", "3x2", "6x1"],
    "Hopper": ["3x1"],
    "Humanoid": ["9|8", "17x1"],
    "HumanoidStandup": ["9|8", "17x1"],
    "Swimmer": ["2x1"],
    "Walker2d": ["2x3", "3x2", "6x1"],
}
# All of mjData that a step and its reward depend on.
FIELDS = ["qpos", "qvel", "qacc_warmstart", "xpos", "xipos"]
# The root's upward velocity and the spread of the joints' velocities that an episode is given, so
# that bodies also rise too high, hit the floor hard and exceed the speed limits.
LAUNCHES = [(0, 0), (6, 0), (-12, 0), (0, 15), (0, 40)]
TIME_LIMIT = 1000
STEPS_LEFT = 60
RESETS = 2000

Case = dict[str, Any]


def rounded(values: Any) -> list[float]:
    """Zeros, of which there are many, are written without a decimal point."""
    return [round(float(value), 6) or 0 for value in np.ravel(values)]


def height_index(data: Any) -> int:
    """Planar bodies have x, z and pitch first; the others x, y and z."""
    return 1 if len(data.qpos) == len(data.qvel) else 2


def record_step(original: Original, steps: int, dice: Any) -> Case:
    """One step of random actions, after `steps` steps of an episode."""
    data = original.data
    original.set_elapsed(steps)
    # The original goes on from the rounded state, so rounding adds no error to the step.
    before = {field: rounded(getattr(data, field)) for field in FIELDS}
    for field, values in before.items():
        getattr(data, field).flat = values
    actions = [dice.uniform(-reach, reach).round(3) for reach in original.reaches]
    step = original.step([action.astype(np.float32) for action in actions])
    assert not data.warning.number.any(), "the original diverged"
    return {
        "steps": steps,
        "before": before,
        "actions": [rounded(action) for action in actions],
        "obs": [rounded(observation) for observation in step.observations],
        "state": None if step.state is None else rounded(step.state),
        "reward": round(float(step.reward), 6),
        "terminated": bool(step.terminated),
        "truncated": bool(step.truncated),
        "contacts": int(data.ncon),
        "force": round(float(np.abs(data.qfrc_constraint).max())),
    }


def play(original: Original, seed: int, lift: float, spread: float) -> list[Case]:
    """From near the time limit to the end of the episode."""
    dice = np.random.default_rng(seed)
    original.reset(seed)
    data = original.data
    # The Swimmer diverges in its fluid at speeds that its motors cannot reach.
    if original.limit.unwrapped.model.opt.density == 0:
        data.qvel[height_index(data)] += lift
        data.qvel[-len(data.ctrl) :] += dice.uniform(-spread, spread, len(data.ctrl))
    cases = []
    for steps in range(TIME_LIMIT - STEPS_LEFT, TIME_LIMIT):
        cases.append(record_step(original, steps, dice))
        if cases[-1]["terminated"]:
            break
    return cases


def edges_of_health(original: Original) -> list[Case]:
    """Scans the start's height, pitch and speed, and keeps the steps either side of each ending.

    They are the last steps before the time limit.
    """
    scans = [("qpos", height_index(original.data), np.arange(-1.5, 2.2, 0.005))]
    if height_index(original.data) == 1:
        scans += [("qpos", 2, np.arange(-1.2, 1.2, 0.005)), ("qvel", 0, np.arange(90, 110, 0.5))]
    cases = []
    for field, index, values in scans:
        scanned = []
        for value in values:
            original.reset(0)
            getattr(original.data, field)[index] = value
            scanned.append(record_step(original, TIME_LIMIT - 1, np.random.default_rng(0)))
        for one, other in itertools.pairwise(scanned):
            if one["terminated"] != other["terminated"]:
                cases += [one, other]
    return cases


def hardest(cases: list[Case]) -> Case:
    return max(cases, key=lambda case: (case["contacts"] > 0, case["force"]))


def record_single_agent(original: Original, scenario: str) -> dict[str, Any]:
    """Of each episode: the first step, the hardest contact, and the last two."""
    cases = edges_of_health(original)
    for seed, launch in enumerate(LAUNCHES):
        episode = play(original, seed, *launch)
        chosen = [episode[0], hardest(episode), *episode[-2:]]
        cases += {case["steps"]: case for case in chosen}.values()
    starts = np.array([original.reset(seed) for seed in range(RESETS)])
    return {
        **task("gym", {"scenario": scenario}, original, cases),
        "reset_quantiles": [
            rounded(row) for row in np.quantile(starts, [0.02, 0.25, 0.75, 0.98], axis=0)
        ],
    }


def record_agents(original: Original, env_args: dict[str, Any]) -> dict[str, Any]:
    """The hardest contact of a fast episode and, unless the agents are many, its ending."""
    episode = play(original, 10 + env_args.get("agent_obsk", 0), 0, 20)
    cases = [hardest(episode)]
    if len(original.bounds) < 17:
        cases += [episode[-1]] if len(original.data.qpos) > 9 else [episode[0], episode[-1]]
    return task("mamujoco", env_args, original, cases)


def task(
    family: str, env_args: dict[str, Any], original: Original, cases: list[Case]
) -> dict[str, Any]:
    bounds = [rounded(bound) for bound in original.bounds]
    return {"family": family, "env_args": env_args, "action_bounds": bounds, "cases": cases}


def main() -> None:
    parser = argparse.ArgumentParser(description="Records the MuJoCo tasks.")
    parser.add_argument("harl", type=Path, help="a checkout of PKU-MARL/HARL")
    checkout = parser.parse_args().harl
    FOLDER.mkdir(parents=True, exist_ok=True)
    for body, partitions in PARTITIONS.items():
        v2, v5 = f"{body}-v2", f"{body}-v5"
        tasks = {
            v2: [record_single_agent(Gym(v2), v2)],
            v5: [record_single_agent(Gymnasium(v5), v5)],
        }
        for partition in partitions:
            env_args: dict[str, Any] = {"scenario": v2, "agent_conf": partition}
            tasks[v2].append(record_agents(Harl(checkout, v2, partition), env_args))
            for depth in (0, 1, 3):
                env_args = {"scenario": v5, "agent_conf": partition, "agent_obsk": depth}
                tasks[v5].append(record_agents(Robotics(body, partition, depth), env_args))
        for scenario, recorded in tasks.items():
            content = json.dumps(recorded, separators=(",", ":"))
            (FOLDER / f"{scenario}.json").write_text(content + "\n")


if __name__ == "__main__":
    main()
