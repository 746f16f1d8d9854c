from contextlib import ExitStack

import numpy as np
from vkbase.barriers import COLOR_WRITE, Use
from vkbase.bloom import cover
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.images import create_image, image_barrier
from vkbase.pipelines import create_compute_pipeline, create_pipeline, create_pipeline_layout
from vkbase.swapchain import SRGB_FORMATS
from vksteps.support import compile_shader
import vulkan as vk

HALF, ALL = vk.VK_FORMAT_R16G16B16A16_SFLOAT, vk.VK_SHADER_STAGE_ALL
KINDS = [vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE]
ANY = Use(
    vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
    vk.VK_ACCESS_2_MEMORY_READ_BIT | vk.VK_ACCESS_2_MEMORY_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_GENERAL,
)
STALE, COMPUTE = Use(ANY.stage, ANY.access), vk.VK_PIPELINE_BIND_POINT_COMPUTE


class Lens:
    def __init__(self, stack, gpu, format, viewer, gain):
        self.gpu, self.viewer, self.gain, self.size = gpu, viewer, gain, None
        self.form = create_set_layout(stack, gpu, KINDS, ALL)
        pushed = [vk.VkPushConstantRange(ALL, 0, 8)]
        self.layout = create_pipeline_layout(
            stack, gpu, pSetLayouts=[self.form], pPushConstantRanges=pushed
        )
        self.spread = [
            create_compute_pipeline(stack, gpu, self.layout, compile_shader("spread.comp", MIX=mix))
            for mix in (0, 1)
        ]
        codes = [
            compile_shader("film.vert"),
            compile_shader("film.frag", RAW=format not in SRGB_FORMATS),
        ]
        opaque = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)
        self.film = create_pipeline(
            stack,
            gpu,
            self.layout,
            codes,
            pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[opaque]),
        )
        info = vk.VkSamplerCreateInfo(magFilter=1, minFilter=1, addressModeU=2, addressModeV=2)
        self.sampler = vk.vkCreateSampler(gpu.device, info, None)
        stack.callback(vk.vkDestroySampler, gpu.device, self.sampler, None)
        self.sized = stack.enter_context(ExitStack())

    def resize(self, size):
        vk.vkDeviceWaitIdle(self.gpu.device)
        self.sized.close()
        self.size, sizes = size, [size]
        while min(sizes[-1]) >= 8:
            sizes.append((sizes[-1][0] // 2, sizes[-1][1] // 2))
        usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_SAMPLED_BIT
        usage |= vk.VK_IMAGE_USAGE_STORAGE_BIT
        self.images = [create_image(self.sized, self.gpu, each, HALF, usage) for each in sizes]
        last = len(sizes) - 1
        jobs = [(i, i + 1, 1) for i in range(last)]
        jobs += [(i + 1, i, 1 - 1 / (last - i + 1) if i else 0.08) for i in range(last)[::-1]]
        self.jobs = [(self.pair(a, b), self.images[b], share) for a, b, share in jobs]
        self.final = self.pair(0, last)

    def pair(self, *numbers):
        own = create_set(self.sized, self.gpu, self.form, KINDS)
        for binding, number in enumerate(numbers):
            info = vk.VkDescriptorImageInfo(self.sampler, self.images[number].view, ANY.layout)
            write_set(self.gpu, own, binding, KINDS[binding], pImageInfo=[info])
        return own

    def use(self, cmd, point, own, share):
        vk.vkCmdBindDescriptorSets(cmd, point, self.layout, 0, pDescriptorSets=[own])
        vk.vkCmdPushConstants(cmd, self.layout, ALL, 0, pValues=np.float32([self.gain, share]))

    def draw(self, cmd, target, slot):
        if target.size != self.size:
            self.resize(target.size)
        image_barrier(cmd, self.images[0], STALE, COLOR_WRITE)
        self.viewer.draw(cmd, self.images[0], slot)
        image_barrier(cmd, self.images[0], COLOR_WRITE, ANY)
        for own, image, share in self.jobs:
            image_barrier(cmd, image, STALE if share == 1 else ANY, ANY)
            vk.vkCmdBindPipeline(cmd, COMPUTE, self.spread[share < 1])
            self.use(cmd, COMPUTE, own, share)
            vk.vkCmdDispatch(cmd, -(-image.size[0] // 8), -(-image.size[1] // 8), 1)
            image_barrier(cmd, image, ANY, ANY)
        self.use(cmd, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, self.final, 0)
        cover(cmd, self.film, target)
