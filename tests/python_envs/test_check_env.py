"""Each "ok" of `harl check-env` has tried what training, resuming and filming do."""

import os
from pathlib import Path

from driver import ROOT, verdicts

PICTURES = Path(__file__).with_name("pictures.py")
FORAGING = ROOT / "configs/gymnasium/Foraging-5x5-2p-1f-v3/mappo.json"


def check(harl, name, **options):
    words = ["--env", "gymnasium", "--factory", f"{PICTURES}:{name}", "--workers", 1]
    return harl("check-env", *words, **options).stdout


def test_what_an_environment_lacks_is_skipped(harl):
    found = verdicts(check(harl, "Blind"))
    assert len(found) == 13
    others = {name: verdict for name, verdict in found.items() if verdict != "ok"}
    assert others == dict.fromkeys(["state", "masks", "drawing"], "skipped")


def test_drawing_is_tried_in_the_mode_of_a_clip(harl):
    assert verdicts(check(harl, "Modern"))["drawing"] == "ok"
    report = check(harl, "Windowed", status=1)
    assert verdicts(report)["drawing"] == "FAILED"
    assert "no display" in report


def test_drawing_is_not_ok_where_no_clip_can_be_written(harl):
    report = check(harl, "Modern", env={**os.environ, "HARL_FFMPEG": "/absent"})
    assert verdicts(report)["drawing"] == "WARNING"
    assert "ffmpeg" in report.lower()


def test_foraging_resumes_exactly_only_if_it_is_remade_for_each_episode(harl):
    # Its reset does not place a player where one stood in the last episode.
    found = verdicts(harl("check-env", FORAGING, "--workers", 1).stdout)
    assert (found["seeding"], found["save and restore"], found["drawing"]) == ("ok", "ok", "ok")
    report = harl("check-env", FORAGING, "--workers", 1, "--remake_each_episode", "false").stdout
    assert "WARNING save and restore: a resume is not exact" in report
    assert "remake_each_episode" in report
