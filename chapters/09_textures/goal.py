"""The flowers stand on the page's floor, whose picture is sampled from an image. The GPU makes that
tile's mip levels, and the filtering is anisotropic where the device offers that. If your script
takes `--texture`, a small picture of an odd size shows too. The check accepts levels that are all
made by blits, so it does not vouch for odd sides or hidden colours: try the page's two test tiles.
"""

from pathlib import Path

from vksteps.tutor.drawing import find_draws, require_books_picture, require_mouse, window_trials
from vksteps.tutor.goal import MINIMUM, Seen, require
from vksteps.tutor.results import compare_pictures

ODD = Path(__file__).with_name("inputs") / "odd.png"
TRIALS = window_trials(offscreen="--texture FILE --view 40 35", last="--view 0 89", file=ODD)
BLIT_ERROR = 6  # of 255: how far the smallest veins are off when blits make all their levels


def check(run: Seen) -> None:
    draws = find_draws(run)
    sampled = [use for work in draws for use in work.reading("descriptor")]
    images = [use.resource for use in sampled if not use.resource.is_buffer]
    require(images, "Have the fragment shader sample an image.", "sampler2D")
    makers = run.behind(work.number for work in draws)
    is_shrunk = any(work.is_dispatch or "Blit" in work.call.name for work in makers)
    require(is_shrunk, "Have the GPU fill the image's mip levels.", "vkCmdBlitImage")
    require_mouse(run)
    # Without anisotropy, the sampler reads the veins' smallest levels.
    may_drift = run.trial.on == MINIMUM and run.option("--size")
    if not may_drift or compare_pictures(run.pixels, run.book().pixels, BLIT_ERROR):
        require_books_picture(run, draws, "vkCreateSampler")
