"""One draw makes two flowers, side by side."""

import numpy as np
from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import Seen

ARGS = ["--output", "result.png", "--size", "200x200"]


def check(run: Seen) -> str | None:
    draws = find_draws(run)
    y, x = np.ogrid[-100:100, -100:100]
    from_a_centre = np.hypot(np.abs(x) - 50, y)
    petals = (run.pixels != run.pixels[0, 0]).any(axis=2)
    if petals[from_a_centre < 32].mean() < 0.95 or petals[from_a_centre > 54].any():
        return "There should be a flower of half the size on each side, and nothing else."
    if len(draws) != 1:
        return "The picture is right, but it should take only one draw."
    return None
