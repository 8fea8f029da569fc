"""What reaches the buffer equals what stepping the environment directly gives."""

import numpy as np
import pytest
from driver import GAMES, column, record
from games import Arena
from gymnasium import spaces
from mpe2 import simple_spread_v4


def stored(space, element):
    """The floats and the bytes of an observation, by Gymnasium's own flattening."""
    if isinstance(space, spaces.Dict):
        parts = [stored(space[k], element and element[k]) for k in space if k != "action_mask"]
        return {kind: [x for part in parts for x in part[kind]] for kind in ("values", "pixels")}
    flat = np.zeros(spaces.flatdim(space)) if element is None else spaces.flatten(space, element)
    if space.dtype == np.uint8:
        return {"values": [], "pixels": flat.tolist()}
    return {"values": np.float32(flat).tolist(), "pixels": []}


def at(observations, t, env):
    return {kind: rows[t][env] for kind, rows in observations.items()}


def action_in(space, row):
    if isinstance(space, spaces.Discrete):
        return int(row[0] + space.start)
    action = np.array(row, space.dtype).reshape(space.shape)
    return np.clip(action, space.low, space.high) if isinstance(space, spaces.Box) else action


def follow(buffer, n, env):
    """Plays the actions of copy `n` in `env`. Returns each episode's length and if it was cut."""
    agents = dict(zip(env.possible_agents, buffer["agents"], strict=True))
    episodes, length, cut = [], 0, False
    seen, infos = env.reset(seed=buffer["seeds"][n][0])

    def check_observations(prefix, row):
        for name, agent in agents.items():
            expected = stored(env.observation_space(name), seen.get(name))
            assert at(agent[prefix + "obs"], row, n) == expected
        state = at(buffer[prefix + "states"][0], row, n)
        assert state["values"] == np.float32(env.state()).tolist()

    for t in range(len(buffer["agents"][0]["actions"])):
        check_observations("", t)
        for name, agent in agents.items():
            assert agent["masks"][t][n] == [length > 0]
            assert agent["bad_masks"][t][n] == [not cut]
            assert agent["active_masks"][t][n] == [name in env.agents]
            for holder in (seen.get(name), infos.get(name)):
                if isinstance(holder, dict) and "action_mask" in holder:
                    mask = np.hstack(holder["action_mask"]).tolist()
                    assert agent["available_actions"][t][n] == mask
        seen, rewards, _, truncations, infos = env.step(
            {a: action_in(env.action_space(a), agents[a]["actions"][t][n]) for a in env.agents}
        )
        for name, agent in agents.items():
            assert agent["rewards"][t][n] == [np.float32(rewards.get(name, 0))]
        length, cut = length + 1, any(truncations.values())
        if not env.agents:
            if cut:
                check_observations("final_", sum(was_cut for _, was_cut in episodes))
            episodes.append((length, cut))
            length = 0
            seen, infos = env.reset(seed=buffer["seeds"][n][len(episodes)])
    return episodes


def test_every_kind_of_space_across_deaths_arrivals_and_resets(harl):
    buffer = record(harl, "pettingzoo", {"factory": f"{GAMES}:Arena", "workers": 2}, 5, 40)
    assert buffer["statistics"] == ["info/deep/over", "info/time"]
    for n in range(5):
        episodes = follow(buffer, n, Arena())
        assert {cut for _, cut in episodes} == {False, True}
        assert buffer["episodes"][n] == [[1, 2 * length] for length, _ in episodes]
    assert buffer["frame"] == {"shape": [2, 3, 3], "pixels": list(range(18))}


@pytest.mark.parametrize("function", ["parallel_env", "env"])
def test_real_spread_parallel_and_turn_based(harl, function):
    buffer = record(harl, "pettingzoo", {"factory": f"mpe2.simple_spread_v4:{function}"}, 2, 60)
    for n in range(2):
        assert follow(buffer, n, simple_spread_v4.parallel_env()) == [(25, True)] * 2


def test_workers_do_not_matter_even_with_global_generators(harl):
    env_args = {"factory": f"{GAMES}:Arena", "kwargs": {"use_globals": True}}
    one, three = (record(harl, "pettingzoo", {**env_args, "workers": n}, 4, 20) for n in (1, 3))
    assert one == three


@pytest.mark.parametrize("name", ["HarlGame", "SmacGame"])
def test_harl_protocol_and_smac_api(harl, name):
    env_args = {"factory": f"{GAMES}:{name}", "state_type": "FP", "workers": 1}
    buffer = record(harl, "pettingzoo", env_args, 2, 5)

    mortal = buffer["agents"][1]
    assert column(mortal["obs"]["values"]) == [0, -1, -2, -3, 0, -1]
    assert column(mortal["rewards"]) == [1, 2, 3, 4, 1]
    assert column(mortal["active_masks"]) == [1, 1, 0, 0, 1, 1]
    assert column(mortal["available_actions"]) == [0, 0, 1, 1, 0, 0]
    assert column(mortal["bad_masks"]) == [1, 1, 1, 1, 0, 1]
    views = [view["values"][0][0] for view in buffer["final_states"]]
    assert views == ([[4, 0], [4, 1]] if name == "HarlGame" else [[4, 0]])
