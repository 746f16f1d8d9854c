"""The instance, the device and its queue."""

import os
from types import SimpleNamespace

from vksteps import support
import vulkan as vk

RANKING = [
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER,
]


def complain(severity, kinds, data, user):
    support.report_problem(vk.ffi.string(data.pMessage).decode(errors="replace"))
    return vk.VK_FALSE


def start_vulkan(stack):
    layers = {each.layerName for each in vk.vkEnumerateInstanceLayerProperties()}
    layers &= {"VK_LAYER_KHRONOS_validation"}
    names = {each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)}
    names &= {"VK_KHR_portability_enumeration"}
    flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if names else 0
    debug = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=complain,
    )
    chain = None
    if layers:
        os.environ.setdefault("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1")
        names |= {"VK_EXT_debug_utils", "VK_EXT_validation_features"}
        sync = vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
        chain = vk.VkValidationFeaturesEXT(pNext=debug, pEnabledValidationFeatures=[sync])
    info = vk.VkInstanceCreateInfo(
        pNext=chain,
        flags=flags,
        pApplicationInfo=vk.VkApplicationInfo(apiVersion=vk.VK_API_VERSION_1_3),
        ppEnabledLayerNames=sorted(layers),
        ppEnabledExtensionNames=sorted(names),
    )
    instance = vk.vkCreateInstance(info)
    stack.callback(vk.vkDestroyInstance, instance)
    if layers:
        create = vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")
        destroy = vk.vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT")
        stack.callback(destroy, instance, create(instance, debug))
    return instance


def connect(stack, work):
    usable = [
        SimpleNamespace(physical=physical, facts=facts, family=index)
        for physical in vk.vkEnumeratePhysicalDevices(start_vulkan(stack))
        if (facts := vk.vkGetPhysicalDeviceProperties(physical)).apiVersion >= vk.VK_API_VERSION_1_3
        for index, family in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(physical))
        if family.queueFlags & work
    ]
    if not usable:
        raise support.Failure("No device will do.")
    gpu = min(usable, key=lambda each: RANKING.index(each.facts.deviceType))
    names = {e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(gpu.physical, None)}
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=gpu.family, pQueuePriorities=[1])
    info = vk.VkDeviceCreateInfo(
        pQueueCreateInfos=[queue],
        ppEnabledExtensionNames=list(names & {"VK_KHR_portability_subset"}),
    )
    gpu.device = vk.vkCreateDevice(gpu.physical, info)
    stack.callback(vk.vkDestroyDevice, gpu.device)
    gpu.queue = vk.vkGetDeviceQueue(gpu.device, gpu.family, 0)
    gpu.later = lambda destroy, handle: stack.callback(destroy, gpu.device, handle)
    return gpu
