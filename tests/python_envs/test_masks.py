"""Masks in the places where environments usually give them."""

import gymnasium
import numpy as np
import pytest
from cases.gymnasium_team_reward import Crew
from cases.mask_ignored import Method, Nested
from cases.mistakes import Good
from driver import LONE, case, last_metrics, survey, verdicts
from gymnasium import spaces


@pytest.mark.parametrize("name", ["Method", "Nested"])
def test_no_forbidden_action_is_played(harl, name):
    words = case("gymnasium", f"mask_ignored.py:{name}")
    quick = [*LONE, "--num_env_steps", 40, "--run_dir", "run"]
    assert harl.json("train", *words, "--algo", "ppo", *quick)["eval_return"] == 5
    line = last_metrics(harl)
    assert (line["train/info/forbidden"], line["train/return"]) == (0, 5)
    assert verdicts(harl("check-env", *words, "--workers", 1).stdout)["masks"] == "ok"


class Doors(gymnasium.Env):
    """Only door 2 is open. It notes those that are tried."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(3)

    def __init__(self, info=None, seen=0, **members):
        self.info, self.seen, self.tried = info or {}, seen, []
        vars(self).update(members)

    def reset(self, seed=None, options=None):
        return self.seen, self.info

    def step(self, action):
        self.tried.append(action)
        return self.seen, 0, len(self.tried) == 40, False, self.info


OPEN = np.array([0, 0, 1])
KEYS = ["action_mask", "action_masks", "valid_action_mask", "avail_actions", "legal_actions"]


@pytest.mark.parametrize(
    "given",
    [
        *({"info": {key: OPEN}} for key in KEYS),
        {"info": {"action_mask": [False, False, True], "avail_actions": np.ones(3)}},
        {"info": {"legal_actions": [2]}},
        {"info": {"available_actions": {2}}},
        {"seen": {"observation": 0, "action_mask": OPEN}},
        {
            "seen": {"x": 0, "action_mask": OPEN},
            "observation_space": spaces.Dict(x=Doors.action_space),
        },
        {"action_mask": OPEN},
        {"get_action_mask": lambda: OPEN},
        {"legal_actions": lambda: [2]},
    ],
    ids=str,
)
def test_one_agents_mask_is_found_below_wrappers(given):
    env = Doors(**given)
    found = survey(gymnasium.wrappers.TimeLimit(env, 100))
    assert (found["agents"][0]["masked"], found["warnings"]) == (True, [])
    assert env.tried == [2] * 40


@pytest.mark.parametrize("key", [*KEYS, "mask"])
def test_a_nested_mask_is_found_under_each_name(key):
    class NoMethod(Nested):
        action_masks = None

        def look(self):
            return {"player": {"time": 0, key: Method.action_masks(self)}}

    env = NoMethod(key)
    assert survey(env)["agents"][0]["masked"]
    assert env.forbidden == 0


ROWS = [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "members",
    [
        {"action_masks": lambda: {"a": ROWS[0], "b": ROWS[1]}},
        {"action_masks": lambda: np.array(ROWS)},
        {"action_mask": lambda agent: ROWS[agent == "b"]},
        {"get_action_mask": lambda agent_idx: ROWS[agent_idx]},
    ],
)
def test_pettingzoos_agents_each_get_their_own(members):
    class Strict(Good):
        def step(self, actions):
            assert actions == {"a": 0, "b": 1}
            return super().step(actions)

    env = Strict()
    vars(env).update(members)
    assert all(agent["masked"] for agent in survey(env)["agents"])


@pytest.mark.parametrize(
    ("info", "members"),
    [
        ({"action_mask": ROWS}, {}),
        ([{"action_mask": row} for row in ROWS], {}),
        ({f"agent_{i}": {"action_mask": ROWS[i]} for i in (0, 1)}, {}),
        ({}, {"action_masks": lambda: [1, 0, 0, 1]}),
        ({}, {"get_avail_actions": lambda: ROWS}),
        ({}, {"get_avail_agent_actions": lambda agent_id: ROWS[agent_id]}),
    ],
)
def test_a_gymnasium_teams_agents_each_get_their_own(info, members):
    class Strict(Crew):
        def reset(self, seed=None, options=None):
            return super().reset(seed)[0], info

        def step(self, actions):
            assert actions == (0, 1)
            return *super().step(actions)[:4], info

    env = Strict()
    vars(env).update(members)
    assert all(agent["masked"] for agent in survey(env)["agents"])


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([-np.inf, -np.inf, 0], "holds -inf; it must have 1 for an allowed action"),
        ([0, 1, 2], "holds 2"),
        ([1, 1], "has 2 elements, but it must have 3"),
    ],
)
def test_a_mask_that_is_no_row_of_flags_is_refused(mask, message):
    with pytest.raises(Exception, match=f"the action_mask of agent_0 {message}"):
        survey(Doors({"action_mask": mask}))


@pytest.mark.parametrize(
    ("given", "warning"),
    [
        ({"info": {"mask": np.ones(5)}}, None),
        ({"info": {"legal_actions": 3}}, None),
        ({"available_actions": ["up", "down"], "action_mask": True}, None),
        ({"info": {"legal_actions": ["up"]}}, "does not fit the actions"),
        ({"action_mask": lambda state: OPEN}, "needs arguments"),
        ({"get_valid_actions": lambda agent_pos: agent_pos[1]}, "needs arguments"),
        ({"action_mask": lambda agent: agent[0]}, "neither an agent's name nor its index"),
        ({"avail_actions": OPEN}, "may only list the actions"),
        ({"legal_actions": [0, 1, 2]}, None),
        ({"info": {"mask": OPEN}}, "mask is not used as a mask"),
        ({"info": {"invalid_action_mask": OPEN}}, "invalid_action_mask is not used"),
        ({"info": {"action_mask": [1]}, "action_space": spaces.Box(0, 1)}, "not used for a Box"),
    ],
)
def test_what_is_no_mask_forbids_nothing_and_what_may_be_one_is_named(given, warning):
    found = survey(Doors(**given))
    assert not found["agents"][0]["masked"]
    assert [warning in line for line in found["warnings"]] == ([True] if warning else [])


def test_the_mask_of_padded_rows_forbids_no_action():
    rows = spaces.Dict(place=spaces.Box(0, 1, (3, 2)), mask=spaces.MultiBinary(3))
    seen = {"others": {"place": np.zeros((3, 2)), "mask": OPEN}}
    found = survey(Doors(seen=seen, observation_space=spaces.Dict(others=rows)))
    assert (found["agents"][0]["masked"], found["warnings"]) == (False, [])


def test_a_mask_below_a_wrapper_that_changes_actions_is_named_and_left():
    inner = Doors(action_masks=lambda: OPEN)
    found = survey(gymnasium.wrappers.TransformAction(inner, lambda a: 2 - a, spaces.Discrete(3)))
    (warning,) = found["warnings"]
    assert not found["agents"][0]["masked"] and "a wrapper changes the actions" in warning


def test_version_1_finds_no_more_than_it_did():
    assert not any(
        survey(e, adapter_version=1)["agents"][0]["masked"] for e in (Method(), Nested())
    )
    assert survey(Doors({"action_mask": OPEN}), adapter_version=1)["agents"][0]["masked"]
