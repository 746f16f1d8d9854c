"""Clear a window, or a picture, to black, with the functions of chapters 01 to 06."""

import argparse
from contextlib import ExitStack

import glfw
from vkbase.barriers import COLOR_WRITE
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image
from vkbase.instance import create_instance
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.swapchain import choose_format
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
import vulkan as vk


def begin_rendering(commands: vk.VkCommandBuffer, target: Image) -> None:
    attachment = vk.VkRenderingAttachmentInfo(
        imageView=target.view,
        imageLayout=COLOR_WRITE.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
        clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[0, 0, 0, 1])),
    )
    area = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
    info = vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[attachment])
    vk.vkCmdBeginRendering(commands, info)
    width, height = target.size
    viewport = vk.VkViewport(x=0, y=0, width=width, height=height, maxDepth=1)
    vk.vkCmdSetViewport(commands, firstViewport=0, pViewports=[viewport])
    vk.vkCmdSetScissor(commands, firstScissor=0, pScissors=[area])


def clear(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
    begin_rendering(commands, target)
    vk.vkCmdEndRendering(commands)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    parser.add_argument("--output", type=support.output_file, help="the PNG to write")
    parser.add_argument("--size", type=support.size, default=(640, 480), help="such as 800x600")
    parser.add_argument("--frames", type=support.positive, help="close after this many frames")
    return parser.parse_args()


def main(stack: ExitStack) -> None:
    args = parse_arguments()
    window = None if args.output else create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    work = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work, surface))
    family = find_queue_families(physical, work, surface)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    check_size(gpu, args.size)
    format = choose_format(gpu, surface) if surface else vk.VK_FORMAT_R8G8B8A8_SRGB
    print("The format is", vk.ffi.typeof("VkFormat").elements[format])
    draw = clear
    if surface:
        run_window(gpu, window, surface, draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
