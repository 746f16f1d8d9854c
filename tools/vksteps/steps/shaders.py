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
        elif old.get(path) == new.get(path) and not demo_step:
            problems.append(f"{start} matches nothing: it is the same in the chapter before")
        elif steps.setdefault(path, selector.step) != selector.step:
            problems.append(f"{start} is claimed by step {steps[path]} too")
    for path in sorted({*old, *new} - {SCRIPT, *steps}):
        if old.get(path) != new.get(path) and (path in new or not demo_step):
            owner = chapter if path in new else chapter.base or chapter
            verb = "the removal of" if path not in new else "the change to"
            problems.append(
                f"{owner.where(owner.path_of(path), 1)}: no step claims "
                f"{verb if path in old else 'the new'} shader; try `{path}`"
            )
    return steps, problems


def shaders_by_step(
    chapter: Chapter, claimed: dict[str, int], demo_step: int, scripts: list[str]
) -> list[dict[str, str]]:
    old = {path: text for path, text in chapter.start.items() if path != SCRIPT}
    new = {path: text for path, text in chapter.files.items() if path != SCRIPT}
    result = []
    for step, script in enumerate(scripts, 1):
        shaders = {path: text for path, text in new.items() if claimed.get(path, 0) <= step}
        old = {
            path: text
            for path, text in old.items()
            if path not in shaders and claimed.get(path, len(scripts)) > step
        }
        if 0 < demo_step <= step:  # the old demo's shaders go once nothing names them
            texts = script + "".join(shaders.values())
            texts += "".join(text for path, text in old.items() if _is_named(path, script))
            old = {path: text for path, text in old.items() if _is_named(path, texts)}
        result.append(dict(sorted((old | shaders).items())))
    return result


def _is_named(path: str, text: str) -> bool:
    name = path.removeprefix("shaders/")
    return f'"{name}"' in text or f'"{name.partition(".")[0]}"' in text
