"""Builds the wheel: scikit-build-core, with harl's pinned toolchain and a chosen torch.

    pip wheel --no-deps . [--config-settings torch=VERSION]

The toolchain and torch's headers are installed once, in the cache of `tools/run`.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import bundling
from scikit_build_core import build

#: The newest on PyPI.
TORCH = "2.16.0"
#: They belong to other toolchains.
FOREIGN_VARIABLES = (
    "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH CMAKE_ARGS "
    "CMAKE_PREFIX_PATH CONDA_PREFIX CUDA_HOME CUDA_PATH CUDACXX CUDAHOSTCXX"
)

build_sdist = build.build_sdist


def from_setup(command: str) -> Path:
    """The folder that a command of tools/setup/common.sh prints."""
    words = ["bash", "-c", f"source tools/setup/common.sh && {command}"]
    return Path(subprocess.check_output(words, text=True).removesuffix("\n"))


def install_torch(version: str, cache: Path) -> Path:
    """Only torch itself, without the gigabytes of CUDA libraries that it would need to run."""
    target = cache / "torch" / f"{version}-{sys.implementation.cache_tag}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
            subprocess.check_call([*pip, "--target", f"{folder}/whole", f"torch=={version}"])
            Path(folder, "whole").rename(target)
    return target / "torch"


def use_toolchain(toolchain: Path, cache: Path) -> None:
    for name in FOREIGN_VARIABLES.split():
        os.environ.pop(name, None)
    os.environ["PATH"] = f"{toolchain}/bin:{os.environ['PATH']}"
    os.environ["CMAKE_EXECUTABLE"] = str(toolchain / "bin/cmake")
    os.environ["CMAKE_GENERATOR"] = "Ninja"
    os.environ["CCACHE_BASEDIR"] = os.getcwd()
    os.environ.setdefault("CCACHE_DIR", str(cache / "ccache"))
    jobs = os.environ.get("HARL_BUILD_JOBS", str(len(os.sched_getaffinity(0))))
    os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = jobs


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = dict(config_settings or {})
    version = settings.pop("torch", TORCH)
    cache = from_setup('echo "$cache"')
    torch = install_torch(version, cache)
    toolchain = from_setup("wheel_environment")
    use_toolchain(toolchain, cache)
    definitions = {
        "CMAKE_PREFIX_PATH": toolchain,
        "CMAKE_CXX_COMPILER": toolchain / "bin/g++",
        "CMAKE_CXX_COMPILER_LAUNCHER": toolchain / "bin/ccache",
        "CUDAToolkit_ROOT": toolchain,
        "HARL_BUILD_TESTS": "OFF",
        "HARL_CUDA": "ON",
        "HARL_PYTHON": sys.executable,
        "HARL_TORCH": torch,
    }
    ours = {f"cmake.define.{name}": str(value) for name, value in definitions.items()}
    ours["build-dir"] = f"build-wheel/{torch.parent.name}"
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, {**ours, **settings}))
        return bundling.finish_wheel(plain, toolchain, Path(wheel_directory)).name
