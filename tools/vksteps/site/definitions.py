"""What a script defines at its top level, and where."""

import ast
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Definition:
    first: int  # the number of its first line, which may be a decorator's
    line: int  # of the line that names it
    text: str


@lru_cache(maxsize=8)
def definitions_in(script: str) -> dict[str, Definition]:
    """Its functions, classes and variables, by name."""
    try:
        nodes = ast.parse(script).body
    except SyntaxError:  # its run says so, with the line
        return {}
    lines = script.split("\n")
    found: dict[str, Definition] = {}
    for node in nodes:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        text = "\n".join(lines[first - 1 : node.end_lineno])
        found |= dict.fromkeys(_names(node), Definition(first, node.lineno, text))
    return found


def _names(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    names = (each for target in targets for each in getattr(target, "elts", [target]))
    return [name.id for name in names if isinstance(name, ast.Name)]
