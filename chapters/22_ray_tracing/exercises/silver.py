"""The pot's body is a mirror, by a third hit group."""

from vksteps.tutor.goal import Seen, Trial, goal_of

ARGS = ["--output", "result.png", "--size", "64x48", "--frames", "1", "--samples", "1"]
TRIALS = [Trial(" ".join(ARGS))]


def check(run: Seen) -> str | None:
    hits = goal_of(__file__).find_launches(run)[-1].call.args["pHitShaderBindingTable"]
    if hits["size"] < 3 * hits["stride"]:
        return "Add a third hit group, with a record in the table."
    if abs(run.pixels.astype(float) - run.book().pixels).mean() > 3:
        return "The first part, and only that, should be a mirror that passes on 0.9 of the light."
    return None
