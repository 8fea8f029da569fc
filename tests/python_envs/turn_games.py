"""Games with PettingZoo's AEC API, whose rewards are known."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Elimination(AECEnv):
    """Three agents move in turn, and each move pays every agent in play its number, from 1. `b` is
    terminated by move 4. Move 7 ends the game, by a time limit if it `is_cut`."""

    metadata = {"name": "elimination"}  # noqa: RUF012
    possible_agents = ("a", "b", "c")

    def __init__(self, is_cut=False, keeps_the_dead=False):
        self.is_cut, self.keeps_the_dead = is_cut, keeps_the_dead

    def observation_space(self, agent):
        return spaces.Box(0, 7, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.moves, self.agent_selection = list(self.possible_agents), 0, "a"
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return np.array([self.moves], np.float32)

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            if not self.keeps_the_dead:
                self._was_dead_step(action)
            return
        assert action in (0, 1)
        self.moves += 1
        self.rewards = dict.fromkeys(self.agents, self.moves)
        if self.moves == 4:
            self.terminations["b"] = True
        if self.moves == 7:
            (self.truncations if self.is_cut else self.terminations).update(a=True, c=True)
        alive = [agent for agent in self.agents if agent == mover or not self.terminations[agent]]
        self.agent_selection = alive[(alive.index(mover) + 1) % len(alive)]
        self._deads_step_first()


class Lottery(Elimination):
    """After 40 moves, one of the `sides` is drawn. Its agents get `win`, and the others `loss`."""

    def __init__(self, sides=("a", "b", "c"), win=1, loss=-1, cost=0, clears_late=False):
        self.sides, self.win, self.loss, self.cost = sides, win, loss, cost
        self.clears_late = clears_late

    def reset(self, seed=None, options=None):
        super().reset()
        self.winners = self.sides[np.random.default_rng(seed).integers(len(self.sides))]

    def step(self, action):
        mover = self.agent_selection
        self.moves += 1
        self.rewards = {agent: -self.cost * action * (agent == mover) for agent in self.agents}
        if self.moves == 40:
            self.terminations = dict.fromkeys(self.agents, True)
            for agent in self.agents:
                self.rewards[agent] += self.win if agent in self.winners else self.loss
        self._accumulate_rewards()
        if self.clears_late:
            self._clear_rewards()
        self.agent_selection = self.agents[self.moves % 3]

    def observe(self, agent):
        return np.zeros(1, np.float32)
