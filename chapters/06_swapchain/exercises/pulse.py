"""The background changes from frame to frame, behind the same quad."""

from vksteps.tutor.drawing import find_draws, supplied_for
from vksteps.tutor.goal import CARD, Seen, Trial, require
from vksteps.tutor.results import compare_pictures

ARGS = ["--frames", "8"]
TRIALS = [Trial("--size 160x120 --frames 8"), Trial("--size 160x120", on=CARD, user=True)]


def check(run: Seen) -> None:
    find_draws(run)
    frames = range(len(run.observed.presented))
    given = {repr(supplied_for(run, frame)) for frame in frames}
    infos = (call.args["pRenderingInfo"] for call in run.calls_to("vkCmdBeginRendering"))
    clears = {repr(info["pColorAttachments"][0]["clearValue"]) for info in infos}
    require(max(len(given), len(clears)) > 2, "Change the background's colour in every frame.")
    if run.option("--size"):
        found, expected = (each.pixels[30:-30, 30:-30] for each in (run, run.book()))
        require(not compare_pictures(found, expected), "Leave the quad as it was.")
