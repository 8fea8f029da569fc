"""A Box action whose range is far from 0."""

import gymnasium


class Thermostat(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(2)

    def __init__(self, low=16, unit=1):
        self.low, self.unit = low, unit
        self.action_space = gymnasium.spaces.Box(low, low + 12 * unit, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        self.cue = int(self.np_random.integers(2))
        return self.cue, {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = -abs((float(action[0]) - self.low) / self.unit - (4 + 4 * self.cue))
        self.time += 1
        self.cue = int(self.np_random.integers(2))
        return self.cue, reward, self.time == 5, False, {}
