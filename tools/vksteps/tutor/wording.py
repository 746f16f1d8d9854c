"""Guess from a script's text which step its author has typed.

This only chooses what to compare their run with, and what to quote. It never decides a verdict.
"""

import ast
from collections.abc import Iterator, Mapping
from functools import cache
import re
from textwrap import shorten

from vksteps.book import SCRIPT, Files

FOLLOWS_THE_BOOK = 0.7  # the share of the book's statements from which the text says enough
MOST_DEPARTURES = 3
# Prints, arguments, imports and docstrings may read as the learner likes.
_THEIR_OWN = re.compile(r"(print|sys\.exit|parser\.add_argument)\(|import |from |['\"]")

Line = tuple[str, int, str]  # its function, its depth, and its code as Python would write it


def bare(shader: str) -> str:
    return re.sub(r"//.*|/\*(?s:.*?)\*/|\s", "", shader)


@cache
def lines_of(script: str) -> tuple[Line, ...]:
    return tuple(_walk(ast.parse(script).body, "", 0))


def _walk(body: list[ast.stmt], owner: str, depth: int) -> Iterator[Line]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield from _walk(node.body, node.name, depth + 1)
        else:
            yield owner, depth, ast.unparse(node).partition("\n")[0]
            for block in ("body", "handlers", "orelse", "finalbody"):
                yield from _walk(getattr(node, block, []), owner, depth + 1)


class Wording:
    """The learner's text, beside the text of each stage."""

    def __init__(self, script: str, shaders: list[str], stages: Mapping[int, Files]) -> None:
        self.stages = stages
        self.lines = set(lines_of(script))
        self.shaders = set(map(bare, shaders))

    def nearest_stage(self) -> int | None:
        """None for a script in the learner's own words."""

        def distance(stage: int) -> int:
            files = self.stages[stage]
            shaders = {bare(text) for name, text in files.items() if name != SCRIPT}
            return len(self.lines ^ set(lines_of(files[SCRIPT]))) + len(shaders - self.shaders)

        stage = min(sorted(self.stages), key=distance)
        book = set(lines_of(self.stages[stage][SCRIPT]))
        return stage if len(book & self.lines) >= FOLLOWS_THE_BOOK * len(book) else None

    def other_shaders(self, stage: int) -> list[str]:
        """The book's shaders that none of theirs reads like."""
        files = self.stages[stage]
        return [name for name in files if name != SCRIPT and bare(files[name]) not in self.shaders]

    def departures(self, stage: int) -> list[Line]:
        """The book's statements that they lack, if these are few enough to mean something."""
        book = dict.fromkeys(lines_of(self.stages[stage][SCRIPT]))
        lacking = [x for x in book if x not in self.lines and not _THEIR_OWN.match(x[2])]
        return lacking if len(lacking) <= MOST_DEPARTURES else []

    def describe(self, line: Line) -> str:
        owner, _, code = line
        text = f"in {owner}: {code}" if owner else code
        is_moved = any((owner, code) == (other[0], other[2]) for other in self.lines)
        return f"  {shorten(text, 160)}" + ("  (yours is indented otherwise)" if is_moved else "")
