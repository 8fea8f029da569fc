"""Sends a run's metrics.jsonl to a logger as it grows, until standard input closes.

`python -c` runs it, with the logger's name, the run folder and the project. The run's record is
`logs/<logger>.json`: its id, and the last step sent. A resumed run writes the lines after its
checkpoint again, with the same values, so those are not sent twice.
"""

# ruff: noqa: E402
from __future__ import annotations

import sys

# `-c` puts the current folder first, and that may be someone else's run folder.
sys.path[:] = [entry for entry in sys.path if entry]

import fcntl
import importlib
import json
import os
import select
import signal
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SECONDS_BETWEEN_LOOKS = 2


def leaves(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A config's options under the names that the command line takes."""
    for key, value in document.items():
        if key == "algo_args":
            for section in value.values():
                yield from leaves(section, prefix)
        elif isinstance(value, dict) and value:
            yield from leaves(value, prefix if key.endswith("_args") else f"{prefix}{key}.")
        elif key != "callable_description":
            yield prefix + key, value


def run_name(options: dict[str, Any]) -> str:
    return f"{options['exp_name']}-{options['algo']}-seed-{options['seed']}"


class WeightsAndBiases:
    def __init__(self, folder: Path, project: str, options: dict[str, Any], known: str) -> None:
        os.environ.setdefault("WANDB_SILENT", "true")
        wandb: Any = importlib.import_module("wandb")
        self.id = known or uuid.uuid4().hex[:16]
        self.run = wandb.init(
            project=project,
            id=self.id,
            resume="allow",
            name=os.environ.get("WANDB_NAME", run_name(options)),
            dir=os.environ.get("WANDB_DIR", folder / "logs"),
        )
        self.run.config.update(options, allow_val_change=True)

    def send(self, steps: list[tuple[int, dict[str, float]]]) -> None:
        for step, metrics in steps:
            self.run.log(metrics, step=step, commit=True)

    def finish(self, status: str) -> None:
        self.run.finish(exit_code=0 if status == "finished" else 1)


class MLflow:
    def __init__(self, folder: Path, project: str, options: dict[str, Any], known: str) -> None:
        mlflow: Any = importlib.import_module("mlflow")
        self.entities = mlflow.entities
        self.client = mlflow.MlflowClient()
        if known:
            self.id = known
            self.client.update_run(self.id, status="RUNNING")
            return
        try:
            experiment = self.client.create_experiment(project)
        except mlflow.MlflowException:  # Asking first would race with a sweep's other jobs.
            if (found := self.client.get_experiment_by_name(project)) is None:
                raise
            experiment = found.experiment_id
        run = self.client.create_run(
            experiment, tags={"run_dir": str(folder)}, run_name=run_name(options)
        )
        self.id = run.info.run_id
        parameters = [self.entities.Param(self.key(k), str(v)) for k, v in options.items()]
        self.client.log_batch(self.id, params=parameters)

    @staticmethod
    def key(name: str) -> str:
        """MLflow refuses other letters, which an agent's name may have."""
        return "".join(letter if letter.isalnum() or letter in "_-. /" else "_" for letter in name)

    def send(self, steps: list[tuple[int, dict[str, float]]]) -> None:
        now = int(1000 * time.time())
        batch = [
            self.entities.Metric(self.key(name), value, now, step)
            for step, metrics in steps
            for name, value in metrics.items()
        ]
        self.client.log_batch(self.id, metrics=batch)

    def finish(self, status: str) -> None:
        endings = {"finished": "FINISHED", "failed": "FAILED"}
        self.client.set_terminated(self.id, endings.get(status, "KILLED"))


def new_steps(path: Path, position: int, sent: int) -> tuple[list[Any], int]:
    """The steps after `sent` in the whole lines after `position`, and where those lines end."""
    with path.open("rb") as log:
        log.seek(position)
        lines = log.read().split(b"\n")[:-1]
    steps = []
    for metrics in map(json.loads, lines):
        if (step := metrics.pop("env_steps")) > sent:
            steps.append((step, {k: v for k, v in metrics.items() if v is not None}))
    return steps, position + sum(len(line) + 1 for line in lines)


def follow(name: str, folder: Path, project: str) -> None:
    path = folder / "logs" / f"{name}.json"
    record: dict[str, Any] = {"id": "", "env_steps": -1}
    if path.exists():
        record = json.loads(path.read_text())

    def save() -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(record))
        partial.replace(path)

    options = dict(leaves(json.loads((folder / "config.json").read_text())))
    kind = WeightsAndBiases if name == "wandb" else MLflow
    logger = kind(folder, project, options, record["id"])
    record["id"] = logger.id
    save()
    position, is_over = 0, False
    while not is_over:
        is_over = bool(select.select([sys.stdin], [], [], SECONDS_BETWEEN_LOOKS)[0])
        steps, position = new_steps(folder / "metrics.jsonl", position, record["env_steps"])
        if steps:
            logger.send(steps)
            record["env_steps"] = steps[-1][0]
            save()
    summary = folder / "summary.json"
    logger.finish(json.loads(summary.read_text())["status"] if summary.exists() else "killed")


def main() -> None:
    name, folder, project = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    # A scheduler signals every process of a job, and the run has yet to write its last lines.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # It writes to the terminal from the background.
    try:
        with (folder / "logs" / f".{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # That of a killed run may still be finishing.
            follow(name, folder, project)
    except Exception as error:
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        if isinstance(error, ModuleNotFoundError):
            reason += f" in {sys.executable}; `pip install {name}`"
        print(
            f"warning: the logger {name} has stopped, and the run goes on; `harl resume` sends "
            f"what is missing ({reason})",
            file=sys.stderr,
        )


if __name__ == "__main__":
    main()
