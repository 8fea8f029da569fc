"""What the tests in this folder share."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CASES = Path(__file__).with_name("cases")
GAMES = Path(__file__).with_name("games.py")
#: Rollouts of 4 environments x 10 steps.
SMALL = ["--n_rollout_threads", 4, "--episode_length", 10, "--hidden_sizes", "[8]", "--workers", 2]
#: The same in one worker, which starts sooner.
LONE = [*SMALL[:-1], 1]


def game(name, **kwargs):
    """The arguments that train on a class of games.py in the folder `run`."""
    factory = ["--factory", f"{GAMES}:{name}", "--kwargs", json.dumps(kwargs)]
    return ["train", "--env", "pettingzoo", *factory, *SMALL, "--run_dir", "run"]


def record(harl, family, env_args, envs, steps, **options):
    """What reaches the rollout buffer; see record_rollout.cpp."""
    program = Path(harl.path).with_name("record_rollout")
    command = [program, family, json.dumps(env_args), str(envs), str(steps)]
    return json.loads(subprocess.check_output(command, **options))


def survey(env, **changes):
    """What a worker would find out about an environment, without the cost of a process."""
    if str(ROOT) not in sys.path:
        sys.path.append(str(ROOT))
    from envs.python.sources import adapt
    from envs.python.survey import Survey

    orders = {
        "arguments": {"scenario": "case"},
        "kwargs": {},
        "use_state": True,
        "state_per_agent": False,
        "team_reward": "auto",
        "image_stride": 1,
        "info_keys": None,
        "respawns": "auto",
        **changes,
    }
    adapter = adapt(env, 0)
    adapter.version = orders.get("adapter_version", 2)
    return Survey(orders, lambda: None).describe(adapter)


def with_modules(folder, modules):
    """Environment variables under which Python finds these stand-ins first."""
    for name, source in modules.items():
        path = folder / "modules" / name.replace(".", "/")
        path.mkdir(parents=True, exist_ok=True)
        (path / "__init__.py").write_text(source)
    return {**os.environ, "PYTHONPATH": f"{folder / 'modules'}:{GAMES.parent}"}


def case(family, name, **kwargs):
    """The arguments that name "FILE:CLASS" of the folder `cases`."""
    return ["--env", family, "--factory", f"{CASES}/{name}", "--kwargs", json.dumps(kwargs)]


def column(rows):
    """The first element of the first environment at each step."""
    return [row[0][0] for row in rows]


def verdicts(report):
    """What `harl check-env` says of each check, as "ok" or "skipped"."""
    found = re.findall(r"^(ok|skipped|WARNING|FAILED) +([a-z ]+)", report, re.MULTILINE)
    return {check: verdict for verdict, check in found}


def last_metrics(harl):
    return json.loads((harl.folder / "run/metrics.jsonl").read_text().splitlines()[-1])
