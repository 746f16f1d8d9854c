"""Fill a window, or a picture, with what a fragment shader computes."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack

import glfw
import numpy as np
from vkbase.barriers import COLOR_WRITE
from vkbase.device import Gpu, choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image
from vkbase.instance import create_instance
from vkbase.offscreen import Draw, check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
import vulkan as vk


def begin_rendering(commands: vk.VkCommandBuffer, target: Image) -> None:
    attachment = vk.VkRenderingAttachmentInfo(
        imageView=target.view,
        imageLayout=COLOR_WRITE.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
        clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[0, 0, 0, 1])),
    )
    area = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
    info = vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[attachment])
    vk.vkCmdBeginRendering(commands, info)
    width, height = target.size
    viewport = vk.VkViewport(x=0, y=0, width=width, height=height, maxDepth=1)
    vk.vkCmdSetViewport(commands, firstViewport=0, pViewports=[viewport])
    vk.vkCmdSetScissor(commands, firstScissor=0, pScissors=[area])


def create_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, format: int
) -> vk.VkPipeline:
    vertex_code = support.compile_shader("picture.vert")
    fragment_code = support.compile_shader("picture.frag", ENCODE_SRGB=format not in SRGB_FORMATS)
    blend = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b1111)  # write R, G, B and A
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_VERTEX_BIT, vertex_code),
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code),
        ],
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(
            rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT
        ),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[blend]),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
        layout=layout,
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, pipelineCache=None, pCreateInfos=[info])[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


def create_picture(stack: ExitStack, gpu: Gpu, format: int, clock: Callable[[], float]) -> Draw:
    stage = vk.VK_SHADER_STAGE_FRAGMENT_BIT
    ranges = [vk.VkPushConstantRange(stageFlags=stage, size=12)]  # a vec2 and a float
    layout = create_pipeline_layout(stack, gpu, pPushConstantRanges=ranges)
    pipeline = create_pipeline(stack, gpu, layout, format)

    def draw(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        push = np.array([*target.size, clock()], np.float32)
        begin_rendering(commands, target)
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
        vk.vkCmdPushConstants(commands, layout, stage, offset=0, pValues=push)
        vk.vkCmdDraw(commands, vertexCount=3, instanceCount=1, firstVertex=0, firstInstance=0)
        vk.vkCmdEndRendering(commands)

    return draw


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    parser.add_argument("--output", type=support.output_file, help="the PNG to write")
    parser.add_argument("--size", type=support.size, default=(640, 480), help="such as 800x600")
    parser.add_argument("--frames", type=support.positive, help="close after this many frames")
    return parser.parse_args()


def main(stack: ExitStack) -> None:
    args = parse_arguments()
    window = None if args.output else create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    work = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work, surface))
    family = find_queue_families(physical, work, surface)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    check_size(gpu, args.size)
    format = choose_format(gpu, surface) if surface else vk.VK_FORMAT_R8G8B8A8_SRGB
    draw = create_picture(stack, gpu, format, glfw.get_time if window else lambda: 0)
    if surface:
        run_window(gpu, window, surface, draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
