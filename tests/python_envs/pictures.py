"""Environments with Gymnasium's API that draw in different ways."""

from pathlib import Path

import numpy as np
from gymnasium import spaces


class Blind:
    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        return np.zeros(1, np.float32), float(action), self.time == 4, False, {}

    def picture(self):
        """Red above, and below a blue that grows with each step."""
        picture = np.zeros((6, 8, 3), np.uint8)
        picture[:3, :, 0] = 255
        picture[3:, :, 2] = 60 * self.time
        return picture


class Modern(Blind):
    """It fails to draw a last step while the file `broken` exists."""

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        self.metadata = {"render_fps": 5}

    def render(self):
        if self.time == 4 and Path("broken").exists():
            raise RuntimeError("out of paint")
        return self.picture()


class Old(Blind):
    def render(self, mode="human"):
        return self.picture() / 255 if mode == "rgb_array" else None


class Windowed(Blind):
    def render(self, mode="human"):
        raise RuntimeError("no display")


def spread():
    """A factory that takes no render_mode."""
    from mpe2 import simple_spread_v4

    return simple_spread_v4.parallel_env(max_cycles=3)
