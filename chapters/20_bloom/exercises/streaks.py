"""Each light has a horizontal streak."""

from vksteps.tutor.drawing import find_draws, require_books_picture
from vksteps.tutor.goal import Seen, Trial

ARGS = ["--output", "result.png", "--size", "240x180"]
TRIALS = [Trial("--output result.png --size 80x60")]


def check(run: Seen) -> None:
    require_books_picture(run, find_draws(run))
