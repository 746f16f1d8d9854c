"""A script as a tree of statements that keeps every character."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
import io
import re
import tokenize

from vksteps.book import SCRIPT, BookError, Chapter

CLAUSES = ("elif", "else", "except", "finally")
_LAYOUT = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


@dataclass(eq=False)
class Statement:
    """One logical line. The comments that end a block are a statement with no code."""

    line: int
    indent: int
    gap: int  # blank lines above the comments
    comments: str
    code: str  # with its decorators, without its block
    children: list[Statement] = field(default_factory=list)  # the block, then any `else`
    binds: set[str] = field(default_factory=set)
    name: str = ""  # what a selector calls it, at the top level

    @cached_property
    def flat(self) -> str:
        """The code as it would read on one line."""
        text = " ".join(self.code.split())
        return re.sub(r"(?<=[(\[{]) |,? (?=[)\]}])", "", text)

    @cached_property
    def keyword(self) -> str:
        """The first word after any decorators, or a quote for a docstring."""
        pattern = r"^\s*(def|class)\b" if self.flat.startswith("@") else r"\s*(\w+|\"|)"
        match = re.search(pattern, self.code, re.MULTILINE)
        return match[1] if match else ""

    @property
    def is_definition(self) -> bool:
        return self.keyword in ("def", "class")

    @property
    def is_docstring(self) -> bool:
        return self.keyword == '"'

    @property
    def is_clause(self) -> bool:
        return self.keyword in CLAUSES

    @property
    def text(self) -> str:
        """All of it, with its comments and its block."""
        block = "".join("\n" * child.gap + child.text for child in self.children)
        return self.comments + self.code + block


def statements_of(chapter: Chapter | None) -> list[Statement]:
    return parse(chapter.files[SCRIPT], chapter.where(chapter.path_of(SCRIPT))) if chapter else []


def parse(source: str, where: str) -> list[Statement]:
    """The script's top-level statements. `where` names it in a message."""
    try:
        return _parse(source)
    except SyntaxError as error:
        raise BookError(f"{where}:{error.lineno}: {error.msg}") from None


@lru_cache(maxsize=64)
def _parse(source: str) -> list[Statement]:
    tree = ast.parse(source)
    lines = io.StringIO(source).readlines()
    root = Statement(0, -1, 0, "", "")
    open_blocks = [root]
    at_line: dict[int, Statement] = {}
    done = 0
    for first, last in [*_logical_lines(source), (len(lines), len(lines))]:
        code = "".join(lines[first:last])
        indent = _indent(code)
        # Comments indented deeper than the next statement close the block before it.
        deeper = [i for i in range(done, first) if lines[i].strip() and _indent(lines[i]) > indent]
        if deeper:
            trailer = _statement(lines, done, deeper[-1] + 1, "", _indent(lines[deeper[0]]))
            _attach(open_blocks, trailer)
            done = deeper[-1] + 1
        if code or done < first:
            statement = _statement(lines, done, first, code, indent)
            _attach(open_blocks, statement)
            at_line.update(dict.fromkeys(range(first + 1, last + 1), statement))
        done = last
    _note_names(tree, at_line)
    for index, statement in enumerate(root.children):
        statement.name = _name(statement, index)
    return root.children


def _logical_lines(source: str) -> Iterator[tuple[int, int]]:
    first = None
    decorator = None
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.NEWLINE:
            if first is not None and not decorator:
                yield first, token.end[0]
                first = None
            decorator = None
        elif decorator is None and token.type not in _LAYOUT:
            decorator = token.string == "@"
            if first is None:
                first = token.start[0] - 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _statement(lines: list[str], start: int, end: int, code: str, indent: int) -> Statement:
    above = "".join(lines[start:end])
    comments = above.lstrip("\n")
    line = end + 1 if code else end
    return Statement(line, indent, len(above) - len(comments), comments, code)


def _attach(open_blocks: list[Statement], statement: Statement) -> None:
    # An `else` becomes the last child of its `if`, so that the two come and go together.
    while open_blocks[-1].indent >= statement.indent:
        opener = open_blocks[-1]
        if statement.is_clause and opener.indent == statement.indent and not opener.is_clause:
            break
        open_blocks.pop()
    open_blocks[-1].children.append(statement)
    if statement.code:
        open_blocks.append(statement)


def _note_names(tree: ast.AST, at_line: dict[int, Statement]) -> None:
    own: set[ast.AST] = set()  # a comprehension's variables do not leave it
    for node in ast.walk(tree):
        if isinstance(node, ast.comprehension):
            own.update(ast.walk(node.target))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            at_line[node.lineno].binds.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in own:
            at_line[node.lineno].binds.add(node.id)


def _name(statement: Statement, index: int) -> str:
    if statement.is_docstring and index == 0:
        return "__doc__"
    if statement.flat.startswith("if __name__") or not statement.code:
        return "__main__"
    words = re.findall(r"\w+", statement.code)
    return next((word for word in words if word in statement.binds), statement.keyword)
