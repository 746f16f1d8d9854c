"""Apply a downloaded patch. Windows has no `patch`, and within a clone git ignores the folder."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
import re

from vksteps.book import BookError, read_text
from vksteps.diff.patches import CONTEXT
from vksteps.files import replacing

_FILE = re.compile(r"^diff --git a/(.+) b/\1\n", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+),(\d+) \+\d+,(\d+) @@ ?(.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class _Hunk:
    start: int  # where it is in the book's file, from 0
    place: str
    lines: list[str]  # each after its " ", "-" or "+"

    def side(self, sign: str) -> list[str]:
        return [line[1:].rstrip() for line in self.lines if line[0] in (" ", sign)]

    def find(self, text: list[str], sign: str) -> int | None:
        """Where its old ("-") or new ("+") side is in `text`, as near as may be to `start`."""
        wanted, text = self.side(sign), [line.rstrip() for line in text]
        signs = "".join(line[0] for line in self.lines)
        last = len(text) - len(wanted)
        found = [at for at in range(last + 1) if text[at : at + len(wanted)] == wanted]
        # Only an end of the file cuts the context short.
        if not signs.startswith(" " * CONTEXT):
            found = [at for at in found if at == 0]
        if not signs.endswith(" " * CONTEXT):
            found = [at for at in found if at == last]
        return min(found, key=lambda at: abs(at - self.start), default=None)


def apply_patch(patch: Path, folder: Path) -> str:
    """Change the files in `folder`, or none if any part does not fit. Return what was done."""
    if not patch.is_file():
        raise BookError(f"There is no file {patch}. Save it in this folder, or give its path.")
    if not folder.is_dir():
        raise BookError(f"There is no folder {folder}. `vksteps start` makes one.")
    _, *parts = _FILE.split(read_text(patch))
    if not parts:
        raise BookError(f"{patch} is not one of the book's patches.")
    results: dict[str, list[str] | None] = {}
    for name, part in zip(parts[::2], parts[1::2], strict=True):
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise BookError(f"{patch} names {name}, which is outside the folder.")
        lines = _changed(folder / name, _hunks(patch, part))
        results[name] = None if part.startswith("deleted file") else lines
    return "\n".join(f"{_save(folder / name, lines)} {name}" for name, lines in results.items())


def _hunks(patch: Path, part: str) -> list[_Hunk]:
    _, *rest = _HUNK.split(part)
    hunks = []
    for start, old, new, place, body in zip(*(rest[n::5] for n in range(5)), strict=True):
        lines = [line or " " for line in body.split("\n")[:-1] if not line.startswith("\\")]
        hunks.append(hunk := _Hunk(int(start) - 1, place, lines))
        if (len(hunk.side("-")), len(hunk.side("+"))) != (int(old), int(new)):
            raise BookError(f"{patch} is cut off or damaged. Download it again.")
    return hunks or [_Hunk(0, "an empty file", [])]


def _changed(path: Path, hunks: list[_Hunk]) -> list[str]:
    text = read_text(path) if path.exists() else ""
    old = text.removesuffix("\n").split("\n") if text else []
    new = old.copy()
    for hunk in reversed(hunks):  # so that the earlier ones stay where they were
        if (at := hunk.find(new, "-")) is None:
            raise BookError(f"Nothing was changed: {_misfit(path, old, hunks, hunk)}")
        for line in hunk.lines:
            if line[0] == "-":
                del new[at]
            elif line[0] == "+":
                new.insert(at, line[1:])
            at += line[0] != "-"
    return new


def _misfit(path: Path, text: list[str], hunks: list[_Hunk], hunk: _Hunk) -> str:
    if not path.exists():
        return f"there is no {path}. Is this your folder, and does it have the steps before?"
    if all(each.find(text, "+") is not None for each in hunks):
        return f"{path} has this change already."
    return (
        f"{path} differs from the book's ({hunk.place}). Apply the steps before this one first "
        "or, if you wrote these lines in your own way, make this change by hand."
    )


def _save(path: Path, lines: list[str] | None) -> str:
    if lines is None:
        path.unlink(missing_ok=True)
        return "Deleted"
    existed = path.exists()
    newline = "\r\n" if existed and b"\r\n" in path.read_bytes() else "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline=newline)
    return "Changed" if existed else "Created"
