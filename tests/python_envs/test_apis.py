"""The forms that each API has in real environments."""

import json
from pathlib import Path

import numpy as np
import pytest
from cases.mistakes import Good
from cases.respawn_together import Arena
from driver import CASES, LONE, case, column, game, last_metrics, record, survey, verdicts
from games import HarlGame

OLD = Path(__file__).with_name("old_gym.py")
QUICK = [*LONE, "--use_eval", "false", "--run_dir", "run", "--num_env_steps"]


@pytest.mark.parametrize(("ends", "length"), [(False, 4), (True, 3)])
def test_old_gym_is_seeded_and_tells_a_time_limit_from_an_ending(harl, ends, length):
    env_args = {"scenario": f"{OLD}:Counter-v0", "kwargs": {"ends": ends}, "workers": 1}
    buffer = record(harl, "gymnasium", env_args, 2, 5)
    (agent,) = buffer["agents"]
    seeds = buffer["seeds"][0]
    expected = [[t % length, seeds[t // length] % 1000] for t in range(6)]
    assert [row[0] for row in agent["obs"]["values"]] == expected
    assert agent["rewards"] == agent["actions"]
    assert column(agent["bad_masks"]) == [ends or t != length for t in range(6)]


def test_old_gym_passes_every_check_and_is_learnt(harl):
    words = ["--env", "gymnasium", "--scenario", f"{OLD}:Counter-v0", "--algo", "ppo"]
    found = verdicts(harl("check-env", *words, "--workers", 1).stdout)
    assert {found[check] for check in ("seeding", "save and restore", "drawing")} == {"ok"}
    harl("train", *words, *QUICK, 2000, "--lr", 0.01)
    assert last_metrics(harl)["train/return"] > 3.5


def test_gyms_own_cartpole_trains(harl):
    words = ["--factory", "gym:make", "--kwargs", '{"id": "CartPole-v1"}', "--algo", "ppo"]
    assert harl.json("train", "--env", "gymnasium", *words, *QUICK, 80)["status"] == "finished"


@pytest.mark.parametrize(
    ("name", "active", "rewards"), [("Team", [1, 0, 0, 1], [2] * 3), ("Zoo", [1] * 4, [1] * 3)]
)
def test_old_teams(harl, name, active, rewards):
    buffer = record(harl, "pettingzoo", {"factory": f"{OLD}:{name}", "workers": 1}, 2, 3)
    first, second = buffer["agents"]
    assert (column(first["active_masks"]), column(second["rewards"])) == (active, rewards)
    assert len(buffer["episodes"][0]) == 1


@pytest.mark.parametrize("fallers", [1, 2])
def test_an_agent_that_respawns_plays_every_step(harl, fallers):
    env_args = {"factory": f"{CASES}/respawn_together.py:Arena", "kwargs": {"fallers": fallers}}
    for agent in record(harl, "pettingzoo", {**env_args, "workers": 1}, 2, 6)["agents"]:
        assert column(agent["masks"]) == [0, 1, 1, 1, 1, 1, 0]
        assert column(agent["active_masks"]) == [1] * 7
        assert column(agent["rewards"]) == [1] * 6


def test_a_respawn_that_the_trial_missed_is_played_too(harl):
    (harl.folder / "rare.py").write_text(
        "from respawn_together import Arena\n"
        "class Rare(Arena):\n"
        "    def reset(self, seed):\n"
        "        self.fallers = ['a'] if seed > 1000 else []\n"
        "        return super().reset()\n"
    )
    env_args = {"factory": f"{harl.folder}/rare.py:Rare", "workers": 1}
    buffer = record(harl, "pettingzoo", env_args, 2, 6, cwd=CASES)
    assert column(buffer["agents"][0]["active_masks"]) == [1] * 7


def test_an_arena_with_respawns_lasts_six_steps_and_returns_twelve(harl):
    harl("train", *case("pettingzoo", "respawn_together.py:Arena"), *QUICK, 40)
    line = last_metrics(harl)
    assert (line["train/episode_length"], line["train/return"]) == (6, 12)
    assert survey(Arena(), adapter_version=1)["respawns"] is False


def test_the_warning_of_respawns_names_the_option_that_ends_the_episode(harl):
    (warning,) = survey(Arena())["warnings"]
    words = warning.partition(", add ")[2].split()
    harl("train", *case("pettingzoo", "respawn_together.py:Arena"), *QUICK, 40, *words)
    assert last_metrics(harl)["train/episode_length"] == 2


def test_a_reset_that_takes_any_keyword_is_seeded_through_seed_too():
    class Lax(Good):
        def seed(self, seed):
            self.seeded = seed

        def reset(self, **keywords):
            return super().reset()

    env = Lax()
    survey(env)
    assert env.seeded is not None


@pytest.mark.parametrize("afterwards", ["stays terminated", "goes on", "raises", "is truncated"])
def test_a_game_that_never_empties_its_agents_ends_when_all_are_terminated(afterwards):
    class Careless(Good):
        def step(self, actions):
            self.time += 1
            assert self.time <= 3 or afterwards != "raises"
            over = self.time >= 3 if afterwards == "stays terminated" else self.time == 3
            late = self.time == 6 and afterwards == "is truncated"
            return self.each(self.observe()), {}, self.each(over), self.each(late), {}

    found = survey(Careless())
    assert (found["respawns"], found["warnings"]) == (False, [])


@pytest.mark.parametrize("counted", [True, False])
def test_one_reward_for_a_gymnasium_team_is_learnt(harl, counted):
    words = case("gymnasium", "gymnasium_team_reward.py:Crew", counted=counted)
    learning = ["--lr", 0.01, "--num_env_steps", 4000]
    assert harl.json("train", *words, *LONE, *learning)["eval_return"] == 5


def test_one_reward_is_divided_if_the_config_says_that_rewards_are_summed(harl):
    env_args = {"factory": f"{CASES}/gymnasium_team_reward.py:Crew", "team_reward": "sum"}
    first, second = record(harl, "gymnasium", {**env_args, "workers": 1}, 2, 20)["agents"]
    assert first["rewards"] == second["rewards"]
    assert set(np.ravel(first["rewards"])) == {0, 0.5}


@pytest.mark.parametrize("width", [1, 2])
def test_harls_protocol_gives_a_whole_index_beside_a_box(harl, width):
    words = case("pettingzoo", "harl_protocol_float_indices.py:Pair", width=width)
    assert harl.json("train", *words, *QUICK, 80)["status"] == "finished"


def test_rewards_that_harls_protocol_would_drop_are_named():
    class Unequal(HarlGame):
        def step(self, actions):
            obs, state, _, *rest = super().step(actions)
            return obs, state, [[1], [2]], *rest

    assert survey(HarlGame())["warnings"] == []
    assert "--team_reward sum" in survey(Unequal())["warnings"][0]


def test_data_under_the_name_state_is_no_state():
    from pettingzoo.classic import rps_v2

    found = survey(rps_v2.parallel_env())
    assert (found["state"], found["warnings"]) == (None, [])


def test_a_state_that_raises_in_the_trial_is_replaced_with_a_warning(harl):
    words = ["--env", "pettingzoo", "--factory", "pettingzoo.sisl.multiwalker_v10:parallel_env"]
    result = harl("train", *words, "--kwargs", '{"terminate_on_fall": false}', *QUICK, 800)
    assert json.loads(result.stdout)["status"] == "finished"
    assert "state() raised AttributeError" in result.stderr
    assert "--global_state joined" in result.stderr


def test_a_state_that_raises_only_in_training_names_the_remedy(harl):
    words = [*game("LateState")[:-2], "--use_eval", "false", "--num_env_steps", 40]
    errors = harl(*words, status=1).stderr
    assert "state() raised KeyError: 'gone'; with --global_state joined" in errors
    harl(*words, "--global_state", "joined")


def test_an_episode_that_the_trainer_cuts_has_the_statistics_of_its_last_step(harl):
    # The info `time` is the step for one agent and three times that for another.
    summary = harl.json(*game("Arena"), "--num_env_steps", 40, "--eval_episode_limit", 3)
    assert summary["status"] == "finished"
    line = last_metrics(harl)
    assert [line[f"eval/{key}"] for key in ("episode_length", "info/time")] == [3, 6]
    assert line["eval/info/deep/over"] == 0


def test_a_game_that_observes_its_screen_is_given_a_render_mode(harl):
    factory = "pettingzoo.butterfly.cooperative_pong_v6:parallel_env"
    env_args = {"factory": factory, "image_stride": 4, "global_state": "joined", "workers": 1}
    for version, brightest in ((2, 255), (1, 0)):
        buffer = record(harl, "pettingzoo", {**env_args, "adapter_version": version}, 2, 1)
        assert np.max(buffer["agents"][0]["obs"]["pixels"]) == brightest
