"""Read the `step` blocks of a page."""

from dataclasses import dataclass, field
import re
import shlex

from vksteps.book import SCRIPT, BookError, Chapter, fences

DEMO = "-"
FORMS = (
    "`main.py NAME`, `main.py NAME: TEXT`, `main.py -`, `main.py - NAME: TEXT`, `shaders/FILE`, "
    "`run ARGS`, `for-now [LABEL] FILE: OLD => NEW` or `end LABEL`"
)


@dataclass(frozen=True)
class Selector:
    step: int
    where: str
    path: str
    name: str = ""
    text: str = ""
    early: bool = False  # it takes the old form away, and leaves the new one to a later step

    def __str__(self) -> str:
        words = " ".join(filter(None, [self.path, DEMO if self.early else "", self.name]))
        return f"`{words}: {self.text}`" if self.text else f"`{words}`"


@dataclass(frozen=True)
class ForNow:
    where: str
    label: str  # with one, it lasts until the step that ends it; with none, for one step
    path: str
    old: str
    new: str


@dataclass
class Block:
    number: int
    title: str
    line: int
    selectors: list[Selector] = field(default_factory=list)
    for_now: list[ForNow] = field(default_factory=list)  # with those that still last
    args: tuple[str, ...] = ()


def read_blocks(chapter: Chapter) -> list[Block]:
    blocks: list[Block] = []
    for title, first_line, token in fences(chapter.source, "step"):
        if not title:
            raise BookError(f"{chapter.where(chapter.page, first_line)}: the step has no title")
        lasting = [change for change in blocks[-1].for_now if change.label] if blocks else []
        blocks.append(Block(len(blocks) + 1, title, first_line, for_now=lasting))
        for number, line in enumerate(token.content.splitlines(), first_line + 1):
            if line.strip():
                _read_line(blocks[-1], line.strip(), chapter.where(chapter.page, number))
    for change in blocks[-1].for_now if blocks else ():
        advice = f"; no step says `end {change.label}`" if change.label else ""
        raise BookError(
            f"{change.where}: the last step is the chapter, so it has no `for-now`{advice}"
        )
    return blocks


def _read_line(block: Block, line: str, where: str) -> None:
    if line.startswith("run "):
        try:
            block.args += tuple(shlex.split(line)[1:])
        except ValueError as error:
            raise BookError(f"{where}: {error} in `{line}`") from None
    elif match := re.fullmatch(r"for-now (?:([\w-]+) )?(\S+): (.+?) =>(?: (.*))?", line):
        label, path, old, new = match.groups("")
        block.for_now.append(ForNow(where, label, path, _unescape(old), _unescape(new)))
    elif match := re.fullmatch(r"end ([\w-]+)", line):
        if all(change.label != match[1] for change in block.for_now):
            raise BookError(f"{where}: no `for-now {match[1]}` lasts until this step")
        block.for_now = [change for change in block.for_now if change.label != match[1]]
    elif match := re.fullmatch(r"main\.py(?: +(-))?(?: +(\w+)(?:: *(.+))?)?", line):
        minus, name, text = match.groups("")
        early = bool(minus and name)
        block.selectors.append(Selector(block.number, where, SCRIPT, name or minus, text, early))
    elif re.fullmatch(r"shaders/\S+", line):
        block.selectors.append(Selector(block.number, where, line))
    else:
        raise BookError(f"{where}: `{line}` is not one of {FORMS}")


def _unescape(text: str) -> str:
    r"""`\n` is a line break, and `\\n` those two characters."""
    return re.sub(r"(\\?)\\n", lambda match: r"\n" if match[1] else "\n", text)
