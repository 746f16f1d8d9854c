"""The culling and the samplers that a model asks for (chapter 10)."""

from contextlib import ExitStack

from vkbase.device import Gpu
from vksteps.support import models
import vulkan as vk


def set_culling(commands: vk.VkCommandBuffer, part: models.Part) -> None:
    cull = vk.VK_CULL_MODE_NONE if part.material.double_sided else vk.VK_CULL_MODE_BACK_BIT
    vk.vkCmdSetCullMode(commands, cull)
    front = vk.VK_FRONT_FACE_CLOCKWISE if part.mirrored else vk.VK_FRONT_FACE_COUNTER_CLOCKWISE
    vk.vkCmdSetFrontFace(commands, front)


ADDRESS_MODES = {
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirror": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    "clamp": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
}


def create_sampler(stack: ExitStack, gpu: Gpu, texture: models.Texture) -> vk.VkSampler:
    info = vk.VkSamplerCreateInfo(
        magFilter=vk.VK_FILTER_LINEAR if texture.smooth else vk.VK_FILTER_NEAREST,
        minFilter=vk.VK_FILTER_LINEAR,
        addressModeU=ADDRESS_MODES[texture.wrap_u],
        addressModeV=ADDRESS_MODES[texture.wrap_v],
    )
    info.mipmapMode = vk.VK_SAMPLER_MIPMAP_MODE_LINEAR
    info.maxLod = vk.VK_LOD_CLAMP_NONE  # left at 0, it would allow the first level only
    info.anisotropyEnable = vk.vkGetPhysicalDeviceFeatures(gpu.physical).samplerAnisotropy
    info.anisotropyEnable &= texture.smooth  # or it may blur pixel art after all
    info.maxAnisotropy = min(16, gpu.limits.maxSamplerAnisotropy)
    sampler = vk.vkCreateSampler(gpu.device, info, None)
    stack.callback(vk.vkDestroySampler, gpu.device, sampler, None)
    return sampler
