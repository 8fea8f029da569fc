"""Games without an ending."""

import os
import time
from pathlib import Path

import gymnasium


class Corridor(gymnasium.Env):
    """There is a reward for matching a cue."""

    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.steps = 0
        return self.cue, {}

    def step(self, action):
        reward, self.cue = float(action == self.cue), int(self.np_random.integers(2))
        self.steps += 1
        return self.cue, reward, False, False, {}


class Treacle(Corridor):
    """Where the file `slow` exists, it crawls beyond step 300, and makes the file `crawling`."""

    def step(self, action):
        # Only the evaluation gets this far once the run has a folder.
        if self.steps > 300 and os.path.exists("slow") and os.path.exists("run/config.json"):
            Path("crawling").touch()
            time.sleep(0.5)
        return super().step(action)
