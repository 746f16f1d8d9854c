"""What to do when a part of the Vulkan stack is missing, on this system and with this install."""

import os
import sys

from vksteps.paths import IS_CLONE, IS_SHIPPED, ROOT, find_program

# The packages of Debian and Ubuntu, of Fedora, and of Arch.
_INSTALLERS = ("apt install", "dnf install", "pacman -S")
_PACKAGES = {
    "loader": ("libvulkan1", "vulkan-loader", "vulkan-icd-loader"),
    "driver": ("mesa-vulkan-drivers", "mesa-vulkan-drivers", "vulkan-swrast"),
    "layer": ("vulkan-validationlayers", "vulkan-validation-layers", "vulkan-validation-layers"),
    "compiler": ("glslc", "glslc", "shaderc"),
}
_SDK = "install the Vulkan SDK from vulkan.lunarg.com"
_GPU_DRIVER = "install your graphics card's current driver"
# Variables that narrow the loader's search, and so can hide a part that is installed.
_OVERRIDES = {
    "driver": (
        "VK_DRIVER_FILES",
        "VK_ICD_FILENAMES",
        "VK_LOADER_DRIVERS_SELECT",
        "VK_LOADER_DRIVERS_DISABLE",
    ),
    "layer": ("VK_LAYER_PATH", "VK_LOADER_LAYERS_DISABLE"),
}


def remedy(part: str) -> str:
    """Return the fix for a missing loader, driver, layer, compiler, slang, display or package."""
    overrides = [name for name in _OVERRIDES.get(part, ()) if name in os.environ]
    fixes = [f"unset {' and '.join(overrides)}"] if overrides else []
    fixes += _shipped_fixes(part) if IS_SHIPPED else _fixes(part)
    return f"To fix it, {', or '.join(fixes)}."


def _shipped_fixes(part: str) -> list[str]:
    """For someone who has a reader's project, and not the book."""
    if part in ("loader", "driver"):
        system = {"win32": [], "darwin": [_SDK]}.get(sys.platform, [_install(part)])
        return [_GPU_DRIVER, *system]
    fixes = {"display": "run it on a desktop", "layer": "run it with `python -O`, which needs none"}
    return [fixes.get(part, "run `python -m pip install -r requirements.txt`")]


def _fixes(part: str) -> list[str]:
    # Not at the top, as they would slow each script's start.
    from vksteps.setup.packages import SLANG, has_slang_wheel
    from vksteps.setup.places import IN_USE

    if part == "slang":
        wheel = f"run `python -m pip install --no-deps {SLANG}` with {sys.executable}"
        return [*([wheel] if has_slang_wheel() else []), f"{_SDK} and put its slangc on the PATH"]
    if part == "display":
        return ["run it on a desktop or with `vksteps run DIR`", "pass --output picture.png"]
    bundled = _bundled_fix()
    if part == "package":
        clone = f"run `pip install -r requirements.txt` in {ROOT}"
        return [bundled] if IN_USE else [bundled, clone if IS_CLONE else "install vksteps again"]
    if sys.platform == "darwin":
        return [bundled, f"{_SDK} and source its setup-env.sh"]
    if sys.platform != "win32":
        return [bundled, _install(part), *([_GPU_DRIVER] if part == "driver" else [])]
    fixes = [bundled, _GPU_DRIVER if part in ("loader", "driver") else _SDK]
    if IN_USE and part in _OVERRIDES:  # the loader ignores an administrator's variables
        return ["use a terminal that is not an administrator's", *fixes]
    return fixes


def _bundled_fix() -> str:
    from vksteps.setup.places import IN_USE, PREFIX, PYTHON, STATE

    setup = "`vksteps setup`" if find_program("vksteps") else "`python -m vksteps setup`"
    if IN_USE and IS_CLONE:  # the command goes with the environment
        make = "make" if find_program("make") else "python3 tools/make.py"
        make = "py tools\\make.py" if sys.platform == "win32" else make
        setup = f"`{make} setup` in {ROOT}"
    if IN_USE:
        return f"delete {PREFIX} and run {setup}"
    is_built = (STATE / "finish.stamp").exists()
    return f"use the book's Python, {PYTHON}, as {setup} explains" if is_built else f"run {setup}"


def _install(part: str) -> str:
    for installer, package in zip(_INSTALLERS, _PACKAGES[part], strict=True):
        if os.path.exists(f"/usr/bin/{installer.split()[0]}"):
            return f"run `sudo {installer} {package}`"
    return f"install your distribution's equivalent of Debian's {_PACKAGES[part][0]}"
