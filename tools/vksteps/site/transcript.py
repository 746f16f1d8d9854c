"""Lay out what a run printed, with all that would only repeat itself folded away."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
import re

from vksteps.book import Chapter
from vksteps.runs import Run

REPEATED_FROM = 12  # lines in a row that the run before printed too
MOST_MESSAGES = 2  # of any more, the first is the cause and the rest are its echoes
MOST_LINES, SHOWN_LINES = 40, 24
_MESSAGE = "Validation: "
_TIMING = re.compile(r"\d[\d,.]* ?(?:[nµum]?s|[KMG]i?B/s|times as)\b")


@dataclass(frozen=True)
class Passage:
    lines: list[tuple[str, str]]  # each with its CSS class: "alarm", "seen" or none
    summary: str = ""  # stands for the lines, if they are folded


def same_picture(one: Run, other: Run) -> bool:
    if one.picture and other.picture:
        return one.picture.read_bytes() == other.picture.read_bytes()
    return one.picture == other.picture


def charts_timings(chapter: Chapter, run: Run) -> bool:
    """Without a window, a run that prints timings draws those, and so never the same picture."""
    return bool(run.picture and not chapter.window and _TIMING.search(run.output))


def same_output(one: Run, other: Run) -> bool:
    return (one.status, steady_lines(one)) == (other.status, steady_lines(other))


def steady_lines(run: Run) -> list[str]:
    """What it printed, without the timings, which differ from run to run."""
    return [" ".join(line.split()) for line in _TIMING.sub("", run.output).splitlines()]


def passages(run: Run, earlier: Run | None) -> Iterator[Passage]:
    lines = run.output.rstrip().splitlines()
    seen = set(earlier.output.splitlines()) if earlier else set()
    styles = {index: "seen" for index, line in enumerate(lines) if line in seen}
    folds: dict[int, str] = {}
    for style, indices in groupby(range(len(lines)), styles.get):
        if style and len(stretch := list(indices)) >= REPEATED_FROM:
            folds |= dict.fromkeys(stretch, "same")

    starts = [index for index, line in enumerate(lines) if line.startswith(_MESSAGE)]
    for start, message in zip(starts, run.messages, strict=False):
        end = start + len(message.strip().splitlines())
        styles |= dict.fromkeys(range(start, end), "alarm")
        if len(starts) > MOST_MESSAGES and start != starts[0]:
            stack = list(takewhile(bool, lines[end:]))  # an empty line ends the report
            folds |= dict.fromkeys(range(start, end + len(stack) + 1), "messages")

    for fold, indices in groupby(range(len(lines)), folds.get):
        part = [(lines[index], styles.get(index, "")) for index in indices]
        if fold == "same":
            yield Passage(part, f"{len(part)} lines as before")
        elif fold == "messages":
            count = sum(line.startswith(_MESSAGE) for line, _ in part)
            yield Passage(part, f"{count} more validation message{'s' if count > 1 else ''}")
        elif len(part) > MOST_LINES and not starts:
            yield Passage(part[:SHOWN_LINES])
            yield Passage(part[SHOWN_LINES:], f"{len(part) - SHOWN_LINES} more lines")
        else:
            yield Passage(part)
