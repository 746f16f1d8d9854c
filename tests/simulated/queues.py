"""Several queue families, all served by the real driver's one queue."""

import threading

from vksteps.binding.library import ffi

from simulated.driver import Driver, answer, copy

LOADER_MAGIC = 0x01CDC0DE  # a dispatchable handle points at this until the loader replaces it


class Queues(Driver):
    def __init__(self, *args):
        super().__init__(*args)
        self.queues, self.queue, self.lock = {}, ffi.new("VkQueue*"), threading.Lock()

    def _families(self):
        return [
            [family.flags, family.count, family.timestamp_bits, [1, 1, 1]]
            for family in self.device.families
        ]

    def vkGetPhysicalDeviceQueueFamilyProperties(self, physical, count, out):
        answer(self._families(), count, out)

    def vkGetPhysicalDeviceQueueFamilyProperties2(self, physical, count, out):
        answer([{"queueFamilyProperties": each} for each in self._families()], count, out)

    def vkCreateDevice(self, physical, info, allocator, device):
        only = copy(info.pQueueCreateInfos, queueFamilyIndex=0, queueCount=1)
        changed = copy(info, queueCreateInfoCount=1, pQueueCreateInfos=only)
        return super().vkCreateDevice(physical, changed, allocator, device)

    def vkGetDeviceQueue(self, device, family, index, out):
        self.real.vkGetDeviceQueue(device, 0, 0, self.queue)
        queue = self.queues.setdefault((family, index), ffi.new("uintptr_t*", LOADER_MAGIC))
        out[0] = ffi.cast("VkQueue", queue)

    def vkGetDeviceQueue2(self, device, info, out):
        self.vkGetDeviceQueue(device, info.queueFamilyIndex, info.queueIndex, out)

    def vkCreateCommandPool(self, device, info, *rest):
        return self.real.vkCreateCommandPool(device, copy(info, queueFamilyIndex=0), *rest)

    def _on_real_queue(self, function, *args):
        with self.lock:
            return function(self.queue[0], *args)

    def vkQueueSubmit(self, queue, *args):
        return self._on_real_queue(self.real.vkQueueSubmit, *args)

    def vkQueueSubmit2(self, queue, *args):
        return self._on_real_queue(self.real.vkQueueSubmit2, *args)

    def vkQueueWaitIdle(self, queue):
        return self._on_real_queue(self.real.vkQueueWaitIdle)

    def vkQueuePresentKHR(self, queue, info):
        return self._on_real_queue(self.real.vkQueuePresentKHR, info)
