"""A model's file, and the other files that it names."""

from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path, PureWindowsPath

import numpy as np
from vksteps.assets.pictures import load_picture
from vksteps.runtime.arguments import input_file

MOST_BYTES = 2**30
MOST_TEXTURES = 1000  # each takes an allocation and a sampler, of which 4,000 are guaranteed
NO_LINES = "points and lines are not drawn"
NO_COORDINATES = "a mesh has a texture but no coordinates for it, so it is drawn plain"


class UnusableModel(Exception):
    """The reason why a model cannot be drawn, in words for the person who gave it."""


@dataclass
class Source:
    path: Path
    largest_side: int  # of a texture
    notices: list[str] = field(default_factory=list)
    texture_count: int = 0

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def notice_missing(self, kind: str, name: str, effect: str) -> None:
        cause = "" if name.isprintable() else "; the file that names it is not UTF-8"
        self.notice(f"the {kind} {name!r} was not found, so {effect}{cause}")

    def find(self, name: str, folder: Path | None = None) -> Path | None:
        """Look for a named file. Exporters often write a path from the artist's own computer."""
        folder, written = folder or self.path.parent, PureWindowsPath(name)
        places = [folder / written.as_posix(), folder / written.name]
        if written.drive.startswith("\\"):
            del places[0]  # on Windows, looking there would contact another computer
        if found := next((place for place in places if place.is_file()), None):
            return found
        name = written.name.casefold()  # on that computer, capitals made no difference
        return next(
            (p for p in folder.iterdir() if p.name.casefold() == name and p.is_file()), None
        )

    def find_picture(self, name: str, folder: Path | None = None) -> np.ndarray | None:
        if path := self.find(name, folder):
            input_file(str(path))  # so that --output cannot overwrite it
            return self._load_picture(path)
        self.notice_missing("texture", name, "its parts are drawn plain")
        return None

    def decode_picture(self, data: memoryview, name: str) -> np.ndarray:
        file = _EmbeddedFile(data)
        file.name = f"{name} of {self.path}"
        return self._load_picture(file)

    def _load_picture(self, file: Path | BytesIO) -> np.ndarray:
        self.texture_count += 1
        check_limit(self.texture_count, MOST_TEXTURES, "or more textures")
        return load_picture(file, self.largest_side)


class _EmbeddedFile(BytesIO):
    """Opens as a file does, and has a name for messages as a path does."""

    def __str__(self) -> str:
        return self.name


def read_bytes(path: Path) -> bytes:
    check_limit(path.stat().st_size, MOST_BYTES, "bytes in one file")
    return path.read_bytes()


def read_text(path: Path) -> str:
    """Return the text with \\n before each line. Bytes that are no UTF-8 still tell names apart."""
    check_limit(path.stat().st_size, MOST_BYTES, "bytes in one file")
    return "\n" + path.read_text("utf-8-sig", "surrogateescape")


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnusableModel(f"it has {count:,} {what}, and the limit is {limit:,}")
