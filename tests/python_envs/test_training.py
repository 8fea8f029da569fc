"""Real packages, and the guide's example, through the command line."""

import re
from pathlib import Path

import pytest
from driver import GAMES, SMALL

ROOT = Path(__file__).resolve().parents[2]
CONFIGS = sorted(
    path for env in ("pettingzoo", "gymnasium") for path in ROOT.glob(f"configs/{env}/*/*.json")
)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.parent.name)
def test_each_config_trains(harl, config):
    summary = harl.json("train", config, *SMALL, "--num_env_steps", 80, "--use_eval", "false")
    assert (summary["status"], summary["task"]) == ("finished", config.parent.name)


def test_the_guides_environment_is_solved(harl):
    guide = (ROOT / "docs/environments/python.md").read_text()
    source = re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1]
    assert len(source.splitlines()) <= 40
    (harl.folder / "meeting.py").write_text(source)
    command = re.search(r"harl (train .*meeting\.py.*)", guide)[1].split()
    assert harl.json(*command)["eval_return"] > 1.5


def test_every_kind_of_space_conforms(harl):
    report = harl("check-env", "--env", "pettingzoo", "--factory", f"{GAMES}:Arena").stdout
    assert "ok      save and restore" in report
