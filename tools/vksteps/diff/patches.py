"""The difference between two versions of a program: as hunks to show, and as text for git."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
import io
import re
from typing import NamedTuple

from vksteps.book import SCRIPT, Files
from vksteps.diff.alignment import align
from vksteps.diff.places import describe_place

CONTEXT = 3


class Line(NamedTuple):
    kind: str  # " ", "-" or "+"
    text: str  # without its line end
    old: int | None  # line numbers, from 1
    new: int | None


@dataclass(frozen=True)
class Hunk:
    lines: list[Line]
    header: str  # "@@ -1,3 +1,4 @@"
    place: str  # "in `main()`, after `gpu = …`", with code between backticks


@dataclass(frozen=True)
class FilePatch:
    path: str
    old: str | None  # the whole file; None if it does not exist
    new: str | None
    lines: list[Line]  # every line of both versions, for showing more context
    hunks: list[Hunk]

    @property
    def added(self) -> int:
        return sum(line.kind == "+" for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.kind == "-" for line in self.lines)


def diff_files(before: Files, after: Files) -> list[FilePatch]:
    """A patch for each file that differs, the script first."""
    paths = sorted({*before, *after}, key=lambda path: (path != SCRIPT, path))
    return [
        _diff_file(path, before.get(path), after.get(path))
        for path in paths
        if before.get(path) != after.get(path)
    ]


@lru_cache(maxsize=256)  # a step is shown and mailed, and a shader is new in many comparisons
def _diff_file(path: str, old: str | None, new: str | None) -> FilePatch:
    pairs = align(tuple(io.StringIO(old)), tuple(io.StringIO(new)))
    marked = [(kind, text.removesuffix("\n")) for kind, text in pairs]
    lines = []
    in_old = in_new = 0
    for kind, text in marked:
        in_old += kind != "+"
        in_new += kind != "-"
        numbers = (None if kind == "+" else in_old, None if kind == "-" else in_new)
        lines.append(Line(kind, text, *numbers))
    whole = "new file" if old is None else "deleted file" if new is None else ""
    hunks = []
    for start, end in _hunk_ranges(lines):
        old_range = _range([line.old for line in lines[:end]], start)
        new_range = _range([line.new for line in lines[:end]], start)
        place = whole or describe_place(marked, start, end)
        hunks.append(Hunk(lines[start:end], f"@@ -{old_range} +{new_range} @@", place))
    return FilePatch(path, old, new, lines, hunks)


def _hunk_ranges(lines: list[Line]) -> list[tuple[int, int]]:
    """Changes share a hunk if their contexts touch."""
    kinds = "".join(line.kind for line in lines)
    changes = re.finditer(rf"[-+]+(?: {{1,{2 * CONTEXT}}}[-+]+)*", kinds)
    return [
        (max(each.start() - CONTEXT, 0), min(each.end() + CONTEXT, len(kinds))) for each in changes
    ]


def _range(numbers: list[int | None], start: int) -> str:
    """A hunk that has no line on one side is numbered by the line before it."""
    shown = list(filter(None, numbers[start:]))
    return f"{shown[0] if shown else max(filter(None, numbers), default=0)},{len(shown)}"


def unified(patches: Iterable[FilePatch]) -> str:
    """The patches in `diff --git` form."""
    return "".join(f"{line}\n" for patch in patches for line in _unified_lines(patch))


def _unified_lines(patch: FilePatch) -> Iterator[str]:
    yield f"diff --git a/{patch.path} b/{patch.path}"
    if patch.old is None:
        yield "new file mode 100644"
    if patch.new is None:
        yield "deleted file mode 100644"
    if patch.hunks:
        yield "--- " + ("/dev/null" if patch.old is None else f"a/{patch.path}")
        yield "+++ " + ("/dev/null" if patch.new is None else f"b/{patch.path}")
    old_tail, new_tail = ((text or "").count("\n") + 1 for text in (patch.old, patch.new))
    for hunk in patch.hunks:
        yield f"{hunk.header} {hunk.place.replace('`', '')}"
        for line in hunk.lines:
            yield line.kind + line.text
            if line.old == old_tail or line.new == new_tail:
                yield "\\ No newline at end of file"
