"""These tests import the pyharl that tools/test has built, or else an installed one."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = os.environ.get("HARL_PROGRAM", Path(__file__).parents[2] / "build/bin/harl")
BUILT = Path(PROGRAM).parents[1] / "python"
if importlib.util.find_spec("pyharl") is None and any(BUILT.glob("pyharl/_core.*.so")):
    sys.path.append(str(BUILT))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    folder = tmp_path / "my wörk"
    folder.mkdir()
    monkeypatch.chdir(folder)
    if str(BUILT) in sys.path:
        monkeypatch.setenv("PYTHONPATH", str(BUILT))


@pytest.fixture
def python():
    """Runs another Python process, which has defined nothing."""

    def run(*words, status=0):
        call = [sys.executable, *map(str, words)]
        result = subprocess.run(call, capture_output=True, text=True, timeout=600, check=False)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
