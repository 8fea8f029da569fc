"""Records the nine classic particle scenarios from mpe2, for the tests in tests/envs/mpe.

    pip install mpe2==1.2.0 pettingzoo==1.28.0 numpy==2.4.6
    python tools/record/mpe.py tests/data/mpe

A scenario's file holds cases, each a set of options with whole episodes, and the distribution of
the scenario's starts. An episode is recorded because it shows given events, such as a collision:
seeds are tried in turn until one does.
"""

import argparse
import importlib
import importlib.metadata
import itertools
import json
import math
import random
from pathlib import Path
from typing import Any, NamedTuple

np = importlib.import_module("numpy")

DIGITS = 6
START_SAMPLES = 20_000
START_QUANTILES = [0.02, 0.25, 0.5, 0.75, 0.98]
MOVES = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]


class Case(NamedTuple):
    """Options, and for each episode a style of play followed by the events that it must show."""

    options: dict[str, Any]
    episodes: list[str]


def both(options: dict[str, Any], *episodes: str) -> list[Case]:
    return [Case({**options, "continuous_actions": box}, list(episodes)) for box in (False, True)]


def short(episode: str, **options: Any) -> Case:
    return Case({"continuous_actions": False, "max_cycles": 10, **options}, [episode])


def limited_sight(episode: str, **options: Any) -> list[Case]:
    limits: list[dict[str, Any]] = [
        {"num_agent_neighbors": 2},
        {"num_landmark_neighbors": 1},
        {"radius": 0.9},
        {"num_agent_neighbors": 7, "num_landmark_neighbors": 6, "radius": 1.1},
    ]
    return [
        short(episode, max_cycles=4, knn_mode=mode, **options, **limit)
        for mode in ("compact", "masked")
        for limit in limits
    ]


CHASE = "seek collision obstacle catch speed_limit"
SCENARIOS = {
    "simple_v3": [*both({}, "random", "seek"), short("flee", max_cycles=1)],
    "simple_adversary_v3": [
        *both({}, "random", "seek"),
        short("seek", N=1),
        short("random", N=4),
        *limited_sight("random", N=3),
    ],
    "simple_crypto_v3": both({}, "random", "random", "random", "random"),
    "simple_push_v3": [*both({}, "random", "seek collision"), *limited_sight("random")],
    "simple_reference_v3": [*both({}, "random", "seek"), short("random", local_ratio=0.2)],
    "simple_speaker_listener_v4": both({}, "random", "random", "seek"),
    "simple_spread_v4": [
        *both({}, "random collision", "seek covered"),
        short("random collision", N=5, local_ratio=0.8),
        short("seek", N=1, max_cycles=40),
        short("random collision", curriculum=True),
        short("random collision", curriculum=True, curriculum_stage=1),
        *both({"terminate_on_success": True}, "seek terminated", "random truncated"),
        short("seek terminated last_cycle", terminate_on_success=True, N=2),
        *limited_sight("random", N=4),
    ],
    "simple_tag_v4": [
        *both({}, "random", CHASE, "flee edge far_out speed_limit"),
        short("seek catch", num_good=3, num_adversaries=2, num_obstacles=0),
        short("seek obstacle", num_adversaries=1, num_obstacles=4),
        short("flee speed_limit", curriculum=True),
        short("flee speed_limit", curriculum=True, curriculum_stage=1),
        *both({"terminate_on_success": True, "num_good": 2}, "seek terminated"),
        short("seek catch truncated", terminate_on_success=True, num_good=2),
        *limited_sight("random", num_good=2),
    ],
    "simple_world_comm_v3": [
        *both({}, f"{CHASE} food forest shared_forest", "flee edge far_out two_forests"),
        short("seek food", num_good=1, num_adversaries=1, num_obstacles=0, num_forests=0),
        short("random shared_forest", num_good=3, num_adversaries=2, num_food=1, num_forests=4),
        *limited_sight("random forest"),
    ],
}


def make(scenario: str, options: dict[str, Any]) -> Any:
    arguments = dict(options)
    stage = arguments.pop("curriculum_stage", None)
    env = importlib.import_module(f"mpe2.{scenario}").parallel_env(**arguments)
    if stage is not None:
        # In mpe2 1.2.0 set_curriculum_stage does nothing, since a property of the base class
        # discards the value. An attribute of a subclass takes that property's place.
        rules = env.unwrapped.scenario
        rules.__class__ = type("Staged", (type(rules),), {"curriculum_stage": stage})
    return env


def rounded(values: Any) -> list[float]:
    """Whole numbers lose their ".0", to save space."""
    numbers = (round(float(value), DIGITS) for value in values)
    return [int(number) if number.is_integer() else number for number in numbers]


def goals(scenario: str, world: Any) -> dict[str, int]:
    """The landmarks that the reset picked, under the names of our saved fields."""
    agents, index = world.agents, world.landmarks.index
    if "crypto" in scenario:
        return {"agent1.goal": int(agents[2].key.argmax()), "agent2.goal": index(agents[2].goal_a)}
    if "adversary" in scenario or "push" in scenario:
        return {"agent1.goal": index(agents[1].goal_a)}
    speakers = [agent for agent in agents if not agent.silent and hasattr(agent, "goal_b")]
    return {f"agent{i}.goal": index(agent.goal_b) for i, agent in enumerate(speakers)}


def start_fields(scenario: str, world: Any) -> dict[str, float]:
    fields = {
        f"{kind}{i}.{axis}": float(value)
        for kind, bodies in (("agent", world.agents), ("landmark", world.landmarks))
        for i, body in enumerate(bodies)
        for axis, value in zip("xy", body.state.p_pos, strict=True)
    }
    return {**fields, **goals(scenario, world)}


def heading(world: Any, index: int, style: str) -> tuple[float, float]:
    """Where an agent wants to go: straight away, or to its prey or landmark."""
    agent = world.agents[index]
    if style == "flee":
        return MOVES[1 + index % 4]
    targets = getattr(world, "food", None) or world.landmarks or world.agents
    if getattr(agent, "adversary", False):
        targets = [other for other in world.agents if not other.adversary]
    target = targets[index % len(targets)]
    x, y = 4 * (target.state.p_pos - agent.state.p_pos) - agent.state.p_vel
    return float(x), float(y)


def choose_action(env: Any, index: int, style: str, rng: random.Random) -> list[float]:
    world = env.unwrapped.world
    space = env.action_space(env.possible_agents[index])
    steers = style != "random" and world.agents[index].movable
    x, y = heading(world, index, style) if steers else (0, 0)
    pulls = [x * dx + y * dy for dx, dy in MOVES]
    if not env.unwrapped.continuous_actions:
        action = rng.randrange(space.n)
        return [action - action % 5 + pulls.index(max(pulls)) if steers else action]
    silent = rng.random() < 0.1  # Crypto scores an all-zero message apart.
    values = [0 if silent else rng.random() for _ in range(space.shape[0])]
    if steers:
        values[:5] = [min(max(pull, 0), 1) for pull in pulls]
    return [round(value, 2) for value in values]


def events(world: Any) -> set[str]:
    def apart(a: Any, b: Any) -> float:
        return math.dist(a.state.p_pos, b.state.p_pos)

    def touching(body: Any, others: list[Any]) -> int:
        return sum(b is not body and apart(body, b) < body.size + b.size for b in others)

    agents, forests = world.agents, getattr(world, "forests", [])
    adversaries = [agent for agent in agents if getattr(agent, "adversary", False)]
    prey = [agent for agent in agents if agent not in adversaries]
    reaches = [abs(value) for agent in prey for value in agent.state.p_pos]
    shown = {
        "collision": any(a.collide and touching(a, agents) for a in agents),
        "obstacle": any(mark.collide and touching(mark, agents) for mark in world.landmarks),
        "catch": any(touching(a, adversaries) for a in prey),
        "speed_limit": any(
            math.isclose(math.hypot(*a.state.p_vel), a.max_speed or -1) for a in prey
        ),
        "edge": any(0.9 < reach < 1 for reach in reaches),
        "far_out": max(reaches) > 2.2,  # Where the cost of straying has reached its cap.
        "food": any(touching(a, getattr(world, "food", [])) for a in prey),
        "forest": any(touching(forest, agents) for forest in forests),
        "shared_forest": any(touching(forest, agents[1:]) > 1 for forest in forests),
        "two_forests": any(touching(a, forests) > 1 for a in agents[1:]),
        "covered": all(any(apart(a, mark) < 0.1 for a in agents) for mark in world.landmarks),
    }
    return {name for name, happened in shown.items() if happened}


def state(env: Any, observations: dict[str, Any]) -> list[float]:
    """The state is the observations joined, so one list records both."""
    joined = np.concatenate([observations[name] for name in env.possible_agents])
    if not np.array_equal(joined, env.state()):
        raise RuntimeError("mpe2's state is no longer the observations joined")
    return rounded(joined)


def play(env: Any, scenario: str, style: str, seed: int) -> dict[str, Any]:
    rng = random.Random(seed)
    observations, _ = env.reset(seed=seed)
    raw, names = env.unwrapped, env.possible_agents
    episode = {"start": start_fields(scenario, raw.world), "state": state(env, observations)}
    steps: list[dict[str, Any]] = []
    shown: set[str] = set()
    while env.agents:
        actions = [choose_action(env, index, style, rng) for index in range(len(names))]
        given = [np.float32(action) if raw.continuous_actions else action[0] for action in actions]
        observations, rewards, terminated, truncated, _ = env.step(
            dict(zip(names, given, strict=True))
        )
        steps.append(
            {
                "actions": actions,
                "state": state(env, observations),
                "rewards": rounded(rewards[name] for name in names),
                "terminated": [int(terminated[name]) for name in names],
                "truncated": [int(truncated[name]) for name in names],
            }
        )
        shown |= events(raw.world)
    shown |= {ending for ending in ("terminated", "truncated") if any(steps[-1][ending])}
    if len(steps) == raw.max_cycles:
        shown.add("last_cycle")
    return {"events": sorted(shown), **episode, "steps": steps}


def record_case(scenario: str, case: Case, seeds: "itertools.count[int]") -> dict[str, Any]:
    env = make(scenario, case.options)
    episodes = []
    for style, *wanted in map(str.split, case.episodes):
        tries = (play(env, scenario, style, seed) for seed in itertools.islice(seeds, 2000))
        episode = next((tried for tried in tries if set(wanted) <= set(tried["events"])), None)
        if episode is None:
            raise RuntimeError(f"no episode of {scenario} with {case.options} shows {wanted}")
        episodes.append(episode)
    agents = []
    for agent in env.unwrapped.world.agents:
        action = env.action_space(agent.name)
        agents.append(
            {
                "name": agent.name,
                "adversary": getattr(agent, "adversary", False),
                "observation": f"Box({env.observation_space(agent.name).shape[0]})",
                "action": f"Box({action.shape[0]})" if action.shape else f"Discrete({action.n})",
            }
        )
    return {
        "env_args": {"scenario": scenario, **case.options},
        "agents": agents,
        "episodes": episodes,
    }


def record_starts(scenario: str) -> list[dict[str, Any]]:
    """Points of the distribution of each field, and of its difference from each of the next two.

    The differences show a dependence between axes, between bodies or between goals.
    """
    raw = make(scenario, {}).unwrapped
    raw.reset(seed=0)
    samples = []
    for _ in range(START_SAMPLES):
        raw.reset()
        samples.append(start_fields(scenario, raw.world))
    names = list(samples[0])
    columns = {name: np.array([sample[name] for sample in samples]) for name in names}
    distributions = []
    for i, name in enumerate(names):
        for other in [None, *names[i + 1 : i + 3]]:
            values = columns[name] - (columns[other] if other else 0)
            limits = sorted({round(float(q), 3) for q in np.quantile(values, START_QUANTILES)})
            shares = rounded((values <= limit).mean() for limit in limits)
            distributions.append(
                {"field": name, "minus": other, "at_most": limits, "shares": shares}
            )
    return distributions


def main() -> None:
    parser = argparse.ArgumentParser(description="Records the particle scenarios from mpe2.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for scenario, cases in SCENARIOS.items():
        seeds = itertools.count()
        recording = {
            "mpe2": importlib.metadata.version("mpe2"),
            "scenario": scenario,
            "cases": [record_case(scenario, case, seeds) for case in cases],
            "start_samples": START_SAMPLES,
            "starts": record_starts(scenario),
        }
        content = json.dumps(recording, separators=(",", ":"))
        (folder / f"{scenario}.json").write_text(content + "\n")


if __name__ == "__main__":
    main()
