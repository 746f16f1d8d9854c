"""Keep slow results between builds."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
import sys
from typing import TypeVar

from vksteps.paths import ROOT
from vksteps.runtime.cached import digest, digest_file, load, save

T = TypeVar("T")

_PACKAGE = Path(__file__).parents[1]
_SOURCES = ("book/*.py", "diff/*.py", "runs/*.py", "site/*.py", "steps/*.py")
_LIBRARIES = "vulkan-object pygments markdown-it-py mdit-py-plugins jinja2 pillow ruff svg.path"


def digest_files(paths: Iterable[Path]) -> str:
    files = sorted(path for path in paths if path.is_file() and path.suffix != ".pyc")
    return digest([(str(path), digest_file(path)) for path in files])


class Memo:
    """One file for each named slot, holding its latest value, so the cache does not grow."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        sources = [path for part in _SOURCES for path in _PACKAGE.glob(part)]
        self.tool = digest(
            digest_files([*sources, *ROOT.glob("site/templates/**/*")]),
            sys.version,
            [version(name) for name in _LIBRARIES.split()],
        )

    def get(self, slot: str, inputs: object, make: Callable[[], T]) -> T:
        path, key = self.folder / slot, digest(self.tool, inputs)
        with suppress(LookupError):
            return load(path, key)
        save(path, key, value := make())
        return value
