"""The difference between two versions of a program: as hunks to show, and as text for git."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
import io

from vksteps.book import SCRIPT, Files
from vksteps.diff.alignment import align
from vksteps.diff.places import describe_place

CONTEXT = 3


@dataclass(frozen=True)
class Line:
    kind: str  # " ", "-" or "+"
    text: str  # without its line end
    old: int | None  # line numbers, from 1
    new: int | None


@dataclass(frozen=True)
class Hunk:
    lines: list[Line]
    old_start: int  # as in a unified diff's header
    new_start: int
    place: str  # "in `main()`, after `gpu = …`", with code between backticks

    @property
    def header(self) -> str:
        old_count = sum(line.kind != "+" for line in self.lines)
        new_count = sum(line.kind != "-" for line in self.lines)
        return f"@@ -{self.old_start},{old_count} +{self.new_start},{new_count} @@"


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


def diff_files(before: Files, after: Files, context: int = CONTEXT) -> list[FilePatch]:
    """A patch for each file that differs, the script first."""
    paths = sorted({*before, *after}, key=lambda path: (path != SCRIPT, path))
    return [
        diff_file(path, before.get(path), after.get(path), context)
        for path in paths
        if before.get(path) != after.get(path)
    ]


def diff_file(path: str, old: str | None, new: str | None, context: int = CONTEXT) -> FilePatch:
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
    hunks = [
        Hunk(
            lines[start:end],
            _first_number([line.old for line in lines[:end]], start),
            _first_number([line.new for line in lines[:end]], start),
            whole or describe_place(marked, start, end),
        )
        for start, end in _hunk_ranges(lines, context)
    ]
    return FilePatch(path, old, new, lines, hunks)


def _hunk_ranges(lines: list[Line], context: int) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for index, line in enumerate(lines):
        if line.kind != " ":
            start = max(index - context, 0)
            if ranges and start <= ranges[-1][1]:
                start = ranges.pop()[0]
            ranges.append((start, min(index + context + 1, len(lines))))
    return ranges


def _first_number(numbers: list[int | None], start: int) -> int:
    """A hunk that has no line on one side is numbered by the line before it."""
    return next(filter(None, numbers[start:]), max(filter(None, numbers), default=0))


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
