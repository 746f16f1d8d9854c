"""Write out the script as one step has it. Ruff then settles the blank lines."""

from vksteps.steps.imports import Import
from vksteps.steps.merge import Pair


def render(owners: list[Pair], offers: list[Import], step: int) -> str:
    defined = {name for owner in owners if (shown := owner.at(step)) for name in shown.binds}
    imports = "".join(str(item) for item in offers if item.name not in defined)
    docstring = [owner for owner in owners if owner.latest.name == "__doc__"]
    rest = [owner for owner in owners if owner not in docstring]
    return _block(docstring, step) + imports + _block(rest, step)


def _block(pairs: list[Pair], step: int) -> str:
    text = ""
    skipped: list[Pair] = []
    for pair in pairs:
        if not (statement := pair.at(step)):
            skipped.append(pair)
            continue
        # A paragraph keeps the blank line above it while its first statement is away.
        away = [other.new if statement is pair.new else other.old for other in skipped]
        gap = max(each.gap for each in (statement, *away) if each) if text else 0
        text += "\n" * gap + statement.comments + statement.code
        shown = filter(None, (child.at(step) for child in pair.children))
        if statement.children and not any(each.code and not each.is_clause for each in shown):
            text += " " * (statement.indent + 4) + "pass\n"
        text += _block(pair.children, step)
        skipped = []
    return text
