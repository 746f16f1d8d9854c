"""Look at every device, choose the best one, and get a queue on it."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
import os

from vksteps import support
from vksteps.support import Failure, Handle, Struct
import vulkan as vk

VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"


def on_message(
    severity: int, kinds: int, data: vk.VkDebugUtilsMessengerCallbackDataEXT, user_data: Handle
) -> int:
    support.report_problem(vk.ffi.string(data.pMessage).decode(errors="replace"))
    return vk.VK_FALSE  # let the call go ahead, as it would without the layer


def describe_messenger() -> vk.VkDebugUtilsMessengerCreateInfoEXT:
    return vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=on_message,
    )


def create_messenger(stack: ExitStack, instance: vk.VkInstance) -> None:
    create = vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")
    destroy = vk.vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT")
    messenger = create(instance, describe_messenger(), None)
    stack.callback(destroy, instance, messenger, None)


def create_instance(stack: ExitStack, extensions: list[str]) -> vk.VkInstance:
    if vk.vkEnumerateInstanceVersion() < vk.VK_API_VERSION_1_3:
        raise Failure("The Vulkan loader is older than 1.3. Update your graphics driver.")
    flags = 0
    offered = [each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)]
    if "VK_KHR_portability_enumeration" in offered:
        extensions = [*extensions, "VK_KHR_portability_enumeration"]
        flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
    layers: list[str] = []
    chain = None
    installed = [each.layerName for each in vk.vkEnumerateInstanceLayerProperties()]
    if __debug__ and VALIDATION_LAYER in installed:
        layers = [VALIDATION_LAYER]
        extensions = [*extensions, "VK_EXT_debug_utils", "VK_EXT_validation_features"]
        checks = [vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
        chain = vk.VkValidationFeaturesEXT(
            pEnabledValidationFeatures=checks, pNext=describe_messenger()
        )
        os.environ.setdefault("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1")  # shaders too
    elif __debug__:
        support.report_missing_layer()
    application = vk.VkApplicationInfo(pApplicationName="vksteps", apiVersion=vk.VK_API_VERSION_1_3)
    info = vk.VkInstanceCreateInfo(
        pNext=chain,
        flags=flags,
        pApplicationInfo=application,
        ppEnabledLayerNames=layers,
        ppEnabledExtensionNames=extensions,
    )
    instance = vk.vkCreateInstance(info, None)
    stack.callback(vk.vkDestroyInstance, instance, None)
    if layers:
        create_messenger(stack, instance)
    return instance


DEVICE_TYPES = {  # usually the fastest first
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: "virtual GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "CPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER: "other",
}


def find_queue_families(physical: vk.VkPhysicalDevice, work: int) -> list[int]:
    families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
    return [index for index, family in enumerate(families) if family.queueFlags & work == work]


def list_extensions(physical: vk.VkPhysicalDevice) -> list[str]:
    return [each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(physical, None)]


def find_flaw(physical: vk.VkPhysicalDevice, work: int) -> str | None:
    if vk.vkGetPhysicalDeviceProperties(physical).apiVersion < vk.VK_API_VERSION_1_3:
        return "older than Vulkan 1.3; a newer driver may help"
    if not find_queue_families(physical, work):
        return "no queue family for this kind of work"
    return None


def choose_device(
    instance: vk.VkInstance, wanted: str, judge: Callable[[vk.VkPhysicalDevice], str | None]
) -> vk.VkPhysicalDevice:
    """Return the best device that matches `wanted` and in which `judge` finds no flaw."""
    by_index = wanted.isdecimal() and len(wanted) < 3  # "4090" is part of a name
    candidates, listing = [], ""
    for index, physical in enumerate(vk.vkEnumeratePhysicalDevices(instance)):
        properties = vk.vkGetPhysicalDeviceProperties(physical)
        name, flaw = properties.deviceName, judge(physical)
        listing += f"\n  {index}: {name}: {flaw or 'suitable'}"
        matches = int(wanted) == index if by_index else wanted.lower() in name.lower()
        if matches and not flaw:
            rank = list(DEVICE_TYPES).index(properties.deviceType), -properties.apiVersion
            candidates.append((rank, index, name, physical))
    if not candidates:
        which = f" matches {wanted!r}" if wanted else ""
        raise Failure(f"No suitable device{which}. There are:{listing}")
    _, index, name, physical = min(candidates)
    print(f"Using device {index}: {name}")
    return physical


@dataclass
class Gpu:
    physical: vk.VkPhysicalDevice
    limits: vk.VkPhysicalDeviceLimits
    device: vk.VkDevice
    family: int
    queue: vk.VkQueue


def create_device(
    stack: ExitStack,
    physical: vk.VkPhysicalDevice,
    family: int,
    extensions: list[str],
    features: Struct,
) -> Gpu:
    if "VK_KHR_portability_subset" in list_extensions(physical):
        extensions = [*extensions, "VK_KHR_portability_subset"]
    queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])]
    info = vk.VkDeviceCreateInfo(
        pNext=features, pQueueCreateInfos=queues, ppEnabledExtensionNames=extensions
    )
    device = vk.vkCreateDevice(physical, info, None)
    stack.callback(vk.vkDestroyDevice, device, None)
    limits = vk.vkGetPhysicalDeviceProperties(physical).limits
    return Gpu(physical, limits, device, family, vk.vkGetDeviceQueue(device, family, 0))


def format_version(version: int) -> str:
    major, minor = vk.VK_VERSION_MAJOR(version), vk.VK_VERSION_MINOR(version)
    return f"{major}.{minor}.{vk.VK_VERSION_PATCH(version)}"


def print_device(index: int, physical: vk.VkPhysicalDevice) -> None:
    properties = vk.vkGetPhysicalDeviceProperties(physical)
    print(f"Device {index}: {properties.deviceName}")
    print(
        f"  {DEVICE_TYPES[properties.deviceType]}, Vulkan {format_version(properties.apiVersion)}"
    )
    limits = properties.limits
    print(f"  largest image: {limits.maxImageDimension2D:,} pixels a side")
    print(f"  largest storage buffer: {limits.maxStorageBufferRange:,} bytes")
    print(f"  largest workgroup: {limits.maxComputeWorkGroupInvocations:,} invocations")
    print_heaps(physical)
    print_queue_families(physical)


def print_heaps(physical: vk.VkPhysicalDevice) -> None:
    memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
    for index, heap in enumerate(memory.memoryHeaps[: memory.memoryHeapCount]):
        place = "device" if heap.flags & vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT else "host"
        print(f"  heap {index}: {heap.size // 2**20:,} MiB, local to the {place}")


def print_queue_families(physical: vk.VkPhysicalDevice) -> None:
    kinds = {
        "graphics": vk.VK_QUEUE_GRAPHICS_BIT,
        "compute": vk.VK_QUEUE_COMPUTE_BIT,
        "transfer": vk.VK_QUEUE_TRANSFER_BIT,
    }
    for index, family in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)):
        work = ", ".join(name for name, bit in kinds.items() if family.queueFlags & bit)
        print(f"  queue family {index}: {family.queueCount} for {work or 'other work'}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    return parser.parse_args()


def main(stack: ExitStack) -> None:
    args = parse_arguments()
    instance = create_instance(stack, [])
    for index, each in enumerate(vk.vkEnumeratePhysicalDevices(instance)):
        print_device(index, each)
    work = vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work))
    family = find_queue_families(physical, work)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = create_device(stack, physical, family, [], features)
    vk.vkQueueWaitIdle(gpu.queue)
    print(f"Queue 0 of family {gpu.family} is idle, and ready for work")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
