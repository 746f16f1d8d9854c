"""Write a file so that a failure leaves the old one as it was."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
import os
from pathlib import Path
import sys
import time


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file to write, which takes the place of `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".vksteps-{os.urandom(6).hex()}.part")
    try:
        yield scratch
        with suppress(FileNotFoundError):
            scratch.chmod(target.stat().st_mode)
        _move(scratch, target)
    finally:
        with suppress(OSError):
            scratch.unlink()


def _move(scratch: Path, target: Path) -> None:
    if sys.platform == "win32":  # which refuses while a reader or a virus scanner has either open
        for pause in (0.01, 0.05, 0.2, 0.5):
            with suppress(PermissionError):
                scratch.replace(target)
                return
            time.sleep(pause)
    scratch.replace(target)
