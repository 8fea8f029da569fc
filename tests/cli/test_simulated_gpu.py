"""Choosing, checking and keeping a GPU, and many seeds on one. The GPU is the simulated one."""

import json
import os
from pathlib import Path

import pytest

# Its actors are a million weights in all the environments, as the rule for a GPU asks.
LARGE = ["--n_rollout_threads", 60, "--hidden_sizes", "[64, 64]", "--episode_length", 2]
SMALL = ["--n_rollout_threads", 3, "--hidden_sizes", 4, "--episode_length", 40]
BRIEF = ["--num_env_steps", 120, "--use_eval", "false", "--ppo_epoch", 1, "--critic_epoch", 1]


@pytest.fixture
def gpu(harl):
    """Gives the variables under which the program finds a simulated GPU of some kind."""

    def variables(kind="backwards"):
        libraries = Path(harl.path).resolve().parents[1] / "lib"
        found = {"LD_PRELOAD": "libsimulated_gpu.so", "LD_LIBRARY_PATH": str(libraries)}
        return {**os.environ, **found, "HARL_SIMULATED_GPU": kind}

    return variables


def device_of(result):
    return "cpu" if json.loads(result.stdout)["device"] == "cpu" else "gpu"


def test_the_sizes_choose_the_device_and_the_run_says_why(harl, gpu):
    large = harl("train", *LARGE, *BRIEF, "--run_dir", "large", env=gpu())
    assert device_of(large) == "gpu"
    assert "using the GPU: 60 environments x 17199 weights of actors is at least" in large.stderr
    assert "using the CPU" in harl("train", *SMALL, "--dry_run", env=gpu()).stderr
    small = harl("train", *SMALL, *BRIEF, "--run_dir", "small", env=gpu())
    assert device_of(small) == "cpu"
    assert "is under 1000000; --device cuda chooses otherwise" in small.stderr


def test_a_faulty_gpu_gives_way_to_the_cpu_unless_it_is_demanded(harl, gpu):
    result = harl("train", *LARGE, *BRIEF, "--run_dir", "run", env=gpu("faulty"))
    assert device_of(result) == "cpu"
    assert "the GPU failed its check" in result.stderr
    demanded = harl("train", *SMALL, *BRIEF, "--device", "cuda", env=gpu("faulty"), status=2)
    assert "device is cuda, but the GPU failed its check" in demanded.stderr


def test_a_resume_keeps_its_device(harl, gpu):
    harl("train", *LARGE, *BRIEF, "--run_dir", "on_cpu")
    assert device_of(harl("resume", "on_cpu", "--num_env_steps", 240, env=gpu())) == "cpu"

    harl("train", *LARGE, *BRIEF, "--run_dir", "on_gpu", env=gpu())
    assert device_of(harl("resume", "on_gpu", "--num_env_steps", 240, env=gpu())) == "gpu"
    assert "this run has trained on a GPU" in harl.refuses("resume", "on_gpu")
    # The first release left no note, but its summary names the device.
    (harl.folder / "on_gpu/trains_on_gpu").unlink()
    assert "this run has trained on a GPU" in harl.refuses("resume", "on_gpu")
    assert harl.json("eval", "on_gpu", "--episodes", 1, "--json")["episodes"] == 1
    assert device_of(harl("resume", "on_gpu", "--device", "cpu", "--num_env_steps", 360)) == "cpu"
    assert not (harl.folder / "on_gpu/trains_on_gpu").exists()


def test_seeds_on_a_gpu_end_as_their_lone_runs_also_across_a_resume(harl, gpu):
    run = ["train", *SMALL, "--device", "cuda", "--eval_episodes", 2, "--eval_interval", 1]
    run += ["--ppo_epoch", 1, "--critic_epoch", 1]
    harl(*run, "--num_env_steps", 120, "--seeds", "1-3", "--run_dir", "all", env=gpu())
    harl("resume", "all/seed-00002", "--num_env_steps", 240, env=gpu())
    together = harl.json("resume", "all", "--num_env_steps", 360, env=gpu("forwards"))["runs"]
    assert harl.json("eval", "all/seed-00001", "--episodes", 1, "--json")["episodes"] == 1
    assert "holds several seeds" in harl.refuses("eval", "all")
    for own in together[1:]:
        alone = harl.json(*run, "--num_env_steps", 360, "--seed", own["seed"], env=gpu())
        assert own["weights_sha256"] == alone["weights_sha256"]


def test_gpu_check_passes_on_a_sound_gpu_and_fails_on_a_faulty_one(harl, gpu):
    found = harl.json("gpu-check", "--simulated", "--json")
    assert found["passed"]
    assert [len(found[part]) for part in ("agreement", "resume", "seeds")] == [11, 2, 2]
    assert found["speed"]["reference, MLP, 2 seeds"]["launches"] < 100

    assert "FAILED MLP" in harl("gpu-check", env=gpu("faulty"), status=1).stdout
    assert "--simulated runs the kernels on the CPU" in harl.refuses("gpu-check")
