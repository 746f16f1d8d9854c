"""First fit: an allocator class with a free list sorted by offset, and a map in text."""

import argparse
import bisect
from contextlib import ExitStack
import random

import numpy as np
from vkbase.barriers import HOST_READ, TRANSFER_READ, TRANSFER_WRITE, buffer_barrier
from vkbase.commands import run_commands
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image, read_image, write_image
from vkbase.instance import create_instance
from vkbase.memory import allocate_memory, create_buffer, find_memory_type
from vksteps import support
import vulkan as vk

ARENA_BYTES = 3_000_000
LOCAL = [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT]


def align(value, to):
    return -(-value // to) * to


class Arena:
    def __init__(self, memory, kind, size):
        self.memory, self.kind, self.size = memory, kind, size
        self.free = [(0, size)]

    def claim(self, size, alignment):
        for at, (low, high) in enumerate(self.free):
            start = align(low, alignment)
            if start + size <= high:
                rest = (low, start), (start + size, high)
                self.free[at : at + 1] = [(a, b) for a, b in rest if a < b]
                return start
        return None

    def release(self, low, high):
        first = last = bisect.bisect(self.free, (low, high))
        if last < len(self.free) and self.free[last][0] == high:
            high, last = self.free[last][1], last + 1
        if first and self.free[first - 1][1] == low:
            low, first = self.free[first - 1][0], first - 1
        self.free[first:last] = [(low, high)]

    def __str__(self):
        used = np.ones(self.size)
        for low, high in self.free:
            used[low:high] = 0
        return "".join(" .:+#"[round(4 * each.mean())] for each in np.array_split(used, 72))


class FirstFit:
    def __init__(self, stack, gpu):
        self.gpu, self.arenas, self.live = gpu, [], {}
        self.owner = stack.enter_context(ExitStack())
        stack.callback(self.destroy_all)

    def place(self, handle, destroy, needs, alignment):
        size = align(needs.size, alignment)
        for arena in self.arenas:
            allowed = needs.memoryTypeBits >> arena.kind & 1
            if allowed and (start := arena.claim(size, alignment)) is not None:
                break
        else:
            whole = vk.VkMemoryRequirements(max(size, ARENA_BYTES), 1, needs.memoryTypeBits)
            memory = allocate_memory(self.owner, self.gpu, whole, LOCAL)
            arena = Arena(memory, find_memory_type(self.gpu, whole, LOCAL), whole.size)
            self.arenas.append(arena)
            start = arena.claim(size, alignment)
        self.live[handle] = destroy, arena, start, start + size
        return arena.memory, start

    def buffer(self, size):
        device = self.gpu.device
        usage = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        handle = vk.vkCreateBuffer(device, vk.VkBufferCreateInfo(size=size, usage=usage))
        needs = vk.vkGetBufferMemoryRequirements(device, handle)
        where = self.place(handle, vk.vkDestroyBuffer, needs, needs.alignment)
        vk.vkBindBufferMemory(device, handle, *where)
        return handle, size

    def image(self, width, height):
        device = self.gpu.device
        info = vk.VkImageCreateInfo(
            imageType=vk.VK_IMAGE_TYPE_2D,
            format=vk.VK_FORMAT_R8G8B8A8_UNORM,
            extent=vk.VkExtent3D(width, height, 1),
            mipLevels=1,
            arrayLayers=1,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        handle = vk.vkCreateImage(device, info)
        needs = vk.vkGetImageMemoryRequirements(device, handle)
        page = max(needs.alignment, self.gpu.limits.bufferImageGranularity)
        vk.vkBindImageMemory(device, handle, *self.place(handle, vk.vkDestroyImage, needs, page))
        return Image(handle, None, (width, height))

    def destroy(self, handle):
        destroy, arena, low, high = self.live.pop(handle)
        destroy(self.gpu.device, handle)
        arena.release(low, high)

    def destroy_all(self):
        for handle in list(self.live):
            self.destroy(handle)

    def show(self, title):
        print(title, *(f"|{arena}|" for arena in self.arenas), sep="\n")


def verify(stack, gpu, buffers):
    total = sum(size for _, size in buffers)
    out = create_buffer(stack, gpu, total, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
    tags = 0xC0DE0000 + np.arange(len(buffers), dtype=np.uint32)
    with run_commands(gpu) as commands:
        for tag, (handle, _) in zip(tags.tolist(), buffers, strict=True):
            vk.vkCmdFillBuffer(commands, handle, 0, vk.VK_WHOLE_SIZE, tag)
        fills = vk.VkMemoryBarrier2(
            srcStageMask=vk.VK_PIPELINE_STAGE_2_CLEAR_BIT,
            srcAccessMask=vk.VK_ACCESS_2_TRANSFER_WRITE_BIT,
            dstStageMask=vk.VK_PIPELINE_STAGE_2_COPY_BIT,
            dstAccessMask=vk.VK_ACCESS_2_TRANSFER_READ_BIT,
        )
        vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pMemoryBarriers=[fills]))
        at = 0
        for handle, size in buffers:
            vk.vkCmdCopyBuffer(commands, handle, out.handle, 1, [vk.VkBufferCopy(0, at, size)])
            at += size
        buffer_barrier(commands, out.handle, TRANSFER_WRITE, HOST_READ)
    return (out.data.view(np.uint32) == tags.repeat([size // 4 for _, size in buffers])).all()


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="")
    parser.add_argument("--count", type=support.positive, default=6000)
    args = parser.parse_args()
    work = vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(create_instance(stack, []), args.device, lambda p: find_flaw(p, work))
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = create_device(stack, physical, find_queue_families(physical, work)[0], [], features)
    heap, dice = FirstFit(stack, gpu), random.Random(2024)
    buffers = [heap.buffer(4 * dice.randint(5, 900)) for _ in range(args.count)]
    heap.show("Full")
    dice.shuffle(buffers)
    for _ in range(args.count // 2):
        heap.destroy(buffers.pop()[0])
    heap.show("Half gone")
    images = []
    for width, height in (17, 9), (90, 50), (320, 200):
        pixels = np.frombuffer(dice.randbytes(4 * width * height), np.uint8)
        images.append((heap.image(width, height), pixels))
        write_image(gpu, *images[-1], TRANSFER_READ)
    buffers += [heap.buffer(4 * dice.randint(5, 900)) for _ in range(args.count // 2)]
    heap.show("Full again")
    if not verify(stack, gpu, buffers):
        raise support.Failure("A buffer was overwritten.")
    if any((read_image(gpu, image, TRANSFER_READ).ravel() != sent).any() for image, sent in images):
        raise support.Failure("An image was overwritten.")
    print("Nothing overlaps")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
