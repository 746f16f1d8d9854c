"""Uploading vertices, and describing their attributes (chapter 07)."""

from contextlib import ExitStack

import numpy as np
from vkbase.barriers import Use
from vkbase.device import Gpu
from vkbase.staging import create_device_buffer, write_buffer
import vulkan as vk

VERTEX_INPUT = Use(
    vk.VK_PIPELINE_STAGE_2_VERTEX_INPUT_BIT,
    vk.VK_ACCESS_2_VERTEX_ATTRIBUTE_READ_BIT | vk.VK_ACCESS_2_INDEX_READ_BIT,
)


def upload(stack: ExitStack, gpu: Gpu, array: np.ndarray, usage: int) -> vk.VkBuffer:
    usage |= vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    buffer = create_device_buffer(stack, gpu, array.nbytes, usage)
    write_buffer(gpu, buffer, array, VERTEX_INPUT)
    return buffer


FLOATS = {  # formats, by their size in bytes
    4: vk.VK_FORMAT_R32_SFLOAT,
    8: vk.VK_FORMAT_R32G32_SFLOAT,
    12: vk.VK_FORMAT_R32G32B32_SFLOAT,
    16: vk.VK_FORMAT_R32G32B32A32_SFLOAT,
}


def describe_attributes(
    record: np.dtype, binding: int, first_location: int
) -> list[vk.VkVertexInputAttributeDescription]:
    attributes, offset = [], 0
    for location, name in enumerate(record.names or (), first_location):
        size = record[name].itemsize
        attribute = vk.VkVertexInputAttributeDescription(
            location=location, binding=binding, format=FLOATS[size], offset=offset
        )
        attributes.append(attribute)
        offset += size  # NumPy leaves no gaps between fields
    return attributes
