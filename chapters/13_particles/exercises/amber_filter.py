"""The galaxy is amber, with no blue, and blend constants made it so."""

from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import Seen

ARGS = ["--output", "result.png", "--count", "50000", "--size", "160x120"]


def check(run: Seen) -> str | None:
    find_draws(run)
    red, green, blue = run.pixels[..., :3].mean(axis=(0, 1))
    if red < 10:
        return "The galaxy should still shine in red."
    if blue > 1:
        return "There is still blue in the picture."
    if not 0.3 < green / red < 0.75:
        return "About a third of the green light should get through."
    blending = (call for call in run.calls if call.name == "vkCreateGraphicsPipelines")
    states = [info["pColorBlendState"] for call in blending for info in call.args["pCreateInfos"]]
    is_dynamic = any(call.name == "vkCmdSetBlendConstants" for call in run.calls)
    if not is_dynamic and not any(any(state["blendConstants"]) for state in states):
        return "The colours are right. Now get them with blend constants."
    return None
