"""Runs that take a fraction of a second."""

import pytest
import torch

pyharl = pytest.importorskip("pyharl", reason="pyharl is not built; tools/test builds it")

ROLLOUT = 100
SIZES = {
    "episode_length": 25,
    "n_rollout_threads": 4,
    "hidden_sizes": [16],
    "eval_episodes": 4,
    "eval_interval": 2,
    "log_interval": 1,
    "num_env_steps": 4 * ROLLOUT,
}
SPREAD = {**SIZES, "scenario": "simple_spread_v2", "continuous_actions": False}


def train(**options):
    return pyharl.train(quiet=True, **{**SPREAD, **options})


def trainer(**options):
    return pyharl.Trainer(**{**SPREAD, **options})


def weights(run):
    return run.summary["weights_sha256"]


def flags(options):
    return [f"--{key}={value}" for key, value in options.items()]


def clipped_gain(agent, steps):
    ratio, advantages = steps.ratio, steps.advantages
    gain = torch.minimum(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
    return (steps.factor * gain + agent.entropy_coef * steps.entropy).mean()
