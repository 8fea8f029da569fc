"""Habits of real environments that their declared spaces do not show."""

import json

from driver import SMALL

SOURCE = """
import multiprocessing, time
import numpy as np
from gymnasium import spaces

class Plain:
    possible_agents = ["a", "b"]
    def observation_space(self, agent): return spaces.Box(-1, 1, (2,))
    def action_space(self, agent): return spaces.Discrete(3)
    def each(self, value): return dict.fromkeys(self.possible_agents, value)
    def seen(self): return np.ones(2)
    def info(self): return {}
    def reset(self, seed=None, options=None):
        self.agents, self.seed = self.possible_agents[:], seed
        return self.each(self.seen()), self.each(self.info())
    def step(self, actions):
        self.agents = []
        rewards = {"a": float(actions["a"]), "b": np.array([actions["b"]])}
        ended = self.each(True), self.each(False)
        return self.each(self.seen()), rewards, *ended, self.each(self.info())

class Wrapped(Plain):
    def seen(self): return {"observation": np.ones(2), "action_mask": [0, 0, 1]}
    def info(self): return {"scalar": np.array(2.0), "single": np.array([3.0])}

class LateMask(Plain):
    def info(self): return {"action_mask": [1, 1, 0]} if self.seed else {}

class Forks(Plain):
    def __init__(self):
        ready = multiprocessing.Event()
        context = multiprocessing.get_context("fork")
        child = context.Process(target=lambda: (ready.set(), time.sleep(600)))
        child.start()
        ready.wait()
        child.terminate()
        child.join()
"""


def train(harl, name, status=0):
    (harl.folder / "habits.py").write_text(SOURCE)
    words = ["--factory", f"habits.py:{name}", "--num_env_steps", 40, "--run_dir", "run"]
    return harl("train", "--env", "pettingzoo", *SMALL, *words, status=status)


def test_an_undeclared_mask_and_arrays_of_one_number_are_read(harl):
    train(harl, "Wrapped")
    line = json.loads((harl.folder / "run/metrics.jsonl").read_text())
    assert [line[f"train/{key}"] for key in ("return", "info/scalar", "info/single")] == [4, 2, 3]


def test_a_mask_that_the_trial_episode_missed_is_an_error(harl):
    assert "had none in the trial episode" in train(harl, "LateMask", status=1).stderr


def test_an_environment_can_stop_the_children_that_it_forks(harl):
    assert json.loads(train(harl, "Forks").stdout)["status"] == "finished"
