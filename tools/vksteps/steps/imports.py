"""Derive each step's imports, name by name, and write them as ruff would."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from itertools import groupby, takewhile

from vksteps.book import Files
from vksteps.steps.syntax import Statement, parse

LINE_LENGTH = 100


@dataclass(frozen=True)
class Import:
    module: str
    item: str  # "" for a plain `import`
    alias: str | None

    @property
    def name(self) -> str:
        return self.alias or self.item or self.module.partition(".")[0]

    @property
    def text(self) -> str:
        return (self.item or self.module) + (f" as {self.alias}" if self.alias else "")


class Imports:
    """The run of imports that opens a script, and the script without it."""

    def __init__(self, statements: list[Statement]) -> None:
        start = int(bool(statements) and statements[0].is_docstring)
        self.statements = list(
            takewhile(lambda s: s.keyword in ("import", "from"), statements[start:])
        )
        self.rest = statements[:start] + statements[start + len(self.statements) :]
        self.sections: list[list[Import]] = []
        self.written: dict[frozenset[Import], str] = {}
        for statement in self.statements:
            if statement.gap or not self.sections:
                self.sections.append([])
            imports = _read(statement)
            self.sections[-1] += imports
            self.written[frozenset(imports)] = statement.comments + statement.code
        self.all = {item for section in self.sections for item in section}

    @property
    def text(self) -> str:
        return "".join("\n" * s.gap + s.text for s in self.statements).lstrip("\n")


def _read(statement: Statement) -> list[Import]:
    node = ast.parse(statement.code).body[0]
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return [Import(module, alias.name, alias.asname) for alias in node.names]
    assert isinstance(node, ast.Import)
    return [Import(alias.name, "", alias.asname) for alias in node.names]


def find_borrowed(old: Imports, new: Imports, library: Files) -> set[Import]:
    """The names in vkbase that the finished script lacks, since an early step may need one."""
    known = {item.name for item in old.all | new.all} | {name for s in new.rest for name in s.binds}
    return {
        Import(path.removesuffix(".py").replace("/", "."), name, None)
        for path, source in library.items()
        for statement in Imports(parse(source, f"chapters/{path}")).rest
        for name in statement.binds - known
    }


def imports_by_step(
    old: Imports,
    new: Imports,
    borrowed: set[Import],
    used: list[set[str]],
    defined: list[set[str]],
    demo_step: int,
) -> list[str]:
    """The text of each step's imports, given the names that each uses and defines."""
    used = [names - own for names, own in zip(used, defined, strict=True)]
    new_names = {item.name for item in new.all}
    ever_used = set().union(*used)
    texts = []
    for step in range(1, len(used)):
        demo_gone = 0 < demo_step <= step  # its imports went with it
        so_far = set().union(*used[demo_step - 1 if demo_gone else 0 : step])
        from_now = set().union(*used[step - 1 :])
        wanted = set() if demo_gone else old.all & new.all
        wanted |= {i for i in new.all if i.name in so_far or i.name not in ever_used}
        wanted |= {i for i in old.all if i.name in from_now - new_names}
        wanted |= {i for i in borrowed if i.name in used[step - 1]}
        wanted = {item for item in wanted if item.name not in defined[step - 1]}
        texts.append(write_imports(wanted, old, new))
    return [*texts, new.text]


def write_imports(wanted: set[Import], old: Imports, new: Imports) -> str:
    for side in (new, old):
        if wanted == side.all:
            return side.text
    written = old.written | new.written
    sections = []
    for section in _merge_sections(old, new):
        borrowed = {i for i in wanted - old.all - new.all if _packages({i}) <= _packages(section)}
        items = sorted(section & wanted | borrowed, key=_order)
        lines = groupby(items, key=lambda item: (item.module, bool(item.item), item.alias))
        groups = [list(group) for _, group in lines]
        sections.append("".join(written.get(frozenset(g)) or _format(g) for g in groups))
    return "\n".join(filter(None, sections))


def _merge_sections(old: Imports, new: Imports) -> list[set[Import]]:
    """The blank-line-separated groups of both scripts, such as the standard library's."""
    merged = [set(section) for section in new.sections]
    position = 0
    for section in map(set, old.sections):
        shared = [i for i, other in enumerate(merged) if _packages(other) & _packages(section)]
        if shared:
            position = shared[0]
            merged[position] |= section - new.all
        else:
            merged.insert(position, section)
        position += 1
    return merged


def _packages(items: set[Import]) -> set[str]:
    return {item.module.partition(".")[0] for item in items}


def _order(item: Import) -> tuple[str, bool, int, str]:
    kind = 0 if item.item.isupper() and len(item.item) > 1 else 1 if item.item[:1].isupper() else 2
    return item.module.lower(), bool(item.item), kind, item.text.lower()


def _format(items: list[Import]) -> str:
    start = f"from {items[0].module} import " if items[0].item else "import "
    line = start + ", ".join(item.text for item in items)
    if len(line) > LINE_LENGTH:
        line = start + "(\n" + "".join(f"    {item.text},\n" for item in items) + ")"
    return line + "\n"
