"""What goes into the environment for each purpose, and which systems can have it."""

import platform
import sys
import sysconfig

from vksteps.setup.progress import SetupError

# The library that installs conda packages. Python 3.9, which macOS ships, needs an older one.
RATTLER = "py-rattler==0.30.0" if sys.version_info >= (3, 10) else "py-rattler==0.25.0"
PYTHON_VERSION = "3.12"
REQUIREMENTS = {
    "read": "requirements.txt",
    "test": "requirements-test.txt",
    "bench": "requirements-bench.txt",
}
# Only for its slangc, which chapter 25 needs; so it comes without its dependency, PyTorch.
SLANG = "slangtorch==1.3.22"
EPUB_READER = "epubjs@0.3.93"  # for the tests; only npm has it, which comes with nodejs
OWN_SDK = """Instead, install a Vulkan 1.3 driver, the validation layer and glslc from your
system's packages or the Vulkan SDK, and vksteps with pip. `vksteps doctor` then checks them."""
_NEEDS_X64 = """Windows on Arm has no builds of the Vulkan stack or GLFW, nor has a 32-bit Python.
Install the "64-bit" Python from python.org, which Windows 11 runs on Arm too, and use that."""

_EVERYWHERE = [f"python={PYTHON_VERSION}", "pip", "libvulkan-loader=1.4.357", "shaderc=2026.3"]
_LAYER = "vulkan-validation-layers=1.4.341"
_LAVAPIPE = "mesa-lavapipe=26.2"
_MOLTENVK = "moltenvk>=1.3"  # the first with Vulkan 1.3
_X11 = ["xorg-libxcursor", "xorg-libxi", "xorg-libxinerama", "xorg-libxrandr"]  # GLFW opens these
_TEST = ["actionlint", "xorg-xvfb-server=21.1", "xdotool", "firefox", "geckodriver", "nodejs"]
_TEST += ["vulkan-headers=1.3"]  # for the C program; none of 1.4 goes with the loader
_FIREFOX_NEEDS = ["gtk3", "alsa-lib", "dbus", "xorg-libxcomposite"]  # and does not say so itself
_DARWIN_OF_MACOS = {14: 23, 15: 24}  # an old Python takes every recent macOS for 10.16


def can_run_tests() -> bool:
    return (platform.system(), platform.machine()) == ("Linux", "x86_64")


def has_slang_wheel() -> bool:
    if platform.system() == "Windows":
        return sysconfig.get_platform() == "win-amd64"
    # Whatever its tag says, the x86-64 one needs GCC 11's C++ library, which came with glibc 2.34.
    oldest = {"x86_64": [2, 34], "aarch64": [2, 28]}.get(platform.machine())
    return oldest is not None and _glibc() >= oldest


def _glibc() -> list[int]:
    libc, version = platform.libc_ver()
    return [*map(int, version.split(".")[:2])] if libc == "glibc" else []


def conda_packages(purposes: list[str]) -> list[str]:
    """Return the conda-forge packages that this computer can have for these purposes."""
    system, machine = platform.system(), platform.machine()
    if system == "Darwin":
        darwin = int(platform.release().partition(".")[0])
        if darwin < _DARWIN_OF_MACOS[14]:
            raise SetupError(f"Set-up needs macOS 14 or later, and this is older.\n{OWN_SDK}")
        cpu_driver = [_LAVAPIPE] if darwin >= _DARWIN_OF_MACOS[15] else []
        return [*_EVERYWHERE, _LAYER, _MOLTENVK, *cpu_driver]
    if system == "Windows":
        if sysconfig.get_platform() != "win-amd64":
            raise SetupError(_NEEDS_X64)
        return [*_EVERYWHERE, _LAYER, _LAVAPIPE]
    if system != "Linux" or machine not in ("x86_64", "aarch64"):
        raise SetupError(f"conda-forge has no Vulkan stack for {system} on {machine}.\n{OWN_SDK}")
    if _glibc() < [2, 28]:  # as the wheels need
        libc, version = platform.libc_ver()
        found = f"glibc {version}" if libc == "glibc" else "another C library, such as musl"
        raise SetupError(f"Set-up needs glibc 2.28 or later, and this has {found}.\n{OWN_SDK}")
    layer = [_LAYER] if machine == "x86_64" else []  # on Arm, the loader finds the system's
    tests = [*_TEST, *_FIREFOX_NEEDS] if "test" in purposes and can_run_tests() else []
    return [*_EVERYWHERE, *layer, _LAVAPIPE, *_X11, *tests]
