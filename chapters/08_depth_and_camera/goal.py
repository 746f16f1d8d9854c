"""The page's flowers show in perspective, with a depth test and without their back faces, from any
`--view`. The camera comes in a uniform buffer, which Python never changes while a frame in flight
reads it, and each flower's place in push constants. Dragging and scrolling move the camera, at any
speed you like.
"""

from vksteps.tutor.drawing import find_draws, require_books_picture, require_mouse, window_trials
from vksteps.tutor.goal import Seen, require

TRIALS = window_trials(offscreen="--view 200 -20", last="--view -70 120")


def check(run: Seen) -> None:
    draws = find_draws(run)
    draw = draws[-1]
    advice = "Give the shaders their camera in a uniform buffer."
    require(draw.reading("descriptor"), advice, "UNIFORM_BUFFER")
    require(draw.pushed, "Place each flower by push constants.", "vkCmdPushConstants")
    state = draw.pipeline.info if draw.pipeline else {}
    is_tested = (state["pDepthStencilState"] or {}).get("depthTestEnable")
    is_tested = is_tested or run.calls_to("vkCmdSetDepthTestEnable")
    require(is_tested, "Turn on the depth test.", "depthTestEnable")
    modes = [call.args for call in run.calls_to("vkCmdSetCullMode")] or [
        state["pRasterizationState"]
    ]
    is_culled = any(each["cullMode"] for each in modes)
    require(is_culled, "Cull the back faces.", "cullMode")
    require_mouse(run)
    require_books_picture(run, draws, "def perspective")
