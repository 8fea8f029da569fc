"""Every game of Farama's packages passes `harl check-env` and trains, or is refused with its cause.

The games are listed from the installed packages. Their episodes are short and their maps small,
where a keyword allows it.
"""

import importlib.util
import json
from pathlib import Path

import pytest
from driver import verdicts

PACKAGES = [
    "pettingzoo.classic",
    "pettingzoo.butterfly",
    "pettingzoo.sisl",
    "mpe2",
    "magent2.environments",
]
TURN_BASED = {
    "chess",
    "connect_four",
    "go",
    "hanabi",
    "leduc_holdem",
    "texas_holdem",
    "texas_holdem_no_limit",
    "tictactoe",
}
COMPETITIVE = {
    "rps",
    "simple_adversary",
    "simple_crypto",
    "simple_push",
    "simple_tag",
    "simple_world_comm",
    "adversarial_pursuit",
    "battle",
    "battlefield",
    "combined_arms",
    "tiger_deer",
}
#: Their resets leave something behind: the last places, or the time since the last zombie.
INEXACT = {"lbforaging", "knights_archers_zombies"}
OBSERVE_THEIR_SCREENS = {"cooperative_pong", "pistonball"}
SMALLER = {
    "adversarial_pursuit": {"map_size": 15, "max_cycles": 12},
    "battle": {"map_size": 12, "max_cycles": 12},
    "battlefield": {"map_size": 46, "max_cycles": 12},
    "combined_arms": {"map_size": 16, "max_cycles": 12},
    "go": {"board_size": 5},
    "gather": {"max_cycles": 4},
    "tiger_deer": {"map_size": 15},
    "cooperative_pong": {"render_ratio": 4, "max_cycles": 12},
    "knights_archers_zombies": {"max_cycles": 25},
    "pistonball": {"n_pistons": 4, "max_cycles": 8},
    "multiwalker": {"max_cycles": 12},
    "pursuit": {"n_evaders": 4, "n_pursuers": 2, "max_cycles": 12},
    "rware": {"max_steps": 25},
}
#: Two updates, each of four steps.
TINY = ["--n_rollout_threads", 1, "--episode_length", 4, "--num_env_steps", 8, "--log_interval", 1]
TINY += ["--hidden_sizes", 4, "--ppo_epoch", 1, "--critic_epoch", 1, "--use_eval", "false"]


def games():
    for package in PACKAGES:
        top, *below = package.split(".")
        folder = Path(importlib.util.find_spec(top).origin).parent.joinpath(*below)
        for path in sorted(folder.glob("*_v[0-9]*.py")):
            name = path.stem.rpartition("_v")[0]
            function = "parallel_env" if "parallel_env" in path.read_text() else "env"
            yield name, ["--env", "pettingzoo", "--factory", f"{package}.{path.stem}:{function}"]
    for scenario in ("lbforaging:Foraging-8x8-2p-2f-v3", "rware:rware-tiny-2ag-v2"):
        yield scenario.partition(":")[0], ["--env", "gymnasium", "--scenario", scenario]


GAMES = dict(games())


def test_the_list_is_whole():
    assert len(GAMES) == 34
    assert GAMES.keys() >= TURN_BASED | COMPETITIVE | INEXACT | SMALLER.keys()


@pytest.mark.parametrize("name", sorted(TURN_BASED))
def test_a_turn_based_game_passes_the_checks_and_trains(harl, name):
    words = [*GAMES[name], "--kwargs", json.dumps(SMALLER.get(name, {})), "--workers", 1]
    found = verdicts(harl("check-env", *words).stdout)
    assert found.items() >= {"seeding": "ok", "save and restore": "ok", "masks": "ok"}.items()
    pool = [] if name == "hanabi" else ["--self_play", True]
    result = harl("train", *words, *TINY, *pool, "--run_dir", "run")
    assert json.loads(result.stdout)["status"] == "finished"
    assert ("all sides share one policy" in result.stderr) == (name != "hanabi")
    assert "warning" not in result.stderr


@pytest.mark.parametrize("name", sorted(GAMES.keys() - TURN_BASED))
def test_a_parallel_game_passes_the_checks_and_trains(harl, name):
    words = [*GAMES[name], "--kwargs", json.dumps(SMALLER.get(name, {})), "--workers", 1]
    if name in OBSERVE_THEIR_SCREENS:
        words += ["--image_stride", 8]
    expected = dict.fromkeys(
        ["seeding", "save and restore"], "WARNING" if name in INEXACT else "ok"
    )
    found = verdicts(harl("check-env", *words).stdout)
    assert found.items() >= {**expected, "drawing": "ok"}.items()

    result = harl("train", *words, *TINY, "--run_dir", "run")
    assert json.loads(result.stdout)["status"] == "finished"
    assert len((harl.folder / "run/metrics.jsonl").read_text().splitlines()) == 2
    assert ("looks competitive" in result.stderr) == (name in COMPETITIVE)
    assert ("change only with a render_mode" in result.stderr) == (name in OBSERVE_THEIR_SCREENS)
    assert result.stderr.count("warning: ") == (name in COMPETITIVE | OBSERVE_THEIR_SCREENS)
