"""Small sweeps, and readers of what they write."""

import json
from pathlib import Path

from runs import read_json

#: 100 steps an update, and an evaluation after every second.
SMALL = dict(hidden_sizes=16, n_rollout_threads=5, episode_length=20, num_env_steps=800)
SMALL |= dict(eval_interval=2, log_interval=1, eval_episodes=4, use_linear_lr_decay=True)
SPREAD = {"name": "spread", "scenario": "simple_spread_v2", "continuous_actions": False}


def write_sweep(harl, settings=None, **keys):
    """Returns the command that runs it."""
    content = {"tasks": [SPREAD], "settings": SMALL | (settings or {})} | keys
    (harl.folder / "s.json").write_text(json.dumps(content))
    return ["sweep", "s.json"]


def summaries(folder):
    """By the job's name."""
    runs = folder / "runs"
    return {str(s.parent.relative_to(runs)): read_json(s) for s in runs.rglob("summary.json")}


def outcomes(folder):
    keys = ("status", "env_steps", "weights_sha256", "best_eval_return")
    return {job: [summary[key] for key in keys] for job, summary in summaries(folder).items()}


def decisions(folder):
    keys = ("rank", "algo", "setting", "status", "rung", "score", "score_std", "env_steps")
    return [[row[key] for key in keys] for row in read_json(folder / "ranking.json")["ranking"]]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def children(process):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == process.pid:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found
