"""Repairs to the `vulkan` package, so that natural Python is safe."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import SimpleNamespace
from typing import Any

from vksteps.binding import calls, constants, lifetimes, results, structs
from vksteps.binding.answers import to_python
from vksteps.binding.library import ffi, generated, lib, publish
from vksteps.binding.wording import suggest

Function = Callable[..., Any]

# The loader exports these window functions beside the core ones, so C calls them directly too.
WINDOW_FUNCTIONS = (
    "vkAcquireNextImageKHR",
    "vkCreateSwapchainKHR",
    "vkDestroySurfaceKHR",
    "vkDestroySwapchainKHR",
    "vkGetPhysicalDeviceSurfaceCapabilitiesKHR",
    "vkGetPhysicalDeviceSurfaceFormatsKHR",
    "vkGetPhysicalDeviceSurfacePresentModesKHR",
    "vkGetPhysicalDeviceSurfaceSupportKHR",
    "vkGetSwapchainImagesKHR",
    "vkQueuePresentKHR",
)
_QUERIES = (
    "vkAllocate",
    "vkCreateComputePipelines",
    "vkCreateGraphicsPipelines",
    "vkCreateRayTracingPipelines",
    "vkEnumerate",
    "vkGet",
)
_MAKERS = generated._instance_ext_funcs | generated._device_ext_funcs
_original = SimpleNamespace(**{name: f for name, f in vars(generated).items() if name[0] == "v"})

layers_found: list[str] = []  # by the script's last query


def repair() -> None:
    constants.repair()
    results.repair()
    vars(generated).update(_new=structs.new_struct, _callApi=calls.call, len=structs.count_items)
    publish({n: _copying(f) for n, f in vars(_original).items() if n.startswith(_QUERIES)})
    for name in WINDOW_FUNCTIONS:
        with suppress(AttributeError):  # a loader built without window support
            publish({name: _extension_function(name, getattr(lib, name))})
    publish({name: function for name, function in globals().items() if name.startswith("vk")})


def _copying(query: Function) -> Function:
    @wraps(query)
    def copying_query(*args: Any, **kwargs: Any) -> Any:
        return to_python(query(*args, **kwargs))

    return copying_query


def _extension_function(name: str, address: Any) -> Function:
    if not address:
        advice = "; is its extension enabled?" if name in _MAKERS else suggest(name, _MAKERS)
        raise generated.ProcedureNotFoundError(f"{name} was not found{advice}")
    if name not in _MAKERS:
        core = name.removesuffix("KHR").removesuffix("EXT")
        advice = f"; call vk.{core}" if hasattr(generated, core) else ""
        raise generated.ExtensionNotSupportedError(f"the binding cannot look up {name}{advice}")
    function = _MAKERS[name](ffi.cast(f"PFN_{name}", address))
    return _copying(function) if name.startswith(_QUERIES) else function


# Each function from here on replaces the package's function of the same name.


def vkGetInstanceProcAddr(instance: Any, pName: str) -> Function:
    address = generated._callApi(lib.vkGetInstanceProcAddr, instance, pName)
    return _extension_function(pName, address)


def vkGetDeviceProcAddr(device: Any, pName: str) -> Function:
    return _extension_function(pName, generated._callApi(lib.vkGetDeviceProcAddr, device, pName))


def vkEnumerateInstanceLayerProperties() -> Any:
    layers = to_python(_original.vkEnumerateInstanceLayerProperties())
    layers_found[:] = [each.layerName for each in layers]
    return layers


def vkGetBufferDeviceAddress(device: Any, pInfo: Any) -> int:
    return generated._callApi(lib.vkGetBufferDeviceAddress, device, pInfo)


def vkGetBufferOpaqueCaptureAddress(device: Any, pInfo: Any) -> int:
    return generated._callApi(lib.vkGetBufferOpaqueCaptureAddress, device, pInfo)


def vkGetDeviceMemoryOpaqueCaptureAddress(device: Any, pInfo: Any) -> int:
    return generated._callApi(lib.vkGetDeviceMemoryOpaqueCaptureAddress, device, pInfo)


def vkGetPipelineCacheData(device: Any, pipelineCache: Any) -> bytes:
    query, size = lib.vkGetPipelineCacheData, ffi.new("size_t*")
    results.check(generated._callApi(query, device, pipelineCache, size, None))
    data = bytearray(size[0])
    results.check(generated._callApi(query, device, pipelineCache, size, data))
    return bytes(data[: size[0]])


# vkMapMemory returns a buffer with a length, so VK_WHOLE_SIZE needs the allocation's size.
_sizes: dict[Any, int] = {}


def vkAllocateMemory(device: Any, pAllocateInfo: Any, pAllocator: Any, pMemory: Any = None) -> Any:
    result = _original.vkAllocateMemory(device, pAllocateInfo, pAllocator, pMemory)
    _sizes[pMemory[0] if pMemory else result] = pAllocateInfo.allocationSize
    return result


def vkFreeMemory(device: Any, memory: Any, pAllocator: Any) -> None:
    _sizes.pop(memory, None)
    _original.vkFreeMemory(device, memory, pAllocator)


def vkMapMemory(device: Any, memory: Any, offset: int, size: int, flags: int) -> Any:
    if size == generated.VK_WHOLE_SIZE:
        size = _sizes[memory] - offset
    return _original.vkMapMemory(device, memory, offset, size, flags)


def vkCreateInstance(pCreateInfo: Any, pAllocator: Any, pInstance: Any = None) -> Any:
    result = _original.vkCreateInstance(pCreateInfo, pAllocator, pInstance)
    lifetimes.note_created(pInstance[0] if pInstance else result)
    return result


def vkDestroyInstance(instance: Any, pAllocator: Any) -> None:
    _original.vkDestroyInstance(instance, pAllocator)
    lifetimes.note_destroyed(instance)


def vkCreateDevice(
    physicalDevice: Any, pCreateInfo: Any, pAllocator: Any, pDevice: Any = None
) -> Any:
    result = _original.vkCreateDevice(physicalDevice, pCreateInfo, pAllocator, pDevice)
    lifetimes.note_created(pDevice[0] if pDevice else result)
    return result


def vkDestroyDevice(device: Any, pAllocator: Any) -> None:
    _original.vkDestroyDevice(device, pAllocator)
    lifetimes.note_destroyed(device)


def vkAllocateCommandBuffers(device: Any, pAllocateInfo: Any, pCommandBuffers: Any = None) -> Any:
    result = _original.vkAllocateCommandBuffers(device, pAllocateInfo, pCommandBuffers)
    buffers = [result[index] for index in range(pAllocateInfo.commandBufferCount)]
    for buffer in buffers:
        lifetimes.note_created(buffer, (device, pAllocateInfo.commandPool))
    return buffers


def vkDestroyCommandPool(device: Any, commandPool: Any, pAllocator: Any) -> None:
    # First, since another thread may get the same addresses as soon as they are free.
    for buffer in lifetimes.buffers_of((device, commandPool)):
        lifetimes.note_destroyed(buffer)
    _original.vkDestroyCommandPool(device, commandPool, pAllocator)
