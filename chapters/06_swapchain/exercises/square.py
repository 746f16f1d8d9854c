"""In a wide picture and a tall one, the quad is a centred square."""

import numpy as np
from vksteps.tutor.drawing import find_draws, window_trials
from vksteps.tutor.goal import Lack, Seen, require

ARGS = ["--size", "200x400", "--output", "result.png"]
TRIALS = window_trials()


def check(run: Seen) -> None:
    draw = find_draws(run)[-1]
    rows, columns = np.nonzero((run.pixels != run.pixels[0, 0]).any(axis=2))
    require(rows.size, "Draw the quad inside the picture.", at=draw)
    height, width, _ = run.pixels.shape
    found, side = (np.ptp(columns) + 1, np.ptp(rows) + 1), round(0.8 * min(width, height))
    if max(abs(each - side) for each in found) > 2:
        reason = f"In a picture of {width}x{height} it is {found[0]}x{found[1]}."
        raise Lack(f"Make the quad {side}x{side}.", reason, draw.call.places)
    is_centred = abs(columns.mean() - width / 2) < 2 and abs(rows.mean() - height / 2) < 2
    require(is_centred, "Put the quad in the middle.", at=draw)
