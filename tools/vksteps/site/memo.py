"""Keep slow results between builds."""

from collections.abc import Callable, Iterable
import hashlib
from importlib.metadata import version
from pathlib import Path
import pickle
import sys
from typing import TypeVar
import uuid

from vksteps.paths import ROOT

T = TypeVar("T")

_PACKAGE = Path(__file__).parents[1]
_SOURCES = ("book/*.py", "diff/*.py", "runs/*.py", "site/*.py", "steps/*.py")
_LIBRARIES = ("vulkan-object", "pygments", "markdown-it-py", "mdit-py-plugins", "jinja2", "pillow")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def digest_files(paths: Iterable[Path]) -> str:
    files = sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")
    return digest([(str(path), hashlib.sha256(path.read_bytes()).digest()) for path in files])


class Memo:
    """One file for each named slot, holding its latest value, so the cache does not grow."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        sources = [path for part in _SOURCES for path in _PACKAGE.glob(part)]
        self.tool = digest(
            digest_files([*sources, *ROOT.glob("site/templates/*")]),
            sys.version,
            [version(name) for name in _LIBRARIES],
        )

    def get(self, slot: str, inputs: object, make: Callable[[], T]) -> T:
        path, key = self.folder / slot, digest(self.tool, inputs).encode()
        if path.is_file() and (saved := path.read_bytes()).startswith(key):
            return pickle.loads(saved[len(key) :])
        value = make()
        scratch = self.folder / uuid.uuid4().hex  # another build may be reading the slot
        scratch.write_bytes(key + pickle.dumps(value))
        scratch.replace(path)
        return value
