"""The troubleshooting page and the messages in the code must not drift apart."""

import ast
from functools import cache
import re

from vksteps import support
from vksteps.paths import ROOT

PAGE = (ROOT / "site/pages/troubleshooting.md").read_text("utf-8")
SUPPORT = [f"tools/vksteps/{folder}/**/*.py" for folder in ("binding", "runtime", "assets")]
ENDINGS = {"sys.exit", "Failure", *(kind.__name__ for kind in support.Failure.__subclasses__())}
HEADINGS = re.findall(r"^### (.*)", PAGE, re.M)
QUOTED = re.findall(r'"([^"]+)"', " ".join(PAGE.split()))
ENTRIES = [[piece.strip() for piece in entry.split("…")] for entry in HEADINGS + QUOTED]


def texts(node):
    """Yield each string under `node`, with … for its variable parts."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


def returned(function):
    return [node for node in ast.walk(function) if isinstance(node, ast.Return)]


def parse(*patterns):
    return [ast.parse(path.read_bytes()) for pattern in patterns for path in ROOT.glob(pattern)]


def fits(pieces, text):
    for piece in filter(None, pieces):
        _, found, text = text.partition(piece)
        if not found:
            return False
    return True


def is_ending(node):
    """Whether the strings under `node` are what a script ends with."""
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).removeprefix("support.") in ENDINGS
    if isinstance(node, ast.FunctionDef):
        return node.name in ("_ending", "_window_failure", "cannot_write")
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "message"


def test_every_exit_message_of_the_support_and_the_first_chapters_has_an_entry():
    messages = {
        text
        for tree in parse(*SUPPORT, "chapters/0[1-6]_*/main.py")
        for node in ast.walk(tree)
        if is_ending(node)
        for part in (returned(node) if isinstance(node, ast.FunctionDef) else [node])
        for text in texts(part)
        if text.count(" ") >= 2
    }
    assert len(messages) > 25
    assert not {text for text in messages if not any(fits(entry, text) for entry in ENTRIES)}


def test_every_heading_is_something_that_the_code_says():
    paths = [*ROOT.glob("chapters/*/main.py"), *ROOT.glob("tools/**/*.py")]
    sources = sorted((path.read_text("utf-8") for path in paths), key=len)
    said = cache(lambda source: [*texts(ast.parse(source))])

    def is_said(entry):
        words = " ".join(entry).split()  # to parse only the files that have them all
        likely = (source for source in sources if all(word in source for word in words))
        return any(fits(entry, text) for source in likely for text in said(source))

    assert not [entry for entry in ENTRIES[: len(HEADINGS)] if not is_said(entry)]
