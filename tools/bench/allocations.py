"""Measure what one small allocation costs, for chapter 11. Run it with `python -O`."""

from contextlib import ExitStack
from statistics import median
import time

from vkbase.memory import find_memory_type
from vksteps import support
import vulkan as vk

from bench.rig import chapter, create_parser

COUNT, SIZE = 1000, 320


def main(stack: ExitStack) -> None:
    gpu = chapter(15).open_gpu(stack, create_parser(__doc__).parse_args().device)
    description = vk.VkBufferCreateInfo(size=SIZE, usage=vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
    allocating, creating = [], []
    for _ in range(COUNT):
        begin = time.perf_counter()
        buffer = vk.vkCreateBuffer(gpu.device, description, None)
        creating.append(time.perf_counter() - begin)
        stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
        needs = vk.vkGetBufferMemoryRequirements(gpu.device, buffer)
        index = find_memory_type(gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
        begin = time.perf_counter()
        memory = vk.vkAllocateMemory(gpu.device, info, None)
        allocating.append(time.perf_counter() - begin)
        stack.callback(vk.vkFreeMemory, gpu.device, memory, None)
    for name, times in [("vkCreateBuffer", creating), ("vkAllocateMemory", allocating)]:
        print(f"{name}: {median(times) * 1e6:.1f} µs (median of {COUNT:,}, {SIZE} bytes each)")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
