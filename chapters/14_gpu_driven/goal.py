"""The page's city shows as on the page. A dispatch culls the buildings and writes the indirect
draws, which your script reads back once. The shaders find their buffers by address, and their
textures in one table. Each frame's commands are recorded once, and played again while the camera
circles. A device that lacks a feature is turned down, and not tried.
"""

import numpy as np
from vksteps.tutor.drawing import find_draws, require_books_picture, supplied_for, window_trials
from vksteps.tutor.goal import Lack, Seen, require

TRIALS = window_trials("--count 1009")
MARGIN = 0.01  # of the buildings that are kept: close calls may go either way


def check(run: Seen) -> None:
    draws = [work for work in find_draws(run) if work.reading("indirect")]
    require(draws, "Draw the buildings by an indirect draw.", "vkCmdDrawIndirect")
    draw = draws[-1]
    require(draw.reading("address"), "Give the shaders their buffers by address.", "DeviceAddress")
    textures = [use for use in draw.reading("descriptor") if not use.resource.is_buffer]
    require(len(textures) > 1, "Put the facades into a table of textures.", "PARTIALLY_BOUND")
    culls = [work for work in run.behind([draw.number]) if work.is_dispatch]
    require(culls, "Have a dispatch cull the buildings, and count the instances.", "cull.comp")
    kept, expected = count_kept(run), count_kept(run.book())
    if abs(kept - expected) > MARGIN * expected:
        reason = f"It keeps {kept:,} buildings, and should keep {expected:,}."
        raise Lack("Check the culling shader.", reason, culls[-1].call.places, "cull.comp")
    if (frames := len(run.observed.presented)) > 2:
        is_played = _is_replayed(run) or not run.trial.user  # a short run may record as it goes
        require(is_played, "Record each frame's commands once, and reuse them.", "class Recording")
        is_moving = supplied_for(run, frames - 1) != supplied_for(run, frames - 2)
        require(is_moving, "Let the camera circle as time passes.", "move_camera(recording")
    require_books_picture(run, draws, "building.frag", is_moving=True)


def _is_replayed(run: Seen) -> bool:
    """Whether some frame follows the one before it with nothing recorded in between."""
    names = [call.name for call in run.calls_to("vkQueuePresent", "vkBeginCommandBuffer")]
    return "vkQueuePresentKHR vkQueuePresentKHR" in " ".join(names)


def count_kept(run: Seen) -> int:
    draw = run.works("vkCmdDrawIndirect", "vkCmdDrawIndexedIndirect")[-1]
    buffer, stride = draw.reading("indirect")[0].resource, draw.call.args["stride"] or 16
    for result in run.computed:
        if any(use.resource is buffer for use in run.observed.works[result.works[0]].accesses):
            return int(np.frombuffer(result.data or b"", np.uint32)[1 :: stride // 4].sum())
    raise Lack("Read the draws back, to check the culling.", taught="def check_culling")
