"""The GPU swaps left and right."""

from vksteps.tutor.goal import Seen, goal_of

GOAL = goal_of(__file__)
TRIALS = GOAL.TRIALS


def check(run: Seen) -> None:
    GOAL.check(run, lambda rgba, ink: GOAL.darken(rgba, ink)[:, ::-1])
