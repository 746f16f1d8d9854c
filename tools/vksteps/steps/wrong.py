"""Read the `wrong` blocks of a page: a step's program with a mistake, beside the one without."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
import re

from vksteps.book import BookError, Chapter, Program, fences
from vksteps.steps.blocks import REPLACEMENT, Replacement, read_arguments

FORMS = "`FILE: OLD => NEW`, `run ARGS`, `as discrete` or `as minimum`"


@dataclass(frozen=True)
class Wrong:
    line: int  # of the block in its page
    step: int
    changes: list[Replacement]
    right: Program

    @property
    def program(self) -> Program:
        before = after = {**self.right.library, **self.right.files}
        for change in self.changes:
            after = change.apply(after, self.step)
        changed = {name: text for name, text in after.items() if text != before[name]}
        return replace(self.right, files={**self.right.files, **changed}, invalid=True)


def read_wrongs(chapter: Chapter, steps: Sequence[Program]) -> Iterator[Wrong]:
    starts = [line for _, line, _ in fences(chapter.source, "step")]
    for caption, first_line, token in fences(chapter.source, "wrong"):
        place = chapter.where(chapter.page, first_line)
        if not (step := sum(start < first_line for start in starts)):
            raise BookError(f"{place}: this `wrong` block follows no step")
        changes, right = [], steps[step - 1]
        for number, line in enumerate(map(str.strip, token.content.splitlines()), first_line + 1):
            where = chapter.where(chapter.page, number)
            if line.startswith("run "):
                right = replace(right, args=read_arguments(line, where))
            elif match := re.fullmatch(r"as (discrete|minimum)", line):
                right = replace(right, device=match[1])
            elif match := re.fullmatch(REPLACEMENT, line):
                changes.append(Replacement.read(match, where))
            elif line:
                raise BookError(f"{where}: `{line}` is not one of {FORMS}")
        if not (caption and changes):
            raise BookError(f"{place}: a `wrong` block needs a caption and a `FILE: OLD => NEW`")
        yield Wrong(first_line, step, changes, right)
