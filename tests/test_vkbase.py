"""vkbase hides no line that the reader has not written."""

import ast

import pytest
from vksteps.book.manifest import load_book
from vksteps.paths import ROOT

MODULES = sorted((ROOT / "chapters/vkbase").glob("[a-z]*.py"))


def definitions(source):
    lines, found = source.splitlines(), {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            first = min(each.lineno for each in [node, *node.decorator_list])
            found[node.name] = lines[first - 1 : node.end_lineno]
        elif isinstance(node, ast.Assign):
            found[ast.unparse(node.targets[0])] = lines[node.lineno - 1 : node.end_lineno]
    return found


@pytest.mark.parametrize("module", MODULES, ids=lambda path: path.stem)
def test_each_definition_equals_the_chapter_that_settled_it(module):
    """That is the last one of Parts I and II to define it; Part III may reuse a name."""
    settled = {}
    for chapter in load_book().chapters[:10]:
        settled |= definitions(chapter.files["main.py"])
    library = definitions(module.read_text())
    assert library and library == {name: settled.get(name) for name in library}
