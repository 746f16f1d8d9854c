"""Chapter 15's round trip with no copies: VK_EXT_external_memory_host lends the GPU the arrays."""

from contextlib import ExitStack

import numpy as np
from vkbase.barriers import COMPUTE_WRITE, HOST_READ, buffer_barrier
from vkbase.commands import run_commands
from vkbase.device import Gpu, create_device, list_extensions
from vkbase.memory import find_memory_type
from vksteps.support import Handle
import vulkan as vk

from bench.rig import Trip, chapter

EXTENSION = "VK_EXT_external_memory_host"
HOST = vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT


def import_array(stack: ExitStack, gpu: Gpu, array: np.ndarray, page: int) -> tuple[Handle, int]:
    """Return a buffer over the whole pages that hold `array`, and the array's address in it."""
    skip = array.ctypes.data % page
    pointer = vk.ffi.cast("void*", array.ctypes.data - skip)
    size = (skip + array.nbytes + page - 1) // page * page
    info = vk.VkBufferCreateInfo(
        pNext=vk.VkExternalMemoryBufferCreateInfo(handleTypes=HOST),
        size=size,
        usage=vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
    )
    buffer = vk.vkCreateBuffer(gpu.device, info, None)
    stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
    needs = vk.vkGetBufferMemoryRequirements(gpu.device, buffer)
    describe = vk.vkGetDeviceProcAddr(gpu.device, "vkGetMemoryHostPointerPropertiesEXT")
    needs.memoryTypeBits &= describe(gpu.device, HOST, pointer).memoryTypeBits
    imported = vk.VkImportMemoryHostPointerInfoEXT(handleType=HOST, pHostPointer=pointer)
    chain = vk.VkMemoryAllocateFlagsInfo(
        pNext=imported, flags=vk.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT
    )
    index = find_memory_type(gpu, needs, [vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT])
    memory_info = vk.VkMemoryAllocateInfo(pNext=chain, allocationSize=size, memoryTypeIndex=index)
    memory = vk.vkAllocateMemory(gpu.device, memory_info, None)
    stack.callback(vk.vkFreeMemory, gpu.device, memory, None)
    vk.vkBindBufferMemory(gpu.device, buffer, memory, 0)
    address = vk.vkGetBufferDeviceAddress(gpu.device, vk.VkBufferDeviceAddressInfo(buffer=buffer))
    return buffer, address + skip


def create_imported_trip(
    stack: ExitStack, physical: Handle, family: int, copying: Trip
) -> Trip | None:
    """Return a trip for fresh, flat float32 arrays. `copying` takes the last partial workgroup."""
    if EXTENSION not in list_extensions(physical):
        return None
    limits = vk.VkPhysicalDeviceExternalMemoryHostPropertiesEXT()
    vk.vkGetPhysicalDeviceProperties2(physical, vk.VkPhysicalDeviceProperties2(pNext=limits))
    page, tuning = limits.minImportedHostPointerAlignment, chapter(15)
    newer = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    chain = vk.VkPhysicalDeviceVulkan12Features(pNext=newer, bufferDeviceAddress=True)
    gpu = create_device(stack, physical, family, [EXTENSION], chain)
    kernel = tuning.create_kernel(stack, gpu, tuning.SCALE)

    def trip(array: np.ndarray) -> np.ndarray:
        room = np.empty(array.size + page // 2, np.float32)  # so that it shares no page
        result = room[-room.ctypes.data % page // 4 :][: array.size]
        whole = array.size - array.size % tuning.SCALE.takes
        with ExitStack() as imports:
            _, source = import_array(imports, gpu, array[:whole], page)
            buffer, target = import_array(imports, gpu, result[:whole], page)
            with run_commands(gpu) as commands:
                tuning.record_pass(commands, kernel, source, target, whole)
                buffer_barrier(commands, buffer, COMPUTE_WRITE, HOST_READ)
        result[whole:] = copying(array[whole:])
        return result

    return trip
