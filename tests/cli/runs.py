"""Small runs, and readers of what they write."""

import json
import time

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def flags(**options):
    return [word for key, value in options.items() for word in (f"--{key}", str(value))]


def small(**options):
    """Spread with 100 steps an update."""
    usual = dict(hidden_sizes=16, n_rollout_threads=5, episode_length=20, num_env_steps=1200)
    usual |= dict(continuous_actions=False, eval_interval=5, log_interval=2)
    return flags(**usual | options)


def read_json(path):
    return json.loads(path.read_text())


def metrics(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def is_time(key):
    return key == "wall_s" or key.startswith("time/")


def events(run):
    """Each tag's (step, value) pairs, as TensorBoard reads them."""
    reader = EventAccumulator(str(run / "logs"), size_guidance={"scalars": 0}).Reload()
    tags = reader.Tags()["scalars"]
    return {tag: [(event.step, event.value) for event in reader.Scalars(tag)] for tag in tags}


def results(run):
    """All that a run wrote, times aside."""
    summary = read_json(run / "summary.json")
    return {
        "summary": [summary[key] for key in ("status", "weights_sha256", "best_eval_return")],
        "metrics": [{k: v for k, v in line.items() if not is_time(k)} for line in metrics(run)],
        "progress": (run / "progress.txt").read_text(),
        "events": {tag: pairs for tag, pairs in events(run).items() if not is_time(tag)},
        "models": contents(run / "models"),
    }


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def checkpoints(run):
    return sorted((run / "checkpoints").glob("*.safetensors"))


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)
