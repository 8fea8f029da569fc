"""Real packages, and the guide's example, through the command line."""

import json
import os
import re

import pytest
from driver import GAMES, LONE, ROOT
from PIL import Image, ImageStat

CONFIGS = sorted(
    path for env in ("pettingzoo", "gymnasium") for path in ROOT.glob(f"configs/{env}/*/*.json")
)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.parent.name)
def test_each_config_trains_resumes_exactly_and_films_without_a_display(harl, config):
    # Foraging's episodes last up to 50 steps, and the resume must meet later ones than the first.
    steps = 720 if "Foraging" in config.parent.name else 40
    short = ["--kwargs", '{"max_cycles": 15}'] if "pursuit" in config.parent.name else []
    words = ["train", config, *short, *LONE, "--use_eval", "false", "--num_env_steps"]
    whole = harl.json(*words, 2 * steps, "--run_dir", "whole")
    assert (whole["status"], whole["task"]) == ("finished", config.parent.name)
    harl(*words, steps, "--run_dir", "run")
    resumed = harl("resume", "run", "--num_env_steps", 2 * steps)
    assert "start new episodes" not in resumed.stderr
    assert json.loads(resumed.stdout)["weights_sha256"] == whole["weights_sha256"]

    unseen = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    clip = ["--episodes", 2, "--eval_episode_limit", 2, "--size", 128, "--fps", 5]
    harl("render", "run", "--out", "a.gif", *clip, env=unseen)
    with Image.open(harl.folder / "a.gif") as film:
        for frame in (0, film.n_frames - 1):
            film.seek(frame)
            scene = film.convert("L").crop((0, film.height // 4, film.width, film.height))
            assert ImageStat.Stat(scene).stddev[0] > 2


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
