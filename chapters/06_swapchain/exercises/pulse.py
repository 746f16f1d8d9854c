"""The background changes from frame to frame, behind the same quad."""

from vksteps.tutor.drawing import find_draws, supplied_for, window_trials
from vksteps.tutor.goal import Seen, require
from vksteps.tutor.results import compare_pictures

ARGS = ["--frames", "8"]
TRIALS = window_trials()[::2]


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
