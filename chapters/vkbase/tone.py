"""The pipeline that covers its target with one triangle, for tone mapping (chapter 13)."""

from contextlib import ExitStack

from vkbase.device import Gpu
from vkbase.pipelines import create_shader_stage
from vkbase.swapchain import SRGB_FORMATS
from vksteps import support
from vksteps.support import Struct
import vulkan as vk


def create_graphics_pipeline(
    stack: ExitStack,
    gpu: Gpu,
    layout: vk.VkPipelineLayout,
    format: int,
    name: str,
    **states: Struct,
) -> vk.VkPipeline:
    """Create a pipeline from NAME.vert and NAME.frag, and the states in which ours differ."""
    vertex_code = support.compile_shader(f"{name}.vert")
    fragment_code = support.compile_shader(f"{name}.frag", ENCODE_SRGB=format not in SRGB_FORMATS)
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_VERTEX_BIT, vertex_code),
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code),
        ],
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(
            rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT
        ),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
        layout=layout,
        **states,
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, pipelineCache=None, pCreateInfos=[info])[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


def create_tone_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, format: int
) -> vk.VkPipeline:
    opaque = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b1111)
    states = {
        "pVertexInputState": vk.VkPipelineVertexInputStateCreateInfo(),
        "pInputAssemblyState": vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        "pColorBlendState": vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[opaque]),
    }
    return create_graphics_pipeline(stack, gpu, layout, format, "tone", **states)
