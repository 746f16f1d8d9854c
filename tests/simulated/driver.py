"""A driver for the loader that passes each call on to the real one, unless a part answers it."""

import ctypes
import json
import os
from pathlib import Path
import sys
import traceback

from vksteps.binding.library import ffi, generated, lib

STRUCT_NAMES = {value: name for name, value in generated.STRUCTURE_TYPES.items()}


def chain(first):
    """Yield a pointer to each struct of a pNext chain, with its own type."""
    link = ffi.cast("VkBaseOutStructure*", first)
    while link:
        yield ffi.cast(STRUCT_NAMES.get(link.sType, "VkBaseOutStructure") + "*", link)
        link = link.pNext


def fields(struct):
    """Yield (owner, name, type) for each field, including those of the structs inside."""
    for name, field in ffi.typeof(struct).fields:
        if field.type.kind == "struct":
            yield from fields(getattr(struct, name))
        else:
            yield struct, name, field.type


def copy(pointer, **changes):
    result = ffi.new(ffi.typeof(pointer), pointer[0])
    for name, value in changes.items():
        setattr(result, name, value)
    return result


def answer(items, count, out):
    """Answer one call of a two-call enumeration."""
    count[0] = min(count[0], len(items)) if out else len(items)
    for index in range(count[0] if out else 0):
        out[index] = items[index]
    return lib.VK_SUCCESS if count[0] == len(items) else lib.VK_INCOMPLETE


def _crash(*error):
    traceback.print_exception(*error)
    os._exit(70)


def _real_entry_point():
    bundled = Path(sys.prefix, "share/vulkan/icd.d").glob("lvp_icd*.json")
    manifest = Path(os.environ.get("VK_DRIVER_FILES") or next(bundled))
    library = ctypes.CDLL(json.loads(manifest.read_text())["ICD"]["library_path"])
    address = ctypes.cast(library.vk_icdGetInstanceProcAddr, ctypes.c_void_p).value
    return ffi.cast("PFN_vkGetInstanceProcAddr", address)


class Driver:
    """Subclasses answer a call by defining a method of its name. `self.real` is the real driver."""

    def __init__(self, device, faults):
        self.device, self.faults = device, faults
        self.real = _Real(_real_entry_point())
        self.callbacks = {}
        self.entry_point = ffi.callback(
            "PFN_vkGetInstanceProcAddr", self.vkGetInstanceProcAddr, onerror=_crash
        )

    def _offer(self, c_name, address):
        name = ffi.string(c_name).decode()
        own = getattr(self, name, None) or getattr(self, name.removesuffix("KHR"), None)
        if not address or not (own or self.faults.watches(name)):
            return address
        if name not in self.callbacks:
            function = self.faults.wrap(name, own or ffi.cast(f"PFN_{name}", address))
            self.callbacks[name] = ffi.callback(f"PFN_{name}", function, onerror=_crash)
        return ffi.cast("PFN_vkVoidFunction", self.callbacks[name])

    def vkGetInstanceProcAddr(self, instance, name):
        return self._offer(name, self.real.look_up(instance, name))

    def vkGetDeviceProcAddr(self, device, name):
        return self._offer(name, self.real.vkGetDeviceProcAddr(device, name))

    def vkCreateInstance(self, info, allocator, instance):
        result = self.real.vkCreateInstance(info, allocator, instance)
        self.real.instance = instance[0]
        return result


class _Real:
    def __init__(self, look_up):
        self.look_up, self.instance = look_up, ffi.NULL

    def __getattr__(self, name):
        function = ffi.cast(f"PFN_{name}", self.look_up(self.instance, name.encode()))
        setattr(self, name, function)
        return function
