"""Fit thousands of buffers into a handful of allocations, and draw where they went."""

import argparse
from bisect import bisect_left, insort
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from vkbase.barriers import HOST_READ, TRANSFER_READ, TRANSFER_WRITE, Use
from vkbase.commands import run_commands
from vkbase.device import Gpu, choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image, read_image, write_image
from vkbase.instance import create_instance
from vkbase.memory import create_buffer, find_memory_type
from vksteps import support
from vksteps.support import Failure, Handle, charts
import vulkan as vk

MIB = 2**20
COPIES = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT


def print_limits(gpu: Gpu) -> None:
    memory = vk.vkGetPhysicalDeviceMemoryProperties(gpu.physical)
    for index, heap in enumerate(memory.memoryHeaps[: memory.memoryHeapCount]):
        owner = "device" if heap.flags & vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT else "host"
        print(f"Heap {index}: {heap.size // MIB:,} MiB, local to the {owner}")
    newer = vk.VkPhysicalDeviceVulkan11Properties()
    vk.vkGetPhysicalDeviceProperties2(gpu.physical, vk.VkPhysicalDeviceProperties2(pNext=newer))
    print(f"Most allocations at once: {gpu.limits.maxMemoryAllocationCount:,}")
    print(f"Largest allocation: {newer.maxMemoryAllocationSize // MIB:,} MiB")
    print(f"Buffer-image granularity: {gpu.limits.bufferImageGranularity:,} bytes")


@dataclass
class Block:
    """One allocation. Each of its bytes is either in use or in a hole."""

    memory: vk.VkDeviceMemory
    memory_type: int
    size: int
    used: dict[range, str] = field(default_factory=dict)  # each part, with a label
    holes: list[range] = field(default_factory=list)  # the shortest first
    edges: dict[int, range] = field(default_factory=dict)  # the hole that starts or stops here


def by_length(hole: range) -> tuple[int, int]:
    return len(hole), hole.start


def add_hole(block: Block, hole: range) -> None:
    if hole:
        insort(block.holes, hole, key=by_length)
        block.edges[hole.start] = block.edges[hole.stop] = hole


def remove_hole(block: Block, hole: range) -> None:
    del block.holes[bisect_left(block.holes, by_length(hole), key=by_length)]
    del block.edges[hole.start], block.edges[hole.stop]


def round_up(value: int, step: int) -> int:
    return (value + step - 1) // step * step


def take(block: Block, size: int, alignment: int, label: str) -> range | None:
    """Cut a part out of the shortest hole that can hold it, if any can."""
    for index in range(bisect_left(block.holes, size, key=len), len(block.holes)):
        hole = block.holes[index]
        start = round_up(hole.start, alignment)
        if start + size <= hole.stop:
            part = range(start, start + size)
            remove_hole(block, hole)
            add_hole(block, range(hole.start, part.start))
            add_hole(block, range(part.stop, hole.stop))
            block.used[part] = label
            return part
    return None


def give_back(block: Block, part: range) -> None:
    """Turn a part into a hole, merged with the holes that it touches."""
    del block.used[part]
    start, stop = part.start, part.stop
    if before := block.edges.get(start):
        remove_hole(block, before)
        start = before.start
    if after := block.edges.get(stop):
        remove_hole(block, after)
        stop = after.stop
    add_hole(block, range(start, stop))


BLOCK_SIZE = 4 * MIB  # small, so that the picture shows several


@dataclass
class Allocator:
    stack: ExitStack  # owns the blocks
    gpu: Gpu
    blocks: list[Block] = field(default_factory=list)


def add_block(allocator: Allocator, size: int, allowed_types: int) -> Block:
    gpu = allocator.gpu
    needs = vk.VkMemoryRequirements(size=max(size, BLOCK_SIZE), memoryTypeBits=allowed_types)
    index = find_memory_type(gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
    info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
    block = Block(vk.vkAllocateMemory(gpu.device, info, None), index, needs.size)
    allocator.stack.callback(vk.vkFreeMemory, gpu.device, block.memory, None)
    add_hole(block, range(block.size))
    allocator.blocks.append(block)
    return block


def allocate(
    allocator: Allocator, needs: vk.VkMemoryRequirements, label: str
) -> tuple[Block, range]:
    size = round_up(needs.size, needs.alignment)  # so that no useless sliver is left after it
    for block in allocator.blocks:
        allowed = needs.memoryTypeBits & (1 << block.memory_type)
        if allowed and (part := take(block, size, needs.alignment, label)):
            return block, part
    add_block(allocator, size, needs.memoryTypeBits)
    return allocate(allocator, needs, label)  # offset 0 suits any alignment, so now it fits


@dataclass
class PlacedBuffer:
    handle: vk.VkBuffer
    size: int
    stack: ExitStack  # close it to destroy this buffer early


def place_buffer(stack: ExitStack, allocator: Allocator, size: int, label: str) -> PlacedBuffer:
    device, own = allocator.gpu.device, stack.enter_context(ExitStack())
    buffer = vk.vkCreateBuffer(device, vk.VkBufferCreateInfo(size=size, usage=COPIES), None)
    own.callback(vk.vkDestroyBuffer, device, buffer, None)
    block, part = allocate(allocator, vk.vkGetBufferMemoryRequirements(device, buffer), label)
    own.callback(give_back, block, part)
    vk.vkBindBufferMemory(device, buffer, block.memory, memoryOffset=part.start)
    return PlacedBuffer(buffer, size, own)


def pick_sizes(random: np.random.Generator, count: int) -> list[int]:
    """Return multiples of 4 between 64 bytes and 8 KiB, most of them small."""
    return [4 * int(2**power) for power in random.uniform(4, 11, count)]


def survey(allocator: Allocator, title: str) -> charts.Survey:
    """Print how full the blocks are, and return a copy of their contents."""
    blocks = allocator.blocks
    used = sum(len(part) for block in blocks for part in block.used)
    holes = sum(len(block.holes) for block in blocks)
    summary = f"{used / MIB:.1f} MiB used, blocks: {len(blocks)}, holes: {holes:,}"
    print(f"{title}: {summary}")
    return charts.Survey(title, summary, [(block.size, dict(block.used)) for block in blocks])


def memory_barrier(commands: vk.VkCommandBuffer, before: Use, after: Use) -> None:
    """Like a buffer barrier, but for all memory at once."""
    barrier = vk.VkMemoryBarrier2(
        srcStageMask=before.stage,
        srcAccessMask=before.access,
        dstStageMask=after.stage,
        dstAccessMask=after.access,
    )
    vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pMemoryBarriers=[barrier]))


def check_buffers(stack: ExitStack, gpu: Gpu, buffers: list[PlacedBuffer]) -> None:
    """Fill each buffer with its own number. Two that overlap cannot both keep theirs."""
    sizes = np.array([buffer.size for buffer in buffers])
    results = create_buffer(stack, gpu, int(sizes.sum()), COPIES)
    with run_commands(gpu) as commands:
        for number, buffer in enumerate(buffers, 1):
            vk.vkCmdFillBuffer(commands, buffer.handle, dstOffset=0, size=buffer.size, data=number)
        memory_barrier(commands, TRANSFER_WRITE, TRANSFER_READ)
        for buffer, end in zip(buffers, sizes.cumsum().tolist(), strict=True):
            region = vk.VkBufferCopy(dstOffset=end - buffer.size, size=buffer.size)
            vk.vkCmdCopyBuffer(commands, buffer.handle, results.handle, pRegions=[region])
        memory_barrier(commands, TRANSFER_WRITE, HOST_READ)
    expected = np.arange(1, len(buffers) + 1, dtype=np.uint32).repeat(sizes // 4)
    if wrong := np.count_nonzero(results.data.view(np.uint32) != expected):
        raise Failure(f"{wrong:,} values differ from NumPy's: some buffers overlap.")
    print(f"All {len(buffers):,} buffers match NumPy, so no two overlap")


def destroy_some(random: np.random.Generator, buffers: list[PlacedBuffer]) -> list[PlacedBuffer]:
    """Destroy a scattered third of the buffers and one long run, and return the rest."""
    doomed = random.random(len(buffers)) < 1 / 3
    doomed[len(buffers) * 4 // 10 : len(buffers) * 6 // 10] = True
    for index in np.flatnonzero(doomed):
        buffers[index].stack.close()
    return [buffers[index] for index in np.flatnonzero(~doomed)]


IMAGE_SIDES = [30, 64, 100, 128, 200, 256, 300, 400]


def place_image(stack: ExitStack, allocator: Allocator, pixels: np.ndarray) -> Image:
    gpu, (height, width, _) = allocator.gpu, pixels.shape
    info = vk.VkImageCreateInfo(
        imageType=vk.VK_IMAGE_TYPE_2D,
        format=vk.VK_FORMAT_R8G8B8A8_UNORM,
        extent=vk.VkExtent3D(width, height, 1),
        mipLevels=1,
        arrayLayers=1,
        samples=vk.VK_SAMPLE_COUNT_1_BIT,
        tiling=vk.VK_IMAGE_TILING_OPTIMAL,
        usage=vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    )
    no_view: Handle = None  # copies need none
    image = Image(vk.vkCreateImage(gpu.device, info, None), no_view, (width, height))
    stack.callback(vk.vkDestroyImage, gpu.device, image.handle, None)
    needs = vk.vkGetImageMemoryRequirements(gpu.device, image.handle)
    # Start and end on the edge of a page, so that no buffer shares a page with the image.
    needs.alignment = max(needs.alignment, gpu.limits.bufferImageGranularity)
    block, part = allocate(allocator, needs, "images")
    stack.callback(give_back, block, part)
    vk.vkBindImageMemory(gpu.device, image.handle, block.memory, memoryOffset=part.start)
    write_image(gpu, image, pixels, TRANSFER_READ)
    return image


def check_images(gpu: Gpu, images: list[Image], pictures: list[np.ndarray]) -> None:
    for image, pixels in zip(images, pictures, strict=True):
        if not np.array_equal(read_image(gpu, image, TRANSFER_READ), pixels):
            raise Failure("An image differs from NumPy's: something overlaps it.")
    print(f"All {len(images)} images match NumPy")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    parser.add_argument("--output", type=support.output_file, help="the PNG to write")
    parser.add_argument("--count", type=support.positive, default=10_000, help="how many buffers")
    return parser.parse_args()


def main(stack: ExitStack) -> None:
    args = parse_arguments()
    if args.count > 100_000:
        raise Failure("--count is too large: the limit is 100,000.")
    instance = create_instance(stack, [])
    work = vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work))
    family = find_queue_families(physical, work)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = create_device(stack, physical, family, [], features)
    print_limits(gpu)
    allocator = Allocator(stack.enter_context(ExitStack()), gpu)  # outlives all that follows
    random = np.random.default_rng(seed=11)
    sizes = pick_sizes(random, args.count)
    buffers = [place_buffer(stack, allocator, size, "old buffers") for size in sizes]
    surveys = [survey(allocator, f"{len(buffers):,} buffers")]
    buffers = destroy_some(random, buffers)
    surveys.append(survey(allocator, f"{args.count - len(buffers):,} destroyed"))
    pictures = [random.integers(256, size=(side, side, 4), dtype=np.uint8) for side in IMAGE_SIDES]
    images = [place_image(stack, allocator, pixels) for pixels in pictures]
    sizes = pick_sizes(random, args.count - len(buffers))
    buffers += [place_buffer(stack, allocator, size, "new buffers") for size in sizes]
    surveys.append(survey(allocator, f"{len(sizes):,} created"))
    check_buffers(stack, gpu, buffers)
    check_images(gpu, images, pictures)
    support.save_picture(args.output or support.spare_name("blocks.png"), charts.blocks(surveys))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
