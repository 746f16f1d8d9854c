"""The instance and the device."""

import os

from vksteps import support
import vulkan as vk

LAYER = "VK_LAYER_KHRONOS_validation"
PORTABLE = {"VK_KHR_portability_enumeration", "VK_KHR_portability_subset"}
PLACES = {
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: 0,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: 1,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: 2,
}


def relay(severity, kinds, data, user):
    support.report_problem(vk.ffi.string(data.pMessage).decode(errors="replace"))


def portable(extensions):
    return [each.extensionName for each in extensions if each.extensionName in PORTABLE]


def instance(stack):
    names = portable(vk.vkEnumerateInstanceExtensionProperties(None))
    table = {
        "flags": vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if names else 0,
        "pApplicationInfo": vk.VkApplicationInfo(apiVersion=vk.VK_API_VERSION_1_3),
        "ppEnabledExtensionNames": names,
    }
    debug = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=relay,
    )
    if LAYER in [each.layerName for each in vk.vkEnumerateInstanceLayerProperties()]:
        os.environ.setdefault("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1")
        sync = vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
        table |= {
            "pNext": vk.VkValidationFeaturesEXT(pNext=debug, pEnabledValidationFeatures=[sync]),
            "ppEnabledLayerNames": [LAYER],
            "ppEnabledExtensionNames": [*names, "VK_EXT_debug_utils", "VK_EXT_validation_features"],
        }
    handle = vk.vkCreateInstance(vk.VkInstanceCreateInfo(**table))
    stack.callback(vk.vkDestroyInstance, handle)
    if "pNext" in table:
        create, destroy = (
            vk.vkGetInstanceProcAddr(handle, f"vk{verb}DebugUtilsMessengerEXT")
            for verb in ("Create", "Destroy")
        )
        stack.callback(destroy, handle, create(handle, debug))
    return handle


def device(stack):
    rows = [
        (PLACES.get(facts.deviceType, 3), gpu, number)
        for gpu in vk.vkEnumeratePhysicalDevices(instance(stack))
        if (facts := vk.vkGetPhysicalDeviceProperties(gpu)).apiVersion >= vk.VK_API_VERSION_1_3
        for number, family in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(gpu))
        if family.queueFlags & vk.VK_QUEUE_GRAPHICS_BIT
    ]
    if not rows:
        raise support.Failure("No device can draw with Vulkan 1.3.")
    _, gpu, family = min(rows, key=lambda row: row[0])
    info = vk.VkDeviceCreateInfo(
        pNext=vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True),
        pQueueCreateInfos=vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1]),
        ppEnabledExtensionNames=portable(vk.vkEnumerateDeviceExtensionProperties(gpu, None)),
    )
    handle = vk.vkCreateDevice(gpu, info)
    stack.callback(vk.vkDestroyDevice, handle)
    return gpu, family, handle
