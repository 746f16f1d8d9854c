"""From the options to a window or a picture."""

import argparse
from contextlib import ExitStack

import glfw
from vkbase.camera import Orbit, follow_mouse
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.offscreen import draw_offscreen
from vkbase.swapchain import choose_format
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
import vulkan as vk


def run(renderer, view, *numbers):
    cli = argparse.ArgumentParser()
    cli.add_argument("--size", type=support.size, default=(640, 480))
    cli.add_argument("--frames", type=int)
    cli.add_argument("--output", type=support.output_file)
    cli.add_argument("--view", type=int, nargs=2, default=view)
    for option in numbers:
        cli.add_argument(option, type=float)
    with support.explain_failures(), ExitStack() as stack:
        args = cli.parse_args()
        window = None if args.output else create_window(stack, args.size)
        instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
        surface = create_surface(stack, instance, window) if window else None
        needs = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT, surface
        physical = choose_device(instance, "", lambda each: find_flaw(each, *needs))
        slanted = vk.vkGetPhysicalDeviceFeatures(physical).samplerAnisotropy
        features = vk.VkPhysicalDeviceFeatures2(
            pNext=vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True),
            features=vk.VkPhysicalDeviceFeatures(samplerAnisotropy=slanted),
        )
        family = find_queue_families(physical, *needs)[0]
        gpu = create_device(
            stack, physical, family, ["VK_KHR_swapchain"] if window else [], features
        )
        format = choose_format(gpu, surface) if window else vk.VK_FORMAT_R8G8B8A8_SRGB
        orbit = Orbit(*args.view)
        draw = renderer(stack, gpu, format, orbit, args).draw
        if window:
            follow_mouse(window, orbit)
            run_window(gpu, window, surface, draw, args.frames)
        else:
            support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))
