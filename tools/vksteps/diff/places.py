"""Say in words where a change is, in terms of the code above it."""

import re
from textwrap import shorten

from vksteps.diff.alignment import section_name, statements

QUOTED_WHOLE, LONGEST_QUOTE = 40, 60  # characters, so that a hunk's header fits a line
# A definition in Slang: its attributes, and then a type, or a function that may be generic.
_SLANG = re.compile(r"(?:\[.*?\] )*(?:\w+ )*(?:(?:struct|interface) (\w+)|\w+ (\w+)[<(]).*\{$")


def describe_place(lines: list[tuple[str, str]], start: int, end: int) -> str:
    """The place of the hunk lines[start:end]. Each line is its " ", "-" or "+", and its text."""
    changes = [i for i in range(start, end) if lines[i][0] != " "]
    first = next((i for i in changes if lines[i][1]), changes[0])
    changed = lines[first][1]
    above = [text for kind, text in lines[:first] if kind != "-" and _is_code(text)]
    top = max((i for i, text in enumerate(above) if re.match(r"[\w#\[]", text)), default=None)
    is_inside = changed.startswith((" ", ")", "]", "}"))
    if section_name((above[top] if is_inside and top is not None else changed,)) == "import":
        return "in the imports"
    if top is None:
        return "at the top"
    if not is_inside:
        return _at_top_level(above[top], lines[first:])
    if any(kind == " " and text for kind, text in lines[first : changes[-1]]):
        return f"in {_name(above[top])}"  # no one line is above all of its changes
    return _in_definition(above[top:], changed)


def _is_code(text: str) -> bool:
    return bool(text.strip()) and not text.lstrip().startswith(("# ", "//"))


def _at_top_level(head: str, from_change: list[tuple[str, str]]) -> str:
    kind, changed = from_change[0]
    added = (_defined(text) for mark, text in from_change if mark == "+")
    if kind == "-" and (name := _defined(changed)) and name in added:
        return f"in {_name(changed)}"  # its first line changes
    return "after the imports" if section_name((head,)) == "import" else f"after {_name(head)}"


def _in_definition(above: list[str], changed: str) -> str:
    owner = _name(above[0])
    *body, (last, *_) = statements((*(f"{text}\n" for text in above), changed))
    if not body:
        return f"in {owner}"
    if last != changed:
        return f"in {owner}, inside {_quote(last)}"
    if len(body) == 1 or '"""' in body[-1][0]:
        return f"at the start of {owner}"
    *earlier, quote = (_quote(statement[0]) for statement in body)
    return f"in {owner}" if quote in earlier else f"in {owner}, after {quote}"


def _defined(head: str) -> str:
    """The type or function that this line begins to define, as the page names it."""
    if name := section_name((head,)):
        return f"`{name}`" if head.startswith("class") else f"`{name}()`"
    slang = _SLANG.match(head)
    return f"`{slang[1] or slang[2] + '()'}`" if slang else ""


def _name(head: str) -> str:
    return _defined(head) or _quote(head)


def _quote(code: str) -> str:
    code = code.split("  # ")[0].strip()
    if len(code) > QUOTED_WHOLE or code.endswith(("(", "[", "{")):
        code = re.sub(r"\(.*", "(…)", code) if "(" in code else re.sub(r" = .*", " = …", code)
    return f"`{shorten(code, LONGEST_QUOTE, placeholder=' …')}`"
