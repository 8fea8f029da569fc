"""Runs the built program as a user would."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


class Program:
    """`harl`, in a folder of its own whose name has a space."""

    path = os.environ.get("HARL_PROGRAM", str(ROOT / "build/bin/harl"))

    def __init__(self, folder):
        self.folder = folder

    def start(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([self.path, *map(str, args)], cwd=self.folder, text=True, **options)

    def __call__(self, *args, status=0, **options):
        process = self.start(*args, **options)
        out, err = process.communicate(timeout=600)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(args, status, out, err)

    def json(self, *args, **options):
        return json.loads(self(*args, **options).stdout)

    def has_mujoco(self):
        return "mamujoco" in self("list", "environments").stdout

    def refuses(self, *args):
        """The one line of a usage error."""
        result = self(*args, status=2)
        assert result.stdout == ""
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr


@pytest.fixture(scope="session", autouse=True)
def _approvals_of_no_user(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def become_a_stranger(tmp_path_factory, monkeypatch):
    """Each test starts as a user who has approved no code, and calls this to be one again."""

    def forget():
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))

    forget()
    return forget


@pytest.fixture
def harl(tmp_path):
    folder = tmp_path / "my work"
    folder.mkdir()
    return Program(folder)


@pytest.fixture
def root():
    return ROOT
