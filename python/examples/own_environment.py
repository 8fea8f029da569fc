"""An environment: a walker that must find the end of a corridor, and its policy in a plain loop."""

from typing import Any

import gymnasium
import pyharl


class Corridor(gymnasium.Env[Any, Any]):
    def __init__(self, size: int) -> None:
        self.size = size
        self.observation_space = gymnasium.spaces.Discrete(size)
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, **arguments: Any) -> tuple[int, dict[str, Any]]:
        self.place = self.time = 0
        return self.place, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self.place, self.time = max(self.place + (1 if action else -1), 0), self.time + 1
        return self.place, -1.0, self.place == self.size - 1, self.time == 50, {}


if __name__ == "__main__":
    run = pyharl.train(env=lambda: Corridor(size=9), algo="ppo", num_env_steps=2e4)
    policy, env = pyharl.load(run), Corridor(size=9)
    (observation, _), memory, total, is_over = env.reset(), None, 0.0, False
    while not is_over:
        actions, memory = policy.act({"agent_0": observation}, memory)
        observation, reward, terminated, truncated, _ = env.step(actions["agent_0"])
        total, is_over = total + reward, terminated or truncated
    print(total)
