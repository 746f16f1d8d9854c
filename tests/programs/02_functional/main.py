"""Functional: generators and scores, options parsed by hand, and messages reported at the end."""

from contextlib import ExitStack
from functools import partial
import os
import sys

from vksteps import support
import vulkan as vk

POINTS = {
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: 1000,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: 100,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: 10,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: 1,
}
about = vk.vkGetPhysicalDeviceProperties


def options(words):
    rest = iter(words)
    for word in rest:
        key, equals, value = word.partition("=")
        if key != "--device" or (not equals and (value := next(rest, None)) is None):
            sys.exit("usage: main.py [--device INDEX_OR_NAME]")
        yield key, value


def among(name, extensions):
    return [each.extensionName for each in extensions if each.extensionName == name]


def collect(inbox, _severity, _kinds, data, _user):
    inbox.append(vk.ffi.string(data.pMessage).decode(errors="replace"))
    return vk.VK_FALSE


def open_instance(defer, inbox):
    installed = (each.layerName for each in vk.vkEnumerateInstanceLayerProperties())
    layers = [name for name in installed if name == "VK_LAYER_KHRONOS_validation"]
    offered = vk.vkEnumerateInstanceExtensionProperties(None)
    portable = among("VK_KHR_portability_enumeration", offered)
    listener = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=partial(collect, inbox),
    )
    checks = vk.VkValidationFeaturesEXT(
        pNext=listener,
        pEnabledValidationFeatures=[vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT],
    )
    os.environ.setdefault("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1")
    debugging = ["VK_EXT_debug_utils", "VK_EXT_validation_features"] if layers else []
    instance = vk.vkCreateInstance(
        vk.VkInstanceCreateInfo(
            pNext=checks if layers else None,
            flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if portable else 0,
            pApplicationInfo=vk.VkApplicationInfo(apiVersion=vk.VK_API_VERSION_1_3),
            ppEnabledLayerNames=layers,
            ppEnabledExtensionNames=portable + debugging,
        )
    )
    defer(vk.vkDestroyInstance, instance)
    if layers:
        find = partial(vk.vkGetInstanceProcAddr, instance)
        messenger = find("vkCreateDebugUtilsMessengerEXT")(instance, listener)
        defer(find("vkDestroyDebugUtilsMessengerEXT"), instance, messenger)
    return instance


def offers(gpus):
    """Yield each usable pair of a device and a queue family, behind its score."""
    for gpu in filter(lambda gpu: about(gpu).apiVersion >= vk.VK_API_VERSION_1_3, gpus):
        for number, family in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(gpu)):
            if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT:
                dedicated = not family.queueFlags & vk.VK_QUEUE_GRAPHICS_BIT
                yield POINTS.get(about(gpu).deviceType, 0) + dedicated / 2, gpu, number


def matching(wish, gpus):
    if wish.isdecimal() and len(wish) <= 2:
        return gpus[int(wish) : int(wish) + 1]
    return (gpu for gpu in gpus if wish.casefold() in about(gpu).deviceName.casefold())


def open_device(defer, gpu, family):
    offered = vk.vkEnumerateDeviceExtensionProperties(gpu, None)
    sync = vk.VkPhysicalDeviceSynchronization2Features(synchronization2=True)
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[0.5])
    info = vk.VkDeviceCreateInfo(
        pNext=vk.VkPhysicalDeviceFeatures2(pNext=sync),
        pQueueCreateInfos=[queue],
        ppEnabledExtensionNames=among("VK_KHR_portability_subset", offered),
    )
    device = vk.vkCreateDevice(gpu, info)
    defer(vk.vkDestroyDevice, device)
    return device


def run(defer, inbox, wish):
    gpus = vk.vkEnumeratePhysicalDevices(open_instance(defer, inbox))
    print(*(f"[{n}] {about(gpu).deviceName}" for n, gpu in enumerate(gpus)), sep="\n")
    best = max(offers(matching(wish, gpus)), key=lambda offer: offer[0], default=None)
    if best is None:
        raise support.Failure("None of these will do.")
    score, gpu, family = best
    device = open_device(defer, gpu, family)
    vk.vkGetDeviceQueue2(device, vk.VkDeviceQueueInfo2(queueFamilyIndex=family, queueIndex=0))
    print(f"{about(gpu).deviceName} wins with {score} points; its queue is of family {family}")


def main():
    inbox = []
    wish = dict(options(sys.argv[1:])).get("--device", "")
    try:
        with support.explain_failures(), ExitStack() as stack:
            run(stack.callback, inbox, wish)
    finally:
        sys.stderr.writelines(f"validation: {text}\n" for text in inbox)
    return 1 if inbox else 0


if __name__ == "__main__":
    sys.exit(main())
