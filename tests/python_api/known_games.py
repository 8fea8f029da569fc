"""Games with known answers. Workers import this file, so it imports no torch."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Echo(ParallelEnv):
    """Each of two agents earns 1 for naming the number that it sees. Three steps."""

    def __init__(self, size=3):
        self.size = size
        self.possible_agents = ["left", "right"]

    def observation_space(self, agent):
        return spaces.Discrete(self.size, start=10)

    def action_space(self, agent):
        return spaces.Discrete(self.size, start=10)

    def show(self):
        self.seen = {agent: 10 + int(self.random.integers(self.size)) for agent in self.agents}
        return dict(self.seen)

    def reset(self, seed=None, options=None):
        self.agents, self.time = self.possible_agents[:], 0
        self.random = np.random.default_rng(seed)
        return self.show(), {agent: {} for agent in self.agents}

    def step(self, actions):
        rewards = {agent: float(actions[agent] == self.seen[agent]) for agent in self.agents}
        self.time += 1
        over = dict.fromkeys(self.agents, self.time == 3)
        result = self.show(), rewards, over, dict.fromkeys(over, False), {a: {} for a in over}
        self.agents = [] if self.time == 3 else self.agents
        return result


class Mixed(Echo):
    """Images with their channels first, a Tuple, and masks in the infos."""

    def observation_space(self, agent):
        pair = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.Box(-1, 1, (2, 2))])
        return spaces.Dict(view=spaces.Box(0, 255, (3, 12, 12), np.uint8), pair=pair)

    def action_space(self, agent):
        return spaces.MultiDiscrete([2, 3]) if agent == "left" else spaces.MultiBinary(5)

    def show(self):
        space = self.observation_space("left")
        space.seed(int(self.random.integers(1000)))
        return {agent: space.sample() for agent in self.agents}

    def infos(self):
        return {
            a: {"action_mask": np.int8([1, 1, 0, self.time % 2, 1])} for a in self.possible_agents
        }

    def reset(self, seed=None, options=None):
        self.agents, self.time, self.random = self.possible_agents[:], 0, np.random.default_rng(0)
        return self.show(), self.infos()

    def step(self, actions):
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        self.seen = dict.fromkeys(self.agents, -1)
        seen, _, *endings, _ = super().step(dict.fromkeys(actions, 0))
        return seen, {a: float(np.sum(actions[a])) for a in actions}, *endings, self.infos()


class Countdown(gymnasium.Env):
    """It sees the steps left, and earns its action. An odd start is cut one step early."""

    observation_space = gymnasium.spaces.Box(0, 9, (1,))
    action_space = gymnasium.spaces.Discrete(3, start=1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.start = int(self.np_random.integers(2, 6))
        return np.float32([self.left]), {"action_mask": np.int8([1, 0, 1])}

    def step(self, action):
        assert action != 2 and self.left > self.start % 2
        self.left -= 1
        info = {"action_mask": np.int8([1, 0, 1]), "start": self.start}
        is_cut = self.left == self.start % 2 == 1
        return np.float32([self.left]), float(action), self.left == 0, is_cut, info
