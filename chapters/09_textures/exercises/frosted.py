"""The same picture is sampled from so small a level that the tiles have no edges."""

import numpy as np
from vksteps.tutor.drawing import find_draws, uploaded_for
from vksteps.tutor.goal import Seen, require

ARGS = ["--output", "result.png", "--size", "400x400", "--view", "0", "89"]


def check(run: Seen) -> None:
    pictures, books = (uploaded_for(each, find_draws(each)) for each in (run, run.book()))
    is_kept = any(np.array_equal(a, b) for a in pictures for b in books if b.size > 4)
    require(is_kept, "Leave the floor's picture as it is, and go on sampling it.")
    floor, frosted = (each.pixels[5:60, 70:220, :3].astype(int) for each in (run, run.book()))
    require(np.abs(np.diff(floor, axis=1)).max() <= 16, "Blur the tiles: they still have edges.")
    is_floor = np.abs(floor.mean(axis=(0, 1)) - frosted.mean(axis=(0, 1))).max() < 30
    require(is_floor, "Keep the tiles' own colours.")
