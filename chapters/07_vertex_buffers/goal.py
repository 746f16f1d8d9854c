"""One indexed draw with many instances makes the page's flower, from vertex and index buffers in
device-local memory. The window does all that it did in chapter 06.
"""

from vksteps.tutor.drawing import find_draws, require_books_picture, window_trials
from vksteps.tutor.goal import Seen, require
import vulkan as vk

TRIALS = window_trials()


def check(run: Seen) -> None:
    draw = find_draws(run)[-1]
    require(draw.reading("vertex"), "Draw from a vertex buffer.", "vkCmdBindVertexBuffers")
    require(draw.reading("index"), "Draw with an index buffer.", "vkCmdBindIndexBuffer")
    is_instanced = draw.call.args.get("instanceCount") != 1
    require(is_instanced, "Draw all the petals as instances of one.", "RATE_INSTANCE")
    for use in draw.reading("vertex") + draw.reading("index"):
        flags = use.resource.memory.flags if use.resource.memory else 0
        is_local = flags & vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
        advice = "Put this buffer into device-local memory, by way of a staging buffer."
        require(is_local, advice, "vkCmdCopyBuffer(", use.resource.made)
    require_books_picture(run, [draw], "VERTEX =")
