"""What must hold before the compiled core is loaded."""

import contextlib
import importlib
import os
import sys
from pathlib import Path

import torch

PACKAGE = Path(__file__).parent


def require_own_torch() -> None:
    """LibTorch has no stable binary interface, and a mismatch would be a crash."""
    wanted = (PACKAGE / "torch_version.txt").read_text().strip()
    found = str(torch.__version__)
    if found.split(".")[:2] != wanted.split("."):
        raise ImportError(
            f"this pyharl was built for torch {wanted}, but torch is {found}; either "
            f"`pip install 'torch=={wanted}.*'`, or build pyharl for your torch with "
            f"`tools/install --wheel DIR --torch {found.partition('+')[0]}`"
        )


def find_encoder() -> None:
    """That of the extra `video`, unless the user has named one."""
    with contextlib.suppress(ImportError, RuntimeError):
        if not os.environ.get("HARL_FFMPEG"):
            encoder = importlib.import_module("imageio_ffmpeg").get_ffmpeg_exe()
            if os.path.isabs(encoder):
                os.environ["HARL_FFMPEG"] = encoder


def program(*words: str) -> list[bytes]:
    """What starts the command line again. With -P, nothing in the current folder is imported."""
    return [os.fsencode(word) for word in (sys.executable, "-P", "-m", "pyharl", *words)]


require_own_torch()
find_encoder()
