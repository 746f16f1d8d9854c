"""A window as a generator of frames, paced by one timeline semaphore."""

from contextlib import ExitStack

import glfw
from vkbase.barriers import COLOR_WRITE, Use
from vkbase.commands import create_command_buffer, submit
from vkbase.images import COLOR, Image, create_view, image_barrier
from vksteps import support
import vulkan as vk

AHEAD = 2
SRGB = {vk.VK_FORMAT_B8G8R8A8_SRGB, vk.VK_FORMAT_R8G8B8A8_SRGB, vk.VK_FORMAT_A8B8G8R8_SRGB_PACK32}
EVERYTHING = vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT
BORROWED = Use(COLOR_WRITE.stage, 0)
RETURNED = Use(EVERYTHING, 0, vk.VK_IMAGE_LAYOUT_PRESENT_SRC_KHR)


def open_window(stack, size):
    glfw.ERROR_REPORTING = "raise"
    glfw.init()
    stack.callback(glfw.terminate)
    glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)
    return glfw.create_window(*size, "quad", None, None)


def attach(stack, instance, window):
    out = vk.ffi.new("VkSurfaceKHR*")
    if glfw.create_window_surface(instance, window, None, out):
        raise support.Failure("No surface.")
    stack.callback(vk.vkDestroySurfaceKHR, instance, out[0], None)
    return out[0]


def best_format(gpu, surface):
    offers = vk.vkGetPhysicalDeviceSurfaceFormatsKHR(gpu.physical, surface)
    usual = [o.format for o in offers if o.colorSpace == vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR]
    return max(usual, key=SRGB.__contains__)


def semaphore(stack, gpu, kind=vk.VK_SEMAPHORE_TYPE_BINARY):
    info = vk.VkSemaphoreCreateInfo(pNext=vk.VkSemaphoreTypeCreateInfo(semaphoreType=kind))
    handle = vk.vkCreateSemaphore(gpu.device, info, None)
    stack.callback(vk.vkDestroySemaphore, gpu.device, handle, None)
    return handle


def build(stack, gpu, surface, format, size, old):
    """Return a swapchain, and an image and a semaphore for each of its indices."""
    caps = vk.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface)
    if caps.currentExtent.width == 0xFFFFFFFF:
        low, high = caps.minImageExtent, caps.maxImageExtent
        size = (
            sorted([low.width, size[0], high.width])[1],
            sorted([low.height, size[1], high.height])[1],
        )
    else:
        size = caps.currentExtent.width, caps.currentExtent.height
    if not all(size):
        return None, []
    info = vk.VkSwapchainCreateInfoKHR(
        surface=surface,
        minImageCount=min(max(3, caps.minImageCount), caps.maxImageCount or 99),
        imageFormat=format,
        imageColorSpace=vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR,
        imageExtent=vk.VkExtent2D(*size),
        imageArrayLayers=1,
        imageUsage=vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
        preTransform=caps.currentTransform,
        compositeAlpha=caps.supportedCompositeAlpha & -caps.supportedCompositeAlpha,
        presentMode=vk.VK_PRESENT_MODE_FIFO_KHR,
        oldSwapchain=old,
    )
    chain = vk.vkCreateSwapchainKHR(gpu.device, info, None)
    stack.callback(vk.vkDestroySwapchainKHR, gpu.device, chain, None)
    targets = [
        (Image(each, create_view(stack, gpu, each, format, COLOR), size), semaphore(stack, gpu))
        for each in vk.vkGetSwapchainImagesKHR(gpu.device, chain)
    ]
    stack.callback(vk.vkDeviceWaitIdle, gpu.device)
    return chain, targets


def frames(gpu, window, surface, format, limit):
    """Yield a command buffer and an image. What is recorded is shown when the next is asked for."""
    closed = []
    glfw.set_window_close_callback(window, closed.append)
    with ExitStack() as stack, ExitStack() as sized:
        clock = semaphore(stack, gpu, vk.VK_SEMAPHORE_TYPE_TIMELINE)
        kits = [(create_command_buffer(stack, gpu), semaphore(stack, gpu)) for _ in range(AHEAD)]
        submitted, shown, chain, fitted = 0, 0, None, None
        while shown != limit:
            glfw.poll_events()
            if closed:
                return
            size = glfw.get_framebuffer_size(window)
            if not all(size) or glfw.get_window_attrib(window, glfw.ICONIFIED):
                glfw.wait_events_timeout(0.05)
                continue
            if size != fitted or not chain:
                with sized.pop_all():
                    chain, targets = build(sized, gpu, surface, format, size, chain)
                fitted = size
                if not chain:
                    glfw.wait_events_timeout(0.05)
                    continue
            commands, free = kits[submitted % AHEAD]
            due = max(submitted + 1 - AHEAD, 0)
            wait = vk.VkSemaphoreWaitInfo(pSemaphores=[clock], pValues=[due])
            vk.vkWaitSemaphores(gpu.device, wait, 30 * 10**9)
            index = vk.ffi.new("uint32_t*")
            try:
                vk.vkAcquireNextImageKHR(gpu.device, chain, 50_000_000, free, None, index)
            except vk.VkSuboptimalKhr:
                fitted = None
            except vk.VkErrorOutOfDateKhr:
                fitted = None
                continue
            except vk.VkTimeout:
                continue
            image, ready = targets[index[0]]
            vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
            image_barrier(commands, image, BORROWED, COLOR_WRITE)
            yield commands, image
            image_barrier(commands, image, COLOR_WRITE, RETURNED)
            vk.vkEndCommandBuffer(commands)
            submitted += 1
            waits = [vk.VkSemaphoreSubmitInfo(semaphore=free, stageMask=BORROWED.stage)]
            signals = [
                vk.VkSemaphoreSubmitInfo(semaphore=ready, stageMask=EVERYTHING),
                vk.VkSemaphoreSubmitInfo(semaphore=clock, value=submitted, stageMask=EVERYTHING),
            ]
            submit(gpu, commands, None, pWaitSemaphoreInfos=waits, pSignalSemaphoreInfos=signals)
            info = vk.VkPresentInfoKHR(
                pWaitSemaphores=[ready], pSwapchains=[chain], pImageIndices=[index[0]]
            )
            try:
                vk.vkQueuePresentKHR(gpu.queue, info)
            except vk.VkSuboptimalKhr:
                fitted = None
            except vk.VkErrorOutOfDateKhr:
                fitted = None
                continue
            shown += 1
