"""Games of turns from Python: PettingZoo's AEC API, and what self-play learns in known games."""

import importlib.util

import numpy as np
import pytest
from small import pyharl


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def judge(root):
    return load(root / "tools/results/judge_games.py")


def elimination(root, **kwargs):
    factory = f"{root}/tests/python_envs/turn_games.py:Elimination"
    sizes = {"n_rollout_threads": 1, "episode_length": 7, "hidden_sizes": 4}
    return pyharl.Trainer(
        env="pettingzoo", factory=factory, kwargs=kwargs, reward_mode="agent", **sizes
    )


@pytest.mark.parametrize("is_cut", [False, True])
def test_an_aec_step_has_the_rewards_up_to_the_agents_next_turn(root, is_cut):
    # The moves are those of a, b, c, a, c, a, c.
    seen = {"a": [0, 3, 5], "b": [1], "c": [2, 4, 6]}
    earned = {"a": [1 + 2 + 3, 4 + 5, 6 + 7], "b": [2 + 3 + 4], "c": [3 + 4, 5 + 6, 7]}
    with elimination(root, is_cut=is_cut) as trainer:
        rollout = trainer.collect()
        for agent in "abc":
            active = rollout.active[agent][:, 0]
            assert rollout.observations[agent][active, 0, 0].tolist() == seen[agent]
            assert rollout.rewards[agent][active, 0].tolist() == earned[agent]
        assert rollout.has_next["c"][:3, 0].tolist() == [True, True, is_cut]
        assert not is_cut or rollout.next_observations["c"][2, 0, 0] == 7


def test_an_aec_game_that_keeps_its_dead_is_refused(root):
    with pytest.raises(pyharl.ConfigError, match=r"'b' is done, but step\(None\) kept it"):
        elimination(root, keeps_the_dead=True)


def test_self_play_never_loses_at_pettingzoos_tic_tac_toe(judge):
    run = pyharl.train("configs/pettingzoo/tictactoe_v3/self_play.json", quiet=True)
    assert judge.lost_games(run.dir) == [0, 0]


def test_the_judges_find_fault_with_untrained_policies(judge):
    once = {"num_env_steps": 1, "n_rollout_threads": 1, "episode_length": 1, "quiet": True}
    run = pyharl.train("configs/pettingzoo/tictactoe_v3/self_play.json", **once)
    assert min(judge.lost_games(run.dir)) > 0
    # That of the uniform policy is 11 / 24.
    run = pyharl.train("configs/kuhn_poker/mappo.json", lr=0, gain=1e-6, **once)
    assert judge.poker_exploitability(run.dir) == pytest.approx(11 / 24, abs=1e-4)


def test_the_shipped_config_nears_the_equilibrium_of_kuhn_poker(judge):
    run = pyharl.train("configs/kuhn_poker/mappo.json", quiet=True)
    assert judge.poker_exploitability(run.dir) < 0.02


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_pools_mixture_is_less_exploitable_than_play_against_the_latest_self(judge, seed):
    def train(sampling):
        config = "configs/matrix_game/rock_paper_scissors.json"
        return pyharl.train(config, seed=seed, pool_sampling=sampling, quiet=True).dir

    mixture = judge.matrix_exploitability(train("uniform"))["mixture"]
    assert mixture < judge.matrix_exploitability(train("latest"))["latest"]


def test_match_gives_frames_and_past_weights_load():
    options = {"n_rollout_threads": 4, "episode_length": 10, "num_env_steps": 400, "quiet": True}
    run = pyharl.train(env="connect_four", self_play=True, pool_interval=5, **options)
    match = pyharl.match([f"{run.dir}@pool", "connect_four_search"], episodes=20, quiet=True)
    names = [f"{run.dir.name}@0", f"{run.dir.name}@200", "connect_four_search"]
    assert list(match.matrix().index) == list(match.ratings) == names
    assert np.array_equal(match.matrix(), -match.matrix().T)
    assert match.matrix("win_rate").loc[names[2], names[0]] > 0.8
    assert max(match.ratings, key=match.ratings.get) == names[2]
    first, last = (pyharl.load(f"{run.dir}@{step}").module("player_0") for step in (0, 400))
    latest = pyharl.load(run.dir).module("player_0")
    assert all(map(np.array_equal, last.state_dict().values(), latest.state_dict().values()))
    assert not all(map(np.array_equal, first.state_dict().values(), latest.state_dict().values()))
