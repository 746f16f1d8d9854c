"""The pipeline draws lines, and the background shows between them."""

from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import CARD, Seen, Trial

ARGS = ["--output", "result.png", "--size", "320x240"]
TRIALS = [Trial(" ".join(ARGS), on) for on in (None, CARD)]  # the feature is optional
VK_POLYGON_MODE_LINE = 1


def check(run: Seen) -> str | None:
    find_draws(run)
    modes = [
        info["pRasterizationState"]["polygonMode"]
        for call in run.calls
        if call.name == "vkCreateGraphicsPipelines"
        for info in call.args["pCreateInfos"]
    ]
    if VK_POLYGON_MODE_LINE not in modes:
        return "The pipeline still fills its triangles."
    table = run.pixels[-30:, :, :3]
    red_over_blue = table[..., 0] > table[..., 2]  # true of the wood, false of the background
    if not 0.05 < red_over_blue.mean() < 0.98:
        return "The near edge of the table should show lines, with the background between them."
    return None
