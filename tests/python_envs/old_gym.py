"""Environments with the API of Gym before 0.26: no seed in `reset`, and four values from `step`."""

import gym
import numpy as np
from gym import spaces


class Counter(gym.Env):
    """Earns its action. It shows its seed, and with `ends` it is over after three steps."""

    observation_space = spaces.Box(0, 1000, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, ends=False):
        self.ends = ends

    def seed(self, seed=None):
        self.number = seed % 1000

    def reset(self):
        self.time = 0
        return np.array([self.time, self.number])

    def step(self, action):
        self.time += 1
        return np.array([self.time, self.number]), action, self.ends and self.time == 3, {}

    def render(self, mode="human"):
        return np.full((8, 8, 3), self.time, np.uint8) if mode == "rgb_array" else None


gym.register("Counter-v0", entry_point=Counter, max_episode_steps=4)


class Team:
    """Lists in place of Tuples, as in OpenAI's particle environments and ma-gym."""

    def __init__(self):
        self.observation_space = [spaces.Box(0, 9, (1,)), spaces.Box(0, 9, (2,))]
        self.action_space = [spaces.Discrete(2), spaces.Discrete(3)]

    def reset(self):
        self.time = 0
        return [np.zeros(1), np.zeros(2)]

    def step(self, actions):
        assert isinstance(actions, list)
        self.time += 1
        seen = [np.full(1, self.time), np.full(2, self.time)]
        return seen, [1, 2], [self.time >= 1, self.time >= 3], {}


class Zoo:
    """PettingZoo's parallel API of that time."""

    possible_agents = ("a", "b")

    def __init__(self):
        self.observation_spaces = self.action_spaces = self.each(spaces.Discrete(3))

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self):
        self.agents, self.time = list(self.possible_agents), 0
        return self.each(0)

    def step(self, actions):
        self.time += 1
        self.agents = self.agents if self.time < 2 else []
        return self.each(self.time), self.each(1), self.each(self.time == 2), self.each({})
