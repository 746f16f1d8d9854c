"""Install the repairs, and add to single functions what the registry cannot say."""

from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

from vksteps.binding import calls, lifetimes, names, printing, results, structs
from vksteps.binding.library import ffi, generated, lib, publish, vulkan
from vksteps.binding.wording import suggest

Function = Callable[..., Any]

layers_found: list[str] = []  # by the script's last query


def repair() -> None:
    names.repair()
    results.repair()
    printing.repair()
    vars(generated).update(call=calls.call, build=structs.build, lib=lib)
    publish({name: getattr(generated, name) for name in generated.EXPORTED})
    publish({name: function for name, function in globals().items() if name.startswith("vk")})


def bind(name: str, address: Any) -> Function:
    """Copy a generated function, and give the copy a `lib` that holds just this address."""
    function = getattr(generated, name)
    own_lib = SimpleNamespace(**{name: ffi.cast(f"PFN_{name}", address)})
    scope = {"__name__": generated.__name__, "call": calls.call, "lib": own_lib}
    return FunctionType(function.__code__, scope, argdefs=function.__defaults__)


def _looked_up(name: str, address: Any) -> Function:
    is_known = name in generated.PARAMETERS
    if not address:
        advice = "; is its extension enabled?" if is_known else suggest(name, generated.PARAMETERS)
        raise vulkan.ProcedureNotFoundError(f"{name} was not found{advice}")
    if not is_known:
        core = name.removesuffix("KHR").removesuffix("EXT")
        advice = f"; call vk.{core}" if core in generated.EXPORTED else ""
        raise vulkan.ExtensionNotSupportedError(f"the binding cannot look up {name}{advice}")
    return globals().get(name) or bind(name, address)


# Each function from here on takes the place of the generated one of the same name.


def vkGetInstanceProcAddr(instance: Any, pName: str) -> Function:
    return _looked_up(pName, generated.vkGetInstanceProcAddr(instance, pName))


def vkGetDeviceProcAddr(device: Any, pName: str) -> Function:
    return _looked_up(pName, generated.vkGetDeviceProcAddr(device, pName))


def vkEnumerateInstanceLayerProperties(pPropertyCount: Any = None, pProperties: Any = None) -> Any:
    layers = generated.vkEnumerateInstanceLayerProperties(pPropertyCount, pProperties)
    if pPropertyCount is None:
        layers_found[:] = [each.layerName for each in layers]
    return layers


def vkFreeMemory(device: Any, memory: Any, pAllocator: Any = None) -> None:
    lifetimes.sizes.pop(memory, None)
    generated.vkFreeMemory(device, memory, pAllocator)


def vkMapMemory(device: Any, memory: Any, offset: int, size: int, flags: int) -> Any:
    if size == vulkan.VK_WHOLE_SIZE:
        if memory not in lifetimes.sizes:
            raise ReferenceError("vkMapMemory: this memory was never allocated, or is freed")
        size = lifetimes.sizes[memory] - offset
    return ffi.buffer(generated.vkMapMemory(device, memory, offset, size, flags), size)


def vkDestroyInstance(instance: Any, pAllocator: Any = None) -> None:
    generated.vkDestroyInstance(instance, pAllocator)
    lifetimes.note_destroyed(instance)


def vkDestroyDevice(device: Any, pAllocator: Any = None) -> None:
    generated.vkDestroyDevice(device, pAllocator)
    lifetimes.note_destroyed(device)


def vkDestroyCommandPool(device: Any, commandPool: Any, pAllocator: Any = None) -> None:
    # First, since another thread may get the same addresses as soon as they are free.
    lifetimes.note_pool_destroyed(device, commandPool)
    generated.vkDestroyCommandPool(device, commandPool, pAllocator)
