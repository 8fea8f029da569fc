"""Wrote `new`, `runs` and `expected`: python record.py BUILD OUT, with the release's build."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from stored import (
    EPISODES,
    EVALUATIONS,
    HERE,
    PLUGINS,
    RESUMED_STEPS,
    RUNS,
    STORED_STEPS,
    replace_in_configs,
)

# A large gain and learning rate make returns depend on the weights, and updates move them far.
SMALL = dict(hidden_sizes=[8], gain=1, lr=0.003, critic_lr=0.003, ppo_epoch=2, critic_epoch=2)
SMALL |= dict(n_rollout_threads=2, episode_length=20, num_env_steps=STORED_STEPS, log_interval=1)
SMALL |= dict(eval_interval=1, eval_episodes=2, n_eval_rollout_threads=2, keep_checkpoints=1)
# Each checkpoint falls inside an episode.
SPREAD = dict(scenario="simple_spread_v2", max_cycles=15)
OPTIONS = {
    "mlp": SPREAD
    | dict(algo="happo", hidden_sizes=[8, 8])
    | dict(actor_num_mini_batch=2, use_linear_lr_decay=True),
    "gru": dict(algo="happo", scenario="simple_speaker_listener_v3", max_cycles=15)
    | dict(use_recurrent_policy=True, data_chunk_length=5, use_obs_normalization=True)
    | dict(use_reward_scaling=True, use_previous_action=True, activation_func="tanh"),
    "teams": dict(scenario="simple_adversary_v3", N=3, max_cycles=15)
    | dict(teams={"adversaries": {"algo": "trpo", "cg_steps": 3}, "agents": {"algo": "mappo"}})
    | dict(scripted={"agent_2": "random"}),
    "frozen": SPREAD | dict(algo="ippo", seed=2, frozen={"agent_0": "mlp"}),
    "plugins": dict(scenario="simple_spread_v4", N=2, max_cycles=15, continuous_actions=False)
    | dict(algo="dual_clip", critic_network="attention", attention_heads=2, attention_head_width=4)
    | dict(callbacks="curiosity", curiosity_coef=1, curiosity_lr=0.001, curiosity_num_mini_batch=2),
}
SWEEP = {
    "tasks": [{"name": "pendulum", "env": "gym", "scenario": "Pendulum-v1"}],
    "algos": ["ppo"],
    "settings": {key: value for key, value in SMALL.items() if key != "lr"}
    | {"num_env_steps": RESUMED_STEPS},
    "grid": {"lr": [0.001, 0.01]},
    "halving": {"at": [0.5], "keep": 0.5},
}


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=2) + "\n")


def main(build, out):
    def harl(folder, *words):
        (out / folder).mkdir(parents=True, exist_ok=True)
        words = [build / "bin/harl", *map(str, words)]
        return subprocess.check_output(words, cwd=out / folder, text=True)

    def plugins(name):
        return [f"--plugin={build}/examples/{file}.so" for file in PLUGINS if name == "plugins"]

    harl("new", "new", "agent", "my_agent")
    harl("new", "new", "env", "my_env")
    for name, options in OPTIONS.items():
        given = (SMALL | options).items()
        flags = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in given]
        harl("runs", "train", *plugins(name), *flags, "--run_dir", name)
    write_json(out / "runs/sweep.json", SWEEP)
    harl("runs", "sweep", "sweep.json", "--out", "sweep", "--jobs", 1)

    # What is expected comes from the folders as they were written, before any path is changed.
    shutil.copytree(out / "runs", out / "copies")
    for name, folder in RUNS.items():
        common = ["eval", folder, *plugins(name), "--json", "--episodes", EPISODES]
        results = {k: json.loads(harl("copies", *common, *v)) for k, v in EVALUATIONS.items()}
        write_json(out / "expected" / name / "evaluations.json", results)
        harl("copies", "resume", folder, *plugins(name), "--num_env_steps", RESUMED_STEPS)
        for file in (out / "copies" / folder / "models").glob("*.safetensors"):
            shutil.copy(file, out / "expected" / name)
    shutil.rmtree(out / "copies")

    replace_in_configs(out / "runs/plugins", f"{build}/examples/", "../../examples/build/")
    replace_in_configs(out / "runs/frozen", f"{out}/runs/mlp", "../mlp")
    for file in [file for file in (out / "runs").rglob("*") if file.is_file()]:
        if file.suffix == ".lock" or file.name == ".lock":
            file.unlink()
        elif file.suffix == ".log":
            file.write_text(file.read_text().replace(f"{out}/runs/", ""))


if __name__ == "__main__":
    build, out = (Path(word).resolve() for word in sys.argv[1:])
    assert not out.is_relative_to(HERE), "the stored files may not be replaced"
    main(build, out)
