"""`vksteps check`: how far through a chapter a script is, and what comes next."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from vksteps.book import BookError, Chapter
from vksteps.book.exercises import Exercise, find_exercise
from vksteps.runs import Run
from vksteps.steps import derive_steps
from vksteps.tutor.failures import explain_failure, explain_syntax
from vksteps.tutor.folders import explain_other_branch, find_script, refuse_starter, what_follows
from vksteps.tutor.links import Listing, page_link
from vksteps.tutor.progress import Progress, is_validated
from vksteps.tutor.report import Report
from vksteps.tutor.runner import Runner, Trial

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
    refuse_starter(chapter)
    exercise = find_exercise(chapter, exercise_name) if exercise_name else None
    script = find_script(folder)
    if complaint := explain_syntax(script):
        return Verdict(False, complaint)
    with TemporaryDirectory(prefix="vksteps-") as scratch:
        runner = Runner(chapter, script, Path(scratch), device, patience)
        if exercise:
            return _check_exercise(exercise, runner, Listing(script))
        steps = derive_steps(chapter)
        for index, trial in enumerate(_trials(chapter, steps[-1].args)):
            progress = Progress(runner, steps, trial, Listing(script), own_args=index == 0)
            if not progress.is_complete():
                stray = explain_other_branch(chapter, Listing(script).text)
                return Verdict(False, stray or Report(progress).text())
    praise = (
        f"Chapter {chapter.slug} is complete: your script makes the calls of all {len(steps)} "
        "steps, gets the book's results, and draws no validation message."
    )
    return Verdict(True, "\n".join([praise, *what_follows(chapter, folder)]))


def _trials(chapter: Chapter, args: tuple[str, ...]) -> list[Trial]:
    """The last step's run; and for a window also a user at it, and the picture that needs none."""
    if not chapter.window:
        return [Trial(args)]
    frames = ENOUGH_FRAMES if "--frames" in chapter.options else ()
    if "--output" in args:
        return [Trial(args), Trial(()), Trial(frames, disturb=True)]
    offscreen = [Trial((*args, "--output", "result.png"))] if "--output" in chapter.options else []
    return [Trial(args), Trial((*args, *frames), disturb=True), *offscreen]


def _check_exercise(exercise: Exercise, runner: Runner, listing: Listing) -> Verdict:
    run = runner.run_theirs(Trial(exercise.args))
    lines = explain_failure(run, listing, runner.patience) or _complaints(exercise, run)
    if not lines:
        return Verdict(True, f"Solved: {exercise.title}.")
    link = page_link(exercise.chapter, f"exercise-{exercise.name}")
    lines = [f"Not solved yet: {exercise.title}.", "", *lines, "", f"Hints: {link}"]
    return Verdict(False, "\n".join(lines))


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
