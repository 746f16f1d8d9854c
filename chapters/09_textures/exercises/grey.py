"""The floor shows the average light of black and white."""

import numpy as np
from vksteps.tutor.drawing import find_draws, uploaded_for
from vksteps.tutor.goal import Seen

ARGS = ["--output", "result.png", "--size", "200x200", "--view", "0", "89"]
EXPECTED = 255 * (1.055 * (0.5 * 0.8) ** (1 / 2.4) - 0.055)  # the floor's vertex colour is 0.8


def check(run: Seen) -> str | None:
    board = 255 * (np.indices((512, 512, 3))[:2].sum(axis=0) % 2)
    pictures = [each[..., :3] for each in uploaded_for(run, find_draws(run))]
    if not any(np.array_equal(each, b) for each in pictures for b in (board, 255 - board)):
        return "Give the floor a chessboard of single black and white texels, 512 a side."
    floor = run.pixels[2:20, 45:95, :3].astype(int)  # clear of the flowers' shadows
    if floor.max() - floor.min() > 16:
        return "The floor should be an even grey, with no pattern left to see."
    if abs(floor.mean() - EXPECTED) > 10:
        return f"The floor's grey is {floor.mean():.0f}; black and white would give {EXPECTED:.0f}."
    return None
