"""A draw makes the page's quad, with its corners and colours, from vertices in a buffer, and your
script saves what the GPU made as a PNG. If it takes `--size`, that holds for a wide picture and a
tall one.
"""

from vksteps.tutor.drawing import find_draws, require_books_picture
from vksteps.tutor.goal import CARD, MINIMUM, Seen, Trial, require

TRIALS = [
    Trial(),
    Trial("--size 250x101 --output result.png", on=CARD),
    Trial("--size 101x150", on=MINIMUM),
]


def check(run: Seen) -> None:
    draws = find_draws(run, is_windowed=False)
    is_fetched = any(use.resource.is_buffer for work in draws for use in work.accesses)
    require(is_fetched, "Have this draw fetch its vertices from a buffer.", "texelFetch", draws[0])
    require_books_picture(run, draws, "vkCmdDraw")
