"""Each meshlet has moved out along its cone's axis by 0.1, and none that shows is culled."""

from vksteps.tutor.drawing import find_draws, require_books_picture
from vksteps.tutor.goal import Seen, Trial

ARGS = ["--output", "result.png", "--size", "320x240"]
TRIALS = [Trial("--output result.png --size 160x120")]


def check(run: Seen) -> None:
    require_books_picture(run, find_draws(run))
