"""The toolchain that built the program, for the tests that install it and build against it."""

import os
import re
import subprocess
from pathlib import Path

from conftest import Program

BUILD = Path(Program.path).resolve().parents[1]


def cached(name):
    """A variable of the build's CMake cache, or the empty text."""
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return found.group(1) if found else ""


def run(*words, **options):
    words = [str(word) for word in words]
    result = subprocess.run(words, capture_output=True, text=True, timeout=3000, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def cmake(*args, **options):
    return run(cached("CMAKE_COMMAND"), *args, **options)


def caching_compiles(base):
    """Variables under which what is compiled below `base` goes through the build's ccache."""
    caches = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    cache = Path(os.environ.get("HARL_CACHE_DIR", Path(caches) / "harl"))
    return {
        "CCACHE_DIR": str(cache / "ccache"),
        **os.environ,
        "CCACHE_BASEDIR": str(base),
        "CMAKE_CXX_COMPILER_LAUNCHER": cached("CMAKE_CXX_COMPILER_LAUNCHER"),
    }


def program(path, folder):
    """Another `harl` than the built one, to be run in a new folder."""
    folder.mkdir()
    other = Program(folder)
    other.path = str(path)
    return other


def libraries(program):
    """The file that each library's name leads to; None for one that is not found."""
    lines = re.findall(r"^\s*(\S+) => (?:(.*) \(0x|not found)", run("ldd", program), re.M)
    return {name: Path(os.path.normpath(path)) if path else None for name, path in lines}
