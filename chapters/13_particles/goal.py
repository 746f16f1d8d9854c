"""The page's galaxy, after its ten steps of checking, shows as on the page: blended into an image
of floats, and tone-mapped from there. In every frame a dispatch moves the particles, in the very
buffer that the draw reads, with barriers between each dispatch and whatever comes before and
after it.
"""

from vksteps.tutor.drawing import find_draws, require_books_picture, window_trials
from vksteps.tutor.goal import Seen, require

TRIALS = window_trials("--count 20011")


def check(run: Seen) -> None:
    draws = find_draws(run)
    stars = [work for work in draws if any(use.resource.is_buffer for use in work.accesses)]
    require(stars, "Draw the particles from their buffer.", "vkCmdBindVertexBuffers")
    advice = "Draw into an image of floats, and tone-map that in a second draw."
    require(draws[-1] not in stars, advice, "HDR_FORMAT")
    moved_in = {work.frame for work in run.behind([stars[-1].number]) if work.is_dispatch}
    advice = "In every frame, have a dispatch move the particles on from where the last left them."
    is_moved = any(run.observed.works[n].is_dispatch for n in stars[-1].uses_results_of)
    require(is_moved and len(moved_in) > stars[-1].frame, advice, "def add_motion")
    require_books_picture(run, stars, "stars.vert", is_moving=True)
