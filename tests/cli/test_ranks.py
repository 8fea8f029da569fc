"""One run on several MPI ranks. tests/runners/ranks_test.cpp covers more of the arithmetic."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from runs import checkpoints, flags, read_json, results, small, wait_until
from safetensors.numpy import load_file


@pytest.fixture
def mpirun(harl):
    """Starts `harl ARGS` on some ranks, with the launcher of the MPI that harl is linked to."""
    module = Path(harl.path).parents[1] / "lib/libharl_mpi.so"
    libraries = subprocess.run(["ldd", module], capture_output=True, text=True).stdout
    library = re.search(r"libmpi\.so\S* => (.*) \(", libraries)
    if not library:
        pytest.skip("harl was built without MPI")
    launcher = Path(library[1]).parents[1] / "bin/mpirun"

    def start(ranks, *args):
        words = [launcher, "--allow-run-as-root", "--oversubscribe", "-n", ranks, harl.path, *args]
        pipes = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        env = os.environ | {"OMPI_MCA_mpi_yield_when_idle": "1"}
        return subprocess.Popen(map(str, words), cwd=harl.folder, text=True, env=env, **pipes)

    return start


def finish(process, status=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == status, err
    return out, err


def weights(run):
    files = sorted((run / "models").glob("*_agent*.safetensors"))
    return np.concatenate([a.ravel() for f in files for _, a in sorted(load_file(f).items())])


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes() != b""  # A zombie has none.
    except OSError:
        return False


def ranks_of(launcher):
    children = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    return sorted(int(pid) for file in children for pid in file.read_text().split())


@pytest.mark.parametrize(("algo", "tolerance"), [("happo", 1e-4), ("hatrpo", 2e-3)])
def test_two_ranks_give_the_weights_of_one_process(harl, mpirun, algo, tolerance):
    options = flags(algo=algo, continuous_actions=False, num_env_steps=12000, torch_threads=1)
    harl("train", *options, "--run_dir", "one")
    out, err = finish(mpirun(2, "train", *options, "--run_dir", "two"))
    assert json.loads(out)["ranks"] == 2
    assert err.count("run folder") == 1
    assert np.abs(weights(harl.folder / "one") - weights(harl.folder / "two")).max() < tolerance


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_a_lost_or_interrupted_rank_ends_the_job_and_resume_is_exact(harl, mpirun, sent):
    run, whole = harl.folder / "run", harl.folder / "whole"
    options = small(use_recurrent_policy=True, checkpoint_interval=7, num_env_steps=10**7)
    job = mpirun(2, "train", *options, "--run_dir", run)
    wait_until(lambda: len(checkpoints(run)) > 1, job)
    ranks = ranks_of(job)
    os.kill(ranks[1], sent)
    finish(job, 128 + sent)
    deadline = time.monotonic() + 60
    while any(map(is_running, ranks)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    if sent == signal.SIGTERM:
        assert read_json(run / "summary.json")["status"] == "interrupted"

    steps = int(checkpoints(run)[-1].stem.split("-")[1]) + 1000
    finish(mpirun(2, "resume", run, "--num_env_steps", steps))
    options = small(use_recurrent_policy=True, num_env_steps=steps)
    finish(mpirun(2, "train", *options, "--run_dir", whole))
    assert results(run) == results(whole)
    assert harl.json("resume", run, "--num_env_steps", steps + 200)["status"] == "finished"


def test_an_environment_that_fails_on_one_rank_saves_the_run(harl, mpirun, root):
    (harl.folder / "game.py").write_text(
        "import os, runpy\n"
        f"Faulty = runpy.run_path({str(root / 'tests/python_envs/games.py')!r})['Faulty']\n"
        "def make(): return Faulty('raise' if os.environ['OMPI_COMM_WORLD_RANK'] == '1' else '')\n"
    )
    options = flags(env="pettingzoo", factory="game.py:make", workers=1, use_eval=False)
    options += flags(n_rollout_threads=2, episode_length=10, hidden_sizes=8, run_dir="run")
    finish(mpirun(2, "train", *options), 1)
    summary = read_json(harl.folder / "run/summary.json")
    assert (summary["status"], summary["env_steps"]) == ("failed", 60)
    assert re.match("on rank 1, .*the gearbox", summary["error"])
    assert checkpoints(harl.folder / "run")[-1].stem.endswith("060")


def test_ranks_agree_on_a_drawn_seed(harl, mpirun):
    out, _ = finish(mpirun(3, "train", *small(seed_specify=False, num_env_steps=200)))
    assert json.loads(out)["status"] == "finished"
    assert len(list(harl.folder.rglob("summary.json"))) == 1


def test_bad_input_is_reported_once(harl, mpirun):
    (harl.folder / "taken").mkdir()
    (harl.folder / "taken/notes.txt").write_text("mine")
    for words, message in [
        (small(lrr=1), "unknown key"),
        (small(n_rollout_threads=1), "each of the 2 ranks needs an environment"),
        (small(run_dir="taken"), "taken"),
        (small(seeds="1-2"), "several seeds train in one process, but 2 ranks"),
    ]:
        _, err = finish(mpirun(2, "train", *words), 2)
        assert err.count(message) == 1, err
    other = [":", "-n", 1, harl.path, "train", *small(seed=2)]
    _, err = finish(mpirun(1, "train", *small(), *other), 2)
    assert "rank 1 has another config than rank 0" in err


def test_processes_that_mpi_does_not_join_are_refused_unless_asked_to_run_alone(harl, mpirun):
    env = os.environ | {"SLURM_STEP_NUM_TASKS": "4"}
    assert "4 processes were launched" in harl("train", *small(), env=env, status=2).stderr
    assert harl.json("train", *small(), env=env | {"HARL_MPI": "0"})["ranks"] == 1
