"""Pipeline layouts, shader stages and pipelines (chapters 03 and 18)."""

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


def create_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, codes: list[bytes], **choices: Struct
) -> vk.VkPipeline:
    """Create a graphics pipeline. `choices` add to the usual settings, or replace them."""
    kinds = [vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT]
    stages = [create_shader_stage(stack, gpu, kinds[i], code) for i, code in enumerate(codes)]
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    usual: dict[str, Struct] = {
        "pInputAssemblyState": vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        "pViewportState": vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        "pRasterizationState": vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        "pMultisampleState": vk.VkPipelineMultisampleStateCreateInfo(
            rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT
        ),
        "pDepthStencilState": vk.VkPipelineDepthStencilStateCreateInfo(
            depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.VK_COMPARE_OP_LESS
        ),
        "pDynamicState": vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
    }
    info = vk.VkGraphicsPipelineCreateInfo(pStages=stages, layout=layout, **usual | choices)
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, pipelineCache=None, pCreateInfos=[info])[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline
