"""Where the book and the programs are, and where results are cached. Set-up imports this too."""

from __future__ import annotations

import os
from pathlib import Path
import sys

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the book inside the package; in a clone it is two folders up.
IS_CLONE = not (PACKAGE / "content").is_dir()
ROOT = PACKAGE.parents[1] if IS_CLONE else PACKAGE / "content"
IS_SHIPPED = not (PACKAGE / "cli.py").exists()  # the part of it that `vksteps ship` copies
CACHE: Path


def __getattr__(name: str) -> Path:
    """Find CACHE when it is first wanted: set-up runs before platformdirs is installed."""
    if name != "CACHE":
        raise AttributeError(name)
    from platformdirs import user_cache_path

    return Path(os.environ.get("VKSTEPS_CACHE") or user_cache_path("vksteps"))


def find_program(name: str) -> str | None:
    """Look in this Python's own environment first, since nobody has to activate it."""
    import shutil

    folders = [Path(sys.prefix, "bin"), Path(sys.prefix, "Library", "bin"), *os.get_exec_path()]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))
