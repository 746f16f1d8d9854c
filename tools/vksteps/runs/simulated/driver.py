"""A driver for the loader that passes each call on to the real one, unless a part answers it."""

from collections.abc import Callable, Iterator
import ctypes
import json
import os
import traceback
from typing import Any

from vksteps.binding.library import ffi, lib
from vksteps.binding.printing import structs_by_type
from vksteps.runs.drivers import find_cpu_manifest
from vksteps.runs.simulated.devices import Device

C = Any  # a value as cffi hands it over: a handle, a pointer or a number


def chain(first: C) -> Iterator[C]:
    """Yield a pointer to each struct of a pNext chain, with its own type."""
    link = ffi.cast("VkBaseOutStructure*", first)
    while link:
        yield ffi.cast(structs_by_type().get(link.sType, "VkBaseOutStructure") + "*", link)
        link = link.pNext


def fields(struct: C) -> Iterator[tuple[C, str]]:
    """Yield (owner, name) for each field, including those of the structs inside."""
    for name, field in ffi.typeof(struct).fields:
        if field.type.kind == "struct":
            yield from fields(getattr(struct, name))
        else:
            yield struct, name


def copy(pointer: C, **changes: C) -> C:
    result = ffi.new(ffi.typeof(pointer), pointer[0])
    for name, value in changes.items():
        setattr(result, name, value)
    return result


def answer(items: list[Any], count: C, out: C) -> int:
    """Answer one call of a two-call enumeration."""
    count[0] = min(count[0], len(items)) if out else len(items)
    for index in range(count[0] if out else 0):
        out[index] = items[index]
    return lib.VK_SUCCESS if count[0] == len(items) else lib.VK_INCOMPLETE


def _crash(*error: C) -> None:
    traceback.print_exception(*error)
    os._exit(70)


def _real_entry_point() -> C:
    manifest = find_cpu_manifest()
    assert manifest
    path = json.loads(manifest.read_bytes())["ICD"]["library_path"]
    library = ctypes.CDLL(str(manifest.parent / path) if os.path.dirname(path) else path)
    address = ctypes.cast(library.vk_icdGetInstanceProcAddr, ctypes.c_void_p).value
    return ffi.cast("PFN_vkGetInstanceProcAddr", address)


class Driver:
    """Subclasses answer a call by defining a method of its name. `self.real` is the real driver."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.real = _Real(_real_entry_point())
        self.callbacks: dict[str, C] = {}
        self.entry_point = ffi.callback(
            "PFN_vkGetInstanceProcAddr", self.vkGetInstanceProcAddr, onerror=_crash
        )

    def stand_in(self, name: str, address: C) -> Callable[..., Any] | None:
        """What answers this call in place of the real driver's function at `address`."""
        return getattr(self, name, None) or getattr(self, name.removesuffix("KHR"), None)

    def _offer(self, c_name: C, address: C) -> C:
        name = ffi.string(c_name).decode()
        if not address or not (function := self.stand_in(name, address)):
            return address
        if name not in self.callbacks:
            self.callbacks[name] = ffi.callback(f"PFN_{name}", function, onerror=_crash)
        return ffi.cast("PFN_vkVoidFunction", self.callbacks[name])

    def vkGetInstanceProcAddr(self, instance: C, name: C) -> C:
        return self._offer(name, self.real.look_up(instance, name))

    def vkGetDeviceProcAddr(self, device: C, name: C) -> C:
        return self._offer(name, self.real.vkGetDeviceProcAddr(device, name))

    def vkCreateInstance(self, info: C, allocator: C, instance: C) -> int:
        result = self.real.vkCreateInstance(info, allocator, instance)
        self.real.instance = instance[0]
        return result


class _Real:
    def __init__(self, look_up: C) -> None:
        self.look_up, self.instance = look_up, ffi.NULL

    def __getattr__(self, name: C) -> C:
        function = ffi.cast(f"PFN_{name}", self.look_up(self.instance, name.encode()))
        setattr(self, name, function)
        return function
