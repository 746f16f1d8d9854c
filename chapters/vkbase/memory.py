"""Memory, and buffers that Python can read and write (chapter 03)."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from vkbase.device import Gpu
from vksteps.support import Failure
import vulkan as vk


def check_bytes(gpu: Gpu, size: int) -> None:
    if size > 2**30:  # every device allows that much in one buffer or allocation
        v13 = vk.VkPhysicalDeviceVulkan13Properties()
        v11 = vk.VkPhysicalDeviceVulkan11Properties(pNext=v13)
        vk.vkGetPhysicalDeviceProperties2(gpu.physical, vk.VkPhysicalDeviceProperties2(pNext=v11))
        if size > (limit := min(v11.maxMemoryAllocationSize, v13.maxBufferSize)):
            raise Failure(
                f"{size:,} bytes are too many: this device's limit is {limit:,} in one piece."
            )


def find_memory_type(gpu: Gpu, needs: vk.VkMemoryRequirements, preferences: list[int]) -> int:
    """Return an allowed memory type. `preferences` lists acceptable flags, the best first."""
    memory = vk.vkGetPhysicalDeviceMemoryProperties(gpu.physical)
    for flags in preferences:
        for index, kind in enumerate(memory.memoryTypes[: memory.memoryTypeCount]):
            allowed = needs.memoryTypeBits & (1 << index)
            fits = needs.size <= memory.memoryHeaps[kind.heapIndex].size
            if allowed and fits and kind.propertyFlags & flags == flags:
                return index
    raise Failure(f"This device has no suitable memory for {needs.size:,} bytes.")


def allocate_memory(
    stack: ExitStack, gpu: Gpu, needs: vk.VkMemoryRequirements, preferences: list[int]
) -> vk.VkDeviceMemory:
    check_bytes(gpu, needs.size)
    index = find_memory_type(gpu, needs, preferences)
    info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
    memory = vk.vkAllocateMemory(gpu.device, info, None)
    stack.callback(vk.vkFreeMemory, gpu.device, memory, None)
    return memory


@dataclass
class Buffer:
    handle: vk.VkBuffer
    data: np.ndarray  # the buffer's own bytes, not a copy: valid until its memory is freed


def create_buffer(stack: ExitStack, gpu: Gpu, size: int, usage: int) -> Buffer:
    """Create a buffer that Python can read and write."""
    check_bytes(gpu, size)
    buffer = vk.vkCreateBuffer(gpu.device, vk.VkBufferCreateInfo(size=size, usage=usage), None)
    stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
    needs = vk.vkGetBufferMemoryRequirements(gpu.device, buffer)
    coherent = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
    cached = coherent | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT  # much faster for Python to read
    memory = allocate_memory(stack, gpu, needs, [cached, coherent])
    vk.vkBindBufferMemory(gpu.device, buffer, memory, memoryOffset=0)
    mapped = vk.vkMapMemory(gpu.device, memory, offset=0, size=size, flags=0)
    return Buffer(buffer, np.frombuffer(mapped, np.uint8))
