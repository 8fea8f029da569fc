"""SMAC, SMACv2 and football give what HARL's wrappers give; see tools/record/simulators.py."""

import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import SMALL, record, with_modules
from PIL import Image
from recorded_simulators import read
from runs import flags, metrics, read_json, results

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data/simulators"
SMAC = ["5m_vs_6m", "2s3z", "MMM2", "2s_vs_1sc", "2m_vs_1z"]
SMACV2 = ["protoss_5_vs_5", "terran_5_vs_5", "zerg_10_vs_11"]
MODULES = (
    "smac.env",
    "smac.env.starcraft2.maps.smac_maps",
    "smacv2.env.starcraft2.wrapper",
    "gfootball.env",
)


class Simulator:
    """A family, with a recording in place of its package."""

    def __init__(self, harl, family, case):
        self.harl, self.family = harl, family
        file = DATA / f"{family}-{case}.npz"
        self.theirs, self.package, self.facts = read(file)
        self.env_args = self.facts.get("env_args", {"map_name": case})
        self.folder = harl.folder / "notes"
        self.folder.mkdir(exist_ok=True)
        modules = dict.fromkeys(MODULES, "from recorded_simulators import *")
        self.variables = with_modules(harl.folder, modules)
        self.variables |= {"RECORDING": str(file), "NOTES": str(self.folder)}

    def record(self, envs=1, **env_args):
        """Each copy plays the whole recording."""
        self.forget()
        steps = int((self.theirs["actions"][:, 0] >= 0).sum())
        env_args = {**self.env_args, "workers": 1, **env_args}
        return record(self.harl, self.family, env_args, envs, steps, env=self.variables)

    def run(self, *words, **options):
        self.forget()
        return self.harl(*words, env=self.variables, **options)

    def train(self, *words):
        usual = flags(num_env_steps=80, n_eval_rollout_threads=2, eval_episodes=6, run_dir="run")
        task = flags(env=self.family, **self.env_args)
        return self.run("train", *task, *SMALL, *usual, *words)

    def forget(self):
        for file in self.folder.iterdir():
            file.unlink()

    def notes(self, kind):
        """A list for each copy that was made."""
        files = (file.read_text().splitlines() for file in self.folder.iterdir())
        return [[value for k, value in map(json.loads, lines) if k == kind] for lines in files]


def by_agent(buffer, key):
    """[step, agent, width], of the first copy."""
    return np.array([agent[key] for agent in buffer["agents"]])[:, :, 0].swapaxes(0, 1)


def views(observations):
    """The same for observations or states, which hold either values or pixels."""
    rows = [view["values"] if view["values"][0][0] else view["pixels"] for view in observations]
    return np.float32(rows)[:, :, 0].swapaxes(0, 1)


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs.reshape(*theirs.shape[:2], -1).astype(ours.dtype))
    assert ours.shape[:2] == theirs.shape[:2]


def assert_agrees(buffer, theirs, statistic=None):
    """Every number of a rollout, against rows laid out as HARL's wrapper returns them."""
    ends, cut = theirs["dones"].all(axis=1), theirs["bad_transition"]
    steps = theirs["actions"][:, 0] >= 0
    # In the buffer, the next reset takes an ending's place, and the first follows the last.
    shown = [*np.flatnonzero(~ends), 0]
    agents, count = buffer["agents"], len(buffer["agents"])

    assert_same(views([agent["obs"] for agent in agents]), theirs["obs"][shown])
    assert_same(views(buffer["states"]), theirs["state"][shown])
    assert_same(np.float32(by_agent(buffer, "rewards")), theirs["rewards"][steps])
    assert_same(by_agent(buffer, "active_masks"), ~theirs["dones"][shown])
    assert_same(by_agent(buffer, "masks"), np.tile(steps[shown, None], count))
    assert_same(by_agent(buffer, "bad_masks")[1:], np.tile(~cut[steps, None], count))
    if not theirs["masks"].all():
        assert_same(by_agent(buffer, "available_actions"), theirs["masks"][shown])
    if cut.any():
        finals = slice(cut.sum())
        assert_same(views([agent["final_obs"] for agent in agents])[finals], theirs["obs"][cut])
        assert_same(views(buffer["final_states"])[finals], theirs["state"][cut])
    if statistic:
        index = buffer["statistics"].index(statistic)
        assert [episode[index] for episode in buffer["episodes"][0]] == list(theirs["won"][ends])


def assert_got_the_actions(simulator, buffer):
    assert by_agent(buffer, "actions")[..., 0].tolist() in simulator.notes("actions")


def with_one_state(theirs):
    assert (theirs["state"] == theirs["state"][:, :1]).all()
    return {**theirs, "state": theirs["state"][:, :1]}


@pytest.mark.parametrize("map_name", SMAC)
def test_smac_agrees_with_harl(harl, map_name):
    smac = Simulator(harl, "smac", map_name)
    assert smac.theirs["dones"].all(axis=1).sum() < smac.theirs["dones"].any(axis=1).sum()
    assert_agrees(smac.record(state_type="EP"), with_one_state(smac.theirs), "win_rate")
    buffer = smac.record(state_type="FP")
    assert_agrees(buffer, {**smac.theirs, "state": smac.theirs["fp_state"]}, "win_rate")
    assert_got_the_actions(smac, buffer)


@pytest.mark.parametrize("map_name", SMACV2)
def test_smacv2_agrees_with_harl(harl, map_name):
    smac = Simulator(harl, "smacv2", map_name)
    buffer = smac.record()
    assert_agrees(buffer, with_one_state(smac.theirs), "win_rate")
    assert_got_the_actions(smac, buffer)
    defaults = smac.facts["defaults"]
    assert defaults | smac.notes("settings")[0][0] == defaults | smac.facts["settings"]


@pytest.mark.parametrize("representation", ["simple115v2", "extracted"])
def test_football_agrees_with_harl(harl, representation):
    football = Simulator(harl, "football", representation)
    theirs = with_one_state(football.theirs)
    assert set(theirs["won"][theirs["dones"][:, 0]]) == {False, True}
    if representation == "extracted":  # HARL stores an image's channels first, and we last.
        theirs["obs"] = np.moveaxis(theirs["obs"], 2, -1)
    buffer = football.record()
    assert_agrees(buffer, theirs, "score_rate")
    assert_got_the_actions(football, buffer)
    assert football.notes("settings")[0] == [football.facts["settings"]]


@pytest.mark.parametrize(
    ("family", "case", "env_args"),
    [
        ("smac", "5m_vs_6m", {"harl_wrapper": False}),
        ("smac", "5m_vs_6m", {"kwargs": {"obs_all_health": True}}),
        ("smacv2", "protoss_5_vs_5", {"harl_wrapper": False}),
    ],
)
def test_smacs_own_features_can_be_had(harl, family, case, env_args):
    smac = Simulator(harl, family, case)
    own = smac.package
    dead = (own["masks"][..., 0] == 1) | own["over"][:, None]
    expected = {**smac.theirs, "obs": own["obs"], "state": own["state"][:, None], "dones": dead}
    assert_agrees(smac.record(**env_args), expected)


def test_each_football_episode_has_a_seed_that_the_run_decides(harl):
    football = Simulator(harl, "football", "simple115v2")

    def seeds(**env_args):
        football.record(2, **env_args)
        return sorted(own for own in football.notes("seed") if len(own) > 1)

    first, second = seeds()
    assert len({*first, *second}) == 2 * len(first) == 14
    assert seeds(workers=2) == [first, second]
    assert seeds(other_config_options={"game_engine_random_seed": 5}) == [[5] * 7] * 2


def test_the_run_decides_smacv2s_teams_and_starts(harl):
    smac = Simulator(harl, "smacv2", "protoss_5_vs_5")

    def draws(workers):
        smac.record(2, workers=workers)
        return sorted(list(itertools.chain(*own)) for own in smac.notes("draws") if len(own) > 2)

    first, second = draws(1)
    assert len({*first, *second}) == 2 * len(first) == 32
    assert draws(2) == [first, second]


@pytest.mark.parametrize(("family", "case"), [("smac", "2s3z"), ("smacv2", "terran_5_vs_5")])
def test_win_rate_is_logged_and_a_resume_starts_starcraft_once(harl, family, case):
    smac = Simulator(harl, family, case)
    smac.train("--log_interval", 1)
    logged = {key: value for line in metrics(harl.folder / "run") for key, value in line.items()}
    assert logged["eval/win_rate"] == pytest.approx(1 / 3)
    state_type = read_json(harl.folder / "run/config.json")["env_args"]["state_type"]
    assert state_type == {"smac": "FP", "smacv2": "EP"}[family]

    # Like the real game, a playback does not repeat its episode, so each copy is reset three times.
    assert "new episode" in smac.run("resume", "run", "--num_env_steps", 120).stderr
    assert [len(launches) for launches in smac.notes("launch")] == [1] * (1 + 4 + 2)


def test_football_draws_with_several_copies_to_a_worker(harl):
    football = Simulator(harl, "football", "simple115v2")
    assert_agrees(football.record(3, render=True), with_one_state(football.theirs))

    football.train()
    figures = json.loads(football.run("eval", "run", "--episodes", 12, "--json").stdout)["figures"]
    assert figures["score_rate"]["mean"] == pytest.approx(1 / 6)
    football.run("render", "run", "--episodes", 2, "--workers", 1, "--out", "match.gif")
    with Image.open(harl.folder / "match.gif") as film:
        red, green, blue = film.convert("RGB").getpixel((film.width // 2, film.height // 2))
    assert red > 200 and green < 50 and blue < 50


def test_football_options_without_effect_are_named(harl):
    football = Simulator(harl, "football", "simple115v2")
    idle = {"channel_dimensions": "8,8", "image_stride": 2}
    for_dumps = {"dump_frequency": 2, "write_video": True, "logdir": "traces"}

    def named(**more):
        log = football.train(*flags(**idle, **for_dumps, **more), "--use_eval", False).stderr
        shutil.rmtree(harl.folder / "run")
        return {key for key in idle | for_dumps if f"{key} has no effect in this run" in log}

    assert named() == {*idle, *for_dumps}
    assert named(write_goal_dumps=True) == {*idle}


def as_version_1(run):
    """The config as the first release saved it."""
    config = read_json(run / "config.json")
    del config["env_args"]["harl_wrapper"]
    (run / "config.json").write_text(json.dumps({**config, "format_version": 1}))


def test_a_stored_smac_run_keeps_its_observations(harl):
    smac = Simulator(harl, "smac", "5m_vs_6m")
    smac.train("--harl_wrapper", False, "--state_type", "EP")
    as_version_1(harl.folder / "run")
    smac.run("resume", "run", "--num_env_steps", 120)
    assert "win_rate" not in json.loads(smac.run("eval", "run", "--json").stdout)["figures"]


def test_a_stored_football_run_keeps_its_one_seed(harl):
    football = Simulator(harl, "football", "simple115v2")
    football.train("--harl_wrapper", False)
    as_version_1(harl.folder / "run")
    football.run("eval", "run")
    assert max(map(len, football.notes("seed"))) > 1
    assert {len(set(seeds)) for seeds in football.notes("seed")} == {1}


@pytest.mark.parametrize("fits", [True, False])
def test_an_export_says_if_its_weights_do_not_fit_harls_smac(harl, fits):
    smac = Simulator(harl, "smac", "2m_vs_1z")
    smac.train("--harl_wrapper", fits, "--use_eval", False)
    result = smac.run("export", "run", "--out", "exported")
    assert ("other observations" in result.stdout + result.stderr) != fits


@pytest.mark.parametrize(
    ("family", "case", "words", "message"),
    [
        ("smac", "2s3z", ["--map_name", "2z3s"], "map_name is '2z3s'; SMAC has 5m_vs_6m, 2s3z"),
        ("smacv2", "terran_5_vs_5", ["--map_name", "elves_5_vs_5"], "it must be RACE_N_vs_M"),
        ("football", "extracted", ["--env_name", "derby"], "has no scenario 'derby'"),
        ("football", "extracted", ["--representation", "pixels"], "needs --render true"),
    ],
)
def test_a_bad_task_is_named(harl, family, case, words, message):
    simulator = Simulator(harl, family, case)
    assert message in simulator.run("train", "--env", family, *words, status=2).stderr


@pytest.mark.skipif("HARL_SIMULATORS" not in os.environ, reason="HARL_SIMULATORS is not set")
@pytest.mark.parametrize("family", ["smac", "smacv2", "football"])
def test_the_real_packages_train_and_resume_on_the_stand_in_games(harl, family):
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "tools/record/stand_ins")}
    words = ["--env", family, "--python", os.environ["HARL_SIMULATORS"], *SMALL[:-2]]
    words += ["--num_env_steps", 120, "--n_eval_rollout_threads", 2, "--eval_episodes", 2]
    for workers in (1, 2):
        harl("train", *words, "--workers", workers, "--run_dir", workers, env=variables)
    assert results(harl.folder / "1") == results(harl.folder / "2")
    log = harl("resume", 1, "--num_env_steps", 160, env=variables).stderr
    assert log.count("StarCraft starts") == (0 if family == "football" else 1 + 4 + 2)
