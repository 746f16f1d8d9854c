"""Split the difference between two chapters into the steps that the page names.

`syntax` reads both scripts, and `merge` pairs their statements. `blocks` reads the page's
selectors, by which `claims` gives each change its step. `imports` and `render` write each step out.
"""

from dataclasses import dataclass, replace

from vksteps.book import SCRIPT, BookError, Chapter, Files, Program
from vksteps.steps.blocks import read_blocks
from vksteps.steps.claims import Claims
from vksteps.steps.imports import FORMAT, PRUNE_IMPORTS, SORT_IMPORTS, Imports, on_offer, ruff
from vksteps.steps.merge import merge
from vksteps.steps.render import script_at, shaders_at
from vksteps.steps.syntax import statements_of


@dataclass(frozen=True, eq=False)
class Step:
    chapter: Chapter
    number: int  # from 1
    title: str
    before: Files
    after: Files
    args: tuple[str, ...]
    line: int  # of the `step` block in the page
    deeds: str = ""

    @property
    def program(self) -> Program:
        return replace(self.chapter.program(self.after, self.args), deeds=self.deeds)


def derive_steps(chapter: Chapter) -> list[Step]:
    """The chapter's steps. The last equals the chapter. A BookError lists all that is wrong."""
    blocks = read_blocks(chapter)
    old, new = Imports(statements_of(chapter.base)), Imports(statements_of(chapter))
    owners = merge(old.rest, new.rest)
    claims = Claims(chapter, owners, [selector for block in blocks for selector in block.selectors])
    problems = claims.problems
    if not blocks:
        problems.append(f"{chapter.where(chapter.page)}: the page has no `step` block")
    if problems:
        raise BookError("\n".join(problems))

    offers = on_offer(old, new, chapter.program().library)
    # The last step is the chapter itself. The names show in the message about a syntax error.
    drafts = {f"{chapter.slug}-step-{block.number}.py": block for block in blocks[:-1]}
    scripts = ruff(FORMAT, {n: script_at(owners, offers, drafts[n]) for n in drafts})
    versions = {}
    for name, block in drafts.items():
        shaders = shaders_at(chapter, claims.shaders, block.number)
        versions[name] = {SCRIPT: scripts[name], **shaders}
        for change in block.for_now:
            versions[name] = change.apply(versions[name], block.number)
    scripts = ruff(PRUNE_IMPORTS, {name: files[SCRIPT] for name, files in versions.items()})
    scripts = ruff(SORT_IMPORTS, scripts)  # only now, or a group that goes leaves its blank line
    unfinished = [files | {SCRIPT: scripts[name]} for name, files in versions.items()]

    steps = []
    before = chapter.start
    for block, after in zip(blocks, [*unfinished, chapter.files], strict=True):
        if after == before:
            raise BookError(
                f"{chapter.where(chapter.page, block.line)}: step {block.number} changes nothing; "
                "it has no selector, or narrower ones in other steps take all that it claims"
            )
        details = block.args, block.line, block.deeds
        steps.append(Step(chapter, block.number, block.title, before, after, *details))
        before = after
    return steps


def find_step(chapter: Chapter, number: int) -> Step:
    steps = derive_steps(chapter)
    if not 1 <= number <= len(steps):
        raise BookError(f"Chapter {chapter.slug} has steps 1 to {len(steps)}, and no {number}.")
    return steps[number - 1]
