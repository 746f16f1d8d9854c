"""The viewport turns the quad upside down."""

from vksteps.tutor.goal import Seen, goal_of, require

GOAL = goal_of(__file__)
ARGS = ["--size", "200x200"]
TRIALS = GOAL.TRIALS


def check(run: Seen) -> None:
    GOAL.check(run)
    heights = [call.args["pViewports"][0]["height"] for call in run.calls_to("vkCmdSetViewport")]
    require(min(heights) < 0, "The picture is right. Now have the viewport turn it.")
