"""A competitive game that would train as one team gets a warning, and a cooperative one none."""

import json
import re
import shlex

import numpy as np
import pytest
from cases.mistakes import Good
from driver import LONE, survey

TAG = ["--env", "pettingzoo", "--factory", "mpe2.simple_tag_v4:parallel_env"]


def advice(errors):
    """The arguments that the warning ends with; none if there is no warning."""
    lines = [line for line in errors.splitlines() if "looks competitive" in line]
    return [word for line in lines for word in shlex.split(line.partition("them, add ")[2])]


def test_the_printed_line_parts_predators_and_prey(harl):
    words = ["train", *TAG, *LONE, "--use_eval", "false", "--num_env_steps", 120]
    mend = advice(harl(*words).stderr)
    teams = {"adversary": {"agents": ["adversary_*"]}, "agent": {"agents": ["agent_0"]}}
    assert (mend[0], json.loads(mend[1])) == ("--teams", teams)
    assert advice(harl(*words, *mend, "--run_dir", "run").stderr) == []
    saved = json.loads((harl.folder / "run/config.json").read_text())["teams"]
    assert saved["adversary"]["agents"] == ["adversary_0", "adversary_1", "adversary_2"]


@pytest.mark.parametrize(
    "meant", [["--algo", "ippo", "--reward_mode", "agent"], ["--teams.all.agents", "*"]]
)
def test_there_is_no_warning_if_the_config_has_decided(harl, meant):
    assert advice(harl("train", *TAG, *meant, "--dry-run").stderr) == []


def test_the_line_survives_a_shell_whatever_the_names(harl):
    names = ["it's $HOME", 'a "b" [1]*']
    (harl.folder / "duel.py").write_text(
        "from gymnasium.spaces import Discrete\n"
        "class Duel:\n"
        f"    agents = possible_agents = {names!r}\n"
        "    observation_space = action_space = lambda *_: Discrete(2)\n"
        "    def each(self, *values): return dict(zip(self.agents, values))\n"
        "    def reset(self, seed): return self.each(0, 0), {}\n"
        "    def step(self, _): return self.each(0, 0), self.each(1, -1), {}, self.each(1, 1), {}\n"
    )
    words = ["train", "--env", "pettingzoo", "--factory", "duel.py:Duel", "--dry-run"]
    teams = harl.json(*words, *advice(harl(*words).stderr))["teams"]
    assert [team["agents"] for team in teams.values()] == [[name] for name in names]


def sides(names, rewards, length=20):
    """`rewards` gives a step's from its time and a random generator."""
    random = np.random.default_rng(1)

    class Game(Good):
        def rewards(self):
            return dict(zip(names, map(float, rewards(self.time, random)), strict=True))

    env = Game()
    env.possible_agents, env.length = names, length
    found = survey(env)["rivalry"]
    return found and dict(found["sides"])


AB = ["a", "b"]
APART = {"side_0": [0], "side_1": [1]}


@pytest.mark.parametrize(
    ("names", "rewards", "length", "expected"),
    [
        (AB, lambda t, r: r.normal() * np.array([1, -1]), 20, APART),
        (AB, lambda t, r: r.permutation([0, 1]), 20, APART),
        (AB, lambda t, r: np.array([1, -1]) * (t == 20) - 0.01, 20, APART),
        (AB, lambda t, r: np.array([1, -1]) * (r.random() < 0.2), 1, APART),
        (AB, lambda t, r: r.permutation([0, 1]) * (t == 4), 4, APART),
        (
            ["cop_0", "cop_1", "thief_0"],
            lambda t, r: r.normal() * np.array([1, 1, -1]),
            20,
            {"cop": [0, 1], "thief": [2]},
        ),
        (["Predator1", "Prey1"], lambda t, r: [0, 0], 20, {"predator": [0], "prey": [1]}),
        (
            ["red_0", "blue_0", "red_1", "blue_1"],
            lambda t, r: r.random(4),
            20,
            {"red": [0, 2], "blue": [1, 3]},
        ),
    ],
)
def test_sides_are_told_from_rewards_or_names(names, rewards, length, expected):
    assert sides(names, rewards, length) == expected


@pytest.mark.parametrize(
    ("names", "rewards"),
    [
        (AB, lambda t, r: [0, 0]),
        (AB, lambda t, r: [-1, -2]),
        (AB, lambda t, r: r.normal(size=2)),
        (AB, lambda t, r: [-t, t - 30 + r.random()]),
        (AB, lambda t, r: [1, -0.01] if t == 20 else [-0.01, -0.01]),
        (AB, lambda t, r: r.integers(-1, 2, 2)),
        (["red", "blue"], lambda t, r: r.random(2)),
        (["red_0", "red_1", "blue_0", "blue_1"], lambda t, r: [r.random()] * 4),
        (["attacker", "defender"], lambda t, r: [0, 0]),
    ],
)
def test_teammates_are_not_taken_for_rivals(names, rewards):
    assert sides(names, rewards) is None


@pytest.mark.parametrize(
    ("kwargs", "teams", "warning"),
    [
        ({}, 3, None),
        ({"loss": 0}, 3, None),
        ({"cost": 0.01}, 3, None),
        ({"sides": ["ac", "b"]}, 2, "a, c had the same returns in 24 trial games"),
        ({"sides": ["abc", ""]}, 1, None),
        ({"sides": ["abc", ""], "cost": 0.01}, 1, "had different returns"),
        ({"win": 0, "loss": 0}, 1, "trial games paid none"),
        ({"clears_late": True}, 1, "last() gives rewards that `rewards` did not hold"),
    ],
)
def test_the_sides_of_a_game_of_turns_are_told_from_whole_games(harl, root, kwargs, teams, warning):
    factory = f"{root}/tests/python_envs/turn_games.py:Lottery"
    result = harl(
        "check-env", "--env", "pettingzoo", "--factory", factory, "--kwargs", json.dumps(kwargs)
    )
    assert len(set(re.findall(r"[abc] of (\w+): observes", result.stdout))) == teams
    assert warning in result.stderr if warning else "warning" not in result.stderr
