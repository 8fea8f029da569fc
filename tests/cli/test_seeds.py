"""Several seeds in one process: each is its lone run, whatever happens to the others."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from runs import checkpoints, contents, flags, read_json, results, small, wait_until

UNLUCKY = """
import gymnasium

class Unlucky(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.time, self.is_cursed = 0, seed % 16 == 3
        return 0, {}

    def step(self, action):
        self.time += 1
        reward = float("nan") if self.is_cursed and self.time == 90 else float(action)
        return self.time % 2, reward, self.time == 100, False, {}
"""


def on_cores(count):
    return {"env": os.environ | {"HARL_CORES": str(count)}}


def of_each(result, key):
    return [run[key] for run in result["runs"]]


def lone_weights(harl, options, seeds):
    """Also leaves the runs, as `alone-1` and so on."""
    return [
        harl.json("train", *options, *flags(seed=seed, run_dir=f"alone-{seed}"))["weights_sha256"]
        for seed in seeds
    ]


def test_each_seed_is_its_lone_run_also_after_a_kill_and_an_interrupt(harl):
    options = small(num_env_steps=8000, checkpoint_interval=7, eval_interval=20, torch_threads=2)
    seeds = [1, 2, 3, 4]
    expected = lone_weights(harl, options, seeds)
    whole = harl("train", *options, "--seeds", "1-4", **on_cores(2))
    result = json.loads(whole.stdout)
    assert (result["status"], of_each(result, "seed")) == ("finished", seeds)
    assert of_each(result, "weights_sha256") == expected
    assert of_each(result, "threads") == [1] * 4
    folder = harl.folder / result["run_dir"]
    assert folder.name.startswith("seeds-") and f"{result['run_dir']}/seed-*" in whole.stderr
    for notice in "seeds 1-4: fused backend", "the return is", "2 at a time", "32000/32000 steps":
        assert whole.stderr.count(notice) == 1, whole.stderr
    config = (folder / "seed-00003/config.json").read_text()
    assert config == (harl.folder / "alone-3/config.json").read_text()
    harl("report", folder, *flags(out="page.html", episodes=0, formats="svg"))
    assert "4" in (harl.folder / "page_files/final.csv").read_text().splitlines()[1].split(",")

    runs = [harl.folder / f"stopped/seed-{seed:05}" for seed in seeds]

    def stop(words, steps, number):
        process = harl.start(*words, **on_cores(2))
        wait_until(lambda: any(int(s.stem[5:]) > steps for s in checkpoints(runs[1])), process)
        process.send_signal(number)
        return process.communicate()[0], process.returncode

    stop(["train", *options, "--seeds", "1-4", "--run_dir", "stopped"], 1000, signal.SIGKILL)
    assert not (runs[1] / "summary.json").exists()
    # As an earlier kill would have left these two.
    shutil.rmtree(runs[2])
    shutil.rmtree(runs[3])
    runs[3].mkdir()
    (runs[3] / "config.json.partial").write_text("{")
    out, status = stop(["resume", "stopped"], 3000, signal.SIGTERM)
    assert status == 128 + signal.SIGTERM
    assert of_each(json.loads(out), "status") == ["interrupted"] * 4
    assert of_each(json.loads(out), "env_steps") == [int(checkpoints(r)[-1].stem[5:]) for r in runs]

    assert harl.json("resume", runs[1], **on_cores(2))["threads"] == 2
    assert of_each(harl.json("resume", "stopped"), "weights_sha256") == expected
    assert results(runs[2]) == results(harl.folder / "alone-3")


def test_seeds_with_a_plugin_that_draws_from_libtorch_are_their_lone_runs(harl):
    plugin = Path(harl.path).parents[1] / "examples/curiosity.so"
    options = flags(plugin=plugin, callbacks="curiosity", curiosity_num_mini_batch=2)
    expected = lone_weights(harl, options + small(num_env_steps=400), [3, 5])
    harl("train", *options, *small(num_env_steps=200, seeds="5,3", run_dir="both"))
    result = harl.json("resume", "both", "--num_env_steps", 400)
    assert of_each(result, "weights_sha256") == expected


def test_a_nan_ends_only_its_seed(harl):
    (harl.folder / "unlucky.py").write_text(UNLUCKY)
    options = flags(env="gymnasium", factory="unlucky.py:Unlucky", algo="ppo", hidden_sizes=8)
    options += flags(n_rollout_threads=2, episode_length=50, num_env_steps=400, use_eval=False)
    options += flags(workers=1)
    # The episodes of seed 3 have a cursed one among them, and those of seed 2 have none.
    ended = harl("train", *options, *flags(seeds="2-3", run_dir="out"), status=1, **on_cores(1))
    result = json.loads(ended.stdout)
    assert (result["status"], of_each(result, "status")) == ("failed", ["finished", "failed"])
    assert "nan" in read_json(harl.folder / "out/seed-00003/summary.json")["error"].lower()
    assert "error: seed 3: " in ended.stderr
    assert ended.stderr.splitlines()[-1].startswith("error: seed 3 failed, 1 of the 2 in 'out'")
    assert [result["runs"][0]["weights_sha256"]] == lone_weights(harl, options, [2])


def test_a_seed_that_cannot_be_resumed_leaves_the_others_to_go_on(harl, become_a_stranger):
    (harl.folder / "out").mkdir()
    (harl.folder / "out/seeds.json.partial").write_text("{")  # As a kill may leave it.
    command = ["train", *small(num_env_steps=100, seeds="1-2", run_dir="out", torch_threads=4)]
    assert of_each(harl.json(*command, **on_cores(4)), "threads") == [2, 2]
    before = contents(harl.folder)
    assert "it is not empty" in harl.refuses(*command)
    assert "resume cannot change 'lr'" in harl.refuses("resume", "out", "--lr", 1)
    assert contents(harl.folder) == before

    (harl.folder / "out/seed-00001/config.json").write_text("{")
    result = harl.json("resume", "out", "--num_env_steps", 200, status=1)
    assert "seed-00001/config.json" in result["runs"][0]["error"]
    assert result["runs"][1]["env_steps"] == 200

    for run in (harl.folder / "out").glob("seed-*"):
        shutil.rmtree(run)
    saved = read_json(harl.folder / "out/seeds.json")
    saved["config"]["plugin"] = [str(Path(harl.path).parents[1] / "examples/curiosity.so")]
    become_a_stranger()
    (harl.folder / "out/seeds.json").write_text(json.dumps(saved))
    assert "names code to run" in harl.refuses("resume", "out")
    del saved["config"]["format_version"]
    (harl.folder / "out/seeds.json").write_text(json.dumps(saved))
    assert "no config that a run has saved" in harl.refuses("resume", "out")


def test_a_dry_run_checks_and_writes_nothing(harl):
    shown = harl("train", *small(seeds="7, 2-4", data_chunk_length=5), "--dry_run")
    planned = json.loads(shown.stdout)
    assert planned["seeds"] == [2, 3, 4, 7]
    assert planned["config"]["algo_args"]["seed"]["seed"] == 2
    assert shown.stderr.count("data_chunk_length has no effect") == 1
    assert not list(harl.folder.iterdir())


@pytest.mark.parametrize(
    ("options", "limit", "message"),
    [
        ({"seeds": "4-1"}, None, "the range 4-1 is reversed"),
        ({"seeds": "1-4,3"}, None, "it has 3 twice"),
        ({"seeds": "0-9223372036854775807"}, None, "at most 1000"),
        ({"seeds": "-1"}, None, "as 1-8 or 3,5,9"),
        ({"seeds": "1,"}, None, "as 1-8 or 3,5,9"),
        ({"seeds": "1-2", "seed": 1}, None, "seeds and seed are both given"),
        ({"seeds": "1-100"}, (resource.RLIMIT_NOFILE, (200, 200)), "`ulimit -n` allows 200"),
        (
            {"seeds": "1-100", "hidden_sizes": "[1024,1024]"},
            (resource.RLIMIT_AS, (3 << 30, 3 << 30)),
            "that is for 100 seeds, so give fewer",
        ),
    ],
)
def test_bad_seeds_are_refused_before_anything_is_written(harl, options, limit, message):
    limited = {"preexec_fn": lambda: resource.setrlimit(*limit)} if limit else {}
    (line,) = harl("train", *small(**options), status=2, **limited).stderr.splitlines()
    assert message in line
    assert not list(harl.folder.iterdir())
