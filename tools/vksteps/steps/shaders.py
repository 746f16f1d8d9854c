"""Give each changed shader to a step. A shader always changes as a whole."""

from __future__ import annotations

from vksteps.book import SCRIPT, Chapter
from vksteps.steps.blocks import Selector


def claim_shaders(
    chapter: Chapter, selectors: list[Selector], demo_step: int
) -> tuple[dict[str, int], list[str]]:
    """The step that claims each shader, and what is wrong."""
    old, new = chapter.start, chapter.files
    steps: dict[str, int] = {}
    problems = []
    for selector in selectors:
        path, start = selector.path, f"{selector.where}: {selector}"
        if path not in old and path not in new:
            shaders = ", ".join(name for name in new if name != SCRIPT) or "no shaders"
            problems.append(f"{start} matches nothing: the chapter has {shaders}")
        elif old.get(path) == new.get(path):
            problems.append(f"{start} matches nothing: it is the same in the base")
        elif steps.setdefault(path, selector.step) != selector.step:
            problems.append(f"{start} is claimed by step {steps[path]} too")
    for path in sorted({*old, *new} - {SCRIPT, *steps}):
        if demo_step and path not in new:
            steps[path] = demo_step
        elif old.get(path) != new.get(path):
            owner = chapter if path in new else chapter.base or chapter
            verb = "the removal of" if path not in new else "the change to"
            problems.append(
                f"{owner.where(owner.path_of(path), 1)}: no step claims "
                f"{verb if path in old else 'the new'} shader; try `{path}`"
            )
    return steps, problems


def shaders_at(chapter: Chapter, claimed: dict[str, int], step: int) -> dict[str, str]:
    """Each shader is the base's until the step that claims it, and the chapter's from then on."""
    old = {path: text for path, text in chapter.start.items() if claimed.get(path, 0) > step}
    new = {path: text for path, text in chapter.files.items() if claimed.get(path, 0) <= step}
    return {path: text for path, text in sorted((old | new).items()) if path != SCRIPT}
