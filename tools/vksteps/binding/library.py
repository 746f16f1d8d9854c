"""Load the `vulkan` package, which loads the Vulkan loader."""

import sys

from vksteps.remedies import remedy

try:
    import vulkan
    from vulkan import _vulkan as generated
except OSError:
    sys.exit(f"The Vulkan loader was not found. {remedy('loader')}")

__all__ = ["ffi", "generated", "lib", "publish", "vulkan"]

ffi = generated.ffi
lib = generated.lib


def publish(names: dict[str, object]) -> None:
    """Define names both for scripts and for the generated code behind them."""
    vars(vulkan).update(names)
    vars(generated).update(names)
