"""The swapchain: its format and size, acquiring and presenting (chapter 06)."""

from contextlib import ExitStack
from dataclasses import dataclass

from vkbase.device import Gpu
from vkbase.images import COLOR, Image, Size, create_view
import vulkan as vk

SRGB_FORMATS = [
    vk.VK_FORMAT_R8G8B8A8_SRGB,
    vk.VK_FORMAT_B8G8R8A8_SRGB,
    vk.VK_FORMAT_A8B8G8R8_SRGB_PACK32,
]


def choose_format(gpu: Gpu, surface: vk.VkSurfaceKHR) -> int:
    offers = vk.vkGetPhysicalDeviceSurfaceFormatsKHR(gpu.physical, surface)
    formats = [o.format for o in offers if o.colorSpace == vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR]
    return next((format for format in formats if format in SRGB_FORMATS), formats[0])


def choose_size(offer: vk.VkSurfaceCapabilitiesKHR, wanted: Size) -> Size:
    if offer.currentExtent.width != 0xFFFFFFFF:  # that value means "you choose"
        return offer.currentExtent.width, offer.currentExtent.height
    low, high = offer.minImageExtent, offer.maxImageExtent
    return min(max(wanted[0], low.width), high.width), min(max(wanted[1], low.height), high.height)


def create_semaphore(stack: ExitStack, gpu: Gpu) -> vk.VkSemaphore:
    semaphore = vk.vkCreateSemaphore(gpu.device, vk.VkSemaphoreCreateInfo(), None)
    stack.callback(vk.vkDestroySemaphore, gpu.device, semaphore, None)
    return semaphore


@dataclass
class Swapchain:
    handle: vk.VkSwapchainKHR
    images: list[Image]
    drawn: list[vk.VkSemaphore]  # one for each image
    stale: bool = False


def create_swapchain(
    stack: ExitStack, gpu: Gpu, surface: vk.VkSurfaceKHR, wanted: Size, old: Swapchain | None = None
) -> Swapchain | None:
    offer = vk.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface)
    size, format = choose_size(offer, wanted), choose_format(gpu, surface)
    if 0 in (*wanted, *size):
        return None  # minimised
    info = vk.VkSwapchainCreateInfoKHR(
        surface=surface,
        minImageCount=min(offer.minImageCount + 1, offer.maxImageCount or 2**32),  # 0: no limit
        imageFormat=format,
        imageColorSpace=vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR,
        imageExtent=vk.VkExtent2D(*size),
        imageArrayLayers=1,
        imageUsage=vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
        preTransform=offer.currentTransform,
        compositeAlpha=offer.supportedCompositeAlpha & -offer.supportedCompositeAlpha,  # lowest bit
        presentMode=vk.VK_PRESENT_MODE_FIFO_KHR,
        clipped=True,
        oldSwapchain=old.handle if old else None,
    )
    swapchain = vk.vkCreateSwapchainKHR(gpu.device, info, None)
    stack.callback(vk.vkDestroySwapchainKHR, gpu.device, swapchain, None)
    handles = vk.vkGetSwapchainImagesKHR(gpu.device, swapchain)
    images = [Image(each, create_view(stack, gpu, each, format, COLOR), size) for each in handles]
    drawn = [create_semaphore(stack, gpu) for _ in images]
    stack.callback(vk.vkDeviceWaitIdle, gpu.device)  # registered last, so it runs first
    return Swapchain(swapchain, images, drawn)


def acquire(gpu: Gpu, swapchain: Swapchain, signal: vk.VkSemaphore) -> int | None:
    """Return the index of the image to draw into, or None if there is none for now."""
    index = vk.ffi.new("uint32_t*")  # our own, so that the answer survives an exception
    timeout = 10**8  # nanoseconds
    try:
        vk.vkAcquireNextImageKHR(
            gpu.device, swapchain.handle, timeout, semaphore=signal, fence=None, pImageIndex=index
        )
    except vk.VkSuboptimalKhr:
        swapchain.stale = True  # yet the image is ours, and must be presented
    except vk.VkErrorOutOfDateKhr:
        swapchain.stale = True
        return None
    except vk.VkTimeout:
        return None  # a hidden window may get no image for a long time
    return int(index[0])


def present(gpu: Gpu, swapchain: Swapchain, index: int) -> bool:
    """Queue the image for the screen, and return whether it was accepted."""
    info = vk.VkPresentInfoKHR(
        pWaitSemaphores=[swapchain.drawn[index]],
        pSwapchains=[swapchain.handle],
        pImageIndices=[index],
    )
    try:
        vk.vkQueuePresentKHR(gpu.queue, info)
    except (vk.VkSuboptimalKhr, vk.VkErrorOutOfDateKhr) as result:
        swapchain.stale = True
        return isinstance(result, vk.VkSuboptimalKhr)
    return True
