"""The installed tree, its archive, FetchContent, and the projects that `harl new` writes."""

import json
import math
import re
import shlex
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from conftest import ROOT
from installs import BUILD, cached, caching_compiles, cmake, libraries, program, run
from runs import contents, flags, read_json, small

TINY = flags(n_rollout_threads=2, episode_length=20, num_env_steps=80, eval_episodes=2)
#: The flags that use each example.
EXAMPLES = {
    "attention_critic": flags(critic_network="attention"),
    "curiosity": flags(callbacks="curiosity", continuous_actions=False),
    "dual_clip": flags(algo="dual_clip", dual_clip=2),
    "greedy_order": flags(algo="greedy_order", state_type="FP", factor_clip=0.3),
    "grid": flags(env="grid"),
    "scripted_agent": flags(continuous_actions=False, scripted='{"agent_0": "own_landmark"}'),
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    base = tmp_path_factory.mktemp("install")
    cmake("--install", BUILD, "--prefix", base / "first")
    return (base / "first").rename(base / "my prefix")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The archive as on another machine, where only `harl-env` leads to the libraries."""
    packages = Path(cached("CMAKE_PREFIX_PATH"))
    if not (packages / "conda-meta").is_dir():
        pytest.skip("this build's libraries are not those of a conda environment")
    base = tmp_path_factory.mktemp("archive")
    run(cached("CMAKE_CPACK_COMMAND"), "--config", BUILD / "CPackConfig.cmake", "-B", base / "out")
    (archive,) = (base / "out").glob("harl-*.tar.gz")
    with tarfile.open(archive) as packed:
        packed.extractall(base, filter="data")
    (tree,) = base.glob("harl-*")
    for file in [tree / "bin/harl", *tree.glob("lib/*.so"), *tree.glob("lib/cmake/harl/*")]:
        gone = b"/" + b"x" * (len(bytes(packages)) - 1)
        file.write_bytes(file.read_bytes().replace(bytes(packages), gone))
    assert libraries(tree / "bin/harl").get("libtorch_cpu.so") is None
    (tree / "harl-env").symlink_to(packages)
    return tree


def test_an_installation_owes_nothing_to_the_checkout(prefix):
    found = libraries(prefix / "bin/harl")
    assert found["libharl.so"] == prefix / "lib/libharl.so"
    assert all(found.values())
    assert [path.name for path in (prefix / "include").iterdir()] == ["harl"]
    for name in ("harl/environment.yml", "harl/configs/quickstart.json", "doc/harl/docs/runs.md"):
        assert (prefix / "share" / name).is_file()
    assert not [name for name, data in contents(prefix).items() if bytes(BUILD) + b"/" in data]
    package = b"".join(contents(prefix / "lib/cmake/harl").values())
    assert bytes(ROOT) + b"/" not in package


def test_no_library_is_looked_for_in_the_current_folder(prefix):
    readelf = cached("CMAKE_READELF")
    for tree in (BUILD, prefix):
        for file in [tree / "bin/harl", *tree.glob("lib/libharl*.so")]:
            (paths,) = re.findall(r"path: \[(.*)\]", run(readelf, "-d", file))
            assert all(path.startswith(("/", "$ORIGIN")) for path in paths.split(":")), file


def test_the_examples_build_outside_the_tree_and_train(prefix):
    harl = program(prefix / "bin/harl", prefix.parent / "examples")
    source = prefix / "share/harl/examples"
    built = harl("build", source, "--out", "out", env=caching_compiles(prefix.parent)).stdout
    assert {Path(line).stem for line in built.splitlines()} == set(EXAMPLES)
    assert not (source / "build").exists()
    commands = (harl.folder / "out/compile_commands.json").read_text()
    assert "-Wshadow" not in commands
    assert f"{ROOT}/" not in commands

    for name, options in EXAMPLES.items():
        plugin = ["--plugin", f"out/{name}.so"]
        result = harl("train", *plugin, *options, *TINY, "--hidden_sizes", 8, "--run_dir", name)
        assert "warning" not in result.stderr
        assert harl.json("resume", name, *plugin, "--num_env_steps", 120)["env_steps"] == 120
        assert math.isfinite(harl.json("eval", name, *plugin, "--json")["return_mean"])

    printed = run(harl.folder / "out/train_program", harl.folder / "program")
    summary = read_json(harl.folder / "program/summary.json")
    assert printed == f"mean return {summary['eval_return']}\n"


def test_the_archive_trains_from_an_empty_folder(unpacked):
    harl = program(unpacked / "bin/harl", unpacked.parent / "empty")
    assert libraries(harl.path)["libtorch_cpu.so"].is_relative_to(unpacked / "harl-env")
    configs = unpacked / "share/harl/configs"
    runs = [[configs / "quickstart.json"], flags(env="gymnasium", python=sys.executable)]
    if harl.has_mujoco():
        runs.append([configs / "mamujoco/Hopper-v2-3x1/happo.json"])
    for options in runs:
        summary = harl.json("train", *options, *TINY)
        assert summary["env_steps"] == 80
    # The font, the encoder and, for MuJoCo, OpenGL come from the environment too.
    harl("render", summary["run_dir"], "--out", "clip.gif", *flags(size=96, fps=2, speed=4))
    assert (harl.folder / "clip.gif").read_bytes().startswith(b"GIF8")


@pytest.mark.parametrize(("kind", "least"), [("env", 0.8), ("agent", 100)])
def test_a_new_project_does_what_its_readme_says(unpacked, kind, least):
    harl = program(unpacked / "bin/harl", unpacked.parent / f"new {kind}")
    harl.folder = Path(harl("new", kind, "test").stdout.strip())
    commands = re.findall(r"^    harl (.*)", (harl.folder / "README.md").read_text(), re.M)
    assert commands[0] == "build"
    for command in commands:
        result = harl(*shlex.split(command), env=caching_compiles(unpacked.parent))
        assert "warning" not in result.stderr.lower()
    assert read_json(harl.folder / "results/first/summary.json")["eval_return"] >= least


def test_a_new_agents_config_has_a_teammate_for_its_factor(harl):
    harl("new", "agent", "mine")
    config = read_json(harl.folder / "mine/config.json")
    task = {"main_args": {"env": config["main_args"]["env"]}, "env_args": config["env_args"]}
    (harl.folder / "task.json").write_text(json.dumps(task))
    harl("train", "task.json", "--num_env_steps", 4000, "--use_eval", "false", "--run_dir", "run")
    assert len(list((harl.folder / "run/models").glob("actor_*"))) == 2


def test_new_and_build_refuse_bad_input(harl):
    for name in ("../up", "Maze", "2d", "a b", "é", "", "a" * 65):
        assert "small letters" in harl.refuses("new", "env", name)
    assert "is taken" in harl.refuses("new", "agent", "happo")
    assert "agent, env" in harl.refuses("new", "critic", "mine")
    assert "a kind and a name" in harl.refuses("new", "env")
    assert "has no CMakeLists.txt" in harl.refuses("build")
    assert not list(harl.folder.iterdir())

    harl("new", "env", "maze")
    (harl.folder / "maze/maze.cpp").write_text("#error my own work")
    before = contents(harl.folder)
    assert "it exists" in harl.refuses("new", "agent", "maze")
    assert contents(harl.folder) == before
    # The program in the build folder builds projects too.
    output = harl("build", "maze", status=1).stderr
    assert "error: #error my own work" in output
    assert "CMake Warning" not in output


FETCHING = """
cmake_minimum_required(VERSION 3.25)
project(mine LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(harl GIT_REPOSITORY "${URL}" GIT_TAG main
  SOURCE_DIR "${PROJECT_SOURCE_DIR}/harl" BINARY_DIR "${PROJECT_SOURCE_DIR}/harl/build"
  PATCH_COMMAND "${CMAKE_COMMAND}" -E make_directory build)
FetchContent_MakeAvailable(harl)
add_executable(mine main.cpp grid.cpp)
target_link_libraries(mine PRIVATE harl::harl)
harl_add_plugin(scripted_agent scripted_agent.cpp)
"""
#: Compiles from harl/build, where the paths are those of the main build, whose cache then serves.
LAUNCHER = """#!/bin/bash
words=()
for word; do
  [[ $last != -o && $last != -MF ]] || word=$(realpath -m "$word")
  words+=("$word") last=$word
done
[[ ! -d $CCACHE_BASEDIR/build ]] || cd "$CCACHE_BASEDIR/build"
exec {ccache} "${{words[@]}}"
"""


def repository_of_working_tree(folder):
    files = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0")
    for name in files:
        if (ROOT / name).is_file() and not name.startswith(("tests/", "docs/", "policies/")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    settings = ["-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "commit.gpgsign=0"]
    for command in (["init", "-b", "main"], ["add", "."], [*settings, "commit", "-m", "harl"]):
        run("git", *command, cwd=folder)
    return folder.as_uri()


def test_a_project_fetches_harl_from_a_git_url(tmp_path):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("it needs git, and a checkout")
    url = repository_of_working_tree(tmp_path / "origin")
    mine = tmp_path / "mine"
    mine.mkdir()
    (mine / "CMakeLists.txt").write_text(FETCHING)
    for name in ("grid.cpp", "scripted_agent.cpp"):
        shutil.copy(ROOT / "tools/examples" / name, mine)
    main = (ROOT / "tools/examples/program/main.cpp").read_text()
    (mine / "main.cpp").write_text(main.replace("matrix_game", "grid"))

    variables = caching_compiles(mine / "harl")
    variables["PATH"] = f"{Path(cached('CMAKE_COMMAND')).parent}:{variables['PATH']}"
    launcher = tmp_path / "launcher"
    launcher.write_text(LAUNCHER.format(ccache=shlex.quote(cached("CMAKE_CXX_COMPILER_LAUNCHER"))))
    launcher.chmod(0o755)
    if variables["CMAKE_CXX_COMPILER_LAUNCHER"]:
        variables["CMAKE_CXX_COMPILER_LAUNCHER"] = str(launcher)
    same = ("CMAKE_PREFIX_PATH", "CMAKE_CXX_COMPILER", "HARL_WARNINGS_AS_ERRORS")
    options = ["-G", cached("CMAKE_GENERATOR"), *(f"-D{name}={cached(name)}" for name in same)]
    cmake("-S", mine, "-B", mine / "out", f"-DURL={url}", *options, env=variables)
    jobs = variables.get("HARL_BUILD_JOBS", 2)
    targets = ["--target", "mine", "scripted_agent", "harl_cli"]
    cmake("--build", mine / "out", "--parallel", jobs, *targets, env=variables)

    # The program trains on the environment that it registers itself.
    assert run(mine / "out/mine", tmp_path / "run").startswith("mean return")
    assert read_json(tmp_path / "run/summary.json")["task"] == "grid-11x11"
    harl = program(mine / "harl/build/bin/harl", tmp_path / "empty")
    scripted = ["--scripted", json.dumps({"agent_0": "own_landmark"})]
    harl("train", "--plugin", mine / "out/scripted_agent.so", *scripted, *small(num_env_steps=100))
