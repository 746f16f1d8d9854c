"""Remember the destroyed instances, devices and command buffers, and each allocation's size.

The loader follows the first handle of each call to find the driver. If that handle is dead or
null, the process crashes before the validation layer can say a word.
"""

from typing import Any

from vksteps.binding.library import ffi
from vksteps.binding.signatures import Member

# Each with its type, since another kind of object may get the same address.
unusable: dict[Any, Any] = {None: None, 0: None, ffi.NULL: None}
_pools: dict[Any, tuple[Any, Any]] = {}  # the device and pool of each living command buffer
instances: dict[Any, Any] = {}  # of each physical device and device
sizes: dict[Any, int] = {}  # vkMapMemory returns a buffer with a length, also for VK_WHOLE_SIZE


def note_created(call: str, arguments: list[Any]) -> None:
    """The arguments are as C had them, so it does not matter how the script spelt them."""
    if call in ("vkCreateInstance", "vkCreateDevice"):
        unusable.pop(arguments[-1][0], None)
        if call == "vkCreateDevice":
            instances[arguments[-1][0]] = instances.get(arguments[0])
    elif call == "vkEnumeratePhysicalDevices" and arguments[2]:
        instance, count, physicals = arguments
        instances.update(dict.fromkeys(physicals[0 : count[0]], instance))
    elif call.startswith("vkEnumeratePhysicalDeviceGroups") and arguments[2]:
        instance, count, groups = arguments
        for group in groups[0 : count[0]]:
            instances.update(dict.fromkeys(group.physicalDevices, instance))
    elif call == "vkAllocateCommandBuffers":
        device, info, buffers = arguments
        for buffer in buffers[0 : info[0].commandBufferCount]:
            unusable.pop(buffer, None)
            _pools[buffer] = device, info[0].commandPool
    elif call == "vkAllocateMemory":
        _, info, _, memory = arguments
        sizes[memory[0]] = info[0].allocationSize


def note_destroyed(handle: Any) -> None:
    if handle:
        unusable[handle] = ffi.typeof(handle)
        _pools.pop(handle, None)


def note_pool_destroyed(device: Any, pool: Any) -> None:
    for buffer, home in _pools.copy().items():
        if home == (device, pool):
            note_destroyed(buffer)


def check(handle: Any, call: str, parameter: Member) -> None:
    if not handle:
        if not parameter.optional:
            raise TypeError(f"{call}: {parameter.name} is None. Is a `return` missing?")
    elif unusable.get(handle) is ffi.typeof(handle):
        if ffi.typeof(handle) is ffi.typeof("VkCommandBuffer"):
            what, hint = "command buffer", "Is the line indented inside its `with` block?"
        else:
            what = "device" if ffi.typeof(handle) is ffi.typeof("VkDevice") else "instance"
            hint = "Look for stack.callback(destroy(x)), or a line after the end of its `with`."
        raise ReferenceError(f"{call}: this {what} is already destroyed. {hint}")
