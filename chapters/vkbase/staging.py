"""Buffers in device-local memory, and filling them (chapter 07)."""

from contextlib import ExitStack

import numpy as np
from vkbase.barriers import TRANSFER_WRITE, Use, buffer_barrier
from vkbase.commands import run_commands
from vkbase.device import Gpu
from vkbase.memory import allocate_memory, check_bytes, create_buffer
import vulkan as vk


def create_device_buffer(stack: ExitStack, gpu: Gpu, size: int, usage: int) -> vk.VkBuffer:
    """Create a buffer in the device's fastest memory, which Python may be unable to map."""
    check_bytes(gpu, size)
    buffer = vk.vkCreateBuffer(gpu.device, vk.VkBufferCreateInfo(size=size, usage=usage), None)
    stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
    needs = vk.vkGetBufferMemoryRequirements(gpu.device, buffer)
    memory = allocate_memory(stack, gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
    vk.vkBindBufferMemory(gpu.device, buffer, memory, memoryOffset=0)
    return buffer


def write_buffer(gpu: Gpu, buffer: vk.VkBuffer, array: np.ndarray, after: Use) -> None:
    """Copy an array to the start of a new device buffer, by way of a staging buffer."""
    with ExitStack() as stack:
        staging = create_buffer(stack, gpu, array.nbytes, vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
        staging.data[:] = array.ravel().view(np.uint8)
        with run_commands(gpu) as commands:
            region = vk.VkBufferCopy(size=array.nbytes)
            vk.vkCmdCopyBuffer(commands, staging.handle, buffer, pRegions=[region])
            buffer_barrier(commands, buffer, TRANSFER_WRITE, after)
