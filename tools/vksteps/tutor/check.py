"""`vksteps check`: how far through a chapter a script is, and what comes next."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from vksteps.book import SCRIPT, BookError, Chapter
from vksteps.book.exercises import Exercise, find_exercise
from vksteps.runs import Run, opens_window
from vksteps.steps import Step, derive_steps
from vksteps.tutor.failures import explain_failure, explain_syntax
from vksteps.tutor.folders import find_script
from vksteps.tutor.lab import Lab, Trial
from vksteps.tutor.links import Listing, page_link
from vksteps.tutor.progress import Progress, is_validated
from vksteps.tutor.report import Report

ENOUGH_FRAMES = ("--frames", "6")  # for all that the simulated user does


@dataclass(frozen=True)
class Verdict:
    complete: bool
    text: str


def check(
    chapter: Chapter,
    folder: Path,
    exercise_name: str | None = None,
    device: str | None = None,
    patience: float = 20,
) -> Verdict:
    exercise = find_exercise(chapter, exercise_name) if exercise_name else None
    script = find_script(folder)
    if complaint := explain_syntax(script):
        return Verdict(False, complaint)
    with TemporaryDirectory(prefix="vksteps-") as scratch:
        lab = Lab(chapter, script, Path(scratch), device, patience)
        listing = Listing(script)
        return _check_exercise(exercise, lab, listing) if exercise else _check_chapter(lab, listing)


def _check_chapter(lab: Lab, listing: Listing) -> Verdict:
    steps = derive_steps(lab.chapter)
    for index, trial in enumerate(_trials(steps)):
        progress = Progress(lab, steps, trial, listing, own_args=index == 0)
        if not progress.is_complete():
            return Verdict(False, Report(progress).text())
    return Verdict(
        True,
        f"Chapter {lab.chapter.slug} is complete: your script makes the calls of all {len(steps)} "
        "steps, gets the book's results, and draws no validation message.",
    )


def _trials(steps: list[Step]) -> list[Trial]:
    """The last step's run; and for a window also a user at it, and the picture that needs none."""
    args, source = steps[-1].args, steps[-1].after[SCRIPT]
    trials = [Trial(args)]
    if opens_window(source, args):
        trials.append(Trial((*args, *ENOUGH_FRAMES), disturb=True))
        if "--output" in source:
            trials.append(Trial((*args, "--output", "result.png")))
    elif opens_window(source, ()):
        trials += [Trial(()), Trial(ENOUGH_FRAMES, disturb=True)]
    return trials


def _check_exercise(exercise: Exercise, lab: Lab, listing: Listing) -> Verdict:
    run = lab.run_theirs(Trial(exercise.args))
    lines = explain_failure(run, listing, lab.patience) or _complaints(exercise, run)
    if not lines:
        return Verdict(True, f"Solved: {exercise.title}.")
    link = page_link(exercise.chapter, f"exercise-{exercise.name}")
    return Verdict(
        False, "\n".join([f"Not solved yet: {exercise.title}.", "", *lines, "", f"Hints: {link}"])
    )


def _complaints(exercise: Exercise, run: Run) -> list[str]:
    if not is_validated(run):
        return ["Your script does not enable the validation layer, or `vksteps doctor` finds none."]
    try:
        return list(filter(None, [exercise.check(run)]))
    except BookError as error:
        return [str(error)]
    except (LookupError, ValueError, TypeError, StopIteration):
        # A check may take for granted what the finished chapter does.
        return ["Your script lacks something that the finished chapter does. Start from that."]
