"""What an environment gives is used as it was meant, or refused by name."""

import json

import numpy as np
import pytest
from cases.mistakes import Good, Picture
from cases.stacked_colour_frames import make
from driver import CASES, LONE, case, last_metrics, record, survey
from gymnasium import spaces

QUICK = [*LONE, "--use_eval", "false", "--run_dir", "run", "--num_env_steps", 40]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Transposed", "the observation of a has the shape (3, 2), but its space has (2, 3)"),
        ("ChannelsFirst", "of a has the shape (3, 8, 8), but its space has (8, 8, 3)"),
        ("FloatPicture", "of a is of float64, from 0 to 0.784314, but its space is of uint8"),
        ("RewardKeys", "the rewards have the keys 0, 1, but the agents are 'a', 'b'"),
    ],
)
def test_a_mistake_is_refused_before_training(harl, name, message):
    for command in ("train", "check-env"):
        assert message in harl.refuses(command, *case("pettingzoo", f"mistakes.py:{name}"))


@pytest.mark.parametrize("name", ["Good", "Picture"])
def test_the_same_game_without_a_mistake_trains(harl, name):
    harl("train", *case("pettingzoo", f"mistakes.py:{name}"), *QUICK)
    assert last_metrics(harl)["train/return"] == 20


def showing(space, observation):
    env = Good()
    env.space, env.observe = space, lambda: observation
    return env


PAIR = spaces.Dict(x=spaces.Discrete(2), y=spaces.Discrete(2))


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (Good.space, np.zeros(6), r"shape \(6,\), but its space has \(2, 3\)"),
        (Good.space, [[1, 2, 3], [4]], "parts of different shapes"),
        (Good.space, None, "is None, though it is in play"),
        (spaces.Box(0, 1, (2,)), ["0.5", "1"], "holds a str"),
        (spaces.Box(0, 1, (2,)), [0.5, None], "holds a NoneType"),
        (spaces.Box(0, 1, (1,)), np.array([1j]), "holds a complex"),
        (spaces.Box(0, 1, (1,)), {"x": 1}, "holds a dict"),
        (spaces.Discrete(3), 1.5, "is 1.5, but its space has whole numbers"),
        (spaces.Discrete(3), 3, "outside its space"),
        (spaces.MultiDiscrete([[2] * 3] * 2), np.zeros((3, 2), int), r"shape \(3, 2\)"),
        (Picture.space, np.full((8, 8, 3), 256), "is of int64, from 256 to 256"),
        (Picture.space, np.ones((8, 8, 3)), "is of float64, from 1 to 1"),
        (Picture.space, np.ones((8, 8, 3), bool), "is of bool"),
        (PAIR, {"x": 0}, r"keys \['x'\], but its space has \['x', 'y'\]"),
        (Picture.space, np.full((8, 8, 3), 300.0), "is of float64, from 300 to 300"),
        (PAIR, np.zeros(2), "is a ndarray, but its space is a Dict"),
        (spaces.Tuple([spaces.Discrete(2)] * 2), (0, 0, 0), "has 3 parts, but its space has 2"),
    ],
)
def test_an_observation_that_does_not_fit_is_refused(space, observation, message):
    with pytest.raises(Exception, match=f"^the observation of a .*{message}"):
        survey(showing(space, observation))


@pytest.mark.parametrize(
    ("space", "observation"),
    [
        (Good.space, np.zeros((1, 2, 3, 1), int)),
        (spaces.Box(0, 1, (1,)), 0.5),
        (spaces.Discrete(3), np.array([2.0])),
        (Picture.space, np.full((8, 8, 3), 255)),
        (Picture.space, np.full((8, 8, 3), 200.0)),
        (Picture.space, np.zeros((8, 8, 3))),
    ],
)
def test_an_observation_that_can_mean_only_one_thing_is_taken(space, observation):
    assert survey(showing(space, observation))["warnings"] == []


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (0, {0: 1, 1: 1}, "'a' is in play, but has no observation; .* the keys 0, 1"),
        (1, 1.0, "the rewards are a float; they must be a dict by agent"),
        (1, {"a": 1, "B": 1}, "the rewards have the keys 'B'"),
        (1, {"a": "1"}, "the reward of a holds a str"),
        (1, {"a": [1, 2]}, "the reward of a has 2 elements"),
        (2, {0: True}, "the terminations have the keys 0"),
        (3, False, "the truncations are a bool"),
        (4, {0: {"action_mask": [1, 0]}}, "the infos have the keys 0"),
    ],
)
def test_a_step_that_is_not_keyed_by_agent_is_refused(place, value, message):
    class Wrong(Good):
        def step(self, actions):
            result = list(super().step(actions))
            result[place] = value
            return result

    with pytest.raises(Exception, match=message):
        survey(Wrong())


def test_keys_beside_all_that_are_needed_are_named_and_left():
    (warning,) = survey(showing(PAIR, {"x": 0, "y": 0, "mission": "go"}))["warnings"]
    assert "'mission' is not observed" in warning

    class Totalled(Good):
        def rewards(self):
            return {"a": 1, "b": 1, "team": 2}

    (warning,) = survey(Totalled())["warnings"]
    assert "the rewards under 'team' are not used" in warning


def test_an_info_of_no_one_agent_is_logged():
    class Scored(Good):
        def step(self, actions):
            return *super().step(actions)[:4], {"score": 3, "common": {"won": True}}

    assert survey(Scored())["statistics"] == ["info/common/won", "info/score"]


def test_a_state_of_the_wrong_shape_is_refused():
    env = Good()
    env.state_space, env.state = Good.space, lambda: np.zeros((3, 2))
    with pytest.raises(Exception, match=r"the state has the shape \(3, 2\).*--global_state joined"):
        survey(env)


def test_stacked_frames_reach_the_buffer_as_merged_ones_do(harl):
    env_args = {"factory": f"{CASES}/stacked_colour_frames.py:make", "image_stride": 2}
    stacked, merged = (
        record(harl, "gymnasium", {**env_args, "kwargs": {"merge": merge}, "workers": 1}, 2, 4)
        for merge in (False, True)
    )
    assert stacked == merged
    assert len(stacked["agents"][0]["obs"]["pixels"][0][0]) == 32 * 32 * 12


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ((4, 64, 48, 3), [64, 48, 12]),
        ((4, 3, 64, 48), [64, 48, 12]),
        ((64, 48, 3, 4), [64, 48, 12]),
        ((4, 64, 48, 1), [64, 48, 4]),
        ((8, 5, 5, 3), [5, 5, 24]),
        ((4, 8, 5, 5), [5, 5, 32]),
        ((4, 64, 48), [64, 48, 4]),
        ((72, 96, 16), [72, 96, 16]),
    ],
)
def test_frames_and_colours_are_channels_in_any_order(given, stored):
    env = showing(spaces.Box(0, 255, given, np.uint8), np.zeros(given, np.uint8))
    assert survey(env)["agents"][0]["observation"] == {"kind": "image", "shape": stored}


def test_a_run_of_format_version_1_is_read_as_it_was(harl):
    assert survey(make(), adapter_version=1)["sizes"][0][:2] == [49152, 0]

    harl("train", *case("pettingzoo", "mistakes.py:Transposed"), *QUICK, "--adapter_version", 1)
    path = harl.folder / "run/config.json"
    config = json.loads(path.read_text())
    del config["env_args"]["adapter_version"]
    path.write_text(json.dumps({**config, "format_version": 1}))
    resumed = harl("resume", "run", "--num_env_steps", 80, "--trust_code", "true")
    assert json.loads(resumed.stdout)["status"] == "finished"
    assert "start new episodes" not in resumed.stderr

    again = [*case("pettingzoo", "mistakes.py:Transposed"), *QUICK[:-4], "--num_env_steps", 40]
    harl("train", *again, "--model_dir", "run")
