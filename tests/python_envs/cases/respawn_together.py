"""Agents that are terminated and at once back in `agents`."""

from gymnasium import spaces
from pettingzoo import ParallelEnv


class Arena(ParallelEnv):
    possible_agents = ("a", "b")

    def __init__(self, fallers=2):
        self.fallers = self.possible_agents[:fallers]

    def observation_space(self, agent):
        return spaces.Discrete(7)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self.each(0), self.each({})

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.time += 1
        fell = {agent: self.time == 2 and agent in self.fallers for agent in self.agents}
        if self.time == 6:
            self.agents = []
        return self.each(self.time), self.each(1.0), fell, self.each(self.time == 6), self.each({})
