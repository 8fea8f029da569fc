"""Records Gymnasium's CartPole-v1 and Pendulum-v1 into tests/data/gym.

pip install gymnasium==1.3.0
python tools/record/gym_tasks.py
"""

import importlib
import json
import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

gymnasium = importlib.import_module("gymnasium")
np = importlib.import_module("numpy")

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "data" / "gym"
RESETS = 20_000

Policy = Callable[[list[float]], float]


def rounded(values: Any) -> list[float]:
    return [round(float(value), 7) for value in values]


def record_episode(env: Any, fields: list[str], policy: Policy, seed: int) -> dict[str, Any]:
    """A step is [action, reward, terminated, truncated, observation, state after it]."""
    observation, _ = env.reset(seed=seed)
    episode = {"start": env.unwrapped.state.tolist(), "obs": rounded(observation), "steps": []}
    assert len(episode["start"]) == len(fields)
    ended = False
    while not ended:
        action = policy(observation.tolist())
        given = np.array([action], np.float32) if env.action_space.shape else int(action)
        observation, reward, terminated, truncated, _ = env.step(given)
        state = [round(value, 10) for value in env.unwrapped.state.tolist()]
        episode["steps"].append(
            [action, round(float(reward), 7), terminated, truncated, rounded(observation), state]
        )
        ended = terminated or truncated
    return episode


def record(name: str, fields: list[str], policies: list[Policy]) -> None:
    env = gymnasium.make(name)
    episodes = [record_episode(env, fields, policy, seed) for seed, policy in enumerate(policies)]
    starts = np.array([env.reset()[0] for _ in range(RESETS)])
    recording = {
        "fields": fields,
        "obs_high": [
            high if math.isfinite(high) else None for high in rounded(env.observation_space.high)
        ],
        "reset_deciles": [
            rounded(row) for row in np.quantile(starts, np.arange(11) / 10, axis=0).T
        ],
        "episodes": episodes,
    }
    (FOLDER / f"{name}.json").write_text(json.dumps(recording, separators=(",", ":")) + "\n")


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    dice = random.Random(0)
    record(
        "CartPole-v1",
        ["position", "velocity", "angle", "angular_velocity"],
        [
            *[lambda _: dice.randrange(2)] * 4,
            lambda obs: int(0.02 * obs[0] + 0.1 * obs[1] + obs[2] + 0.3 * obs[3] > 0),  # Balances.
            lambda obs: int(obs[2] + 0.3 * obs[3] > 0.05),  # Runs off the right end.
            lambda obs: int(obs[2] + 0.3 * obs[3] > -0.05),  # Runs off the left end.
        ],
    )
    record(
        "Pendulum-v1",
        ["angle", "angular_velocity"],
        [
            lambda _: round(dice.uniform(-2, 2), 3),
            lambda obs: math.copysign(2, obs[2]),  # Spins up to the speed limit.
            lambda obs: math.copysign(2, obs[2]),
        ],
    )


if __name__ == "__main__":
    main()
