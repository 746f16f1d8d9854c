"""Tell the learner where they are, what is wrong or next, and what to read."""

from dataclasses import dataclass
import re

from vksteps.book import SCRIPT, Chapter
from vksteps.steps import Step, derive_steps
from vksteps.tutor.failures import exited_by_itself, explain_failure
from vksteps.tutor.gaps import MOST_GAPS, explain, nearest_call, summarise
from vksteps.tutor.links import page_link
from vksteps.tutor.progress import Progress
from vksteps.tutor.results import read_shaders
from vksteps.tutor.wording import Line, Wording, lines_of

DISTURBED = (
    "This shows in a run of a few frames, in which the check resizes the window, uses the mouse,\n"
    "and answers one acquire with suboptimal and one with out of date."
)
BOOKS_NUMBERS = "A check needs the book's own numbers, colours and sizes; try yours once it passes."


@dataclass
class Finding:
    step: int  # that teaches it; 0 for the base
    lines: list[str]
    call: str = ""


class Report:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.chapter, self.listing = progress.runner.chapter, progress.listing
        shaders = read_shaders(progress.their_run(progress.last))
        stages = {stage: program.files for stage, program in progress.programs.items()}
        self.wording = Wording(self.listing.text, shaders, stages)

    def text(self) -> str:
        progress = self.progress
        by_text = self.wording.nearest_stage()
        aim = progress.find_aim(by_text)
        failure = explain_failure(progress.their_run(aim), self.listing, progress.runner.patience)
        if aim < progress.last and not failure and progress.passes(aim):
            parts = self._on_track(aim, certain=aim == by_text)
        else:
            parts = self._off_track(aim, failure, follows_book=by_text is not None)
        return "\n\n".join("\n".join(part) for part in parts if part)

    def _on_track(self, aim: int, certain: bool) -> list[list[str]]:
        progress = self.progress
        done = aim
        while not certain and done and progress.is_like_previous(done):
            done -= 1
        count = f"of {progress.last} in chapter {self.chapter.slug}"
        headline = f"You have reached step {done} {count}, and its run is right so far."
        if not done:
            headline = f"You are at the start of chapter {self.chapter.slug}."
        lines = []
        ahead = range(aim + 1, aim + 2 if certain else progress.last + 1)
        unmet = next((k for k in ahead if progress.can_run(k) and not progress.passes(k)), None)
        if unmet and unmet > done + 1 and not certain:
            lines = [f"Steps {done} to {unmet - 1} run alike, so you may be as far as {unmet - 1}."]
        # With no calls, their script refused an option that the step brings, and shows no gaps.
        if unmet == done + 1 and progress.their_run(unmet).calls and (gaps := progress.gaps(unmet)):
            lines += summarise(gaps[:MOST_GAPS], *progress.behaviours(unmet))
        hint = self._hint(self.wording.departures(aim) if certain else [])  # code may not run yet
        return [[headline], hint, _link(progress.steps[done], "Next is") + lines]

    def _hint(self, departures: list[Line]) -> list[str]:
        lines = list(map(self.wording.describe, departures))
        return lines and ["These lines of the book's read otherwise in your script:", *lines]

    def _off_track(self, aim: int, failure: list[str], follows_book: bool) -> list[list[str]]:
        finding = self._find(aim, bool(failure))
        departures = self.wording.departures(aim) if follows_book else []
        if departures and not finding.call:  # the text knows better than a picture or a crash
            files = self.wording.stages
            finding.step = self.progress.since(
                aim, lambda k: departures[0] in lines_of(files[k][SCRIPT])
            )
        slug, count = self.chapter.slug, self.progress.last
        headline = f"Step {finding.step} of {count} in chapter {slug} is not right yet."
        if finding.step > 1:
            headline = f"You have reached step {finding.step - 1}. {headline}"
        elif not finding.step:
            origin = "an earlier chapter"
            if self.chapter.base and self.chapter.base.is_starter:
                origin = f"{self.chapter.base.name} or vkbase"
            headline = f"Chapter {slug} is not complete: code from {origin} needs mending."
        opening = [headline, DISTURBED] if self.progress.trial.disturb else [headline]
        return [opening, failure, finding.lines, self._hint(departures), self._reading(finding)]

    def _find(self, stage: int, failed: bool) -> Finding:
        progress = self.progress
        book, theirs = progress.behaviours(stage)
        gaps = progress.gaps(stage)[:MOST_GAPS]
        if gaps and progress.is_cut_short(stage):  # what never ran is not known to be missing
            made = [g for g in gaps if (call := nearest_call(g, book, theirs)) and call.was_made]
            if not made and exited_by_itself(progress.their_run(stage)):  # its own check failed
                made = [gap for gap in gaps if gap.skipped]
            if not made:
                return Finding(progress.teaches(gaps[0], stage) or max(stage, 1), [])
            gaps = made
        if gaps:
            gap = min(gaps, key=lambda gap: progress.teaches(gap, stage))
            lines = explain(gap, book, theirs, self.listing)
            if not failed and any(re.match(r" +expected -?\d", line) for line in lines):
                lines.append(BOOKS_NUMBERS)
            return Finding(progress.teaches(gap, stage), lines, gap.expected.call.name)
        mismatch = progress.mismatch(stage)
        if not mismatch or progress.their_run(stage).messages:  # results mean little after those
            return Finding(max(stage, 1), [])
        lines = [mismatch.text]
        if place := self.listing.quote(mismatch.buffer.lines if mismatch.buffer else []):
            lines += ["It is the buffer that you make", *place]
        if shaders := self.wording.other_shaders(stage):
            files, first = self.wording.stages, shaders[0]
            step = progress.since(stage, lambda k: files[k].get(first) == files[stage][first])
            lines.append(f"The calls are right, so look at {' and '.join(shaders)}.")
            return Finding(step or stage, lines, "a shader")
        if mismatch.buffer or progress.their_run(stage).pictures:
            lines += ["The calls are right, so look at the data that Python writes.", BOOKS_NUMBERS]
        return Finding(stage, lines)

    def _reading(self, finding: Finding) -> list[str]:
        lines = _link(self.progress.steps[finding.step - 1], "See") if finding.step else []
        is_news = finding.step == 0 or finding.call not in self.listing.text
        if is_news and finding.call.startswith("vk"):
            origin = _first_step_with(self.chapter, finding.call)
            if origin and (origin.chapter, origin.number) != (self.chapter, finding.step):
                lines += _link(origin, f"{finding.call} first appears in {origin.chapter.slug},")
        return lines


def _link(step: Step, label: str) -> list[str]:
    """A step under the heading that the page's contents give it."""
    above = "\n".join(step.chapter.source.splitlines()[: step.line])
    heading = ([step.title, *re.findall(r"^## +(.+)", above, re.MULTILINE)])[-1]
    link = page_link(step.chapter, f"step-{step.number}")
    return [f'{label} step {step.number}, under "{heading}":', f"  {link}"]


def _first_step_with(chapter: Chapter, call: str) -> Step | None:
    name = re.compile(rf"\b{call}\b")
    for earlier in chapter.route:
        if name.search(earlier.files[SCRIPT]):
            return next(step for step in derive_steps(earlier) if name.search(step.after[SCRIPT]))
    return None
