"""What a surface offers, on top of the real driver's."""

from itertools import cycle
from math import inf

from vksteps.binding.library import lib
from vksteps.runs.simulated.devices import Device
from vksteps.runs.simulated.driver import C, answer, copy
from vksteps.runs.simulated.queues import Queues


class Surfaces(Queues):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.extra_images = cycle(self.device.extra_images)

    def vkGetPhysicalDeviceSurfaceSupportKHR(
        self, physical: C, family: C, surface: C, out: C
    ) -> int:
        out[0] = self.device.families[family].presents
        return lib.VK_SUCCESS

    def _change_capabilities(self, offer: C) -> None:
        for name, value in self.device.surface.items():
            setattr(offer, name, value)

    def vkGetPhysicalDeviceSurfaceCapabilitiesKHR(self, physical: C, surface: C, out: C) -> int:
        result = self.real.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(physical, surface, out)
        self._change_capabilities(out)
        return result

    def vkGetPhysicalDeviceSurfaceCapabilities2KHR(self, physical: C, info: C, out: C) -> int:
        result = self.real.vkGetPhysicalDeviceSurfaceCapabilities2KHR(physical, info, out)
        self._change_capabilities(out.surfaceCapabilities)
        return result

    def _formats(self) -> list[list[int]]:
        both = [lib.VK_FORMAT_B8G8R8A8_UNORM, lib.VK_FORMAT_B8G8R8A8_SRGB]
        space = lib.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR
        return [[format, space] for format in self.device.surface_formats or both]

    def vkGetPhysicalDeviceSurfaceFormatsKHR(
        self, physical: C, surface: C, count: C, out: C
    ) -> int:
        return answer(self._formats(), count, out)

    def vkGetPhysicalDeviceSurfaceFormats2KHR(self, physical: C, info: C, count: C, out: C) -> int:
        return answer([{"surfaceFormat": each} for each in self._formats()], count, out)

    def vkGetPhysicalDeviceSurfacePresentModesKHR(
        self, physical: C, surface: C, count: C, out: C
    ) -> int:
        return answer([lib.VK_PRESENT_MODE_FIFO_KHR], count, out)

    def vkCreateSwapchainKHR(self, device: C, info: C, *rest: C) -> int:
        width, height = self.device.surface.get("maxImageExtent", (inf, inf))
        if info.imageExtent.width > width or info.imageExtent.height > height:
            return lib.VK_ERROR_INITIALIZATION_FAILED
        count = info.minImageCount + next(self.extra_images)
        return self.real.vkCreateSwapchainKHR(device, copy(info, minImageCount=count), *rest)

    def _hush(self, result: C, when_out_of_date: C) -> C:
        quiet = {lib.VK_SUBOPTIMAL_KHR: 0, lib.VK_ERROR_OUT_OF_DATE_KHR: when_out_of_date}
        return quiet.get(result, result) if self.device.silent else result

    def vkAcquireNextImageKHR(self, *args: C) -> int:
        return self._hush(self.real.vkAcquireNextImageKHR(*args), lib.VK_TIMEOUT)

    def vkQueuePresentKHR(self, queue: C, info: C) -> int:
        return self._hush(super().vkQueuePresentKHR(queue, info), lib.VK_SUCCESS)


def raise_density(density: C) -> C:
    """Make GLFW count a window in units of several pixels, as on a high-density screen."""
    import glfw

    def in_units(function: C) -> C:
        return lambda window: tuple(type(n)(n / density) for n in function(window))

    glfw.get_window_size = in_units(glfw.get_window_size)
    glfw.get_window_content_scale = lambda window: (density, density)
