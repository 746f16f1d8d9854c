"""From any side, the lamp is 70° to the right of the eye, and 35° high."""

from vksteps.tutor.drawing import find_draws, require_books_picture
from vksteps.tutor.goal import Seen, Trial

ARGS = ["--output", "result.png", "--size", "240x180"]
TRIALS = [Trial(f"--output result.png --size 80x60 --view {yaw} 30") for yaw in (15, 160)]


def check(run: Seen) -> None:
    require_books_picture(run, find_draws(run))
