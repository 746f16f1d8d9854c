"""Give every Vulkan result code an exception with a readable message."""

from typing import Any

from vksteps.binding.library import ffi, publish, vulkan
from vksteps.remedies import remedy

MEANINGS = {
    "VK_NOT_READY": "the work is not finished yet",
    "VK_TIMEOUT": "the wait ran out before the GPU finished; a smaller size or count may help",
    "VK_EVENT_SET": "the event is signalled",
    "VK_EVENT_RESET": "the event is not signalled",
    "VK_INCOMPLETE": "there were more results than room for them",
    "VK_SUBOPTIMAL_KHR": "the swapchain still works, but no longer matches the window",
    "VK_PIPELINE_COMPILE_REQUIRED": "the pipeline is not in the cache",
    "VK_ERROR_OUT_OF_HOST_MEMORY": "the computer is out of memory",
    "VK_ERROR_OUT_OF_DEVICE_MEMORY": "the device is out of memory; try a smaller size or count",
    "VK_ERROR_INITIALIZATION_FAILED": "the driver could not start",
    "VK_ERROR_DEVICE_LOST": "the device was lost: a shader crashed or ran too long, "
    "or the driver was reset",
    "VK_ERROR_MEMORY_MAP_FAILED": "the memory could not be mapped",
    "VK_ERROR_LAYER_NOT_PRESENT": "a requested layer could not be loaded",
    "VK_ERROR_EXTENSION_NOT_PRESENT": "a requested extension is not offered here",
    "VK_ERROR_FEATURE_NOT_PRESENT": "a requested feature is not offered by this device",
    "VK_ERROR_INCOMPATIBLE_DRIVER": "no Vulkan driver was found",
    "VK_ERROR_TOO_MANY_OBJECTS": "too many objects of this kind exist already",
    "VK_ERROR_FORMAT_NOT_SUPPORTED": "the device cannot use this format in this way",
    "VK_ERROR_FRAGMENTED_POOL": "the pool's free space is in pieces that are too small",
    "VK_ERROR_FRAGMENTATION": "memory is in pieces that are too small for the pool",
    "VK_ERROR_OUT_OF_POOL_MEMORY": "the descriptor pool is used up; create it with more room",
    "VK_ERROR_INVALID_EXTERNAL_HANDLE": "the driver cannot import this memory or handle",
    "VK_ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS": "the requested address is not available",
    "VK_ERROR_UNKNOWN": "the driver failed and gave no reason; look for validation messages",
    "VK_ERROR_VALIDATION_FAILED_EXT": "the validation layer refused the call",
    "VK_ERROR_SURFACE_LOST_KHR": "the window's surface is gone",
    "VK_ERROR_NATIVE_WINDOW_IN_USE_KHR": "the window already has a swapchain",
    "VK_ERROR_OUT_OF_DATE_KHR": "the window changed, so the swapchain must be rebuilt",
}
_MISSING_PARTS = {
    "VK_ERROR_INITIALIZATION_FAILED": "driver",
    "VK_ERROR_INCOMPATIBLE_DRIVER": "driver",
    "VK_ERROR_LAYER_NOT_PRESENT": "layer",
}


def _describe(code: int) -> str:
    name = ffi.typeof("VkResult").elements.get(code, f"result {code}")
    # The remaining codes belong to extensions, and their names are the best description.
    words = name.removeprefix("VK_").removeprefix("ERROR_").replace("_", " ").lower()
    advice = f". {remedy(_MISSING_PARTS[name])}" if name in _MISSING_PARTS else ""
    return f"{name}: {MEANINGS.get(name, words)}{advice}"


class _Exceptions(dict[int, type[Exception]]):
    """The exception for each result code, also for one newer than the binding."""

    def __missing__(self, code: int) -> type[Exception]:
        spec_name = ffi.typeof("VkResult").elements.get(code, "VK_UNLISTED_RESULT")
        name = spec_name.title().replace("_", "")
        base = vulkan.VkError if code < 0 or "ERROR" in spec_name else vulkan.VkException
        exception: Any = vars(vulkan).get(name) or type(name, (base,), {"__module__": "vulkan"})
        exception.__str__ = lambda self: _describe(code)
        publish({name: exception})
        self[code] = exception
        return exception


exceptions = _Exceptions()


def repair() -> None:
    for name in ("VkError", "VkException", "ProcedureNotFoundError", "ExtensionNotSupportedError"):
        vars(vulkan).setdefault(name, type(name, (Exception,), {"__module__": "vulkan"}))
    for name, code in ffi.typeof("VkResult").relements.items():  # aliases too
        if code not in (0, 0x7FFFFFFF):
            publish({name.title().replace("_", ""): exceptions[code]})
    publish(exception_codes=exceptions)
