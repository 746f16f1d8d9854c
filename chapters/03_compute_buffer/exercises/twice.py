"""Two dispatches give the fourth powers."""

from vksteps.tutor.goal import Seen, goal_of, require

GOAL = goal_of(__file__)
ARGS = ["--count", "4"]
TRIALS = GOAL.TRIALS[:3]


def check(run: Seen) -> None:
    works = run.works("vkCmdDispatch")
    is_twice = len(works) > 1 and works[0].submit is works[-1].submit
    require(is_twice, "Record two dispatches into one command buffer.")
    GOAL.check(run, power=4)
