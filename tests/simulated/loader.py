"""Hand simulated devices to the real loader."""

import os

import vulkan as vk

from simulated.devices import DEVICES
from simulated.faults import Faults
from simulated.memory import Memory
from simulated.offers import Offers
from simulated.queues import Queues
from simulated.surfaces import Surfaces, raise_density


class Simulator(Surfaces, Queues, Memory, Offers):
    pass


def install(names, *planned):
    """Have the loader use the simulators instead of the drivers that are installed."""
    devices, faults = [DEVICES[name] for name in names.split(",")], Faults(planned)
    simulators = [Simulator(each, faults) for each in devices[::-1]]  # the loader reverses them
    if devices[0].density > 1:
        raise_density(devices[0].density)
    create_instance = vk.vkCreateInstance

    def vkCreateInstance(pCreateInfo, pAllocator=None):
        info = pCreateInfo
        portable = info.flags & vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        drivers = [
            vk.VkDirectDriverLoadingInfoLUNARG(pfnGetInstanceProcAddr=each.entry_point)
            for each in simulators
            if portable or not each.device.portability
        ]
        if not drivers:
            raise vk.VkErrorIncompatibleDriver
        only = vk.VK_DIRECT_DRIVER_LOADING_MODE_EXCLUSIVE_LUNARG
        listing = vk.VkDirectDriverLoadingListLUNARG(pNext=info.pNext, mode=only, pDrivers=drivers)
        names = [info.ppEnabledExtensionNames[i] for i in range(info.enabledExtensionCount)]
        changed = vk.VkInstanceCreateInfo(
            pNext=listing,
            flags=info.flags,
            pApplicationInfo=info.pApplicationInfo,
            enabledLayerCount=info.enabledLayerCount,
            ppEnabledLayerNames=info.ppEnabledLayerNames,
            ppEnabledExtensionNames=[*names, "VK_LUNARG_direct_driver_loading"],
        )
        return create_instance(changed, pAllocator)

    vk.vkCreateInstance = vkCreateInstance
    os.environ["VK_LOADER_DISABLE_SELECT"] = "1"  # or the loader would sort the devices
