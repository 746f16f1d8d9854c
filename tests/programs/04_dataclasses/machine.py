"""A device, and the objects that go when it does."""

from contextlib import ExitStack
from dataclasses import dataclass
import os

from vksteps import support
import vulkan as vk


def tell(severity, kinds, data, user):
    support.report_problem(vk.ffi.string(data.pMessage).decode(errors="replace"))


def make_instance(stack):
    layer, portable = "VK_LAYER_KHRONOS_validation", "VK_KHR_portability_enumeration"
    fields = {"ppEnabledExtensionNames": []}
    if any(e.extensionName == portable for e in vk.vkEnumerateInstanceExtensionProperties(None)):
        fields["ppEnabledExtensionNames"] += [portable]
        fields["flags"] = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
    if checked := any(e.layerName == layer for e in vk.vkEnumerateInstanceLayerProperties()):
        os.environ.setdefault("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1")
        debug = vk.VkDebugUtilsMessengerCreateInfoEXT(
            messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
            | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
            pfnUserCallback=tell,
        )
        sync = vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
        fields["pNext"] = vk.VkValidationFeaturesEXT(pNext=debug, pEnabledValidationFeatures=[sync])
        fields["ppEnabledLayerNames"] = [layer]
        fields["ppEnabledExtensionNames"] += ["VK_EXT_debug_utils", "VK_EXT_validation_features"]
    about = vk.VkApplicationInfo(apiVersion=vk.VK_API_VERSION_1_3)
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=about, **fields))
    stack.callback(vk.vkDestroyInstance, instance)
    if checked:
        create = vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")
        destroy = vk.vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT")
        stack.callback(destroy, instance, create(instance, debug))
    return instance


@dataclass
class Machine:
    stack: ExitStack
    physical: vk.VkPhysicalDevice
    family: int
    device: vk.VkDevice

    @classmethod
    def open(cls, stack, work, **features):
        found = []
        for physical in vk.vkEnumeratePhysicalDevices(make_instance(stack)):
            facts = vk.vkGetPhysicalDeviceProperties(physical)
            families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
            able = [n for n, family in enumerate(families) if family.queueFlags & work]
            if able and facts.apiVersion >= vk.VK_API_VERSION_1_3:
                found.append(((2, 1, 3, 4, 0).index(facts.deviceType), physical, able[0]))
        if not found:
            raise support.Failure("No device is up to this.")
        _, physical, family = min(found, key=lambda row: row[0])
        names = [e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(physical, None)]
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1])
        info = vk.VkDeviceCreateInfo(
            pNext=vk.VkPhysicalDeviceVulkan13Features(**features),
            pQueueCreateInfos=[queue],
            ppEnabledExtensionNames=[name for name in names if name == "VK_KHR_portability_subset"],
        )
        device = vk.vkCreateDevice(physical, info)
        stack.callback(vk.vkDestroyDevice, device)
        return cls(stack, physical, family, device)

    @property
    def limits(self):
        return vk.vkGetPhysicalDeviceProperties(self.physical).limits

    def make(self, kind, **fields):
        info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        handle = getattr(vk, f"vkCreate{kind}")(self.device, info)
        self.stack.callback(getattr(vk, f"vkDestroy{kind}"), self.device, handle)
        return handle

    def allocate(self, needs, flags):
        if needs.size > 2**30:
            raise support.Failure("The picture is too large.")
        table = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        for n, kind in enumerate(table.memoryTypes[: table.memoryTypeCount]):
            fits = table.memoryHeaps[kind.heapIndex].size >= needs.size
            if fits and needs.memoryTypeBits >> n & 1 and kind.propertyFlags & flags == flags:
                info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=n)
                memory = vk.vkAllocateMemory(self.device, info)
                self.stack.callback(vk.vkFreeMemory, self.device, memory)
                return memory
        raise support.Failure("The device has no memory for the picture.")
