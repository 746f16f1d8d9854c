"""The GPU keeps only the buildings that are large for their distance."""

from vksteps.tutor.goal import Seen, goal_of

ARGS = ["--output", "result.png", "--count", "20000", "--size", "160x120"]


def check(run: Seen) -> None:
    goal_of(__file__).check(run)  # against the solution's count and picture
