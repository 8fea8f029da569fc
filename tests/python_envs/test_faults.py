"""Environments that fail, configs that are wrong, and run folders that name code."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from driver import GAMES, game, with_modules

QUICK = ["--use_eval", "false", "--num_env_steps"]


def resume(harl, *args, answer="y", status=0):
    """Resumes on a terminal, and returns the summary's text and what the terminal showed."""
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    result = harl("resume", "run", *args, stdin=theirs, stderr=theirs, status=status)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return result.stdout, shown


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def stuck_processes(harl):
    return [pid for path in harl.folder.glob("pids-*") for pid in path.name.split("-")[1:]]


@pytest.mark.parametrize(
    ("fault", "message", "place"),
    [
        ("raise", "raised KeyError: 'the gearbox'", 'raise KeyError("the gearbox")'),
        ("exit", "exited with status 7", ""),
        ("crash", "was killed by signal 11", "in break_down"),
        ("hang", "hung for 2 s and was killed; step_timeout", "in break_down"),
    ],
)
def test_a_fault_is_named_and_the_run_is_saved(harl, fault, message, place):
    timeout = ["--step_timeout", 2] if fault == "hang" else []
    errors = harl(*game("Faulty", fault=fault), *QUICK, 200, *timeout, status=1).stderr
    assert re.search(rf"Python worker [01] \(pid \d+\) {message}", errors)
    assert not place or errors.count(place) == 1
    summary = json.loads((harl.folder / "run/summary.json").read_text())
    assert (summary["status"], summary["env_steps"]) == ("failed", 120)
    wait_for(lambda: not any(map(is_running, stuck_processes(harl))))
    if fault == "raise":
        (harl.folder / "repaired").touch()
        output, shown = resume(harl)
        assert "resuming at step 120" in shown
        assert "4 of 4 environments could not be saved" in shown
        assert json.loads(output)["status"] == "finished"


def test_nothing_outlives_a_killed_trainer(harl):
    trainer = harl.start(*game("Faulty", fault="hang"), *QUICK, 200)
    wait_for(lambda: len(stuck_processes(harl)) == 4)
    shared = [
        line
        for line in Path(f"/proc/{trainer.pid}/maps").read_text().splitlines()
        if "rw-s" in line
    ]
    trainer.kill()
    wait_for(lambda: not any(map(is_running, stuck_processes(harl))))
    trainer.communicate()
    assert shared
    assert all("memfd:" in line for line in shared)  # It has no name that could be left behind.


def test_ctrl_c_reaches_only_the_trainer(harl):
    trainer = harl.start(*game("Faulty"), *QUICK, 10**9, start_new_session=True)
    wait_for((harl.folder / "run/models").exists)
    os.killpg(trainer.pid, signal.SIGINT)
    output, errors = trainer.communicate()
    assert trainer.returncode == 130, errors
    assert json.loads(output)["status"] == "interrupted"


def test_prints_go_to_standard_error(harl):
    result = harl(*game("Faulty", fault="chatter"), *QUICK, 40)
    assert json.loads(result.stdout)["status"] == "finished"
    assert "chatter from print" in result.stderr
    assert "chatter from C" in result.stderr


def test_resume_is_exact_where_episodes_repeat(harl):
    whole = harl.json(*game("Faulty")[:-1], "whole", *QUICK, 120, "--torch_threads", 1)
    harl(*game("Faulty"), *QUICK, 40)
    output, shown = resume(harl, "--num_env_steps", 120)
    assert "could not be saved" not in shown
    assert json.loads(output)["weights_sha256"] == whole["weights_sha256"]


def test_resume_restarts_episodes_that_do_not_repeat(harl):
    harl(*game("Faulty", fault="unseeded"), *QUICK, 40)
    assert "start new episodes" in resume(harl, "--num_env_steps", 80)[1]


def test_a_run_folder_runs_no_code_unasked(harl, become_a_stranger, monkeypatch):
    source = "open('ran', 'w').close()\nfrom games import Faulty"
    monkeypatch.setenv("PYTHONPATH", with_modules(harl.folder, {"mine": source})["PYTHONPATH"])
    options = {"stdin": subprocess.DEVNULL}
    arguments = game("Faulty")
    arguments[arguments.index("--factory") + 1] = "mine:Faulty"
    harl(*arguments, *QUICK, 40, "--trust_code", "true", **options)
    (harl.folder / "ran").unlink()
    become_a_stranger()

    saved = "run/config.json"
    for command in (["eval", "run"], ["resume", "run"], ["train", saved], ["check-env", saved]):
        assert '--factory "mine:Faulty"' in harl(*command, status=2, **options).stderr
    assert "Run it? [y/N]" in resume(harl, answer="n", status=2)[1]
    assert not (harl.folder / "ran").exists()
    assert "Run it? [y/N]" in resume(harl, "--num_env_steps", 80)[1]
    for consent in (["--factory", "mine:Faulty"], ["--trust_code", "true"]):
        become_a_stranger()
        assert "no effect" not in harl("eval", "run", "--episodes", 2, *consent, **options).stderr

    config = harl.folder / "run/config.json"
    config.write_text(config.read_text().replace('"python3"', '"run/python"'))
    refusal = harl("eval", "run", "--factory", "mine:Faulty", status=2, **options).stderr
    assert '--python "run/python"' in refusal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "it must be module:function"),
        (["--factory", "absent:make"], "has no module 'absent'"),
        (["--factory", "absent.py:make"], "'absent.py' is not found"),
        (["--factory", "os:absent"], "os has no function 'absent'"),
        (["--factory", "os:getcwd"], "returned a str"),
        (["--factory", "a:b", "--python", "/absent"], "cannot run '/absent'"),
        (["--factory", "a:b", "--kwargs", "[1]"], "it must be an object"),
        (["--factory", f"{GAMES}:Faulty", "--kwargs", '{"fault": "text"}'], "is a Text"),
    ],
)
def test_a_bad_config_is_one_line(harl, arguments, message):
    assert message in harl.refuses("train", "--env", "pettingzoo", *arguments)


@pytest.mark.parametrize(
    ("family", "module", "advice"),
    [
        ("smac", "smac", "oxwhirl/smac.git"),
        ("smacv2", "smacv2", "oxwhirl/smacv2.git"),
        ("football", "gfootball", "pip install gfootball"),
        ("gymnasium", "numpy", "install NumPy"),
    ],
)
def test_a_missing_package_is_named(harl, family, module, advice):
    variables = with_modules(harl.folder, {module: f"raise ModuleNotFoundError(name={module!r})"})
    assert advice in harl("train", "--env", family, status=2, env=variables).stderr
