"""The table is the colour of "up", and the teapot's front the colour of +z."""

import numpy as np
from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import Seen

ARGS = ["--output", "result.png", "--size", "200x150", "--view", "0", "24"]


def check(run: Seen) -> str | None:
    find_draws(run)
    normals = 2 * (run.pixels[..., :3] / 255) ** 2.2 - 1
    if np.abs(normals[146, 100] - [0, 1, 0]).max() > 0.1:
        return "The table's normal is (0, 1, 0), so its colour should be (0.5, 1, 0.5)."
    if normals[72, 96, 2] < 0.8 or normals[62, 126, 0] < 0.5:
        return "The teapot should be bluest at the front, and reddest on its right."
    return None
