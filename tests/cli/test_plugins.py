"""Loading plugins, refusing them, and asking before those of a run folder."""

import json
import os
import pty
import re
import shutil
from pathlib import Path

import pytest
from runs import flags, read_json, results, small

TINY = flags(hidden_sizes=8, n_rollout_threads=2, episode_length=20, torch_threads=1)


@pytest.fixture
def built(harl):
    """The path of an example or of one of tests/plugins."""
    build = Path(harl.path).parents[1]
    found = [*build.glob("examples/*.so"), *build.glob("tests/plugins/*.so")]
    return {path.stem: path for path in found}


def copy(plugin, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(plugin, target))


def has_run(harl):
    """Whether the probe's code has run since the last call."""
    trace = harl.folder / "probe-ran"
    found = trace.exists()
    trace.unlink(missing_ok=True)
    return found


@pytest.fixture
def probe(harl, built, become_a_stranger):
    """A copy of the probe, with which someone else has trained the folder `run`."""
    file = copy(built["probe"], harl.folder / "my plugins/probe.so")
    plugin = ["--plugin", "my plugins/probe.so", "--algo", "probe"]
    harl("train", *plugin, *small(num_env_steps=200), "--run_dir", "run")
    assert has_run(harl)
    become_a_stranger()
    return file


def test_plugins_show_in_lists_and_help_wherever_the_flag_stands(harl, built):
    assert "grid" not in harl("list", "environments").stdout
    listed = harl("--plugin", built["grid"], "list", f"--plugin={built['scripted_agent']}").stdout
    assert re.search(r"^  grid .*Four rooms", listed, re.M)
    assert "own_landmark" in listed
    assert "--time_limit 100" in harl("train", "--help", "--plugin", built["grid"]).stdout
    assert "grid" in harl("list", "--plugin", built["grid"], "--plugin", built["grid"]).stdout


def test_a_config_names_plugins_relative_to_itself_and_adds_to_its_base(harl, built):
    grid = copy(built["grid"], harl.folder / "base/lib/grid.so")
    probe = copy(built["probe"], harl.folder / "own/probe.so")
    (harl.folder / "base/config.json").write_text('{"plugin": "lib/grid.so"}')
    config = {
        "extends": "../base/config.json",
        "plugin": ["probe.so"],
        "main_args": {"env": "grid", "algo": "probe"},
        "algo_args": {"probe": {"probe_depth": 7}},
    }
    (harl.folder / "own/config.json").write_text(json.dumps(config))
    resolved = harl.json("train", "own/config.json", "--dry_run", "--size", 6)
    assert resolved["plugin"] == [str(grid), str(probe)]
    assert resolved["algo_args"]["probe"] == {"probe_depth": 7}
    assert resolved["env_args"]["size"] == 6
    assert "from 1 to 9" in harl.refuses("train", "own/config.json", "--probe_depth", 10)
    assert "plugin" not in harl.json("train", "--dry_run")


@pytest.mark.parametrize("value", [3, [None], {"a": "b.so"}, "", [["a.so"]]])
def test_a_plugin_key_that_is_no_path_is_refused(harl, value):
    (harl.folder / "config.json").write_text(json.dumps({"plugin": value}))
    assert "plugin must be a file's path" in harl.refuses("train", "config.json")


def test_what_is_no_plugin_is_refused(harl, built):
    (harl.folder / "agent.cpp").write_text("int main() {}")
    whole = built["probe"].read_bytes()
    (harl.folder / "half.so").write_bytes(whole[: len(whole) // 2])
    (harl.folder / "start.so").write_bytes(whole[:20])
    for file, reason in {
        "gone.so": "does not exist",
        ".": "is not a file",
        "agent.cpp": "is not a shared library",
        "half.so": "is cut short",
        "start.so": "is cut short",
        Path(harl.path).parents[1] / "lib/libharl.so": "is not a harl plugin",
        built["empty"]: "it registers nothing",
        built["unresolved"]: "nothing defines lost_function(int)",
        built["taken_name"]: "the script 'Random' is registered twice",
        built["taken_option"]: "the option env_args.pad_agents is declared twice",
    }.items():
        message = harl.refuses("list", "--plugin", file)
        assert reason in message
        assert str(file) in message
    assert "followed by a file" in harl.refuses("train", "--plugin", "--dry_run")
    assert not has_run(harl)


def test_two_plugins_may_not_share_a_name(harl, built):
    twin = copy(built["grid"], harl.folder / "twin.so")
    message = harl.refuses("list", "--plugin", built["grid"], "--plugin", twin)
    assert "twin.so" in message
    assert "the environment 'grid' is registered twice" in message


@pytest.mark.parametrize("order", [("later_built_ins", "probe"), ("probe", "later_built_ins")])
def test_a_plugin_hides_what_a_later_version_has_built_in(harl, built, order):
    plugins = [word for name in order for word in ("--plugin", built[name])]
    for page in ("algorithms", "options"):
        assert "Hidden by" in harl("list", page, "--plugin", built["later_built_ins"]).stdout
        assert "Hidden by" not in harl("list", page, *plugins).stdout

    teams = json.dumps({"red": {"agents": ["agent_0"], "probe_depth": 8}})
    options = flags(algo="PROBE", probe_depth=7, teams=teams)
    result = harl("train", *plugins, *options, "--dry_run")
    resolved = json.loads(result.stdout)
    assert resolved["main_args"]["algo"] == "probe"
    assert resolved["algo_args"]["probe"] == {"probe_depth": 7}
    assert resolved["teams"]["red"]["algo_args"] == {"probe": {"probe_depth": 8}}
    assert "probe_depth" not in resolved["algo_args"]["train"]
    (line,) = [line.lower() for line in result.stderr.splitlines() if " hides " in line]
    for hidden in ("algorithm 'probe'", "probe.probe_depth", "train.probe_depth"):
        assert hidden in line

    twin = copy(built["probe"], harl.folder / "twin.so")
    assert "registered twice" in harl("list", *plugins, "--plugin", twin, status=2).stderr


def test_every_name_of_the_first_release_still_exists(harl, root):
    present = {}
    for page in ("algorithm", "environment", "script"):
        present[page] = re.findall(r"^  (\S+)", harl("list", f"{page}s").stdout, re.M)
    reference = harl("list", "options", "--markdown").stdout
    for title, rows in re.findall(r"^## (\S+).*\n\n((?:\|.*\n)+)", reference, re.M):
        section = present.setdefault("" if title == "Top" else title, [])
        section += re.findall(r"^\| `(\w+)`", rows, re.M)
    choices = re.findall(r"^\| `scenario` .*? one of (.*?) \|", reference, re.M)
    present["scenario"] = present["body"] = ", ".join(choices).split(", ")

    with_mujoco = ("environment", "scenario", "body", "env_args")
    source = (root / "harl/core/config/provenance.cpp").read_text()
    released = re.findall(r'\{"([\w.]*)",\s+(".*?")\}', source, re.S)
    assert len(released) == 16
    for scope, names in released:
        missing = set(names.replace('"', " ").split()) - set(present[scope])
        assert not missing or (scope in with_mujoco and not harl.has_mujoco())


@pytest.mark.parametrize("part", [rb"harl \d", rb"\(headers .", rb"LibTorch \d"])
def test_a_plugin_for_another_version_is_refused_before_it_runs(harl, built, part):
    whole = built["probe"].read_bytes()
    stamp = re.search(rb"harl [\d.]+ \(headers [^\0]+", whole).group()
    other = re.sub(part, lambda found: found.group()[:-1] + b"X", stamp)
    (harl.folder / "probe.so").write_bytes(whole.replace(stamp, other))
    message = harl.refuses("list", "--plugin", "probe.so")
    assert f"built for '{other.decode()}', but this is '{stamp.decode()}'" in message
    assert not has_run(harl)


def test_a_plugin_for_another_cxx_abi_is_refused(harl, built):
    assert "libstdc++ ABI 0', but" in harl.refuses("list", "--plugin", built["old_abi"])


@pytest.mark.parametrize(
    "command",
    [
        ["resume", "run"],
        ["eval", "run", "--episodes", 2],
        ["train", "run/config.json", "--dry_run"],
        ["check-env", "run/config.json"],
    ],
)
def test_a_run_folders_plugin_runs_only_with_consent(harl, probe, command):
    assert f'--plugin "{probe}"' in harl.refuses(*command)
    harl.refuses(*command, "--trust_code", "false")
    assert not has_run(harl)
    for consent in (["--plugin", probe], ["--trust_code", "true"]):
        assert "trust_code" not in harl(*command, *consent).stderr
        assert has_run(harl)


def test_a_plugin_is_agreed_to_once_unless_it_changes(harl, probe):
    harl("eval", "run", "--episodes", 1, "--trust_code", "true")
    assert has_run(harl)
    harl("eval", "run", "--episodes", 1)
    assert has_run(harl)
    probe.write_bytes(probe.read_bytes() + b"more")
    assert "names code to run" in harl.refuses("eval", "run")
    assert not has_run(harl)


def test_a_run_folder_cannot_consent_for_the_user(harl, built, probe):
    config = read_json(harl.folder / "run/config.json")
    config["env_args"]["trust_code"] = True
    del config["format_version"]
    (harl.folder / "run/config.json").write_text(json.dumps(config))
    assert "names code to run" in harl.refuses("eval", "run")
    assert "names code to run" in harl.refuses("eval", "run", "--plugin", built["grid"])
    assert not has_run(harl)


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("", 2)])
def test_a_terminal_is_asked_once(harl, probe, answer, status):
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    harl("eval", "run", "--episodes", 2, stdin=theirs, stderr=theirs, status=status)
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert shown.count(b"[y/N]") == 1
    assert has_run(harl) == (status == 0)


@pytest.mark.parametrize("how", ["copied", "renamed", "rebuilt"])
def test_a_run_resumes_exactly_with_its_plugin_elsewhere(harl, built, how):
    first = copy(built["grid"], harl.folder / "old/grid.so")
    grid = ["--env", "grid", *flags(size=5, n_agents=2, time_limit=33, log_interval=1), *TINY]
    options = ["--plugin", first, *grid, "--eval_interval", 2]
    harl("train", *options, "--num_env_steps", 240, "--run_dir", "whole")
    harl("train", *options, "--num_env_steps", 80, "--run_dir", "run")
    if how == "copied":
        second = copy(first, harl.folder / "new/grid.so")
    elif how == "renamed":
        second = first.rename(harl.folder / "rooms.so")
        assert "does not exist" in harl.refuses("resume", "run", "--trust_code", "true")
    else:
        second = first
        first.write_bytes(first.read_bytes().replace(b"Four rooms", b"4 chambers"))
    harl("resume", "run", "--plugin", second, "--num_env_steps", 240)
    assert results(harl.folder / "run") == results(harl.folder / "whole")
    assert read_json(harl.folder / "run/config.json")["plugin"] == [str(second)]


@pytest.mark.parametrize("options", [{}, dict(size=6, n_agents=3, action_masks=True)])
def test_the_grid_conforms(harl, built, options):
    report = harl("check-env", "--plugin", built["grid"], "--env", "grid", *flags(**options))
    assert "ok      save and restore" in report.stdout


@pytest.mark.parametrize(("limit", "reached"), [(12, 1), (11, 0)])
def test_the_grids_goal_is_twelve_moves_away_through_two_doors(harl, built, limit, reached):
    down, right = 1, 3
    path = [down, *[right] * 5, *[down] * 5, right]
    agents = flags(n_agents=2, scripted=json.dumps({"agent_0": path}))
    grid = ["--plugin", built["grid"], "--env", "grid", "--size", 7, "--time_limit", limit]
    assert (
        harl.json("train", *grid, *agents, *TINY, "--num_env_steps", 40)["eval_return"] == reached
    )


def test_the_scripted_agents_beat_random_ones(harl, built):
    plugin = ["--plugin", built["scripted_agent"]]
    harl("train", *small(num_env_steps=100), "--run_dir", "run")

    def mean_return(script):
        scripts = json.dumps({f"agent_{index}": script for index in range(3)})
        return harl.json("eval", "run", *plugin, "--scripted", scripts, "--json")["return_mean"]

    assert mean_return("own_landmark") > mean_return("random") + 30
    scripted = ["--scripted", '{"agent_0": "own_landmark"}', "--continuous_actions", "true"]
    assert "discrete actions" in harl.refuses("train", *plugin, *scripted)


def test_a_factorys_relative_path_holds_from_another_folder(harl, become_a_stranger):
    source = "import gymnasium\nmake = lambda: gymnasium.make('CartPole-v1')\n"
    (harl.folder / "game.py").write_text(source)
    game = flags(env="gymnasium", factory="game.py:make", workers=1, use_eval=False)
    harl("train", *game, *TINY, "--num_env_steps", 40, "--run_dir", "run")
    factory = f"{harl.folder}/game.py:make"
    harl.folder = harl.folder / "run"
    become_a_stranger()
    assert factory in harl.refuses("eval", ".")
    assert (
        harl.json("eval", ".", "--trust_code", "true", "--episodes", 1, "--json")["episodes"] == 1
    )
