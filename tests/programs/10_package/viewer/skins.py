"""A descriptor set for each texture. Textures with the same rules share a sampler."""

from functools import cache

from vkbase.textures import create_texture, create_texture_set
import vulkan as vk

WRAPS = {
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirror": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    "clamp": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
}


def load(stack, gpu, set_layout, textures):
    slanted = vk.vkGetPhysicalDeviceFeatures(gpu.physical).samplerAnisotropy

    @cache
    def sampler(smooth, u, v):
        info = vk.VkSamplerCreateInfo(
            magFilter=vk.VK_FILTER_LINEAR if smooth else vk.VK_FILTER_NEAREST,
            minFilter=vk.VK_FILTER_LINEAR,
            mipmapMode=vk.VK_SAMPLER_MIPMAP_MODE_LINEAR,
            addressModeU=WRAPS[u],
            addressModeV=WRAPS[v],
            anisotropyEnable=bool(slanted and smooth),
            maxAnisotropy=gpu.limits.maxSamplerAnisotropy,
            maxLod=vk.VK_LOD_CLAMP_NONE,
        )
        handle = vk.vkCreateSampler(gpu.device, info, None)
        stack.callback(vk.vkDestroySampler, gpu.device, handle, None)
        return handle

    sets = {}
    for each in textures:
        rules = sampler(each.smooth, each.wrap_u, each.wrap_v)
        image = create_texture(stack, gpu, each.pixels)
        sets[each] = create_texture_set(stack, gpu, set_layout, rules, image)
    return sets
