"""A buffer at binding 1 is added to the squares."""

from vksteps.tutor.goal import Seen, goal_of, require

GOAL = goal_of(__file__)
ARGS = ["--count", "4"]
TRIALS = GOAL.TRIALS[:3]


def check(run: Seen) -> None:
    for work in run.works("vkCmdDispatch"):
        buffers = work.reading("descriptor")
        require(len(buffers) > 1, "Have this dispatch read a second buffer.", at=work)
    GOAL.check(run, plus=1000)
