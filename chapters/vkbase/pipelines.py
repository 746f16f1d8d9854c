"""Pipeline layouts, shader stages and compute pipelines (chapter 03)."""

from contextlib import ExitStack

from vkbase.device import Gpu
from vksteps.support import Struct
import vulkan as vk


def create_pipeline_layout(stack: ExitStack, gpu: Gpu, **inputs: Struct) -> vk.VkPipelineLayout:
    layout = vk.vkCreatePipelineLayout(gpu.device, vk.VkPipelineLayoutCreateInfo(**inputs), None)
    stack.callback(vk.vkDestroyPipelineLayout, gpu.device, layout, None)
    return layout


def create_shader_stage(
    stack: ExitStack, gpu: Gpu, stage: int, code: bytes
) -> vk.VkPipelineShaderStageCreateInfo:
    info = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
    module = vk.vkCreateShaderModule(gpu.device, info, None)
    stack.callback(vk.vkDestroyShaderModule, gpu.device, module, None)
    return vk.VkPipelineShaderStageCreateInfo(stage=stage, module=module, pName="main")


def create_compute_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, code: bytes
) -> vk.VkPipeline:
    stage = create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_COMPUTE_BIT, code)
    info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
    pipeline = vk.vkCreateComputePipelines(gpu.device, pipelineCache=None, pCreateInfos=[info])[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline
