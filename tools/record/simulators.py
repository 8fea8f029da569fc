"""Records HARL's wrappers of SMAC, SMACv2 and football, on the games in tools/record/stand_ins.

    python3.11 -m venv /tmp/simulators
    /tmp/simulators/bin/pip install pip==23.2.1 setuptools==65.5.0 wheel==0.38.4
    /tmp/simulators/bin/pip install --no-build-isolation gym==0.21.0 numpy==1.23.5 absl-py \\
        pyyaml six opencv-python-headless==4.8.1.78 s2clientprotocol protobuf==3.20.3
    PYTHONPATH=HARL:smac:smacv2:football:tools/record/stand_ins \\
        /tmp/simulators/bin/python tools/record/simulators.py tests/data/simulators

The first four on the path are checkouts: PKU-MARL/HARL at d539bad, oxwhirl/smac at d6aab33,
oxwhirl/smacv2 at 577ab5a and google-research/football at 3d9e754.

Each case is one .npz file, whose arrays have a row for each reset and each step:

    harl.*      what HARL's wrapper returned, with `harl.fp_state` from a second copy
    package.*   what the original package showed at that moment, given the same actions
    facts       JSON: the package's constants, and the settings that HARL made it with
"""

import importlib
import inspect
import json
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

np: Any = importlib.import_module("numpy")

Row = dict[str, Any]

#: Marines alone; shields and two kinds; a healer and three kinds; shields on one side, either one.
SMAC_MAPS = ("5m_vs_6m", "2s3z", "MMM2", "2s_vs_1sc", "2m_vs_1z")
SMACV2_MAPS = ("protoss_5_vs_5", "terran_5_vs_5", "zerg_10_vs_11")
FOOTBALL = {
    "simple115v2": {
        "env_name": "academy_3_vs_1_with_keeper",
        "number_of_left_players_agent_controls": 3,
    },
    "extracted": {"representation": "extracted", "stacked": True, "channel_dimensions": [16, 12]},
}
#: The maps' own limits would make a draw several times as long as the rest of a recording.
BATTLE_LIMIT = 9
SMAC_CONSTANTS = "shield_bits_ally shield_bits_enemy map_x map_y max_distance_x max_distance_y"
MATCH_KEYS = (
    "left_team left_team_direction right_team right_team_direction ball ball_direction "
    "ball_owned_team game_mode"
)


def load(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def play(wrapper: Any, episodes: int, won: Callable[[Row], bool]) -> Iterator[Row]:
    """Random legal actions, mostly the last ones, which in StarCraft are the attacks."""
    dice = random.Random(0)
    count = wrapper.n_agents
    for _ in range(episodes):
        obs, state, masks = wrapper.reset()
        actions, rewards, dones = [[-1]] * count, [[0]] * count, [False] * count
        infos: list[Row] = [{}]
        while True:
            yield {
                "actions": np.ravel(actions),
                "obs": np.float32(obs),
                "state": np.float32(state),
                "masks": np.uint8(masks),
                "rewards": np.float32(rewards).ravel(),
                "dones": np.array(dones),
                "bad_transition": infos[0].get("bad_transition", False),
                "won": bool(infos[0]) and won(infos[0]),
            }
            if all(dones):
                break
            legal = [np.flatnonzero(mask).tolist() for mask in masks]
            actions = [dice.choices(own, [8 if a > 5 else 1 for a in own]) for own in legal]
            obs, state, rewards, dones, infos, masks = wrapper.step(np.array(actions))


def watch(env: Any, method: str) -> list[Any]:
    """The list that each result of the method is added to."""
    results, call = [], getattr(env, method)

    def watched(*arguments: Any) -> Any:
        results.append(call(*arguments))
        return results[-1]

    setattr(env, method, watched)
    return results


def is_reset(row: Row) -> bool:
    return bool(row["actions"][0] < 0)


def battle_row(game: Any, obs: Any, result: tuple[float, bool, Row] | None) -> Row:
    reward, over, info = result or (0.0, False, {})
    return {
        "obs": np.array(obs),
        "state": game.get_state(),
        "masks": np.uint8(game.get_avail_actions()),
        "reward": reward,
        "over": over,
        "timeouts": game.timeouts,
        **{key: info.get(key, 0) for key in ("battle_won", "dead_allies", "dead_enemies")},
    }


def save(file: Path, theirs: list[Row], package: list[Row], facts: Row) -> None:
    arrays = {
        f"{source}.{key}": np.array([row[key] for row in rows])
        for source, rows in (("harl", theirs), ("package", package))
        for key in rows[0]
    }
    np.savez_compressed(file, facts=json.dumps(facts), **arrays)


def record_smac(name: str, file: Path) -> None:
    fork = load("harl.envs.smac.StarCraft2_Env", "StarCraft2Env")
    played = {}
    for state_type in ("EP", "FP"):
        wrapper = fork({"map_name": name, "state_type": state_type}, seed=1)
        wrapper.episode_limit = BATTLE_LIMIT
        played[state_type] = list(play(wrapper, 3, lambda info: info["won"]))

    game = load("smac.env", "StarCraft2Env")(map_name=name, seed=1)
    game.episode_limit = BATTLE_LIMIT
    package = []
    for row, fp_row in zip(played["EP"], played["FP"], strict=True):
        row["fp_state"] = fp_row["state"]
        if is_reset(row):
            game.reset()
        result = None if is_reset(row) else game.step(row["actions"])
        shown = battle_row(game, game.get_obs(), result)
        agents = list(game.agents.values())
        shown["places"] = [(u.pos.x, u.pos.y) for u in (*agents, *game.enemies.values())]
        shown["pathing"] = [game.get_surrounding_pathing(unit) for unit in agents]
        shown["height"] = [game.get_surrounding_height(unit) for unit in agents]
        package.append(shown | game.get_state_dict())
    facts = {
        "env_info": game.get_env_info(),
        "sight": game.unit_sight_range(0),
        "constants": {key: getattr(game, key) for key in SMAC_CONSTANTS.split()},
    }
    save(file, played["EP"], package, facts)


def record_smacv2(name: str, file: Path) -> None:
    wrapper = load("harl.envs.smacv2.smacv2_env", "SMACv2Env")({"map_name": name})
    settings = json.loads(json.dumps(wrapper.map_config))  # The package adds to them.
    # Left alone, the package's generators would give another recording each time.
    distributions: Any = importlib.import_module("smacv2.env.starcraft2.distributions")
    generator = np.random.default_rng(0)
    distributions.default_rng = lambda: generator
    random.seed(0)
    wrapper.seed(1)
    game = wrapper.env.env
    game.episode_limit = BATTLE_LIMIT
    # Asked a second time, SMACv2 may show an agent more enemies.
    seen, results = watch(game, "get_obs"), watch(game, "step")
    theirs, package = [], []
    for row in play(wrapper, 3, lambda info: info["battle_won"]):
        theirs.append(row)
        package.append(battle_row(game, seen[-1], None if is_reset(row) else results[-1]))
    parameters = inspect.signature(type(game)).parameters
    defaults = {key: parameter.default for key, parameter in parameters.items()}
    facts = {"env_info": game.get_env_info(), "settings": settings, "defaults": defaults}
    save(file, theirs, package, facts)


def record_football(env_args: Row, file: Path) -> None:
    defaults = load("harl.utils.configs_tools", "get_defaults_yaml_args")("happo", "football")[1]
    random.seed(0)
    wrapper = load("harl.envs.football.football_env", "FootballEnv")(defaults | env_args)
    env = wrapper.env
    starts, results = watch(env, "reset"), watch(env, "step")
    theirs, package = [], []
    for row in play(wrapper, 6, lambda info: info["score_reward"] > 0):
        theirs.append(row)
        at_reset = (starts[-1], np.zeros(wrapper.n_agents, np.float32), False, {"score_reward": 0})
        obs, reward, over, info = at_reset if is_reset(row) else results[-1]
        views = env.unwrapped.observation()
        shown = {
            "obs": obs,
            "reward": reward,
            "over": over,
            "score_reward": info["score_reward"],
            "active": [view["active"] for view in views],
        }
        package.append(shown | {key: views[0][key] for key in MATCH_KEYS.split()})
    save(file, theirs, package, {"env_args": env_args, "settings": wrapper.args})


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in SMAC_MAPS:
        record_smac(name, folder / f"smac-{name}.npz")
    for name in SMACV2_MAPS:
        record_smacv2(name, folder / f"smacv2-{name}.npz")
    for name, env_args in FOOTBALL.items():
        record_football(env_args, folder / f"football-{name}.npz")


if __name__ == "__main__":
    main()
