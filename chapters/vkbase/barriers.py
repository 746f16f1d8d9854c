"""The ways to use memory, and barriers between them (chapters 03 to 05)."""

from dataclasses import dataclass

import vulkan as vk


@dataclass
class Use:
    """A way to use memory: one side of a barrier."""

    stage: int
    access: int
    layout: int = vk.VK_IMAGE_LAYOUT_UNDEFINED  # for images only


HOST_READ = Use(vk.VK_PIPELINE_STAGE_2_HOST_BIT, vk.VK_ACCESS_2_HOST_READ_BIT)
UNUSED = Use(vk.VK_PIPELINE_STAGE_2_NONE, vk.VK_ACCESS_2_NONE)
TRANSFER_WRITE = Use(
    vk.VK_PIPELINE_STAGE_2_TRANSFER_BIT,
    vk.VK_ACCESS_2_TRANSFER_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
)
TRANSFER_READ = Use(
    vk.VK_PIPELINE_STAGE_2_TRANSFER_BIT,
    vk.VK_ACCESS_2_TRANSFER_READ_BIT,
    vk.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
)
COLOR_WRITE = Use(
    vk.VK_PIPELINE_STAGE_2_COLOR_ATTACHMENT_OUTPUT_BIT,
    vk.VK_ACCESS_2_COLOR_ATTACHMENT_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
)
COMPUTE_WRITE = Use(
    vk.VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
    vk.VK_ACCESS_2_SHADER_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_GENERAL,
)
COMPUTE_READ = Use(
    vk.VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
    vk.VK_ACCESS_2_SHADER_READ_BIT,
    vk.VK_IMAGE_LAYOUT_GENERAL,
)


def buffer_barrier(
    commands: vk.VkCommandBuffer, buffer: vk.VkBuffer, before: Use, after: Use
) -> None:
    barrier = vk.VkBufferMemoryBarrier2(
        srcStageMask=before.stage,
        srcAccessMask=before.access,
        dstStageMask=after.stage,
        dstAccessMask=after.access,
        buffer=buffer,
        size=vk.VK_WHOLE_SIZE,
    )
    vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pBufferMemoryBarriers=[barrier]))
