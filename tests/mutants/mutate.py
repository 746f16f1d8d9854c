"""Small slips: a statement dropped or moved, or a flag, an index or an operator changed."""

import ast
from dataclasses import dataclass
import difflib
import random
import re

from vksteps import support  # noqa: F401  repairs the binding
import vulkan as vk

OPERATORS = {
    "+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "//", "<": "<=", "<=": "<", ">": ">=",
    ">=": ">", "==": "!=", "!=": "==", "|": "&", "&": "|", "and": "or", "or": "and", "+=": "-=",
    "-=": "+=", "*=": "+=", "|=": "&=", "&&": "||", "<<": ">>", ">>": "<<",
}  # fmt: skip
OPERATOR = "(?<= )(" + "|".join(map(re.escape, sorted(OPERATORS, key=len)[::-1])) + ")(?= )"
INDEX = r"(?<=[\w)\]]\[)[\w.]+(?=\])|(?<![\w.])\d+(?![\w.])"
FLAG = r"\bVK_\w+|\bTrue\b|\bFalse\b"
VENDOR = r"_(KHR|EXT|NV|AMD|QCOM|ARM|HUAWEI)$"
KINDS = ("drop", "move", "flag", "index", "operator")
OWN_SHARE = 0.75  # of the mutants; the rest fall on lines that the chapter inherits


@dataclass(frozen=True)
class Mutant:
    file: str
    kind: str
    lines: tuple[int, ...]  # of the chapter, which it touches
    places: tuple[int, ...]  # of the mutant, at which an answer may rightly point
    text: str
    summary: str


def make_mutants(chapter, seed, count):
    chance, mutants = random.Random(f"{chapter.slug} {seed}"), {}
    found = [each for name, text in chapter.files.items() for each in _all(name, text, chance)]
    inherited = {
        name: _inherited(chapter.start.get(name, ""), text) for name, text in chapter.files.items()
    }
    for _ in range(100 * count):
        kind, is_own = chance.choice(KINDS), chance.random() < OWN_SHARE
        pool = [
            m for m in found if m.kind == kind and (m.lines[0] not in inherited[m.file]) == is_own
        ]
        if pool and len(mutants) < count:
            mutant = chance.choice(pool)
            mutants[mutant.file, mutant.text] = mutant
    return list(mutants.values())


def _inherited(old, new):
    blocks = difflib.SequenceMatcher(
        None, old.split("\n"), new.split("\n"), False
    ).get_matching_blocks()
    return {start + n + 1 for _, start, size in blocks for n in range(size)}


def _all(name, text, chance):
    lines, is_python = text.split("\n"), name.endswith(".py")
    blocks = _python_blocks(text) if is_python else _shader_blocks(lines)

    def edited(kind, first, last, new, touched, places, summary):
        changed = "\n".join([*lines[: first - 1], *new, *lines[last:]])
        return Mutant(name, kind, tuple(touched), tuple(places), changed, summary)

    for block in blocks:
        for at, (first, last, is_simple) in enumerate(block):
            own, code = lines[first - 1 : last], lines[first - 1].strip()
            if is_simple:
                filler = (
                    [re.match(" *", own[0])[0] + "pass"] if is_python and len(block) == 1 else []
                )
                near = range(block[max(at - 1, 0)][0] - (not at), first + 1)
                yield edited(
                    "drop", first, last, filler, range(first, last + 1), near, f"drop {code}"
                )
            if is_simple and at + 1 < len(block) and block[at + 1][2]:
                end = block[at + 1][1]
                span, summary = range(first, end + 1), f"move down {code}"
                yield edited("move", first, end, lines[last:end] + own, span, span, summary)
            for number in range(first, last + 1):
                for kind, new, summary in _changes(lines[number - 1], is_python, chance):
                    yield edited(kind, number, number, [new], [number], [number], summary)


def _python_blocks(text):
    """Each block's statements, as first line, last line, and whether it is simple. No prints."""
    for node in ast.walk(ast.parse(text)):
        for body in (getattr(node, name, None) for name in ("body", "orelse")):
            if isinstance(body, list):
                yield [_span(each) for each in body if _may_change(each)]


def _may_change(node):
    is_text = isinstance(node, ast.Expr) and re.match(r"""print\(|['"]""", ast.unparse(node))
    return not is_text and not isinstance(
        node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    )


def _span(node):
    if hasattr(node, "body"):
        return node.lineno, node.lineno, False
    return node.lineno, node.end_lineno, True


def _shader_blocks(lines):
    codes = [(number, line.split("//")[0].rstrip()) for number, line in enumerate(lines, 1)]
    yield [
        (n, n, code.startswith(" ") and code.endswith(";"))
        for n, code in codes
        if code and code[0] != "#"
    ]


def _changes(line, is_python, chance):
    code = re.sub(r'"[^"]*"', lambda text: "_" * len(text[0]), line)
    code = code.split("#" if is_python else "//")[0]
    code = re.sub(
        r"\b(list|dict|tuple|deque)\[.*\]", lambda text: "_" * len(text[0]), code
    )  # types
    for kind, pattern in ("flag", FLAG), ("index", INDEX), ("operator", OPERATOR):
        for match in re.finditer(pattern, code):
            if new := _other(kind, match[0], chance):
                summary = f"{match[0]} => {new} at {match.start()} in {line.strip()}"
                yield kind, line[: match.start()] + new + line[match.end() :], summary


def _other(kind, old, chance):
    if kind == "operator":
        return OPERATORS[old]
    if kind == "index":
        return str(chance.choice([int(old) + 1, abs(int(old) - 1)])) if old.isdecimal() else "0"
    if old in ("True", "False"):
        return str(old == "False")
    words = old.removesuffix("_KHR").removesuffix("_EXT").removesuffix("_BIT").split("_")
    for length in range(len(words) - 1, 1, -1):  # the nearest of its family
        stem = "_".join(words[:length]) + "_"
        kin = sorted(n for n, v in vars(vk).items() if n.startswith(stem) and isinstance(v, int))
        core = [name for name in kin if not re.search(VENDOR, name) or name[-3:] == old[-3:]]
        if others := [name for name in core if getattr(vk, name) != getattr(vk, old, None)]:
            return chance.choice(others)
    return None
