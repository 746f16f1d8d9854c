"""Give every constant and macro its name and value from the specification."""

from functools import cache
from typing import Any

from vksteps.binding.library import generated, lib, publish, vulkan


def VK_MAKE_API_VERSION(variant: int, major: int, minor: int, patch: int) -> int:
    return variant << 29 | major << 22 | minor << 12 | patch


_FROM_THE_HEADER = {
    "VK_MAKE_API_VERSION": VK_MAKE_API_VERSION,
    "VK_API_VERSION_VARIANT": lambda version: version >> 29,
    "VK_API_VERSION_MAJOR": lambda version: version >> 22 & 0x7F,
    "VK_API_VERSION_MINOR": lambda version: version >> 12 & 0x3FF,
    "VK_API_VERSION_PATCH": lambda version: version & 0xFFF,
    **{f"VK_API_VERSION_1_{minor}": VK_MAKE_API_VERSION(0, 1, minor, 0) for minor in range(5)},
    "VK_HEADER_VERSION": 275,
    "VK_HEADER_VERSION_COMPLETE": VK_MAKE_API_VERSION(0, 1, 3, 275),
    "VK_WHOLE_SIZE": 2**64 - 1,
}
# The package also carries the C header's enums, and has those right.
_ENUMS = {name: getattr(lib, name) for name in dir(lib) if name[0] == "V"}
# The `sType` of each struct, by its name in upper case and without the `Vk`.
STRUCTURE_TYPES = {
    name.removeprefix("VK_STRUCTURE_TYPE_").replace("_", ""): value
    for name, value in _ENUMS.items()
    if "_STRUCTURE_TYPE_" in name
}


def repair() -> None:
    publish(_ENUMS)
    publish(_FROM_THE_HEADER)
    names = vars(vulkan)
    unset = [name for name, value in names.items() if value is None and name.startswith("VK_")]
    for name in [*unset, "VK_ERROR_VALIDATION_FAILED"]:  # that one has lost its sign
        del names[name]
    names["__getattr__"] = _look_up

    # Each constructor captured its default sType before the constants were repaired.
    for name, constructor in vars(generated).items():
        if name[:2] == "Vk" and (value := STRUCTURE_TYPES.get(name[2:].upper())):
            constructor.__defaults__ = (value, *constructor.__defaults__[1:])


def _look_up(name: str) -> Any:
    """Find a constant that the package lacks, such as one of Vulkan 1.4, in the registry."""
    if name.startswith("VK_"):
        for candidate in (name, name.removesuffix("_KHR"), name.removesuffix("_EXT")):
            if candidate in _registry():
                return _registry()[candidate]
    raise AttributeError(f"module 'vulkan' has no attribute {name!r}", name=name, obj=vulkan)


@cache
def _registry() -> dict[str, Any]:
    from vulkan_object import get_vulkan_object  # slow, and rarely needed

    registry = get_vulkan_object()
    members: list[Any] = [each for enum in registry.enums.values() for each in enum.fields]
    members += [each for bitmask in registry.bitmasks.values() for each in bitmask.flags]
    values = {name: each.value for each in members for name in (each.name, *each.aliases)}
    return values | {name: constant.value for name, constant in registry.constants.items()}
