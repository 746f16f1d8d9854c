"""Give a call's arguments and their values the names that the specification uses."""

from collections.abc import Callable
from functools import partial
from typing import Any

from vksteps.runs.trace import LAYER_SETTINGS
from vksteps.tutor.facts import AFTER, ALIVE, WHOLE_SIZE, Path


def describe_field(call: str, path: Path) -> tuple[str, Callable[[Any], str]]:
    """The way to an argument as C would write it, and a function that shows a value of it."""
    from vulkan_object import get_vulkan_object

    if path in (AFTER, ALIVE):
        return str(path[0]), lambda value: str(value or "none")
    if path[0] == LAYER_SETTINGS:
        return f'os.environ["{path[1]}"]', lambda value: repr(value) if value else "not set"
    registry = get_vulkan_object()
    members: list[Any] = registry.commands[call].params if call in registry.commands else []
    text = kind = ""
    for before, part in zip(("", *path), path, strict=False):
        if isinstance(part, str):
            text += f".{part}"
            kind = next((member.type for member in members if member.name == part), "")
        elif before == "pNext":
            structure_type = _show("VkStructureType", part)
            kind = next(
                (s.name for s in registry.structs.values() if s.sType == structure_type), ""
            )
            text += f"({kind})"
        else:
            text += f"[{part}]"
        members = registry.structs[kind].members if kind in registry.structs else []
    return text[1:], partial(_show, "version" if path[-1] == "apiVersion" else kind)


def _show(kind: str, value: Any) -> str:
    from vulkan_object import get_vulkan_object

    registry = get_vulkan_object()
    if isinstance(value, frozenset):
        return ", ".join(sorted(_show(kind, item) for item in value))
    if isinstance(value, str):
        return {"chained": "this struct in the chain", "address": "a function"}.get(value, value)
    if value is None and (kind in registry.structs or kind == "char" or kind.startswith("PFN")):
        return "none"
    value = value or 0
    if isinstance(value, float):
        return f"{value:g}"
    if kind == "version":
        return f"Vulkan {value >> 22}.{value >> 12 & 0x3FF}"
    if kind == "VkBool32":
        return str(bool(value))
    if kind in registry.enums:
        return next((f.name for f in registry.enums[kind].fields if f.value == value), str(value))
    bitmask = registry.flags[kind].bitmaskName if kind in registry.flags else kind
    if bitmask in registry.bitmasks and value:
        names = {flag.value: flag.name for flag in reversed(registry.bitmasks[bitmask].flags)}
        bits = [1 << bit for bit in range(64) if value >> bit & 1]
        return " | ".join(names.get(bit, hex(bit)) for bit in bits)
    return "VK_WHOLE_SIZE" if value == WHOLE_SIZE else str(value)
