"""Puts the toolchain's libraries into a wheel, so that it needs only torch and a C library.

auditwheel would leave out the X libraries that Cairo links to, which servers lack, and it has no
answer to a C++ library that is newer than the system's. So it only names the platform.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

#: What torch or the system brings. MPI must be the system's, to work with its launcher.
LEFT_OUT = ("libtorch*", "libc10*", "libmpi*")
CXX_RUNTIME = ("libstdc++.so.6", "libgcc_s.so.1")
#: The newest symbol versions of those two on a system with glibc 2.28.
OLDEST_SYSTEM = {b"GLIBCXX": (3, 4, 24), b"CXXABI": (1, 3, 11), b"GCC": (7, 0, 0)}


def run(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def private_name(library: str) -> str:
    """Other packages load their own MuJoCo, FreeType and OpenSSL into the same process."""
    return library.replace(".so", "-pyharl.so", 1)


def bundle(binary: Path, folder: Path, toolchain: Path, search_path: str) -> set[Path]:
    """Copies all that the binary needs into the folder, and returns the originals."""
    originals: set[Path] = set()
    for library in run("patchelf", "--print-needed", binary).split():
        original = toolchain / "lib" / library
        if not original.exists() or any(original.match(pattern) for pattern in LEFT_OUT):
            continue
        copy = folder / private_name(library)
        if not copy.exists():
            shutil.copyfile(original, copy)
            run(next(toolchain.glob("bin/*-linux-gnu-strip")), "--strip-unneeded", copy)
            run("patchelf", "--set-soname", copy.name, copy)
            originals |= {original.resolve()} | bundle(copy, folder, toolchain, "$ORIGIN")
        run("patchelf", "--replace-needed", library, copy.name, binary)
        if library in CXX_RUNTIME:
            # Streams and exceptions cross into torch, so both must use the system's library. It is
            # searched first, and ours supplies only the newer functions that it lacks.
            run("patchelf", "--add-needed", library, binary)
    run("patchelf", "--force-rpath", "--set-rpath", search_path, binary)
    return originals


def claim_newer_versions(binary: Path) -> None:
    """Renames the symbol versions that an old system lacks, in our runtime and in all that use it.
    Those symbols then come from our copy everywhere, and the wheel asks no system for them."""

    def renamed(found: re.Match[bytes]) -> bytes:
        is_newer = tuple(map(int, found[2].split(b"."))) > OLDEST_SYSTEM[found[1]]
        return found[0].lower() if is_newer else found[0]

    pattern = rb"(?<=\0)(GLIBCXX|CXXABI|GCC)_(\d+(?:\.\d+)+)(?=\0)"
    binary.write_bytes(re.sub(pattern, renamed, binary.read_bytes()))


def copy_licences(files: set[Path], toolchain: Path, folder: Path) -> None:
    """Those of the conda packages that the files belong to."""
    names = {str(file.relative_to(toolchain.resolve())) for file in files}
    for path in (toolchain / "conda-meta").glob("*.json"):
        package = json.loads(path.read_text())
        if names.isdisjoint(package["files"]):
            continue
        own = folder / package["name"]
        own.mkdir(parents=True, exist_ok=True)
        (own / "PACKAGE").write_text(f"{path.stem} from conda-forge: {package['license']}\n")
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if texts.exists():  # The installer's cache may have been emptied.
            shutil.copytree(texts, own, dirs_exist_ok=True)


def require_torch(metadata: Path, version: str) -> None:
    text = metadata.read_text()
    metadata.write_text(re.sub(r"(?m)^Requires-Dist: torch$", rf"\g<0>=={version}.*", text))


def finish_wheel(plain: Path, toolchain: Path, destination: Path) -> Path:
    work = plain.parent
    run(sys.executable, "-m", "wheel", "unpack", plain, "--dest", work / "unpacked")
    (top,) = (work / "unpacked").iterdir()
    (information,) = top.glob("*.dist-info")
    package = top / "pyharl"

    taken: set[Path] = set()
    for binary in sorted(package.rglob("*.so")):
        search_path = "$ORIGIN/lib" if binary.parent == package else "$ORIGIN"
        taken |= bundle(binary, package / "lib", toolchain, search_path)
    for binary in package.rglob("*.so*"):
        claim_newer_versions(binary)
    font = toolchain / "fonts/DejaVuSans.ttf"
    shutil.copy(font, package / "share/harl")
    models = toolchain.glob("lib/python3*/site-packages/gymnasium/envs/mujoco/assets/*.xml")
    taken |= {path.resolve() for path in (font, *models)}
    copy_licences(taken, toolchain, information / "licenses")
    require_torch(information / "METADATA", (package / "torch_version.txt").read_text().strip())

    (work / "packed").mkdir()
    run(sys.executable, "-m", "wheel", "pack", top, "--dest-dir", work / "packed")
    excluded = [f"--exclude={pattern}" for pattern in LEFT_OUT]
    (packed,) = (work / "packed").iterdir()
    run(sys.executable, "-m", "auditwheel", "repair", *excluded, "-w", work / "named", packed)
    (named,) = (work / "named").iterdir()
    return Path(shutil.copy(named, destination))
