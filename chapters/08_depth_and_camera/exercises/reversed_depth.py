"""Depth is cleared to 0, and the nearest petals are still the ones that show."""

from vksteps.tutor.drawing import find_draws, require_books_picture
from vksteps.tutor.goal import Seen

ARGS = ["--output", "result.png", "--size", "200x200", "--view", "0", "89"]
VK_COMPARE_OP_GREATER, VK_COMPARE_OP_GREATER_OR_EQUAL = 4, 6


def check(run: Seen) -> str | None:
    draws = find_draws(run)
    infos = [
        call.args["pRenderingInfo"] for call in run.calls if call.name == "vkCmdBeginRendering"
    ]
    depth = infos[-1].get("pDepthAttachment") if infos else None
    if not depth or depth["clearValue"]["depthStencil"]["depth"] != 0:
        return "The depth attachment should be cleared to 0, which now means far away."
    heart = run.pixels[108:126, 95:113, :3]  # of the large flower, from above
    if (heart == run.pixels[0, -1, :3]).all():
        return "The flower is gone: no fragment passes the depth test."
    comparisons = {
        info["pDepthStencilState"]["depthCompareOp"]
        for call in run.calls
        if call.name == "vkCreateGraphicsPipelines"
        for info in call.args["pCreateInfos"]
        if info["pDepthStencilState"]["depthTestEnable"]
    }
    if not comparisons & {VK_COMPARE_OP_GREATER, VK_COMPARE_OP_GREATER_OR_EQUAL}:
        return "Nearer now means greater, and the depth test should compare in that way."
    if heart[..., 1].mean() < 100:
        return "The furthest petals hide the nearest. Is the projection reversed too?"
    require_books_picture(run, draws)
    return None
