"""Find the step of the book that teaches a line, or a piece of code."""

from difflib import SequenceMatcher
from functools import cache
import re

from vksteps.book import Chapter, Files
from vksteps.steps import Step, derive_steps

steps_of = cache(derive_steps)


def versions_of(chapter: Chapter) -> list[Files]:
    """The code at the start, and after each step."""
    return [chapter.start, *(step.after for step in steps_of(chapter))]


@cache
def _kept_lines(before: str, after: str) -> dict[int, int]:
    """For each line of `after` that `before` has too, its number there."""
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {b + n + 1: a + n + 1 for a, b, size in blocks for n in range(size)}


def step_in(chapter: Chapter, file: str, line: int, version: int = -1) -> tuple[int, int]:
    """The number of the step that wrote a line, 0 if none did; and the line's number then."""
    versions = versions_of(chapter)
    for number in range(version % len(versions), 0, -1):
        kept = _kept_lines(versions[number - 1].get(file, ""), versions[number][file])
        if line not in kept:
            return number, line
        line = kept[line]
    return 0, line


def step_of_line(chapter: Chapter, file: str, line: int, version: int = -1) -> Step | None:
    number, line = step_in(chapter, file, line, version)
    if number:
        return steps_of(chapter)[number - 1]
    if not (base := chapter.base):
        return None
    if base.is_starter:
        return _first_step_with(chapter.route, base.files[file].split("\n")[line - 1].strip())
    return step_of_line(base, file, line)


def step_with(chapter: Chapter, code: str) -> Step | None:
    """The chapter's first step that brings more of this code, or else the route's."""
    return _first_step_with([chapter], code) or _first_step_with(chapter.route, code)


def step_about(chapter: Chapter, message: str) -> Step | None:
    """The chapter's step whose new code and prose have the most of a message's rarer names."""
    names = set(re.findall(r"\b(?:VK_\w+|[A-Za-z][a-z0-9]*[A-Z]\w+)", message))
    steps, lines = steps_of(chapter), chapter.source.split("\n")
    headings = [at for at, line in enumerate(lines) if line.startswith("## ")]
    scores = dict.fromkeys(steps, 0.0)
    for name in names:
        about = [step for step in steps if _count(step.after, name) > _count(step.before, name)]
        for step in steps if not about else ():
            start = max((at for at in headings if at < step.line), default=0)
            stop = min((at for at in headings if at > step.line), default=len(lines))
            about += [step] if name in "".join(lines[start:stop]) else []
        for step in about:
            scores[step] += 1 / len(about)
    best = max(steps, key=scores.__getitem__)
    return best if scores[best] else None


def _count(files: Files, code: str) -> int:
    return sum(f"{name}\n{text}".count(code) for name, text in files.items())


def _first_step_with(chapters: list[Chapter], code: str) -> Step | None:
    for chapter in chapters:
        if code and _count(chapter.files, code):
            for step in steps_of(chapter):
                if _count(step.after, code) > _count(step.before, code):
                    return step
    return None
