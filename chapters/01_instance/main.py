"""Find Vulkan, and create an instance that reports our mistakes."""

from contextlib import ExitStack
import os

from vksteps import support
from vksteps.support import Failure, Handle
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


def format_version(version: int) -> str:
    major, minor = vk.VK_VERSION_MAJOR(version), vk.VK_VERSION_MINOR(version)
    return f"{major}.{minor}.{vk.VK_VERSION_PATCH(version)}"


def print_installation() -> None:
    print("Layers:")
    for layer in vk.vkEnumerateInstanceLayerProperties():
        print(f"  {layer.layerName} {format_version(layer.specVersion)}")
    print("Instance extensions:")
    for extension in vk.vkEnumerateInstanceExtensionProperties(None):
        print(f"  {extension.extensionName}")


def main(stack: ExitStack) -> None:
    print("Vulkan", format_version(vk.vkEnumerateInstanceVersion()))
    print_installation()
    instance = create_instance(stack, [])
    print("Created an instance, of type", vk.ffi.typeof(instance).cname)


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
