"""A further kernel gives the sum of the squares, from the same numbers."""

from vksteps.tutor.goal import Seen, goal_of, require

ARGS = ["--count", "4000", "--warm-up", "0"]


def check(run: Seen) -> None:
    powers = goal_of(__file__).check_results(run, powers=(1, 2)).values()
    require(2 in powers, "Have a kernel sum the squares of the numbers.")
