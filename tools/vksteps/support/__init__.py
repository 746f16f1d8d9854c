"""What every chapter imports. It makes no Vulkan call.

Importing it repairs the `vulkan` package, so it comes before `import vulkan`.
"""

import sys
from typing import Any

from vksteps.assets.pictures import (
    load_light,
    load_picture,
    prepare_levels,
    save_picture,
    spare_name,
)
from vksteps.binding.functions import repair
from vksteps.runtime import debugging, interrupts
from vksteps.runtime.arguments import input_file, output_file, positive, size
from vksteps.runtime.errors import Failure, ModelError, PictureError, ShaderError, WriteError
from vksteps.runtime.failures import explain_failures
from vksteps.runtime.shaders import compile_shader, read_shader
from vksteps.runtime.validation import report_missing_layer, report_problem

__all__ = [
    "Failure",
    "Handle",
    "ModelError",
    "PictureError",
    "ShaderError",
    "Struct",
    "WriteError",
    "compile_shader",
    "explain_failures",
    "input_file",
    "interrupts",
    "load_light",
    "load_picture",
    "output_file",
    "positive",
    "prepare_levels",
    "read_shader",
    "report_missing_layer",
    "report_problem",
    "save_picture",
    "size",
    "spare_name",
]

# For a value of no single type, where vk.VkBuffer and its like will not do.
Handle = Any  # a Vulkan or GLFW object
Struct = Any  # a Vulkan struct

repair()
debugging.install()
sys.modules[f"{__name__}.interrupts"] = interrupts  # one module, so that PATIENCE can be set
