"""The doctor's experiments: python -m vksteps.doctor.probes NAME

Each runs in a process of its own, since a broken driver takes the process with it. It prints what
it found as one line of JSON, or exits with the cause.
"""

from collections.abc import Callable
from importlib import import_module, metadata
import json
from pathlib import Path
import subprocess
import sys
from typing import Any

from vksteps.paths import find_program

LAYER = "VK_LAYER_KHRONOS_validation"
Found = dict[str, Any]


def load_vulkan() -> Any:
    import_module("vksteps.support")  # repairs the binding, and explains a missing loader
    return import_module("vulkan")


def split_version(version: int) -> list[int]:
    return [version >> 22 & 0x7F, version >> 12 & 0x3FF, version & 0xFFF]


def loaded_file(name: str) -> str:
    """Return which copy of a library this process has loaded. Only Linux tells."""
    maps = Path("/proc/self/maps")
    lines = maps.read_text(errors="replace").splitlines() if maps.exists() else []
    return next((line.split(maxsplit=5)[5] for line in lines if f"/{name}." in line), "")


def create_instance(vk: Any, extensions: list[str], **fields: Any) -> Any:
    portability = "VK_KHR_portability_enumeration"
    if any(e.extensionName == portability for e in vk.vkEnumerateInstanceExtensionProperties(None)):
        extensions = [*extensions, portability]
        fields["flags"] = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
    fields.setdefault("pApplicationInfo", vk.VkApplicationInfo(apiVersion=vk.VK_API_VERSION_1_3))
    info = vk.VkInstanceCreateInfo(ppEnabledExtensionNames=extensions, **fields)
    return vk.vkCreateInstance(info, None)


def packages() -> Found:
    for module in ("cffi", "numpy", "PIL.Image"):
        import_module(module)
    return {name: metadata.version(name) for name in ("vulkan", "numpy", "glfw")}


def loader() -> Found:
    vk = load_vulkan()
    try:
        version = split_version(vk.vkEnumerateInstanceVersion())
    except AttributeError:  # the call came with 1.1
        version = [1, 0, 0]
    return {"version": version, "file": loaded_file("libvulkan")}


def devices() -> Found:
    vk = load_vulkan()
    found = []
    for physical in vk.vkEnumeratePhysicalDevices(create_instance(vk, [])):
        properties = vk.vkGetPhysicalDeviceProperties(physical)
        # A driver may list a device and still fail to open it.
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])
        device = vk.vkCreateDevice(physical, vk.VkDeviceCreateInfo(pQueueCreateInfos=[queue]), None)
        vk.vkDestroyDevice(device, None)
        cpu = properties.deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_CPU
        version = split_version(properties.apiVersion)
        found.append({"name": properties.deviceName, "version": version, "cpu": cpu})
    return {"devices": found}


def layer() -> Found:
    """Make a harmless mistake, and see whether the layer reports it."""
    vk = load_vulkan()
    listed = [each for each in vk.vkEnumerateInstanceLayerProperties() if each.layerName == LAYER]
    if not listed:
        sys.exit("It was not found, so mistakes would go unreported.")
    messages = []

    def on_message(severity: int, kinds: int, data: Any, user_data: Any) -> int:
        messages.append(severity)
        return 0

    messenger = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=on_message,
    )
    mistake = vk.VkApplicationInfo(sType=vk.VK_STRUCTURE_TYPE_SUBMIT_INFO)
    fields = {"ppEnabledLayerNames": [LAYER], "pNext": messenger, "pApplicationInfo": mistake}
    import_module("numpy")  # as in the chapters: it may load a C++ library too old for the layer
    try:
        create_instance(vk, ["VK_EXT_debug_utils"], **fields)
    except vk.VkErrorLayerNotPresent:
        sys.exit("It is listed, but its library does not load.")
    if not messages:
        sys.exit("It loads, but let a planted mistake pass. Are its settings overridden?")
    file = loaded_file("libVkLayer_khronos_validation")
    return {"version": split_version(listed[0].specVersion), "file": file}


def compiler() -> Found:
    glslc = find_program("glslc")
    if glslc is None:
        sys.exit("glslc was not found.")
    command = [glslc, "--target-env=vulkan1.2", "-fshader-stage=comp", "-o", "-", "-"]
    result = subprocess.run(command, input=b"#version 460\nvoid main() {}\n", capture_output=True)
    if result.returncode or not result.stdout:
        reason = " ".join(result.stderr.decode(errors="replace").split())
        sys.exit(f"{glslc} cannot compile an empty shader. {reason}")
    return {"file": glslc}


def glfw_version() -> Found:
    import glfw

    return {"version": glfw.get_version()}


def window() -> Found:
    vk = load_vulkan()
    import glfw

    glfw.ERROR_REPORTING = "raise"
    glfw.init()
    glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)
    glfw.window_hint(glfw.VISIBLE, False)
    hidden = glfw.create_window(64, 64, "vksteps doctor", None, None)
    instance = create_instance(vk, glfw.get_required_instance_extensions())
    surface = vk.ffi.new("VkSurfaceKHR*")
    if glfw.create_window_surface(instance, hidden, None, surface) != vk.VK_SUCCESS:
        sys.exit("The window opened, but Vulkan cannot make a surface for it.")
    supports = vk.vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceSurfaceSupportKHR")
    names = []
    for physical in vk.vkEnumeratePhysicalDevices(instance):
        families = range(len(vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)))
        if any(supports(physical, family, surface[0]) for family in families):
            names.append(vk.vkGetPhysicalDeviceProperties(physical).deviceName)
    return {"devices": names}


PROBES: dict[str, Callable[[], Found]] = {
    probe.__name__: probe
    for probe in (packages, loader, devices, layer, compiler, glfw_version, window)
}

if __name__ == "__main__":
    try:
        print(f"\n{json.dumps(PROBES[sys.argv[1]]())}", flush=True)
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or repr(error))
