"""Lay out patches and whole files as rows of coloured code."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
import re

from markupsafe import Markup
from vksteps.diff.patches import FilePatch, Hunk, Line
from vksteps.diff.words import Span, changed_words, pair_lines
from vksteps.site.definitions import definitions_in
from vksteps.site.highlight import Highlighter, language_of, tokenize

FOLD_FROM = 10  # deleted lines
CHANGE = "the-change"  # the anchor at which a step's whole script opens
_TAGS = {" ": "span", "+": "ins", "-": "del"}
_DEFINITION = re.compile(r"(?:def|class) (\w+)|([A-Z]\w*)\b.* = ")


@dataclass(frozen=True)
class Rows:
    html: Markup
    folded: int = 0  # how many lines, if they are folded away
    names: tuple[str, ...] = ()  # what the folded lines define
    first: str = ""  # their first line, to know them by if they define nothing


@dataclass(frozen=True)
class Gap:
    """Unchanged lines that a patch leaves out."""

    old: int  # the numbers of the first
    new: int
    count: int


@dataclass(frozen=True)
class HunkView:
    gap: Gap  # between the previous hunk and this one
    header: str
    place: Markup
    parts: list[Rows]


@dataclass(frozen=True)
class FileView:
    patch: FilePatch
    hunks: list[HunkView]
    gap: Gap  # after the last hunk


def _row(line: Line, html: str, attributes: str = "") -> str:
    """Numbers and signs are drawn by the stylesheet, so that a selection holds only code."""
    tag, old = _TAGS[line.kind], f' data-o="{line.old}"' if line.old else ""
    return f'<{tag}{attributes}{old} data-n="{line.new or ""}">{html}\n</{tag}>'


def whole_file(
    colours: Highlighter,
    path: str,
    text: str,
    patch: FilePatch | None = None,
    opens: int = 0,
    ids: Callable[[str], list[str]] = lambda name: [name],
) -> list[Markup]:
    """With what `patch` adds marked, and an anchor at each definition and at the line `opens`."""
    added = {line.new for line in patch.lines if line.kind == "+"} if patch else set()
    anchors: dict[int, list[str]] = {}
    for name, definition in definitions_in(text).items() if path.endswith(".py") else ():
        anchors.setdefault(definition.line, []).extend(ids(name))
    anchors.setdefault(opens, []).append(CHANGE)
    rows = []
    for number, html in enumerate(colours.lines(text, language_of(path)), 1):
        own, *others = [f' id="{name}"' for name in anchors.get(number, ())] or [""]
        line = Line("+" if number in added else " ", "", None, number)
        rows.append(
            Markup(_row(line, "".join(f"<a{each}></a>" for each in others) + str(html), own))
        )
    return rows


def main_change(patches: list[FilePatch]) -> tuple[str, int]:
    """A file and a line: the first new line that is not of a docstring or an import, if any is."""
    places = []
    for patch in patches:
        text = patch.new or ""
        definitions = definitions_in(text).values() if patch.path.endswith(".py") else ()
        body, number = min((each.first for each in definitions), default=0), 1
        for line in patch.lines if text else ():
            number = line.new or number  # lines that go are shown by the line before them
            if line.kind != " ":
                rank = number < body, line.kind == "-", not line.text
                places.append((rank, patch.path, number))
    return min(places, key=lambda place: place[0])[1:] if places else ("", 0)


def view_patch(colours: Highlighter, patch: FilePatch, hollow: bool = False) -> FileView:
    """If `hollow`, one empty row with a `data-count` stands for each run of plain lines."""
    hunks, old, new = [], 1, 1
    staying = {_defines(line.text) for line in patch.lines if line.new} - {""}
    for hunk in patch.hunks:
        gap = Gap(old, new, (hunk.lines[0].new or new) - new)
        place = Markup(re.sub("`(.+?)`", r"<code>\1</code>", colours.text(hunk.place)))
        parts = _parts(colours, patch, hunk, staying, hollow)
        hunks.append(HunkView(gap, hunk.header, place, parts))
        old += gap.count + sum(line.kind != "+" for line in hunk.lines)
        new += gap.count + sum(line.kind != "-" for line in hunk.lines)
    length = sum(line.kind != "-" for line in patch.lines)
    return FileView(patch, hunks, Gap(old, new, length + 1 - new))


def _parts(
    colours: Highlighter, patch: FilePatch, hunk: Hunk, staying: set[str], hollow: bool
) -> list[Rows]:
    marks = _marks(hunk.lines)

    def draw(lines: list[Line]) -> Iterator[str]:
        for left_out, group in groupby(lines, lambda line: hollow and line not in marks):
            run = list(group)
            if left_out:
                yield _row(run[0], "", f' data-count="{len(run)}"')
                continue
            text = (patch.new if run[0].new else patch.old) or ""
            coloured = tokenize(text, language_of(patch.path))
            for line in run:
                pieces = coloured[(line.new or line.old or 0) - 1]
                yield _row(line, colours.line(pieces, tuple(marks.get(line, ()))))

    parts: list[Rows] = []

    def stretch(line: Line) -> tuple[str, bool]:
        """A fold must not say "remove f()" where only the first line of f is replaced."""
        return line.kind, line.kind == "-" and _defines(line.text) in staying

    for (kind, _), group in groupby(hunk.lines, stretch):
        lines = list(group)
        html = Markup("".join(draw(lines)))
        long = len(lines) >= FOLD_FROM and not any(line in marks for line in lines)
        if kind == "-" and (long or patch.new is None):
            first = next((line.text.strip() for line in lines if line.text), "")
            names = filter(None, (_defines(line.text) for line in lines))
            parts.append(Rows(html, len(lines), tuple(names), first))
        else:
            before = parts.pop().html if parts and not parts[-1].folded else Markup()
            parts.append(Rows(before + html))
    return parts


def _marks(lines: list[Line]) -> dict[Line, list[Span]]:
    marks = {}
    for _, group in groupby(lines, lambda line: line.kind == " "):
        block = list(group)
        old = [line for line in block if line.kind == "-"]
        new = [line for line in block if line.kind == "+"]
        if not (old and new):
            continue
        pairs = list(pair_lines([line.text for line in old], [line.text for line in new]))
        if len(old) >= FOLD_FROM and len(pairs) < len(old) / 4:
            continue  # other code takes its place, and a likeness here and there is chance
        for i, j in pairs:
            marks[old[i]], marks[new[j]] = changed_words(old[i].text, new[j].text)
    return marks


def _defines(text: str) -> str:
    if match := _DEFINITION.match(text):
        return (match[1] or match[2]) + ("()" if text.startswith("def") else "")
    return ""
