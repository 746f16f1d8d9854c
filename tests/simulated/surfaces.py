"""What a surface offers, on top of the real driver's."""

from itertools import cycle
from math import inf

from vksteps.binding.library import lib

from simulated.driver import Driver, answer, copy


class Surfaces(Driver):
    def __init__(self, *args):
        super().__init__(*args)
        self.extra_images = cycle(self.device.extra_images)

    def vkGetPhysicalDeviceSurfaceSupportKHR(self, physical, family, surface, out):
        out[0] = self.device.families[family].presents
        return lib.VK_SUCCESS

    def _change_capabilities(self, offer):
        changes = dict(self.device.surface)
        if self.faults.minimised():
            changes |= dict.fromkeys(["currentExtent", "minImageExtent", "maxImageExtent"], (0, 0))
        for name, value in changes.items():
            setattr(offer, name, value)

    def vkGetPhysicalDeviceSurfaceCapabilitiesKHR(self, physical, surface, out):
        result = self.real.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(physical, surface, out)
        self._change_capabilities(out)
        return result

    def vkGetPhysicalDeviceSurfaceCapabilities2KHR(self, physical, info, out):
        result = self.real.vkGetPhysicalDeviceSurfaceCapabilities2KHR(physical, info, out)
        self._change_capabilities(out.surfaceCapabilities)
        return result

    def _formats(self):
        both = [lib.VK_FORMAT_B8G8R8A8_UNORM, lib.VK_FORMAT_B8G8R8A8_SRGB]
        space = lib.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR
        return [[format, space] for format in self.device.surface_formats or both]

    def vkGetPhysicalDeviceSurfaceFormatsKHR(self, physical, surface, count, out):
        return answer(self._formats(), count, out)

    def vkGetPhysicalDeviceSurfaceFormats2KHR(self, physical, info, count, out):
        return answer([{"surfaceFormat": each} for each in self._formats()], count, out)

    def vkGetPhysicalDeviceSurfacePresentModesKHR(self, physical, surface, count, out):
        return answer([lib.VK_PRESENT_MODE_FIFO_KHR], count, out)

    def vkCreateSwapchainKHR(self, device, info, *rest):
        width, height = self.device.surface.get("maxImageExtent", (inf, inf))
        if info.imageExtent.width > width or info.imageExtent.height > height:
            return lib.VK_ERROR_INITIALIZATION_FAILED
        count = info.minImageCount + next(self.extra_images)
        return self.real.vkCreateSwapchainKHR(device, copy(info, minImageCount=count), *rest)

    def _hush(self, result, when_out_of_date):
        quiet = {lib.VK_SUBOPTIMAL_KHR: 0, lib.VK_ERROR_OUT_OF_DATE_KHR: when_out_of_date}
        return quiet.get(result, result) if self.device.silent else result

    def vkAcquireNextImageKHR(self, *args):
        return self._hush(self.real.vkAcquireNextImageKHR(*args), lib.VK_TIMEOUT)

    def vkQueuePresentKHR(self, queue, info):
        return self._hush(super().vkQueuePresentKHR(queue, info), lib.VK_SUCCESS)


def raise_density(density):
    """Make GLFW count a window in units of several pixels, as on a high-density screen."""
    import glfw

    def in_units(function):
        return lambda window: tuple(type(n)(n / density) for n in function(window))

    glfw.get_window_size = in_units(glfw.get_window_size)
    glfw.get_window_content_scale = lambda window: (density, density)
