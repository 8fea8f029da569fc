"""Small PettingZoo environments with one ordinary mistake each."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Good(ParallelEnv):
    possible_agents = ("a", "b")
    space, length = spaces.Box(-9, 9, (2, 3)), 10

    def observation_space(self, agent):
        return self.space

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self):
        return np.arange(6, dtype="f4").reshape(2, 3)

    def rewards(self):
        return self.each(1.0)

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self.each(self.observe()), self.each({})

    def step(self, actions):
        self.time += 1
        end = self.time == self.length
        if end:
            self.agents = []
        return (
            self.each(self.observe()),
            self.rewards(),
            self.each(False),
            self.each(end),
            self.each({}),
        )


class RewardKeys(Good):  # Rewards keyed by index, not by name.
    def rewards(self):
        return {0: 1.0, 1: 1.0}


class Transposed(Good):  # Shape (3, 2) in a space of (2, 3).
    def observe(self):
        return super().observe().T


class Picture(Good):  # Red 200, green 100, blue 0.
    space = spaces.Box(0, 255, (8, 8, 3), np.uint8)

    def observe(self):
        return np.tile(np.array([200, 100, 0], "u1"), (8, 8, 1))


class ChannelsFirst(Picture):
    def observe(self):
        return super().observe().transpose(2, 0, 1)


class FloatPicture(Picture):
    def observe(self):
        return super().observe() / 255
