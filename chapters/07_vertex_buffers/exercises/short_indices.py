"""The flower is drawn with 16-bit indices."""

from vksteps.tutor.goal import Seen, goal_of, require
import vulkan as vk

ARGS = ["--output", "result.png", "--size", "200x200"]


def check(run: Seen) -> None:
    for call in run.calls_to("vkCmdBindIndexBuffer"):
        is_short = call.args["indexType"] == vk.VK_INDEX_TYPE_UINT16
        require(is_short, "Bind the indices as 16-bit ones.", at=call)
    goal_of(__file__).check(run)
