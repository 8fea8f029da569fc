"""Configs and sweep files in YAML, and the two files that HARL keeps a run's options in."""

import json
import os
from pathlib import Path

import pytest
from runs import flags, read_json

ALGORITHM = """\
# As in HARL's algos_cfgs.
seed:
  seed: 7
train:
  num_env_steps: 80
  n_rollout_threads: 2
  episode_length: 20
  model_dir: ~
eval:
  eval_episodes: 2
model:
  hidden_sizes: [8, 8]
  lr: 1e-3
algo:
  fixed_order: True
"""
ENVIRONMENT = "cues: 3 # As in HARL's envs_cfgs.\ndelay: 2\n"
AS_JSON = {
    "main_args": {"algo": "haa2c", "env": "memory"},
    "algo_args": {
        "seed": {"seed": 7},
        "train": {"num_env_steps": 80, "n_rollout_threads": 2, "episode_length": 20},
        "eval": {"eval_episodes": 2},
        "model": {"hidden_sizes": [8, 8], "lr": 0.001},
        "algo": {"fixed_order": True},
    },
    "env_args": {"cues": 3, "delay": 2},
}
BOTH = ["algos/haa2c.yaml", "envs/memory.yaml"]


def write(harl, files):
    for name, content in files.items():
        (harl.folder / name).parent.mkdir(exist_ok=True)
        (harl.folder / name).write_text(content)


def resolved(harl, *words):
    return harl.json("train", *words, "--dry_run")


@pytest.fixture
def expected(harl):
    write(harl, {BOTH[0]: ALGORITHM, BOTH[1]: ENVIRONMENT, "same.json": json.dumps(AS_JSON)})
    return resolved(harl, "same.json")


def test_two_files_name_the_algorithm_and_the_environment(harl, expected):
    assert resolved(harl, *reversed(BOTH)) == expected
    harl("train", *BOTH, "--run_dir", "run")
    assert read_json(harl.folder / "run/config.json") == expected
    assert "FAILED" not in harl("check-env", *BOTH).stdout
    assert resolved(harl, *BOTH, "--algo", "happo")["main_args"]["algo"] == "happo"
    assert resolved(harl, "--load_config", *BOTH) == expected
    assert resolved(harl, "--load_config", BOTH[1])["env_args"] == expected["env_args"]


def test_either_format_extends_the_other(harl, expected):
    files = {
        "both.json": json.dumps({"extends": BOTH}),
        "own.YML": "extends: same.json\nmain_args:\n  algo: haa2c\n",
        "tweak.yaml": f"extends: [{', '.join(BOTH)}]\nseed: {{seed: 7}}\n",
    }
    write(harl, files)
    for name in files:
        assert resolved(harl, name) == expected


def test_a_file_whose_name_says_nothing_needs_the_flag(harl, expected):
    write(harl, {"tuned.yaml": ALGORITHM, "short.yaml": ENVIRONMENT})
    message = harl.refuses("train", "tuned.yaml", BOTH[1])
    assert "the name of 'tuned.yaml', since no --algo is given" in message
    assert "one of a2c, haa2c" in message
    assert "since no --env is given" in harl.refuses("train", BOTH[0], "short.yaml")
    named = flags(algo="haa2c", env="memory")
    assert resolved(harl, "tuned.yaml", "short.yaml", *named) == expected
    assert resolved(harl, *BOTH, "tuned.yaml", "short.yaml") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("model:\n  lrr: 1\n", "unknown key 'algo_args.model.lrr'"),
        ("lr: 0.1\n", "the nearest is algo_args.model.lr"),
        ("model:\n\tlr: 1\n", "'happo.yaml', line 2, column 1"),
        ("- model\n", "must be a YAML mapping"),
    ],
)
def test_a_fault_is_named(harl, content, message):
    write(harl, {"happo.yaml": content})
    assert message in harl.refuses("train", "happo.yaml")


def test_a_sweep_in_yaml_takes_each_algorithms_file(harl, expected):
    sweep = """\
        algos: [haa2c, happo]
        seeds: [7]
        tasks:
          - name: cues
            config: ["algos/{algo}.yaml", envs/memory.yaml]
    """
    write(harl, {"sweep.yaml": sweep, "algos/happo.yaml": "model: {lr: 0.25}"})
    jobs = harl.json("sweep", "sweep.yaml", "--dry_run", "--json")
    first, second = (job["config"] for job in jobs)
    assert first["algo_args"]["model"] == expected["algo_args"]["model"]
    assert second["algo_args"]["model"]["lr"] == 0.25
    assert first["env_args"] == second["env_args"] == expected["env_args"]


@pytest.mark.skipif("HARL_CHECKOUT" not in os.environ, reason="HARL_CHECKOUT names no HARL")
def test_harls_own_files_mean_what_they_do_to_pyyaml(harl):
    folder = Path(os.environ["HARL_CHECKOUT"]).resolve() / "harl/configs"
    yaml = pytest.importorskip("yaml")
    pairs = [("happo", "pettingzoo_mpe"), ("hatrpo", "pettingzoo_mpe")]
    robots = ("mamujoco", "gym") if harl.has_mujoco() else ("pettingzoo_mpe",) * 2
    for algo, env in [*pairs, *zip(("mappo", "haa2c"), robots, strict=True)]:
        files = [folder / f"algos_cfgs/{algo}.yaml", folder / f"envs_cfgs/{env}.yaml"]
        result = harl("train", *files, "--dry_run")
        assert "warning" not in result.stderr
        ours = json.loads(result.stdout)
        sections, env_args = (yaml.safe_load(file.read_text()) for file in files)
        assert (ours["main_args"]["algo"], ours["main_args"]["env"]) == (algo, env)
        assert ours["env_args"] | env_args == ours["env_args"]
        for name, values in sections.items():
            assert ours["algo_args"][name] | values == ours["algo_args"][name]
    assert "algo is 'hasac'" in harl.refuses("train", folder / "algos_cfgs/hasac.yaml")
    assert "env is 'dexhands'" in harl.refuses("train", folder / "envs_cfgs/dexhands.yaml")
