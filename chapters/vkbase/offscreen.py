"""Drawing into an image and reading it back (chapter 05)."""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from vkbase.barriers import COLOR_WRITE, UNUSED
from vkbase.commands import run_commands
from vkbase.device import Gpu
from vkbase.images import Image, Size, create_image, image_barrier, read_image
from vksteps.support import Failure
import vulkan as vk

# Records a picture: (commands, target, frame's slot).
Draw = Callable[[vk.VkCommandBuffer, Image, int], None]


def check_size(gpu: Gpu, size: Size) -> None:
    limits = gpu.limits
    side = min(limits.maxImageDimension2D, limits.maxFramebufferWidth, limits.maxFramebufferHeight)
    if max(size) > side:
        raise Failure(f"--size is too large: this device's limit is {side} a side.")


def draw_offscreen(stack: ExitStack, gpu: Gpu, size: Size, draw: Draw) -> np.ndarray:
    usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT
    target = create_image(stack, gpu, size, vk.VK_FORMAT_R8G8B8A8_SRGB, usage)
    with run_commands(gpu) as commands:
        image_barrier(commands, target, UNUSED, COLOR_WRITE)
        draw(commands, target, 0)
    return read_image(gpu, target, COLOR_WRITE)
