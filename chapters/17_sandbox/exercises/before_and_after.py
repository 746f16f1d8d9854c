"""After a red shader has become a green one, the left half is red and the right half green."""

from vksteps.tutor.goal import Seen, goal_of, require

ARGS = ["--output", "result.png", "--size", "160x120"]
GOAL = goal_of(__file__)
TRIALS = [GOAL.slowly(GOAL.RED_TO_GREEN, 7)]


def check(run: Seen) -> None:
    left, right = run.pixels[-1].reshape(2, -1, 4)  # the bottom row, which no panel reaches
    require(GOAL.has_color(right, GOAL.GREEN).all(), "Show the new shader in the right half.")
    require(GOAL.has_color(left, GOAL.RED).all(), "Show the shader before it in the left half.")
