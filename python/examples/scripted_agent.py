"""A script: one agent heads for the first landmark, and the other two learn to work with it."""

import pyharl

STAY, LEFT, RIGHT, DOWN, UP = range(5)


@pyharl.script("first_landmark")
def first_landmark(now: pyharl.ScriptInput) -> int:
    velocity, way = now.observation[0:2], now.observation[4:6]
    x, y = way - 0.4 * velocity  # It brakes in time.
    if max(abs(x), abs(y)) < 0.05:
        return STAY
    if abs(x) > abs(y):
        return RIGHT if x > 0 else LEFT
    return UP if y > 0 else DOWN


if __name__ == "__main__":
    run = pyharl.train(
        "configs/quickstart.json", scripted={"agent_0": "first_landmark"}, num_env_steps=2e5
    )
    print(run.summary["eval_return"])
