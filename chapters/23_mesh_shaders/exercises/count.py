"""The task shader counts the meshlets that it keeps, and the script prints their number."""

import re

from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import Seen, Trial
from vksteps.tutor.watch.stages import stage

ARGS = ["--output", "result.png", "--size", "160x120"]
TRIALS = [Trial(" ".join(ARGS))]


def find_count(run: Seen) -> int:
    match = re.search(r"Kept (\d[\d,]*)", run.output)
    return int(match[1].replace(",", "")) if match else 0


def check(run: Seen) -> str | None:
    writes = [use for work in find_draws(run) for use in work.writing()]
    if not any(use.stage == stage("TASK_SHADER") and use.is_atomic for use in writes):
        return "Have the task shader add to a counter, with atomicAdd."
    if abs(find_count(run) - (expected := find_count(run.book()))) > 0.02 * expected:
        return f"Print the sum, which should come to: Kept {expected:,} meshlets."
    return None
