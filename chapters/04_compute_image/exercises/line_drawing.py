"""The ink alone, on white."""

import numpy as np
from vksteps.tutor.goal import Seen, goal_of

GOAL = goal_of(__file__)
TRIALS = GOAL.TRIALS


def check(run: Seen) -> None:
    GOAL.check(run, lambda rgba, ink: np.dstack([1 - ink] * 3))
