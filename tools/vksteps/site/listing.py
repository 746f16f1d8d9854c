"""Lay out patches and whole files as rows of coloured code."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
import re

from markupsafe import Markup
from vksteps.diff.patches import FilePatch, Hunk, Line
from vksteps.diff.words import Span, changed_words, pair_lines
from vksteps.site.highlight import Highlighter, language_of, tokenize

FOLD_FROM = 10  # deleted lines
_TAGS = {" ": "span", "+": "ins", "-": "del"}
_DEFINITION = re.compile(r"(?:def|class) (\w+)|([A-Z]\w*)\b.* = ")


@dataclass(frozen=True)
class Rows:
    html: Markup
    folded: int = 0  # how many lines, if they are folded away
    names: tuple[str, ...] = ()  # what the folded lines define
    first: str = ""  # their first line, to know them by if they define nothing


@dataclass(frozen=True)
class HunkView:
    hidden: range  # the numbers of the unchanged lines between the previous hunk and this one
    header: str
    place: Markup
    parts: list[Rows]


@dataclass(frozen=True)
class FileView:
    patch: FilePatch
    hunks: list[HunkView]
    hidden: range  # the lines after the last hunk


def _row(kind: str, number: int, html: str, anchor: str | None = None) -> str:
    """Numbers and signs are drawn by the stylesheet, so that a selection holds only code."""
    tag, anchor = _TAGS[kind], f' id="{anchor}"' if anchor else ""
    return f'<{tag}{anchor} data-n="{number}">{html}\n</{tag}>'


def whole_file(colours: Highlighter, path: str, text: str, added: set[int | None]) -> Markup:
    """With the `added` lines marked, and an anchor at each function and class."""
    lines = zip(text.split("\n"), colours.lines(text, language_of(path)), strict=False)
    rows = []
    for number, (line, html) in enumerate(lines, 1):
        anchor = match[1] if (match := _DEFINITION.match(line)) else None
        rows.append(_row("+" if number in added else " ", number, html, anchor))
    return Markup("".join(rows))


def view_patch(colours: Highlighter, patch: FilePatch) -> FileView:
    hunks, unseen = [], 1
    for hunk in patch.hunks:
        numbers = [line.new for line in hunk.lines if line.new] or [unseen]
        place = Markup(re.sub("`(.+?)`", r"<code>\1</code>", colours.text(hunk.place)))
        parts = _parts(colours, patch, hunk)
        hunks.append(HunkView(range(unseen, numbers[0]), hunk.header, place, parts))
        unseen = numbers[-1] + 1
    return FileView(patch, hunks, range(unseen, len((patch.new or "").splitlines()) + 1))


def _parts(colours: Highlighter, patch: FilePatch, hunk: Hunk) -> list[Rows]:
    language = language_of(patch.path)
    old, new = tokenize(patch.old or "", language), tokenize(patch.new or "", language)
    marks = _marks(hunk.lines)

    def draw(line: Line) -> str:
        number = line.new or line.old or 0
        pieces = (new if line.new else old)[number - 1]
        return _row(line.kind, number, colours.line(pieces, tuple(marks.get(line, ()))))

    parts: list[Rows] = []
    staying = set(_defined(line for line in patch.lines if line.new))

    def stretch(line: Line) -> tuple[str, bool]:
        """A fold must not say "remove f()" where only the first line of f is replaced."""
        return line.kind, line.kind == "-" and not staying.isdisjoint(_defined([line]))

    for (kind, _), group in groupby(hunk.lines, stretch):
        lines = list(group)
        html = Markup("".join(map(draw, lines)))
        long = len(lines) >= FOLD_FROM and not any(line in marks for line in lines)
        if kind == "-" and (long or patch.new is None):
            first = next((line.text.strip() for line in lines if line.text), "")
            parts.append(Rows(html, len(lines), _defined(lines), first))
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
        pairs = list(pair_lines([line.text for line in old], [line.text for line in new]))
        if len(old) >= FOLD_FROM and len(pairs) < len(old) / 4:
            continue  # other code takes its place, and a likeness here and there is chance
        for i, j in pairs:
            marks[old[i]], marks[new[j]] = changed_words(old[i].text, new[j].text)
    return marks


def _defined(lines: Iterable[Line]) -> tuple[str, ...]:
    matches = filter(None, (_DEFINITION.match(line.text) for line in lines))
    return tuple(
        (match[1] or match[2]) + ("()" if match[0].startswith("def") else "") for match in matches
    )
