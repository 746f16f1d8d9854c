"""Seen level from the side, all the flowers stand on one line, the nearest in front."""

import numpy as np
from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import Seen

ARGS = ["--output", "result.png", "--size", "400x300", "--view", "0", "0"]
GROUND_ROW = 150 + 0.35 * 100  # the ground is at y = -0.35, and a unit should be 100 pixels
RIGHT_EDGE = 332  # the tip of the purple flower


def check(run: Seen) -> str | None:
    find_draws(run)
    petals = (run.pixels != run.pixels[0, 0]).any(axis=2)
    for third in np.hsplit(petals[:, 50:350], 3):
        rows = np.flatnonzero(third.any(axis=1))
        if not rows.size:
            return "Flowers are missing. Does depth stay between 0 and 1?"
        if abs(rows[-1] - GROUND_ROW) > 3:
            return f"With --view 0 0, every flower should stand on row {GROUND_ROW:.0f} of 300."
    if abs(np.flatnonzero(petals.any(axis=0))[-1] - RIGHT_EDGE) > 4:
        return "The flowers are too wide or too narrow. A unit should be as long in x as in y."
    red, _, blue = run.pixels[174:180, 296:308, :3].mean(axis=(0, 1))  # the smallest flower
    if red < blue + 25:
        return "Far flowers hide near ones. Depth should grow from 0 at `near` to 1 at `far`."
    return None
