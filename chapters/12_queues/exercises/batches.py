"""Each thread submits at most three times."""

from collections import Counter

from vksteps.tutor.goal import Seen, goal_of, require

ARGS = ["--count", "1000", "--threads", "1"]


def check(run: Seen) -> None:
    goal_of(__file__).check_results(run)
    require(len(run.computed) >= 8, "Go on computing all eight chunks.")
    submits = run.calls_to("vkQueueSubmit")
    most = max(Counter(call.thread for call in submits).values())
    require(most <= 3, f"Have a thread submit three times at most, and not {most}.", at=submits[0])
