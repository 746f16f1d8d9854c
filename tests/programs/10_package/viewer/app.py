"""From the options to a window or a picture."""

import glfw
from vkbase.camera import Orbit, follow_mouse
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.swapchain import choose_format
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
from vksteps.support import models
import vulkan as vk

from . import options
from .scene import Scene


def open_gpu(stack, instance, name, surface):
    needs = vk.VK_QUEUE_GRAPHICS_BIT, surface
    physical = choose_device(instance, name, lambda each: find_flaw(each, *needs))
    slanted = vk.vkGetPhysicalDeviceFeatures(physical).samplerAnisotropy
    features = vk.VkPhysicalDeviceFeatures2(
        pNext=vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True),
        features=vk.VkPhysicalDeviceFeatures(samplerAnisotropy=slanted),
    )
    family = find_queue_families(physical, *needs)[0]
    return create_device(stack, physical, family, ["VK_KHR_swapchain"] if surface else [], features)


def run(stack):
    args = options.read()
    window = None if args.output else create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    gpu = open_gpu(stack, instance, args.device, surface)
    check_size(gpu, args.size)
    largest = gpu.limits.maxImageDimension2D
    model = models.load_model(args.model, largest) if args.model else models.make_tea_set()
    orbit = Orbit()
    orbit.turn(*args.view)
    format = choose_format(gpu, surface) if window else vk.VK_FORMAT_R8G8B8A8_SRGB
    scene = Scene(stack, gpu, format, model, orbit)
    if window:
        follow_mouse(window, orbit)
        run_window(gpu, window, surface, scene.draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, scene.draw))
