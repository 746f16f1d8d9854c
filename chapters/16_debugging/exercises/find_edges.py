"""The shader prints where the ink is, in the middle column."""

import re

import numpy as np
from vksteps.runs import read_pixels
from vksteps.tutor.goal import Seen, goal_of, require

GOAL = goal_of(__file__)
ARGS = ["--debug"]
TRIALS = [GOAL.TRIALS[1]]


def check(run: Seen) -> None:
    GOAL.check(run)
    _, ink = GOAL.measure(read_pixels(GOAL.ODD))
    expected = np.flatnonzero(ink[:, ink.shape[1] // 2] > 0.5).tolist()
    printed = sorted(int(each) for each in re.findall(r"Edge at (\d+)", run.output))
    codes = (each.read_bytes() for each in (run.folder / "work").rglob("*.comp"))
    require(any(b"Edge at" in each for each in codes), "Have the shader print `Edge at` and a y.")
    require(printed == expected, f"Print the edges at {expected}. Yours are at {printed}.")
