import json
import os
import subprocess
from pathlib import Path

import pytest
from runs import read_json


def test_the_options_page_is_current(harl, root):
    page = harl("list", "options", "--markdown").stdout
    assert page == (root / "docs/options.md").read_text(), "harl list options --markdown"


def test_list_and_help_show_what_there_is(harl):
    assert all(word in harl("list").stdout for word in ("hatrpo", "simple_spread_v2", "random"))
    assert "--clip_param 0.2" in harl("train", "--help").stdout
    assert "harl resume RUN" in harl("--help").stdout


def test_check_env_runs_the_conformance_suite(harl):
    assert "ok      save and restore" in harl("check-env", "--env", "memory").stdout


def test_bench_counts_the_reference_workload(harl):
    report = harl.json("bench", "--json", "--num_env_steps", 4000)
    for name, operations in (("mlp", 2.68), ("gru", 15.66)):
        run = report[name]
        assert run["mflop_per_step"] == pytest.approx(operations, abs=0.005)
        share = run["steps_per_s"] * run["mflop_per_step"] / run["peak_gflops"] / 1000
        assert run["share_of_peak"] == pytest.approx(share)


def test_bench_counts_variants_of_it(harl):
    def operations(*words):
        words = ["--json", "--network", "mlp", "--rounds", 1, "--num_env_steps", 4000, *words]
        return harl.json("bench", *words, "--hidden_sizes", 10)["mlp"]["mflop_per_step"] * 1e6

    actor, critic = 2 * (18 * 10 + 10 * 5), 2 * (54 * 10 + 10)
    assert operations("--share_param", True) == pytest.approx(50 * actor + 16 * critic)
    assert operations("--state_type", "FP") == pytest.approx(50 * actor + 48 * (critic + 60))
    assert "counts HAPPO's operations" in harl.refuses("bench", "--algo", "hatrpo")
    assert "at least 1" in harl.refuses("bench", "--rounds", "0")


def test_check_update_fails_on_a_wrong_weight_or_a_wrong_file(harl, root):
    def check(recording):
        file = harl.folder / "recording.json"
        file.write_text(json.dumps(recording))
        program = Path(harl.path).with_name("check_update")
        return subprocess.run([program, file], capture_output=True, text=True, check=False)

    recording = read_json(root / "tests/data/updates/happo_box_mlp.json")
    recording["iterations"][1]["expected"]["weights"]["actors"][2]["act.action_out.log_std"][0] += (
        4e-5
    )
    result = check(recording)
    assert result.returncode == 1
    assert result.stdout.count("OVER at iteration 2, actor_agent2.act.action_out.log_std") == 2
    recording["obs_size"] = 7
    assert check(recording).returncode == 2


def set_up(root, folder, programs):
    """Asks for an environment on a machine that has only the basic tools and `programs`."""
    tools = folder / "bin"
    tools.mkdir(exist_ok=True)
    basic = "basename cat chmod cut dirname flock mkdir mv realpath rm sha256sum tail touch uname"
    for name in basic.split():
        (tools / name).unlink(missing_ok=True)
        (tools / name).symlink_to(
            next(p for d in os.get_exec_path() if (p := Path(d, name)).exists())
        )
    for name, script in programs.items():
        (tools / name).write_text(f"#!/bin/bash\n{script}\n")
        (tools / name).chmod(0o755)
    script = 'source "$1/tools/setup/common.sh"; environment "$1/environment.yml"'
    call = ["/bin/bash", "-euc", script, "-", root]
    variables = {"PATH": str(tools), "HOME": str(folder)}
    return subprocess.run(call, env=variables, capture_output=True, text=True, check=False)


def test_set_up_uses_the_installer_that_it_finds_and_only_once(harl, root):
    first = set_up(
        root, harl.folder, {"conda": '[[ "$1 $2 $3" == "env create --prefix" ]] && mkdir "$4"'}
    )
    assert first.returncode == 0, first.stderr
    assert Path(first.stdout.strip()).parent == harl.folder / ".cache/harl/envs"
    assert set_up(root, harl.folder, {"conda": "exit 1"}).stdout == first.stdout


def test_set_up_shows_a_failure_and_does_not_keep_half_an_environment(harl, root):
    for _ in range(2):
        result = set_up(root, harl.folder, {"mamba": 'mkdir "$4"; echo no such package; exit 1'})
        assert result.returncode == 1 and "no such package" in result.stderr


def test_set_up_refuses_a_micromamba_with_the_wrong_checksum(harl, root):
    result = set_up(root, harl.folder, {"curl": 'echo "not micromamba" > "${@: -2:1}"'})
    assert result.returncode == 1 and "SHA-256" in result.stderr
    assert not [path for path in harl.folder.rglob("micromamba*") if path.is_file()]
