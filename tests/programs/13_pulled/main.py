"""Pulled vertices: the particles are only a storage buffer; plain functions, and two options."""

import argparse
from contextlib import ExitStack
import itertools

from galaxy import PARTICLE, make_galaxy
import glfw
import numpy as np
from vkbase import barriers as b
from vkbase.camera import look_from, perspective
from vkbase.commands import run_commands
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import create_image, image_barrier
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.offscreen import draw_offscreen
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout, create_shader_stage
from vkbase.staging import create_device_buffer, write_buffer
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
import vulkan as vk

SIZE, HALVES = (640, 480), vk.VK_FORMAT_R16G16B16A16_SFLOAT
KINDS = [vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE]
GRAPHICS, COMPUTE = vk.VK_PIPELINE_BIND_POINT_GRAPHICS, vk.VK_PIPELINE_BIND_POINT_COMPUTE
READ = vk.VK_ACCESS_2_SHADER_STORAGE_READ_BIT
MOVE = b.Use(b.COMPUTE_WRITE.stage, READ | vk.VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT)
PULL = b.Use(vk.VK_PIPELINE_STAGE_2_VERTEX_SHADER_BIT, READ)
LOAD = b.Use(vk.VK_PIPELINE_STAGE_2_FRAGMENT_SHADER_BIT, READ, vk.VK_IMAGE_LAYOUT_GENERAL)
MIX = b.Use(
    b.COLOR_WRITE.stage,
    b.COLOR_WRITE.access | vk.VK_ACCESS_2_COLOR_ATTACHMENT_READ_BIT,
    b.COLOR_WRITE.layout,
)


def make_pipeline(stack, gpu, layout, name, format):
    points = name == "pull"
    vert = support.compile_shader(name + ".vert")
    frag = support.compile_shader(name + ".frag", GAMMA=format not in SRGB_FORMATS)
    blend = vk.VkPipelineColorBlendAttachmentState(
        points, vk.VK_BLEND_FACTOR_ONE, vk.VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA, colorWriteMask=15
    )
    shape = (
        vk.VK_PRIMITIVE_TOPOLOGY_POINT_LIST if points else vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
    )
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_VERTEX_BIT, vert),
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_FRAGMENT_BIT, frag),
        ],
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=shape),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[blend]),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
            pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        ),
        layout=layout,
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, None, 1, [info])[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline)
    return pipeline


def render(cmd, image, pipeline, vertices):
    area = vk.VkRect2D(extent=vk.VkExtent2D(*image.size))
    color = vk.VkRenderingAttachmentInfo(
        imageView=image.view, imageLayout=MIX.layout, loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR
    )
    vk.vkCmdBeginRendering(
        cmd, vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[color])
    )
    vk.vkCmdBindPipeline(cmd, GRAPHICS, pipeline)
    vk.vkCmdSetViewport(cmd, 0, 1, [vk.VkViewport(0, 0, *image.size, 0, 1)])
    vk.vkCmdSetScissor(cmd, 0, 1, [area])
    vk.vkCmdDraw(cmd, vertices, 1, 0, 0)
    vk.vkCmdEndRendering(cmd)


def constants(size, count, time):
    roll = np.array([[0.96, -0.28, 0, 0], [0.28, 0.96, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    matrix = perspective(size) @ roll @ look_from(np.array([0, 2.3 + 0.7 * np.sin(time / 2), 2.3]))
    return np.float32([time, min(min(size) ** 2 / count, 10), 0, 0, *matrix.T.flat])


def ten_steps(stack, gpu, buffer, move, bodies):
    out = create_buffer(stack, gpu, bodies.nbytes, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
    p, v = bodies["position"].astype(float), bodies["velocity"].astype(float)
    for _ in range(10):
        with run_commands(gpu) as cmd:
            move(cmd, MOVE)
        v -= 0.004 * p / ((p**2).sum(1)[:, None] + 0.01)
        p += 0.004 * v
    with run_commands(gpu) as cmd:
        b.buffer_barrier(cmd, buffer, MOVE, b.TRANSFER_READ)
        vk.vkCmdCopyBuffer(cmd, buffer, out.handle, 1, [vk.VkBufferCopy(size=bodies.nbytes)])
        b.buffer_barrier(cmd, out.handle, b.TRANSFER_WRITE, b.HOST_READ)
    if not np.allclose(out.data.view(PARTICLE)["position"], p, atol=1e-5):
        raise support.Failure("The particles went astray.")


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=support.positive, default=1_000_000)
    parser.add_argument("--output", type=support.output_file)
    args = parser.parse_args()
    if args.count > 2**22:
        raise support.Failure("Too many particles for one storage buffer.")
    window = None if args.output else create_window(stack, SIZE)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    work = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, "", lambda each: find_flaw(each, work, surface))
    family = find_queue_families(physical, work, surface)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    bodies = make_galaxy(args.count)
    usage = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    usage |= vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    buffer = create_device_buffer(stack, gpu, bodies.nbytes, usage)
    write_buffer(gpu, buffer, bodies, MOVE)
    set_layout = create_set_layout(stack, gpu, KINDS, vk.VK_SHADER_STAGE_ALL)
    shared = create_set(stack, gpu, set_layout, KINDS)
    write_set(
        gpu, shared, 0, KINDS[0], pBufferInfo=vk.VkDescriptorBufferInfo(buffer, 0, bodies.nbytes)
    )
    push = [vk.VkPushConstantRange(vk.VK_SHADER_STAGE_VERTEX_BIT, 0, 80)]
    layout = create_pipeline_layout(stack, gpu, pSetLayouts=[set_layout], pPushConstantRanges=push)
    mover = create_compute_pipeline(stack, gpu, layout, support.compile_shader("move.comp"))
    format = choose_format(gpu, surface) if window else vk.VK_FORMAT_R8G8B8A8_SRGB
    pull = make_pipeline(stack, gpu, layout, "pull", HALVES)
    squeeze = make_pipeline(stack, gpu, layout, "squeeze", format)
    light, light_stack, clock = None, stack.enter_context(ExitStack()), itertools.count(0, 0.004)

    def move(cmd, last_use):
        b.buffer_barrier(cmd, buffer, last_use, MOVE)
        vk.vkCmdBindPipeline(cmd, COMPUTE, mover)
        vk.vkCmdBindDescriptorSets(cmd, COMPUTE, layout, 0, 1, [shared])
        vk.vkCmdDispatch(cmd, (args.count + 127) // 128, 1, 1)

    def frame(cmd, target, slot):
        nonlocal light
        if light is None or light.size != target.size:
            vk.vkDeviceWaitIdle(gpu.device)
            light_stack.close()
            usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_STORAGE_BIT
            light = create_image(light_stack, gpu, target.size, HALVES, usage)
            info = vk.VkDescriptorImageInfo(None, light.view, LOAD.layout)
            write_set(gpu, shared, 1, KINDS[1], pImageInfo=[info])
        move(cmd, PULL)
        b.buffer_barrier(cmd, buffer, MOVE, PULL)
        vk.vkCmdBindDescriptorSets(cmd, GRAPHICS, layout, 0, 1, [shared])
        values = constants(target.size, args.count, next(clock))
        vk.vkCmdPushConstants(cmd, layout, vk.VK_SHADER_STAGE_VERTEX_BIT, 0, 80, values)
        image_barrier(cmd, light, b.Use(LOAD.stage, 0), MIX)
        render(cmd, light, pull, args.count)
        image_barrier(cmd, light, MIX, LOAD)
        render(cmd, target, squeeze, 3)

    ten_steps(stack, gpu, buffer, move, bodies)
    if window:
        run_window(gpu, window, surface, frame, None)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, SIZE, frame))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
