"""How the scripts choose the CUDA packages, with stand-ins for the driver and the installer."""

import os
import subprocess
from pathlib import Path

import pytest

# It keeps the file that it was to install, and what it was told of the driver.
INSTALLER = 'mkdir "$4"; cp "$6" "$4/packages"; echo "$CONDA_OVERRIDE_CUDA" > "$4/driver"'


def run_on_machine(folder, call, nvidia_smi, choice=None, processor="x86_64"):
    programs = folder / "bin"
    programs.mkdir(exist_ok=True)
    scripts = {"micromamba": INSTALLER, "nvidia-smi": nvidia_smi, "uname": f"echo {processor}"}
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/bash\n{script}\n")
        (programs / name).chmod(0o755)
    variables = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(folder)}
    if choice:
        variables["HARL_CUDA"] = choice
    return subprocess.run(call, env=variables, capture_output=True, text=True, check=False)


def toolchain(root, folder, *machine):
    call = ["bash", "-euc", 'source "$1/tools/setup/common.sh"; toolchain', "-", root]
    return run_on_machine(folder, call, *machine)


def pins(file):
    lines = Path(file).read_text().splitlines()
    return [line.split()[1] for line in lines if line.startswith("  - ") and "=" in line]


@pytest.mark.parametrize(
    ("nvidia_smi", "choice", "build"),
    [
        ("echo 570.86.15; echo 570.86.15", None, "cuda"),
        ("echo 570.86.15", "off", "cpu"),
        ("echo 470.256.02", None, "cpu"),
        ("echo NVIDIA-SMI has failed; exit 9", None, "cpu"),
        ("echo No devices were found", None, "cpu"),
        ("exit 127", "on", "cuda"),
    ],
)
def test_the_cuda_packages_follow_the_driver(root, tmp_path, nvidia_smi, choice, build):
    result = toolchain(root, tmp_path, nvidia_smi, choice)
    (libtorch,) = (p for p in pins(f"{result.stdout.strip()}/packages") if "libtorch" in p)
    assert libtorch.split("=")[2].startswith(build)
    assert ("older than 525" in result.stderr) == ("470" in nvidia_smi)


@pytest.mark.parametrize(
    ("processor", "build", "unpinned"),
    [("x86_64", "cuda129_mkl*", {"libopenblas"}), ("aarch64", "cuda129_generic*", set())],
)
def test_the_cuda_packages_fit_the_processor_and_keep_the_other_pins(
    root, tmp_path, processor, build, unpinned
):
    prefix = Path(toolchain(root, tmp_path, "echo 570.86.15", None, processor).stdout.strip())
    chosen = set(pins(prefix / "packages"))
    assert [pin.split("=")[2] for pin in chosen if pin.startswith("libtorch=")] == [build]
    assert any("mkl" in pin for pin in chosen) == (processor == "x86_64")
    dropped = {pin.split("=")[0] for pin in set(pins(root / "environment.yml")) - chosen}
    assert dropped == {"gxx", "libtorch", *unpinned}
    others = {pin for pin in pins(root / "tools/setup/cuda.yml") if "libtorch" not in pin}
    assert set(pins(root / "tools/setup/nvcc.yml")) < others < chosen
    assert (prefix / "driver").read_text().startswith("12")


def test_a_wrong_choice_is_named(root, tmp_path):
    result = toolchain(root, tmp_path, "exit 127", "yes")
    assert result.returncode == 1 and "choose from auto, on and off" in result.stderr


def test_gpu_check_stops_before_installing_what_it_cannot_use(root, tmp_path):
    check = root / "tools/gpu-check"
    for call, nvidia_smi, message in (
        ([check], "exit 9", "finds no GPU"),
        ([check, "--python", "false"], "echo 570.86.15", "has no PyTorch with CUDA"),
        ([check, "--python"], "echo 570.86.15", "usage"),
    ):
        result = run_on_machine(tmp_path, call, nvidia_smi)
        assert result.returncode == 1 and message in result.stderr
    assert not (tmp_path / ".cache").exists()
