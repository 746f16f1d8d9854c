"""Flat: top-level code with try and finally, and messages that go to `logging`."""

import logging
import os

from vksteps import support  # noqa: F401
import vulkan as vk

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")
log = logging.getLogger("hello")

LEVELS = {
    vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT: logging.WARNING,
    vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT: logging.ERROR,
}


def forward(severity, _kinds, data, _user):
    log.log(LEVELS[severity], "%s", vk.ffi.string(data.pMessage).decode(errors="replace"))
    return vk.VK_FALSE


if vk.vkEnumerateInstanceVersion() < vk.VK_MAKE_API_VERSION(0, 1, 3, 0):
    raise SystemExit("This needs Vulkan 1.3.")

present = {p.layerName: p.description for p in vk.vkEnumerateInstanceLayerProperties()}
for name, description in present.items():
    log.info("layer %s (%s)", name, description)

wanted = []
flags = 0
for extension in vk.vkEnumerateInstanceExtensionProperties(None):
    if extension.extensionName == vk.VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME:
        wanted.append(extension.extensionName)
        flags |= vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR

listening = {
    "messageSeverity": sum(LEVELS),
    "messageType": vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT
    | vk.VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
    "pfnUserCallback": forward,
}
layers = [name for name in present if name == "VK_LAYER_KHRONOS_validation"]
head = None
if layers:
    os.environ["VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC"] = "true"
    wanted += ["VK_EXT_validation_features", "VK_EXT_debug_utils"]
    tail = vk.VkValidationFeaturesEXT(
        pEnabledValidationFeatures=[vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
    )
    head = vk.VkDebugUtilsMessengerCreateInfoEXT(pNext=tail, **listening)
else:
    log.warning("no validation layer, so mistakes will go unnoticed")

instance = vk.vkCreateInstance(
    vk.VkInstanceCreateInfo(
        pNext=head,
        flags=flags,
        pApplicationInfo=vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_API_VERSION(0, 1, 3, 0)),
        ppEnabledLayerNames=layers,
        ppEnabledExtensionNames=wanted,
    )
)
messenger = None
try:
    if layers:
        messenger = vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")(
            instance, vk.VkDebugUtilsMessengerCreateInfoEXT(**listening)
        )
    log.info("the instance is up")
finally:
    if messenger is not None:
        vk.vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT")(instance, messenger)
    vk.vkDestroyInstance(instance)
