"""Find where a script that follows the book's text departs from it. This decides no verdict."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import PurePosixPath
import re

from vksteps.book import SCRIPT, Files

MOST_OWN = 12  # statements; a script with more is in the learner's own words
_BLOCKS = ("body", "handlers", "orelse", "finalbody")


@dataclass(frozen=True)
class Statement:
    file: str
    lines: range  # of a block, only its head
    code: str  # in one spelling, after its depth

    @property
    def is_print(self) -> bool:
        return self.code.lstrip().startswith("print(")


Definitions = dict[str, list[Statement]]  # by the name of a function, class, constant or shader


@dataclass
class Departure:
    file: str  # theirs
    line: int  # theirs; where something is missing, the line that it should follow
    theirs: str  # nothing, if the book's line is missing
    books: str  # nothing, if theirs is an addition; if it is moved, the line that it should follow
    origin: tuple[str, int] | None  # the book's file and line
    is_moved: bool = False


class _Spelling(ast.NodeTransformer):
    """Sentences and annotations may read as the learner likes."""

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant("…") if isinstance(node.value, str) and " " in node.value else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return ast.Constant("…") if " " in ast.unparse(node) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)


def _walk(body: list[ast.stmt], depth: int) -> Iterator[Statement]:
    """This empties the blocks, so that only their heads are left to spell."""
    for node in body:
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_text or isinstance(node, ast.Import | ast.ImportFrom | ast.Pass):
            continue
        blocks = {name: vars(node)[name] for name in _BLOCKS if name in vars(node)}
        last = max(blocks["body"][0].lineno - 1, node.lineno) if blocks else node.end_lineno or 0
        vars(node).update({name: [] for name in blocks}, returns=None)
        code = " " * depth + ast.unparse(node).strip()
        yield Statement(SCRIPT, range(node.lineno, last + 1), code)
        for block in blocks.values():
            yield from _walk(block, depth + 1)


@cache
def _read(name: str, text: str) -> Definitions:
    if name != SCRIPT:
        lines = re.sub(r"//.*|/\*(?s:.*?)\*/", lambda m: "\n" * m[0].count("\n"), text).split("\n")
        codes = enumerate((re.sub(r"\s", "", line) for line in lines), 1)
        return {name: [Statement(name, range(at, at + 1), code) for at, code in codes if code]}
    try:  # piece by piece, since steps and chapters share most of their functions
        return _read_script(re.split(r"(?<=\n\n\n)(?=def |class )", text))
    except SyntaxError:  # a cut fell inside a string
        return _read_script([text])


def _read_script(pieces: list[str]) -> Definitions:
    definitions: Definitions = defaultdict(list)
    above = 0  # lines
    for piece in pieces:
        for owner, each in _read_piece(piece):
            lines = range(above + each.lines.start, above + each.lines.stop)
            definitions[owner].append(Statement(SCRIPT, lines, each.code))
        above += piece.count("\n")
    return dict(definitions)


@cache
def _read_piece(text: str) -> list[tuple[str, Statement]]:
    found = []
    for node in _Spelling().visit(ast.parse(text)).body:
        targets = getattr(node, "targets", [])
        owner = getattr(node, "name", None) or "".join(map(ast.unparse, targets))
        found += [(owner, each) for each in _walk([node], 0)]
    return found


def _pair(theirs: Files, books: Files) -> Iterator[tuple[list[Statement], list[Statement]]]:
    """Each definition of either script with the other's. A shader may have another name."""
    a, b = _read(SCRIPT, theirs[SCRIPT]), _read(SCRIPT, books.get(SCRIPT, ""))
    for owner in b | a:
        yield a.get(owner, []), b.get(owner, [])
    for name in books.keys() - {SCRIPT}:
        expected, suffix = _read(name, books[name])[name], PurePosixPath(name).suffix
        names = (
            [name]
            if name in theirs
            else [n for n in theirs if n.endswith(suffix) and n not in books]
        )
        shaders = [_read(each, theirs[each])[each] for each in names]
        yield (
            min(shaders, key=lambda each: sum(_count_differences(each, expected)), default=[]),
            expected,
        )


def _count_differences(theirs: list[Statement], books: list[Statement]) -> tuple[int, int]:
    a, b = (Counter(each.code for each in side) for side in (theirs, books))
    return (a - b).total(), (b - a).total()


def count_differences(theirs: Files, books: Files) -> tuple[int, int]:
    """How many statements are only theirs, and how many only the book's."""
    own, lacking = zip(
        (0, 0), *(_count_differences(*pair) for pair in _pair(theirs, books)), strict=True
    )
    return sum(own), sum(lacking)


def find_nearest(theirs: Files, versions: list[Files], leeway: int = 1) -> int | None:
    """The version that they have typed, the later of two; None for their own words."""
    counts = [count_differences(theirs, each) for each in versions]
    index = min(range(len(counts)), key=lambda at: (sum(counts[at]), -at))
    return index if counts[index][0] <= leeway * MOST_OWN else None


def find_departures(theirs: Files, books: Files) -> list[Departure]:
    """Prints may differ freely."""
    pairs = (
        [[e for e in side if not e.is_print] for side in pair] for pair in _pair(theirs, books)
    )
    return [each for own, expected in pairs for each in _compare(own, expected, theirs, books)]


def _compare(
    own: list[Statement], expected: list[Statement], theirs: Files, books: Files
) -> Iterator[Departure]:
    a, b = ([each.code for each in side] for side in (own, expected))
    opcodes = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    changes = [each[1:] for each in opcodes if each[0] != "equal"]
    added = {a[at].strip(): own[at] for i, j, _, _ in changes for at in range(i, j)}
    lacking = {code.strip() for _, _, k, m in changes for code in b[k:m]}
    for i, j, k, m in changes:
        new = [each for each in own[i:j] if each.code.strip() not in lacking]
        origin = (expected[k].file, expected[k].lines[0]) if k < m else None
        if origin and (moved := added.get(b[k].strip())):
            before = _source(books, expected[k - 1])[0] if k else ""
            yield Departure(
                moved.file, moved.lines[0], _source(theirs, moved)[0], before, origin, True
            )
        elif origin and new:
            yield _narrow(new[0], expected[k], _source(theirs, new[0]), _source(books, expected[k]))
        elif origin:
            file, line = (own[i - 1].file, own[i - 1].lines[-1]) if i else (origin[0], 0)
            yield Departure(file, line, "", _source(books, expected[k])[0], origin)
        elif new:
            yield Departure(new[0].file, new[0].lines[0], _source(theirs, new[0])[0], "", None)


def _source(files: Files, statement: Statement) -> list[str]:
    lines = files[statement.file].split("\n")
    return [lines[number - 1].strip() for number in statement.lines]


def _narrow(own: Statement, expected: Statement, a: list[str], b: list[str]) -> Departure:
    """From two long statements to the first of their lines that differ."""
    at = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), 0)
    origin = expected.file, expected.lines[at]
    if at and a[at] in b[at + 1 :]:
        return Departure(own.file, own.lines[at - 1], "", b[at], origin)
    return Departure(own.file, own.lines[at], a[at], b[at], origin)
