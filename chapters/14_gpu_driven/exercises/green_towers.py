"""Entry 500 of the table is written, and some buildings, not all, are green."""

from vksteps.tutor.drawing import find_draws
from vksteps.tutor.goal import Seen

ARGS = ["--output", "result.png", "--count", "2000", "--size", "320x240"]


def check(run: Seen) -> str | None:
    find_draws(run)
    updates = (call for call in run.calls if call.name == "vkUpdateDescriptorSets")
    writes = [write for call in updates for write in call.args["pDescriptorWrites"]]
    if not any(0 <= 500 - write["dstArrayElement"] < write["descriptorCount"] for write in writes):
        return "Nothing is written to entry 500 of the table."
    red, green, blue = run.pixels[..., :3].astype(int).transpose(2, 0, 1)
    share = ((green > red + 20) & (green > blue + 20)).mean()
    if share < 0.003:
        return "No tower glows green."
    return "Only the tall buildings should be green." if share > 0.15 else None
