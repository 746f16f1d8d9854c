"""Split the difference between two chapters into the steps that the page names.

`syntax` reads both scripts, and `merge` pairs their statements. `blocks` reads the page's
selectors, by which `claims` and `shaders` give each change its step.
`imports` and `render` write each step out.
"""

from __future__ import annotations

from dataclasses import dataclass

from vksteps.book import SCRIPT, BookError, Chapter, Files, Program
from vksteps.steps.blocks import Block, read_blocks
from vksteps.steps.claims import Claims
from vksteps.steps.imports import Imports, on_offer, tidy
from vksteps.steps.merge import merge
from vksteps.steps.render import render
from vksteps.steps.shaders import claim_shaders, shaders_at
from vksteps.steps.syntax import Statement, parse


@dataclass(frozen=True, eq=False)
class Step:
    chapter: Chapter
    number: int  # from 1
    title: str
    before: Files
    after: Files
    args: tuple[str, ...]
    line: int  # of the `step` block in the page

    @property
    def program(self) -> Program:
        return self.chapter.program(self.after, self.args)


def derive_steps(chapter: Chapter) -> list[Step]:
    """The chapter's steps. The last equals the chapter. A BookError lists all that is wrong."""
    blocks = read_blocks(chapter)
    selectors = [selector for block in blocks for selector in block.selectors]
    old, new = Imports(_statements(chapter.base)), Imports(_statements(chapter))
    owners = merge(old.rest, new.rest)
    claims = Claims(chapter, owners, [s for s in selectors if s.path == SCRIPT])
    shader_steps, shader_problems = claim_shaders(
        chapter, [s for s in selectors if s.path != SCRIPT], claims.demo_step
    )
    problems = claims.problems + shader_problems
    if not blocks:
        problems.append(f"{chapter.where(chapter.page)}: the page has no `step` block")
    if problems:
        raise BookError("\n".join(problems))

    offers, versions = on_offer(old, new, chapter.program().library), []
    for block in blocks:
        shown = [statement for owner in owners if (statement := owner.at(block.number))]
        defined = {name for statement in shown for name in statement.binds}
        imports = "".join(str(item) for item in offers if item.name not in defined)
        is_last = block is blocks[-1]
        script = render(owners, new.text if is_last else imports, block.number, is_last)
        files = {SCRIPT: script, **shaders_at(chapter, shader_steps, block.number)}
        versions.append(_apply_for_now(files, block))
    unfinished = tidy([files[SCRIPT] for files in versions[:-1]], drop_unused=True)
    for files, script in zip(versions, unfinished, strict=False):
        files[SCRIPT] = script

    steps = []
    before = chapter.start
    for block, after in zip(blocks, versions, strict=True):
        if after == before:
            raise BookError(
                f"{chapter.where(chapter.page, block.line)}: step {block.number} changes nothing; "
                "it has no selector, or narrower ones in other steps take all that it claims"
            )
        steps.append(
            Step(chapter, block.number, block.title, before, after, block.args, block.line)
        )
        before = after
    if before != chapter.files:
        raise BookError(
            f"{chapter.where(chapter.path_of(SCRIPT))}: the steps do not add up to the script; "
            "run `ruff format` on it"
        )
    return steps


def find_step(chapter: Chapter, number: int) -> Step:
    steps = derive_steps(chapter)
    if not 1 <= number <= len(steps):
        raise BookError(f"Chapter {chapter.slug} has steps 1 to {len(steps)}, and no {number}.")
    return steps[number - 1]


def _statements(chapter: Chapter | None) -> list[Statement]:
    if chapter is None:
        return []
    return parse(chapter.files[SCRIPT], chapter.where(chapter.path_of(SCRIPT)))


def _apply_for_now(files: dict[str, str], block: Block) -> dict[str, str]:
    for change in block.for_now:
        text = files.get(change.path, "")
        if (count := text.count(change.old)) != 1:
            raise BookError(
                f"{change.where}: `{change.old}` must occur once in step {block.number}'s "
                f"{change.path}, and occurs {count} times"
            )
        files[change.path] = text.replace(change.old, change.new)
    return files
