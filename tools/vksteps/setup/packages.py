"""What goes into the environment, for each purpose: to read, to test and to bench."""

import platform
import sys

# The library that installs conda packages. Python 3.9, which macOS ships, needs an older one.
RATTLER = "py-rattler==0.30.0" if sys.version_info >= (3, 10) else "py-rattler==0.25.0"

REQUIREMENTS = {
    "read": "requirements.txt",
    "test": "requirements-test.txt",
    "bench": "requirements-bench.txt",
}

_LAYER = "vulkan-validation-layers=1.4.341"
_READ = [
    "python=3.12",
    "pip",
    "libvulkan-loader=1.4.357",
    _LAYER,
    "mesa-lavapipe=26.2",
    "shaderc=2026.3",
]
# A virtual screen, and the libraries that GLFW opens to put a window on it.
_READ_LINUX = [
    "xorg-xvfb-server=21.1",
    "xorg-libxcursor",
    "xorg-libxi",
    "xorg-libxinerama",
    "xorg-libxrandr",
]
_READ_MACOS = ["moltenvk>=1.3"]  # the first with Vulkan 1.3

_TEST = ["firefox", "geckodriver", "actionlint"]
# Firefox needs the last four, even when headless, and does not say so itself.
_TEST_LINUX = ["xdotool", "gtk3", "alsa-lib", "dbus", "xorg-libxcomposite"]


def conda_packages(purposes: list[str]) -> list[str]:
    """Return the conda-forge packages for these purposes on this kind of computer."""
    system = platform.system()
    packages = _READ + {"Linux": _READ_LINUX, "Darwin": _READ_MACOS}.get(system, [])
    if system == "Linux" and platform.machine() != "x86_64":
        packages.remove(_LAYER)  # conda-forge has no build; the loader finds the system's
    if "test" in purposes:
        packages += _TEST + (_TEST_LINUX if system == "Linux" else [])
    return packages
