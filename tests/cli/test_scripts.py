"""The scripts in tools/, in a small project with stand-ins for the programs that they call."""

import os
import shutil
import subprocess

import pytest

#: In place of common.sh: nothing is installed or built, and every environment is the folder `fake`.
SET_UP = """
root=$PWD cache=$PWD/cache
build() { :; }
include_pyharl() { :; }
toolchain() { echo "$root/fake"; }
environment() { toolchain; }
"""
ECHO = 'echo "${0##*/} $*"'


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
        (folder / name).chmod(0o755)


def run_script(root, folder, words, programs):
    write(folder, {"tools/setup/common.sh": SET_UP})
    write(folder, {f"fake/bin/{name}": f"#!/bin/bash\n{body}\n" for name, body in programs.items()})
    script = shutil.copy(root / "tools" / words[0], folder / "tools")
    variables = {"PATH": f"{folder}/fake/bin:{os.environ['PATH']}"}
    call = [script, *words[1:]]
    return subprocess.check_output(call, cwd=folder, env=variables, text=True)


@pytest.mark.parametrize(("user", "allowed"), [(0, "11"), (1000, "")])
def test_mpirun_lets_root_start_ranks(root, tmp_path, user, allowed):
    write(tmp_path, {"build/CMakeCache.txt": f"CMAKE_PREFIX_PATH:PATH={tmp_path}/fake\n"})
    launcher = 'echo "$OMPI_ALLOW_RUN_AS_ROOT$OMPI_ALLOW_RUN_AS_ROOT_CONFIRM|$*"'
    programs = {"id": f"echo {user}", "mpirun": launcher}
    output = run_script(root, tmp_path, ["mpirun", "-n", "2", "train"], programs)
    assert output == f"{allowed}|-n 2 {tmp_path}/build/bin/harl train\n"


def test_lint_checks_what_git_tracks(root, tmp_path):
    if not shutil.which("git"):
        pytest.skip("it needs git")
    kinds = dict.fromkeys(["harl/{}.cpp", "envs/python/{}.py", "python/pyharl/{}.py"], "")
    kinds["tools/{}"] = "#!/usr/bin/env bash\n"
    for name in ("my kept", "gone", "stray"):
        write(tmp_path, {kind.format(name): content for kind, content in kinds.items()})
    for folder in ("runners", "tests", ".ci"):
        (tmp_path / folder).mkdir()
    linters = dict.fromkeys(["clang-format", "ruff", "mypy", "shellcheck", "python"], ECHO)
    without_git = run_script(root, tmp_path, ["lint"], linters).splitlines()
    assert len(without_git) == 7
    assert all("stray" in call for call in without_git)

    subprocess.check_call(["git", "init", "-q"], cwd=tmp_path)
    subprocess.check_call(["git", "add", "*kept*", "*gone*"], cwd=tmp_path)
    for kind in kinds:
        (tmp_path / kind.format("gone")).unlink()
    calls = run_script(root, tmp_path, ["lint", "--fix"], linters).splitlines()
    assert len(calls) == 9
    assert all("my kept" in call and "stray" not in call and "gone" not in call for call in calls)
