"""Load the `vulkan` package, which loads the Vulkan loader, and what was generated for it."""

from importlib import import_module
import sys
from types import ModuleType
from typing import Any

from vksteps.binding import generator
from vksteps.remedies import remedy

try:
    vulkan: Any = import_module("vulkan")
except OSError:
    sys.exit(f"The Vulkan loader was not found. {remedy('loader')}")


def _load_generated() -> Any:
    name = "vksteps.binding.generated"
    try:
        generator.update()
    except OSError:  # out of date, in a folder that cannot be written: slow, but right
        module = ModuleType(name)
        module.__file__ = str(generator.MODULE)
        exec(compile(generator.generate()[generator.MODULE], "<generated>", "exec"), vars(module))
        return module
    return import_module(name)


ffi, lib = vulkan.ffi, vulkan.lib
generated = _load_generated()


def publish(names: dict[str, Any]) -> None:
    vars(vulkan).update(names)
