"""With the real clients: Weights & Biases offline, and MLflow on a local store."""

import json
import os
import signal
import struct
import sys
import time

import pytest
from runs import read_json

RUN = ["--env=memory", "--episode_length=10", "--n_rollout_threads=2", "--log_interval=1"]
RUN += ["--hidden_sizes=8", "--eval_episodes=2", "--run_dir=run"]


@pytest.fixture(autouse=True)
def _local_clients(harl, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(harl.folder.parent / "wandb"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{harl.folder.parent}/mlflow.db")
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")


def logged(harl, key="critic/value_loss"):
    lines = map(json.loads, (harl.folder / "run/metrics.jsonl").read_text().splitlines())
    return [(line["env_steps"], line[key]) for line in lines]


def wandb_records(file):
    """The file is a header of 7 bytes, and records in LevelDB's log format."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, position, parts = file.read_bytes(), 7, b""
    while position + 7 <= len(content):
        if (room := -position % 32768) < 7:
            position += room
        _, length, kind = struct.unpack_from("<IHB", content, position)
        parts += content[position + 7 : position + 7 + length]
        position += 7 + length
        if kind in (1, 4):  # A whole record, or its last part.
            yield Record.FromString(parts)
            parts = b""


def test_wandb_gets_each_step_once_under_one_id_across_a_resume(harl):
    pytest.importorskip("wandb")
    first = harl("train", *RUN, "--num_env_steps=60", "--loggers=wandb", "--logger_project=mine")
    assert json.loads(first.stdout)["status"] == "finished" and "warning" not in first.stderr
    harl("resume", "run", "--num_env_steps=100")
    files = sorted((harl.folder / "run/logs").glob("wandb/offline-run-*/*.wandb"))
    records = [record for file in files for record in wandb_records(file)]
    runs = {(r.run.run_id, r.run.project) for r in records if r.HasField("run")}
    assert runs == {(read_json(harl.folder / "run/logs/wandb.json")["id"], "mine")}
    steps = [
        (record.history.step.num, json.loads(item.value_json))
        for record in records
        for item in record.history.item
        if "critic/value_loss" in (item.key, *item.nested_key)
    ]
    assert steps == logged(harl) and len(steps) == 5
    assert any("clip_param" in str(record.config) for record in records)


def test_mlflow_continues_the_record_of_a_killed_run(harl):
    mlflow = pytest.importorskip("mlflow")
    words = ["--num_env_steps=1e9", "--loggers=mlflow", "--use_eval=false", "--log_interval=50"]
    process = harl.start("train", *RUN[:3], *RUN[4:], *words, "--checkpoint_interval=700")
    record = harl.folder / "run/logs/mlflow.json"
    while not record.exists() or read_json(record)["env_steps"] < 0:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    process.communicate()  # Its logger holds the pipes until it has finished.
    client = mlflow.MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    assert client.get_run(read_json(record)["id"]).info.status == "KILLED"

    harl("resume", "run", f"--num_env_steps={read_json(record)['env_steps'] + 2000}")
    (run,) = client.search_runs([client.get_experiment_by_name("harl").experiment_id])
    history = client.get_metric_history(run.info.run_id, "critic/value_loss")
    assert sorted((metric.step, metric.value) for metric in history) == logged(harl)
    assert (run.info.status, run.data.params["env"]) == ("FINISHED", "memory")


@pytest.mark.parametrize("fault", ["no package", "no store", "no python", "crash"])
def test_a_logger_that_fails_never_stops_a_run(harl, monkeypatch, fault):
    sources = {"no package": "import not_installed", "crash": "import os; os.abort()"}
    if fault in sources:
        (harl.folder.parent / "mlflow.py").write_text(sources[fault])
        monkeypatch.setenv("PYTHONPATH", str(harl.folder.parent))
    elif fault == "no store":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "nowhere://")
    else:
        monkeypatch.setenv("PATH", str(harl.folder))
    result = harl("train", *RUN, "--num_env_steps=60", "--loggers=mlflow")
    assert json.loads(result.stdout)["status"] == "finished"
    assert result.stderr.count("warning: the logger mlflow") == 1
