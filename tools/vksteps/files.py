"""Write a file so that a failure leaves the old one as it was."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
import os
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file to write, which takes the place of `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".vksteps-{os.urandom(6).hex()}.part")
    try:
        yield scratch
        with suppress(FileNotFoundError):
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        with suppress(OSError):
            scratch.unlink()
