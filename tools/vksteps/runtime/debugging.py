"""`vksteps run --debug`: shader printing and GPU-assisted validation, for any script."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
import os
from typing import Any

from vksteps.binding.library import ffi, publish, vulkan
from vksteps.remedies import remedy
from vksteps.runtime.errors import Failure
from vksteps.runtime.validation import LAYER

SETTINGS = {
    "VK_LAYER_PRINTF_ENABLE": "1",
    "VK_LAYER_PRINTF_TO_STDOUT": "0",  # C's is buffered apart from Python's, and lost in a crash
    "VK_LAYER_PRINTF_BUFFER_SIZE": "65536",
    "VK_LAYER_GPUAV_ENABLE": "1",
    "VK_LAYER_GPUAV_SAFE_MODE": "1",
}
# The layer warns of its own settings and speed, which are no fault of the script's.
NOTICES = "VALIDATION-SETTINGS,WARNING-Setting-Limit-Adjusted,GPUAV-Compile-time-general-buffer"


def install() -> None:
    publish(vkCreateShaderModule=_guarding_accesses(vulkan.vkCreateShaderModule))
    if os.environ.get("VKSTEPS_DEBUG"):
        os.environ.update({**SETTINGS, **os.environ})
        ignored = os.environ.get("VK_LAYER_MESSAGE_ID_FILTER")
        os.environ["VK_LAYER_MESSAGE_ID_FILTER"] = f"{NOTICES},{ignored}" if ignored else NOTICES
        publish(vkCreateInstance=_enabling_layer(vulkan.vkCreateInstance))
        messenger = vulkan.VkDebugUtilsMessengerCreateInfoEXT
        messenger.__new__ = _showing_prints(messenger.__new__)


def _guarding_accesses(create: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(create)
    def vkCreateShaderModule(device: Any, pCreateInfo: Any, *args: Any, **kwargs: Any) -> Any:
        if os.environ.get("VK_LAYER_GPUAV_ENABLE"):
            from vksteps.runtime.guards import guard_accesses

            old = pCreateInfo
            with suppress(LookupError, ValueError):  # damaged code is for the layer to report
                code = guard_accesses(ffi.buffer(old.pCode, old.codeSize)[:])
                pCreateInfo = vulkan.VkShaderModuleCreateInfo(
                    pNext=old.pNext, flags=old.flags, codeSize=len(code), pCode=code
                )
        return create(device, pCreateInfo, *args, **kwargs)

    return vkCreateShaderModule


def _enabling_layer(create: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(create)
    def vkCreateInstance(pCreateInfo: Any, *args: Any, **kwargs: Any) -> Any:
        if LAYER not in (each.layerName for each in vulkan.vkEnumerateInstanceLayerProperties()):
            raise Failure(f"--debug needs the validation layer. {remedy('layer')}")
        old = pCreateInfo
        names = (old.ppEnabledLayerNames[at] for at in range(old.enabledLayerCount))
        layers = [ffi.string(each).decode() for each in names]
        info = vulkan.VkInstanceCreateInfo(
            pNext=old.pNext,
            flags=old.flags,
            pApplicationInfo=old.pApplicationInfo,
            ppEnabledLayerNames=layers if LAYER in layers else [*layers, LAYER],
            enabledExtensionCount=old.enabledExtensionCount,
            ppEnabledExtensionNames=old.ppEnabledExtensionNames,
        )
        return create(info, *args, **kwargs)

    return vkCreateInstance


def _showing_prints(describe: Callable[..., Any]) -> Callable[..., Any]:
    """A print is mere information, so each messenger takes that too, unknown to its callback."""
    from inspect import signature

    @wraps(describe)
    def describe_messenger(*args: Any, **kwargs: Any) -> Any:
        fields = signature(describe).bind(*args, **kwargs).arguments
        wanted, callback = fields.get("messageSeverity") or 0, fields.get("pfnUserCallback")

        def listen(severity: int, kinds: int, data: Any, user_data: Any) -> Any:
            name = ffi.string(data.pMessageIdName) if data.pMessageIdName else b""
            if severity == information and name.endswith(b"DEBUG-PRINTF"):
                text = ffi.string(data.pMessage).decode(errors="replace")
                print(text.split("DebugPrintf:\n", 1)[-1].rstrip("\n"), flush=True)
            elif callback and severity & wanted:
                return callback(severity, kinds, data, user_data)
            return vulkan.VK_FALSE

        information = vulkan.VK_DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT
        changes = {"messageSeverity": wanted | information, "pfnUserCallback": listen}
        return describe(**{**fields, **changes})

    return describe_messenger
