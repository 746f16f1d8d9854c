"""Depth and multisampled attachments, and rendering into them (chapters 08 and 10)."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache

import numpy as np
from vkbase.barriers import COLOR_WRITE, Use
from vkbase.device import Gpu
from vkbase.images import COLOR, Image, Size, create_image, image_barrier
from vkbase.swapchain import SRGB_FORMATS
import vulkan as vk

DEPTH = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_DEPTH_BIT, levelCount=1, layerCount=1)


def choose_depth_format(gpu: Gpu) -> int:
    """Every device can use one of these two as a depth attachment."""
    offer = vk.vkGetPhysicalDeviceFormatProperties(gpu.physical, vk.VK_FORMAT_D32_SFLOAT)
    if offer.optimalTilingFeatures & vk.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT:
        return vk.VK_FORMAT_D32_SFLOAT
    return vk.VK_FORMAT_X8_D24_UNORM_PACK32


SAMPLES = vk.VK_SAMPLE_COUNT_4_BIT  # every device offers 1 and 4, for colour and for depth


def create_attachment(
    stack: ExitStack, gpu: Gpu, format: int, usage: int, part: vk.VkImageSubresourceRange
) -> Callable[[Size], Image]:
    """Return a function that gives an image of any size, and rebuilds it when the size changes."""
    image_stack = stack.enter_context(ExitStack())

    @lru_cache(maxsize=1)  # the same size as last time gets the same image
    def fit(size: Size) -> Image:
        vk.vkDeviceWaitIdle(gpu.device)  # a frame in flight may be using the old one
        image_stack.close()
        return create_image(image_stack, gpu, size, format, usage, part, SAMPLES)

    return fit


DEPTH_TEST = Use(
    vk.VK_PIPELINE_STAGE_2_EARLY_FRAGMENT_TESTS_BIT
    | vk.VK_PIPELINE_STAGE_2_LATE_FRAGMENT_TESTS_BIT,
    vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT
    | vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
)


def reuse(
    commands: vk.VkCommandBuffer, image: Image, use: Use, part: vk.VkImageSubresourceRange
) -> None:
    """Wait until the frame before has finished with an attachment, and discard what it left."""
    image_barrier(commands, image, Use(use.stage, use.access), use, part)


BACKGROUND = np.array([0.010, 0.016, 0.034])  # in linear light


def choose_clear_color(format: int) -> list[float]:
    """No shader sees a clear, so here Python encodes it if the format will not."""
    color = BACKGROUND if format in SRGB_FORMATS else 1.055 * BACKGROUND ** (1 / 2.4) - 0.055
    return [*color.clip(0, 1), 1]


def begin_rendering(
    commands: vk.VkCommandBuffer, target: Image, format: int, depth: Image, samples: Image
) -> None:
    reuse(commands, samples, COLOR_WRITE, COLOR)
    attachment = vk.VkRenderingAttachmentInfo(
        imageView=samples.view,
        imageLayout=COLOR_WRITE.layout,
        resolveMode=vk.VK_RESOLVE_MODE_AVERAGE_BIT,
        resolveImageView=target.view,
        resolveImageLayout=COLOR_WRITE.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,  # only the average is kept
        clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=choose_clear_color(format))),
    )
    reuse(commands, depth, DEPTH_TEST, DEPTH)
    depth_attachment = vk.VkRenderingAttachmentInfo(
        imageView=depth.view,
        imageLayout=DEPTH_TEST.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
        clearValue=vk.VkClearValue(depthStencil=vk.VkClearDepthStencilValue(depth=1)),  # `far`
    )
    area = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
    info = vk.VkRenderingInfo(
        renderArea=area,
        layerCount=1,
        pColorAttachments=[attachment],
        pDepthAttachment=depth_attachment,
    )
    vk.vkCmdBeginRendering(commands, info)
    width, height = target.size
    viewport = vk.VkViewport(x=0, y=0, width=width, height=height, maxDepth=1)
    vk.vkCmdSetViewport(commands, firstViewport=0, pViewports=[viewport])
    vk.vkCmdSetScissor(commands, firstScissor=0, pScissors=[area])
