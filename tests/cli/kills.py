"""Killing a run at random moments, and resuming it."""

import random
import signal
import time

from runs import checkpoints, wait_until


def steps_saved(run):
    return max((int(file.stem.removeprefix("step-")) for file in checkpoints(run)), default=-1)


def train_alone_and_with_kills(harl, words, total, kills):
    """Trains `total` steps in the folder `alone`, and again in the one that it returns."""
    seconds = harl.json("train", *words, "--run_dir", "alone")["train_seconds"]

    run, moments = harl.folder / "killed", random.Random(1)
    process = harl.start("train", *words, "--run_dir", run)
    for kill in range(kills):
        # Each kill comes once the run has passed a random step, after a random part of the time
        # that two checkpoints take. The first comes as soon as there is a run at all.
        step = (kill - moments.random()) * 0.6 * total / kills
        wait_until(lambda: (run / "config.json").exists(), process)
        assert "using the CPU" in process.stderr.readline()
        wait_until(lambda step=step: steps_saved(run) >= step, process)
        time.sleep(moments.random() * seconds * 1400 / total)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        process = harl.start("resume", run)
    assert process.communicate() and process.returncode == 0
    return run
