"""Runs clang-tidy on those of the sources that are built, but not again on the same content."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECT_INCLUDE = re.compile(rb'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def files_read_by(source: Path) -> set[Path]:
    """The source and the project headers that it includes, directly or not."""
    found: set[Path] = set()
    pending = [source]
    while pending:
        path = pending.pop()
        if path not in found and path.is_file():
            found.add(path)
            pending += [ROOT / name.decode() for name in PROJECT_INCLUDE.findall(path.read_bytes())]
    return found


def content_key(source: Path, command: str, clang_tidy: str) -> str:
    """The environments' paths, in the command and the program, stand for the packages' versions."""
    digest = hashlib.sha256((clang_tidy + command.replace(str(ROOT), "")).encode())
    settings = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)]
    for path in sorted(files_read_by(source)) + settings:
        if path.is_file():
            digest.update(bytes(path.relative_to(ROOT)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--compilers", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()

    clang_tidy = shutil.which("clang-tidy") or sys.exit("clang-tidy is not on PATH")
    gcc = next(args.compilers.glob("lib/gcc/*/*"))
    flags = [
        f"--gcc-install-dir={gcc}",
        f"--sysroot={args.compilers / gcc.parent.name / 'sysroot'}",
        f"-isystem{args.compilers / 'include'}",
        "-Wno-unknown-warning-option",
    ]
    database = json.loads((args.build / "compile_commands.json").read_text())
    commands: dict[Path, str] = {Path(entry["file"]): entry["command"] for entry in database}
    sources = sorted({source.resolve() for source in args.sources} & commands.keys())
    if not sources:
        sys.exit("the build compiles none of these files")
    args.cache.mkdir(parents=True, exist_ok=True)

    def passes(source: Path) -> bool:
        marker = args.cache / content_key(source, commands[source], clang_tidy)
        if marker.exists():
            return True
        call = [clang_tidy, "--quiet", "-p", str(args.build), str(source)]
        call += [f"--extra-arg={flag}" for flag in flags]
        result = subprocess.run(call, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return False
        marker.touch()
        return True

    jobs = int(os.environ.get("HARL_BUILD_JOBS", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        failed = list(pool.map(passes, sources)).count(False)
    print(f"clang-tidy: {len(sources) - failed} of {len(sources)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
