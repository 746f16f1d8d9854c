"""One pipeline for each cull mode and winding."""

from itertools import product

from vkbase.attachments import choose_depth_format
from vkbase.pipelines import create_shader_stage
from vkbase.swapchain import SRGB_FORMATS
from vkbase.vertices import describe_attributes
from vksteps import support
from vksteps.support import models
import vulkan as vk

from .canvas import SAMPLES

CULLS = vk.VK_CULL_MODE_NONE, vk.VK_CULL_MODE_BACK_BIT
FRONTS = vk.VK_FRONT_FACE_COUNTER_CLOCKWISE, vk.VK_FRONT_FACE_CLOCKWISE


def build(stack, gpu, layout, format):
    codes = {
        vk.VK_SHADER_STAGE_VERTEX_BIT: support.compile_shader("model.vert"),
        vk.VK_SHADER_STAGE_FRAGMENT_BIT: support.compile_shader(
            "model.frag", ENCODE=format not in SRGB_FORMATS
        ),
    }
    stages = [create_shader_stage(stack, gpu, *each) for each in codes.items()]
    keys = list(product(CULLS, FRONTS))
    infos = [
        vk.VkGraphicsPipelineCreateInfo(
            pNext=vk.VkPipelineRenderingCreateInfo(
                pColorAttachmentFormats=[format], depthAttachmentFormat=choose_depth_format(gpu)
            ),
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=[
                    vk.VkVertexInputBindingDescription(stride=models.VERTEX.itemsize)
                ],
                pVertexAttributeDescriptions=describe_attributes(models.VERTEX, 0, 0),
            ),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
                cullMode=cull, frontFace=front, lineWidth=1
            ),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(
                rasterizationSamples=SAMPLES, alphaToCoverageEnable=True
            ),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
                depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.VK_COMPARE_OP_LESS
            ),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=7)]
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
                pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
            ),
            layout=layout,
        )
        for cull, front in keys
    ]
    handles = vk.vkCreateGraphicsPipelines(gpu.device, None, pCreateInfos=infos)
    for handle in handles:
        stack.callback(vk.vkDestroyPipeline, gpu.device, handle, None)
    return dict(zip(keys, handles, strict=True))
