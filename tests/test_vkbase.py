"""vkbase hides no line that the reader has not written."""

import ast

import pytest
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


@pytest.fixture(scope="module")
def branches(book):
    """The last version of each definition, on each branch of the tree."""
    settled = {}
    for chapter in book.chapters:
        settled[chapter] = settled.get(chapter.base, {}) | definitions(chapter.files["main.py"])
    return [settled[leaf] for leaf in settled.keys() - {each.base for each in book.chapters}]


@pytest.mark.parametrize("module", MODULES, ids=lambda path: path.stem)
def test_each_definition_equals_the_chapter_that_settled_it(module, branches):
    """That is the last to define it on some branch. Another may reuse the name."""
    library = definitions(module.read_text())
    assert library
    for name, lines in library.items():
        assert lines in [branch.get(name) for branch in branches], name
