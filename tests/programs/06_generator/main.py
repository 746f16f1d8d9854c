"""A generator of frames, with a timeline semaphore for fences, in three modules."""

from contextlib import ExitStack, closing

import glfw
import numpy as np
from options import parse_arguments
import screen
from vkbase.barriers import COLOR_WRITE
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vksteps import support
import vulkan as vk


def make_pipeline(stack, gpu, format):
    vertex = create_shader_stage(
        stack, gpu, vk.VK_SHADER_STAGE_VERTEX_BIT, support.compile_shader("corners.vert")
    )
    plain = create_shader_stage(
        stack, gpu, vk.VK_SHADER_STAGE_FRAGMENT_BIT, support.compile_shader("corners.frag")
    )
    encode = vk.VkSpecializationInfo(
        pMapEntries=[vk.VkSpecializationMapEntry(0, 0, 4)],
        pData=np.array([format not in screen.SRGB], np.uint32),
    )
    fragment = vk.VkPipelineShaderStageCreateInfo(
        stage=plain.stage, module=plain.module, pName="main", pSpecializationInfo=encode
    )
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[vertex, fragment],
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
            pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]
        ),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
            pDynamicStates=[
                vk.VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT,
                vk.VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT,
            ]
        ),
        layout=create_pipeline_layout(stack, gpu),
    )
    (pipeline,) = vk.vkCreateGraphicsPipelines(gpu.device, None, pCreateInfos=[info])
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


def paint(commands, image, pipeline):
    area = vk.VkRect2D(extent=vk.VkExtent2D(*image.size))
    color = vk.VkRenderingAttachmentInfo(
        imageView=image.view,
        imageLayout=COLOR_WRITE.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[0, 0, 0, 1])),
    )
    vk.vkCmdBeginRendering(
        commands, vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[color])
    )
    vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
    vk.vkCmdSetViewportWithCount(commands, 1, [vk.VkViewport(0, 0, *image.size, 0, 1)])
    vk.vkCmdSetScissorWithCount(commands, 1, [area])
    vk.vkCmdDraw(commands, 4, 1, 0, 0)
    vk.vkCmdEndRendering(commands)


def start(stack, instance, name, surface=None):
    needs = vk.VK_QUEUE_GRAPHICS_BIT, surface
    physical = choose_device(instance, name, lambda each: find_flaw(each, *needs))
    v12 = vk.VkPhysicalDeviceVulkan12Features(timelineSemaphore=True)
    v13 = vk.VkPhysicalDeviceVulkan13Features(
        pNext=v12, synchronization2=True, dynamicRendering=True
    )
    extensions = ["VK_KHR_swapchain"] if surface else []
    return create_device(stack, physical, find_queue_families(physical, *needs)[0], extensions, v13)


def save(stack, args):
    gpu = start(stack, create_instance(stack, []), args.device)
    check_size(gpu, args.size)
    pipeline = make_pipeline(stack, gpu, vk.VK_FORMAT_R8G8B8A8_SRGB)
    pixels = draw_offscreen(stack, gpu, args.size, lambda c, image, _: paint(c, image, pipeline))
    support.save_picture(args.output, pixels)


def show(stack, args):
    window = screen.open_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions())
    surface = screen.attach(stack, instance, window)
    gpu = start(stack, instance, args.device, surface)
    format = screen.best_format(gpu, surface)
    pipeline = make_pipeline(stack, gpu, format)
    with closing(screen.frames(gpu, window, surface, format, args.frames)) as frames:
        for commands, image in frames:
            paint(commands, image, pipeline)


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        args = parse_arguments()
        (save if args.output else show)(stack, args)
