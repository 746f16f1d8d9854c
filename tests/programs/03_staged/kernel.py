"""The compute pipeline, and as many dispatches of it as the numbers need."""

import numpy as np
from vksteps import support
import vulkan as vk

GROUP = 64
STAGE = vk.VK_SHADER_STAGE_COMPUTE_BIT
KIND = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER


class Kernel:
    def __init__(self, gpu, name, buffers):
        device = gpu.device
        self.reach = GROUP * min(gpu.facts.limits.maxComputeWorkGroupCount[0], 65535)
        slots = [vk.VkDescriptorSetLayoutBinding(n, KIND, 1, STAGE) for n in range(len(buffers))]
        info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=slots)
        form = vk.vkCreateDescriptorSetLayout(device, info)
        gpu.later(vk.vkDestroyDescriptorSetLayout, form)
        room = vk.VkDescriptorPoolSize(KIND, len(buffers))
        info = vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=[room])
        pool = vk.vkCreateDescriptorPool(device, info)
        gpu.later(vk.vkDestroyDescriptorPool, pool)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[form])
        (self.set,) = vk.vkAllocateDescriptorSets(device, info)
        # One write runs on into the next binding.
        infos = [vk.VkDescriptorBufferInfo(each.handle, 0, each.size) for each in buffers]
        write = vk.VkWriteDescriptorSet(dstSet=self.set, descriptorType=KIND, pBufferInfo=infos)
        vk.vkUpdateDescriptorSets(device, pDescriptorWrites=[write])
        info = vk.VkPipelineLayoutCreateInfo(
            pSetLayouts=[form], pPushConstantRanges=[vk.VkPushConstantRange(STAGE, 0, 8)]
        )
        self.layout = vk.vkCreatePipelineLayout(device, info)
        gpu.later(vk.vkDestroyPipelineLayout, self.layout)
        code = support.compile_shader(name)
        info = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
        module = vk.vkCreateShaderModule(device, info)
        stage = vk.VkPipelineShaderStageCreateInfo(stage=STAGE, module=module, pName="main")
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        try:
            (self.pipeline,) = vk.vkCreateComputePipelines(device, None, 1, [info])
            gpu.later(vk.vkDestroyPipeline, self.pipeline)
        finally:
            vk.vkDestroyShaderModule(device, module)

    def launch(self, cmd, count):
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkCmdBindPipeline(cmd, point, self.pipeline)
        vk.vkCmdBindDescriptorSets(cmd, point, self.layout, 0, pDescriptorSets=[self.set])
        # The parts do not overlap, so they need no barrier between them.
        for first in range(0, count, self.reach):
            end = min(first + self.reach, count)
            vk.vkCmdPushConstants(cmd, self.layout, STAGE, 0, 8, np.uint32([first, end]))
            vk.vkCmdDispatch(cmd, -((first - end) // GROUP), 1, 1)
