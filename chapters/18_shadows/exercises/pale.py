"""The glass pot's shadow is about half as deep as a solid one."""

from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import Seen, Trial

ARGS = ["--output", "result.png", "--size", "240x180"]
TRIALS = [Trial("--output result.png --size 120x90 --view 0 89")]


def check(run: Seen) -> str | None:
    find_draws(run)
    shadow = (slice(34, 39), slice(86, 94), 0)  # on the table, in front of the handle
    found, expected = run.pixels[shadow].mean(), run.book().pixels[shadow].mean()
    if abs(found - expected) > 8:
        fault = "dark" if found < expected else "faint"
        return f"The pot's shadow is too {fault}. It should let about half of the lamp through."
    return None
