"""What the tests in this folder share."""

import json
import os
import subprocess
from pathlib import Path

GAMES = Path(__file__).with_name("games.py")
#: Rollouts of 4 environments x 10 steps.
SMALL = ["--n_rollout_threads", 4, "--episode_length", 10, "--hidden_sizes", "[8]", "--workers", 2]


def game(name, **kwargs):
    """The arguments that train on a class of games.py in the folder `run`."""
    factory = ["--factory", f"{GAMES}:{name}", "--kwargs", json.dumps(kwargs)]
    return ["train", "--env", "pettingzoo", *factory, *SMALL, "--run_dir", "run"]


def record(harl, family, env_args, envs, steps, **options):
    """What reaches the rollout buffer; see record_rollout.cpp."""
    program = Path(harl.path).with_name("record_rollout")
    command = [program, family, json.dumps(env_args), str(envs), str(steps)]
    return json.loads(subprocess.check_output(command, **options))


def with_modules(folder, modules):
    """Environment variables under which Python finds these stand-ins first."""
    for name, source in modules.items():
        path = folder / "modules" / name.replace(".", "/")
        path.mkdir(parents=True, exist_ok=True)
        (path / "__init__.py").write_text(source)
    return {**os.environ, "PYTHONPATH": f"{folder / 'modules'}:{GAMES.parent}"}
