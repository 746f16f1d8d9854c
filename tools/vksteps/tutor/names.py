"""Give an argument's value the name that the specification uses."""

from collections.abc import Callable
from functools import partial
from typing import Any


def describe_field(call: str, path: tuple[str, ...]) -> Callable[[float], str]:
    """Return a function that shows a value of the field at the end of `path`."""
    from vulkan_object import get_vulkan_object

    registry, kind = get_vulkan_object(), ""
    members: list[Any] = registry.commands[call].params if call in registry.commands else []
    for name in path:
        kind = next((member.type for member in members if member.name == name), "")
        members = registry.structs[kind].members if kind in registry.structs else []
    return partial(_show, registry, kind)


def _show(registry: Any, kind: str, value: float) -> str:
    if kind == "VkBool32":
        return str(bool(value))
    if kind in registry.enums:
        return next((f.name for f in registry.enums[kind].fields if f.value == value), str(value))
    bitmask = registry.flags[kind].bitmaskName if kind in registry.flags else kind
    if bitmask in registry.bitmasks and value:
        names = {flag.value: flag.name for flag in reversed(registry.bitmasks[bitmask].flags)}
        bits = [1 << bit for bit in range(64) if int(value) >> bit & 1]
        return " | ".join(names.get(bit, hex(bit)) for bit in bits)
    return f"{value:g}"
