"""Python environments that describe their entities, and whose actions have parts."""

from pathlib import Path

import pytest

GAMES = Path(__file__).with_name("games.py")
SMALL = ["--env=pettingzoo", "--workers=1", "--hidden_sizes=16", "--n_embd=16", "--use_eval=false"]


def workshop_with(harl, entities):
    (harl.folder / "own.py").write_text(
        f"{GAMES.read_text()}\nWorkshop.observation_entities = {entities}\n"
    )
    return ["train", *SMALL, "--factory=own.py:Workshop", "--actor_network=graph", "--dry_run"]


def test_entities_and_a_nested_action_with_masks_are_learnt(harl):
    options = [
        "--algo=mappo",
        "--actor_network=deep_sets",
        "--lr=0.005",
        "--gamma=0",
        "--run_dir=run",
    ]
    sizes = ["--episode_length=20", "--n_rollout_threads=10", "--num_env_steps=8000"]
    harl("train", *SMALL, f"--factory={GAMES}:Workshop", *options, *sizes)
    # The best return is 8, and acting blindly earns at most 0.
    assert harl.json("eval", "run", "--episodes=50", "--json")["return_mean"] > 6
    checked = harl("check-env", *SMALL[:2], f"--factory={GAMES}:Workshop").stdout
    assert "3 of 2 features, within columns 1 to 6" in checked


def test_the_three_ways_to_name_columns_agree(harl):
    hashes = set()
    for columns in (
        '"key": "parts"',
        '"start": 1, "count": 3, "width": 2',
        '"columns": [[1, 2], [3, 4], [5, 6]]',
    ):
        words = workshop_with(
            harl, f'lambda self, agent: [{{"name": "a", {columns}, "present_if": [1]}}]'
        )[:-1]
        run = f"run{len(columns)}"
        harl(
            *words,
            "--episode_length=8",
            "--n_rollout_threads=2",
            "--num_env_steps=16",
            "--run_dir",
            run,
        )
        hashes.add((harl.folder / run / "models/actor_agent0.safetensors").read_bytes())
    assert len(hashes) == 1


@pytest.mark.parametrize(
    ("entities", "cause"),
    [
        ("None", "describes no entities"),
        ('"parts"', "must be a dict that has the key 'kinds'"),
        ('[{"name": "a", "key": "clock"}]', "[entities, features] are ['parts']"),
        ('[{"name": "a", "key": "parts", "start": 1}]', "both key and start"),
        ('[{"name": "a", "columns": [1, 2]}]', "a list for each entity"),
        ('[{"name": "a", "key": "parts", "present_if": [False, True]}]', "must hold indices"),
        ('[{"name": "a", "key": "parts", "present_if": [2]}]', "features are 0 to 1"),
        ('[{"name": "a", "key": "parts", "constants": [[1], [2]]}]', "2 constants, for 3"),
        ('[{"name": "a", "start": 3, "count": 3, "width": 2}]', "ends at column 9"),
        ('[{"name": "a", "start": 3}]', "needs a key"),
        ('[{"name": "a", "columns": [[1, 2], [3]]}]', "different shapes"),
        ('[{"name": "a", "columns": [[1, 7]]}]', "use column 7"),
        ('[{"name": "a", "key": "parts", "present": [0]}]', "has the key 'present'"),
        ('[{"name": "a", "key": "parts", "position": [0.5]}]', "must hold indices"),
        ('{"kinds": [], "own_position": "middle"}', '"origin"'),
    ],
)
def test_a_description_that_does_not_fit_is_refused_by_name(harl, entities, cause):
    assert cause in harl.refuses(*workshop_with(harl, entities))


def test_a_radius_that_could_have_no_effect_is_refused(harl):
    words = workshop_with(harl, '[{"name": "a", "key": "parts", "position": [0]}]')
    harl(*words, "--graph_radius=1")
    assert "no own_position" in harl.refuses(*words, "--graph_radius=1", "--n_block=0")


def test_a_wrapper_that_changes_the_observation_hides_the_description(harl):
    (harl.folder / "own.py").write_text(
        "import gymnasium\n"
        "def make():\n"
        "    env = gymnasium.make('CartPole-v1')\n"
        "    env.unwrapped.observation_entities = [{'name': 'a', 'key': 'gone'}]\n"
        "    return gymnasium.wrappers.FlattenObservation(env)\n"
    )
    words = ["train", "--env=gymnasium", "--algo=ppo", "--factory=own.py:make", "--dry_run"]
    harl(*words)
    assert "observation_entities" in harl.refuses(*words, "--actor_network=deep_sets")
