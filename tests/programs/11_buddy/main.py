"""Buddy allocator: in its own module, with the "2" calls, and separate blocks for images."""

import argparse
from contextlib import ExitStack, closing

from buddy import Buddies
import numpy as np
from vkbase.barriers import HOST_READ, TRANSFER_READ, TRANSFER_WRITE
from vkbase.commands import run_commands
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image, read_image, write_image
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vksteps import support
from vksteps.support import charts
import vulkan as vk

BOTH_WAYS = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT


def add_buffers(device, buddies, live, sizes):
    """Create them all, and then bind them in one call."""
    binds = []
    for size in sizes.tolist():
        buffer = vk.vkCreateBuffer(device, vk.VkBufferCreateInfo(size=size, usage=BOTH_WAYS))
        question = vk.VkBufferMemoryRequirementsInfo2(buffer=buffer)
        needs = vk.vkGetBufferMemoryRequirements2(device, question).memoryRequirements
        piece = buddies.take("buffers", needs)
        live[buffer] = size, piece
        memory = buddies.blocks[piece.block]
        binds += [
            vk.VkBindBufferMemoryInfo(buffer=buffer, memory=memory, memoryOffset=piece.offset)
        ]
    if binds:
        vk.vkBindBufferMemory2(device, len(binds), binds)


def drop_buffers(device, buddies, live, which=slice(None)):
    for buffer in list(live)[which]:
        vk.vkDestroyBuffer(device, buffer)
        buddies.give(live.pop(buffer)[1])


def add_image(stack, device, buddies, side):
    info = vk.VkImageCreateInfo(
        imageType=vk.VK_IMAGE_TYPE_2D,
        format=vk.VK_FORMAT_R8G8B8A8_UINT,
        extent=vk.VkExtent3D(side, side, 1),
        mipLevels=1,
        arrayLayers=1,
        samples=1,
        tiling=vk.VK_IMAGE_TILING_OPTIMAL,
        usage=vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    )
    image = vk.vkCreateImage(device, info)
    stack.callback(vk.vkDestroyImage, device, image)
    answer = vk.vkGetImageMemoryRequirements2(
        device, vk.VkImageMemoryRequirementsInfo2(image=image)
    )
    piece = buddies.take("images", answer.memoryRequirements)
    memory = buddies.blocks[piece.block]
    bind = vk.VkBindImageMemoryInfo(image=image, memory=memory, memoryOffset=piece.offset)
    vk.vkBindImageMemory2(device, 1, [bind])
    return Image(image, None, (side, side))


def after_transfers(commands, use):
    barrier = vk.VkMemoryBarrier2(
        srcStageMask=TRANSFER_WRITE.stage,
        srcAccessMask=TRANSFER_WRITE.access,
        dstStageMask=use.stage,
        dstAccessMask=use.access,
    )
    vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pMemoryBarriers=[barrier]))


def prove(stack, gpu, live):
    ends = np.cumsum([size for size, _ in live.values()]).tolist()
    out = create_buffer(stack, gpu, ends[-1], BOTH_WAYS)
    with run_commands(gpu) as commands:
        for number, (buffer, (size, _)) in enumerate(live.items()):
            vk.vkCmdFillBuffer(commands, buffer, 0, size, 7 * number + 3)
        after_transfers(commands, TRANSFER_READ)
    with run_commands(gpu) as commands:
        for end, (buffer, (size, _)) in zip(ends, live.items(), strict=True):
            region = vk.VkBufferCopy2(dstOffset=end - size, size=size)
            copy = vk.VkCopyBufferInfo2(srcBuffer=buffer, dstBuffer=out.handle, pRegions=[region])
            vk.vkCmdCopyBuffer2(commands, copy)
        after_transfers(commands, HOST_READ)
    for number, part in enumerate(np.split(out.data, ends[:-1])):
        if (part.view(np.uint32) != 7 * number + 3).any():
            raise support.Failure(f"Buffer {number} was overwritten.")


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="")
    parser.add_argument("--output", type=support.output_file)
    parser.add_argument("--count", type=support.positive, default=10_000)
    args = parser.parse_args()
    work = vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(create_instance(stack, []), args.device, lambda p: find_flaw(p, work))
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = create_device(stack, physical, find_queue_families(physical, work)[0], [], features)
    buddies, live = stack.enter_context(closing(Buddies(gpu))), {}
    stack.callback(drop_buffers, gpu.device, buddies, live)
    rng = np.random.default_rng(5)
    add_buffers(gpu.device, buddies, live, 4 * rng.geometric(1 / 300, args.count))
    drop_buffers(gpu.device, buddies, live, slice(None, None, 3))
    drop_buffers(gpu.device, buddies, live, slice(len(live) // 4, len(live) // 2))
    pictures = [rng.integers(256, size=(side, side, 4), dtype=np.uint8) for side in (20, 70, 260)]
    images = [add_image(stack, gpu.device, buddies, len(pixels)) for pixels in pictures]
    for image, pixels in zip(images, pictures, strict=True):
        write_image(gpu, image, pixels, TRANSFER_READ)
    add_buffers(gpu.device, buddies, live, 4 * rng.geometric(1 / 300, args.count - len(live)))
    prove(stack, gpu, live)
    for image, pixels in zip(images, pictures, strict=True):
        if not np.array_equal(read_image(gpu, image, TRANSFER_READ), pixels):
            raise support.Failure("An image was overwritten.")
    print(
        summary := f"{len(live)} buffers and {len(images)} images in {len(buddies.blocks)} blocks"
    )
    blocks = {}
    for size, piece in live.values():
        blocks.setdefault(piece.block, {})[range(piece.offset, piece.offset + size)] = "buffers"
    survey = charts.Survey("Buddies", summary, [(2**23, parts) for parts in blocks.values()])
    support.save_picture(args.output or support.spare_name("buddies.png"), charts.blocks([survey]))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
