"""Each frame has four dispatches. Every check looks for the barriers between them."""

from vksteps.tutor.goal import Seen, goal_of, require

ARGS = ["--frames", "3", "--count", "1000", "--size", "160x120"]


def check(run: Seen) -> None:
    steps = [work for work in run.works("vkCmdDispatch") if work.frame == 1]
    require(len(steps) == 4, f"Dispatch 4 steps in each frame, and not {len(steps)}.")
    is_kept = steps[0].pushed == run.book().works("vkCmdDispatch")[-1].pushed
    require(is_kept, "Keep STEP as it was.", at=steps[0])
    goal_of(__file__).check(run)
