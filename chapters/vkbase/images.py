"""Images, their views and barriers, and copies to and from them (chapters 04 and 10)."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from vkbase.barriers import HOST_READ, TRANSFER_READ, TRANSFER_WRITE, UNUSED, Use, buffer_barrier
from vkbase.commands import run_commands
from vkbase.device import Gpu
from vkbase.memory import allocate_memory, create_buffer
import vulkan as vk

Size = tuple[int, int]  # width, height
COLOR = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, levelCount=1, layerCount=1)


@dataclass
class Image:
    handle: vk.VkImage
    view: vk.VkImageView
    size: Size


def create_view(
    stack: ExitStack, gpu: Gpu, image: vk.VkImage, format: int, part: vk.VkImageSubresourceRange
) -> vk.VkImageView:
    info = vk.VkImageViewCreateInfo(
        image=image, viewType=vk.VK_IMAGE_VIEW_TYPE_2D, format=format, subresourceRange=part
    )
    view = vk.vkCreateImageView(gpu.device, info, None)
    stack.callback(vk.vkDestroyImageView, gpu.device, view, None)
    return view


def create_image(
    stack: ExitStack,
    gpu: Gpu,
    size: Size,
    format: int,
    usage: int,
    part: vk.VkImageSubresourceRange = COLOR,
    samples: int = vk.VK_SAMPLE_COUNT_1_BIT,
) -> Image:
    info = vk.VkImageCreateInfo(
        imageType=vk.VK_IMAGE_TYPE_2D,
        format=format,
        extent=vk.VkExtent3D(*size, 1),
        mipLevels=part.levelCount,
        arrayLayers=part.layerCount,
        samples=samples,
        tiling=vk.VK_IMAGE_TILING_OPTIMAL,
        usage=usage,
    )
    image = vk.vkCreateImage(gpu.device, info, None)
    stack.callback(vk.vkDestroyImage, gpu.device, image, None)
    needs = vk.vkGetImageMemoryRequirements(gpu.device, image)
    lazy = vk.VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT  # only a transient image is allowed it
    memory = allocate_memory(stack, gpu, needs, [lazy, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
    vk.vkBindImageMemory(gpu.device, image, memory, memoryOffset=0)
    return Image(image, create_view(stack, gpu, image, format, part), size)


def describe_barrier(
    image: Image, before: Use, after: Use, part: vk.VkImageSubresourceRange = COLOR
) -> vk.VkImageMemoryBarrier2:
    return vk.VkImageMemoryBarrier2(
        srcStageMask=before.stage,
        srcAccessMask=before.access,
        oldLayout=before.layout,
        dstStageMask=after.stage,
        dstAccessMask=after.access,
        newLayout=after.layout,
        image=image.handle,
        subresourceRange=part,
    )


def image_barrier(
    commands: vk.VkCommandBuffer,
    image: Image,
    before: Use,
    after: Use,
    part: vk.VkImageSubresourceRange = COLOR,
) -> None:
    barrier = describe_barrier(image, before, after, part)
    vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pImageMemoryBarriers=[barrier]))


def describe_copy(image: Image) -> vk.VkBufferImageCopy:
    """Describe a copy between the whole image and a buffer whose rows have no padding."""
    layers = vk.VkImageSubresourceLayers(aspectMask=vk.VK_IMAGE_ASPECT_COLOR_BIT, layerCount=1)
    return vk.VkBufferImageCopy(imageSubresource=layers, imageExtent=vk.VkExtent3D(*image.size, 1))


def write_image(gpu: Gpu, image: Image, pixels: np.ndarray, after: Use) -> None:
    with ExitStack() as stack:
        buffer = create_buffer(stack, gpu, pixels.nbytes, vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
        buffer.data[:] = pixels.ravel()
        with run_commands(gpu) as commands:
            image_barrier(commands, image, UNUSED, TRANSFER_WRITE)
            layout, region = TRANSFER_WRITE.layout, describe_copy(image)
            vk.vkCmdCopyBufferToImage(
                commands, buffer.handle, image.handle, layout, pRegions=[region]
            )
            image_barrier(commands, image, TRANSFER_WRITE, after)


def read_image(gpu: Gpu, image: Image, before: Use) -> np.ndarray:
    width, height = image.size
    with ExitStack() as stack:
        buffer = create_buffer(stack, gpu, width * height * 4, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
        with run_commands(gpu) as commands:
            image_barrier(commands, image, before, TRANSFER_READ)
            layout, region = TRANSFER_READ.layout, describe_copy(image)
            vk.vkCmdCopyImageToBuffer(
                commands, image.handle, layout, buffer.handle, pRegions=[region]
            )
            buffer_barrier(commands, buffer.handle, TRANSFER_WRITE, HOST_READ)
        return buffer.data.reshape(height, width, 4).copy()  # the buffer is about to go
