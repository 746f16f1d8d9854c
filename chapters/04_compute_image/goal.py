"""Two compute passes over images turn the picture that you upload into its outline, by the page's
formula, and your script saves what the GPU made as a PNG. If it takes `--input`, that holds for a
picture whose sides are no multiples of 8, and which is partly transparent.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from vksteps.runs import read_pixels
from vksteps.tutor.goal import CARD, MINIMUM, Lack, Seen, Trial, require
from vksteps.tutor.results import behind_saved_picture, compare_pictures, copied_pixels

ODD = Path(__file__).with_name("inputs") / "odd.png"
TRIALS = [
    Trial(),
    Trial("--input FILE --output result.png", on=CARD, file=ODD),
    Trial("--input FILE", on=MINIMUM, file=ODD),
]
Paint = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from RGBA and ink, both from 0 to 1


def darken(rgba: np.ndarray, ink: np.ndarray) -> np.ndarray:
    return np.dstack([rgba[..., :3] * (1 - ink[..., None]), rgba[..., 3]])


def check(run: Seen, paint: Paint = darken) -> None:
    """The exercises paint in other ways."""
    uploads = run.works("vkCmdCopyBufferToImage")
    require(uploads, "Copy the picture into an image.", "vkCmdCopyBufferToImage")
    works = behind_saved_picture(run)
    passes = [work for work in works if work.is_dispatch]
    require(len(passes) > 1, "Have two compute passes make the picture.", "outline.comp")
    upload = next(work for work in works if work in uploads)
    given = copied_pixels(upload.accesses[0].data or b"", upload)
    advice = "Upload the picture as it is, with four bytes a pixel."
    is_theirs = not run.option("--input") or np.array_equal(given, read_pixels(ODD))
    require(given is not None and is_theirs and np.ptp(given), advice, "pixels.ravel", upload)
    rgba = given / np.float32(255)
    edge = np.pad(rgba[..., :3] @ np.float32([0.3, 0.6, 0.1]) * rgba[..., 3], 1, mode="edge")
    slope = np.hypot(edge[1:-1, 2:] - edge[1:-1, :-2], edge[2:, 1:-1] - edge[:-2, 1:-1])
    expected = 255 * paint(rgba, np.minimum(6 * slope, 1))
    expected = np.dstack([expected, run.pixels[..., 3]])[..., :4]  # with no alpha, any will do
    if fault := compare_pictures(run.pixels, expected, levels=2, share=0):
        advice = "Check the shaders, and this dispatch's workgroups."
        raise Lack(advice, f"The picture is wrong. {fault}", passes[-1].call.places, "outline.comp")
    if output := run.option("--output"):
        require(run.pictures[-1].name == output, "Save the picture under --output.", "args.output")
