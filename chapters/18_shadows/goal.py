"""A pass with no colour attachment draws a shadow map, and a comparison sampler reads it. The tea
set shows as on the page. If your script takes `--model`, so does a floor under a roof, a cut-out
and a pane of glass.
"""

from pathlib import Path

from vksteps.tutor.drawing import find_draws, require_books_picture, require_mouse
from vksteps.tutor.goal import CARD, MINIMUM, Seen, Trial, require

CASTERS = Path(__file__).with_name("inputs") / "casters.gltf"
TRIALS = [
    Trial("--size 120x90 --output result.png"),
    Trial("--size 52x35 --model FILE", CARD, CASTERS, user=True),
    Trial("--size 250x101 --frames 1 --model FILE --view 10 50", MINIMUM, CASTERS),
]


def check(run: Seen) -> None:
    draws = find_draws(run)
    depth_only = [work for work in draws if work.pipeline and len(work.pipeline.shaders) == 1]
    advice = "Draw the solid parts into a shadow map, with no fragment shader."
    require(depth_only, advice, "with render_shadow_map")
    samplers = [call.args["pCreateInfo"] for call in run.calls_to("vkCreateSampler")]
    compares = any(info.get("compareEnable") for info in samplers)
    require(compares, "Read the shadow map with a comparison sampler.", "compareEnable")
    require_mouse(run)
    require_books_picture(run, draws, "vkCmdDrawIndexed")
