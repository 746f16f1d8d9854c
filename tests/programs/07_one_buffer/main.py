"""One buffer for everything, at offsets: a binding for each array, and 16-bit indices."""

import argparse
from contextlib import ExitStack

import glfw
import numpy as np
from vkbase.barriers import COLOR_WRITE, TRANSFER_WRITE, Use, buffer_barrier
from vkbase.commands import run_commands
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.memory import allocate_memory, create_buffer
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
import vulkan as vk

PETALS = 144
FETCH = Use(
    vk.VK_PIPELINE_STAGE_2_VERTEX_ATTRIBUTE_INPUT_BIT | vk.VK_PIPELINE_STAGE_2_INDEX_INPUT_BIT,
    vk.VK_ACCESS_2_VERTEX_ATTRIBUTE_READ_BIT | vk.VK_ACCESS_2_INDEX_READ_BIT,
)


def flower():
    """Return the indices, the positions, the colours and the instances."""
    t, s = (each.ravel() for each in np.mgrid[0:1:24j, -1:1:13j])
    positions = np.c_[t, s * 0.4 * t * np.sqrt(1 - t**2.5) * (1 - 0.5 * t**4)]
    colors = (t**2.5 * (0.62 + 0.38 * s**2))[:, None] ** [0.7, 1.7, 1.6]
    cells = np.array([13 * row + column for row in range(23) for column in range(12)])
    indices = np.add.outer(cells, [0, 13, 14, 0, 14, 1]).astype(np.uint16)
    instances = np.c_[
        np.arange(PETALS) * np.pi * (3 - 5**0.5),
        np.linspace(1, 0.12, PETALS) ** 1.15,
        np.linspace([1, 0.62, 0.85], [1.15, 1.1, 0.25], PETALS),
    ]
    return [indices, *(each.astype(np.float32) for each in (positions, colors, instances))]


def pack(stack, gpu, arrays):
    """Return one device-local buffer that holds the arrays, and where each starts."""
    blob, offsets = b"", []
    for array in arrays:
        blob += bytes(-len(blob) % 64)
        offsets.append(len(blob))
        blob += array.tobytes()
    usage = vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
    info = vk.VkBufferCreateInfo(size=len(blob), usage=usage | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
    buffer = vk.vkCreateBuffer(gpu.device, info, None)
    stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
    needs = vk.vkGetBufferMemoryRequirements(gpu.device, buffer)
    memory = allocate_memory(stack, gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
    vk.vkBindBufferMemory(gpu.device, buffer, memory, 0)
    with ExitStack() as brief:
        source = create_buffer(brief, gpu, len(blob), vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
        source.data[:] = np.frombuffer(blob, np.uint8)
        with run_commands(gpu) as cmd:
            vk.vkCmdCopyBuffer(cmd, source.handle, buffer, 1, [vk.VkBufferCopy(0, 0, len(blob))])
            buffer_barrier(cmd, buffer, TRANSFER_WRITE, FETCH)
    return buffer, offsets


def build_pipeline(stack, gpu, format):
    two, three = vk.VK_FORMAT_R32G32_SFLOAT, vk.VK_FORMAT_R32G32B32_SFLOAT
    vertex, instance = vk.VK_VERTEX_INPUT_RATE_VERTEX, vk.VK_VERTEX_INPUT_RATE_INSTANCE
    bindings = [(0, 8, vertex), (1, 12, vertex), (2, 20, instance)]
    attributes = [(0, 0, two, 0), (1, 1, three, 0), (2, 2, two, 0), (3, 2, three, 8)]
    codes = {
        vk.VK_SHADER_STAGE_VERTEX_BIT: support.compile_shader("petal.vert"),
        vk.VK_SHADER_STAGE_FRAGMENT_BIT: support.compile_shader(
            "petal.frag", LINEAR_TARGET=format not in SRGB_FORMATS
        ),
    }
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[create_shader_stage(stack, gpu, *each) for each in codes.items()],
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
            pVertexBindingDescriptions=[vk.VkVertexInputBindingDescription(*b) for b in bindings],
            pVertexAttributeDescriptions=[
                vk.VkVertexInputAttributeDescription(*a) for a in attributes
            ],
        ),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
            pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]
        ),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
            pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        ),
        layout=create_pipeline_layout(stack, gpu),
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, None, 1, [info], None)[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


def painter(stack, gpu, format):
    arrays = flower()
    buffer, (index_start, *starts) = pack(stack, gpu, arrays)
    pipeline = build_pipeline(stack, gpu, format)
    dusk = np.array([0.010, 0.016, 0.034])
    if format not in SRGB_FORMATS:
        dusk = 1.055 * dusk ** (1 / 2.4) - 0.055

    def paint(cmd, target, _):
        (width, height), side = target.size, min(target.size)
        area = vk.VkRect2D(extent=vk.VkExtent2D(width, height))
        color = vk.VkRenderingAttachmentInfo(
            imageView=target.view,
            imageLayout=COLOR_WRITE.layout,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
            clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[*dusk, 1])),
        )
        vk.vkCmdBeginRendering(
            cmd, vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[color])
        )
        vk.vkCmdBindPipeline(cmd, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
        square = vk.VkViewport((width - side) / 2, (height - side) / 2, side, side, 0, 1)
        vk.vkCmdSetViewport(cmd, 0, 1, [square])
        vk.vkCmdSetScissor(cmd, 0, 1, [area])
        vk.vkCmdBindVertexBuffers(cmd, 0, 3, [buffer] * 3, starts)
        vk.vkCmdBindIndexBuffer(cmd, buffer, index_start, vk.VK_INDEX_TYPE_UINT16)
        vk.vkCmdDrawIndexed(cmd, arrays[0].size, PETALS, 0, 0, 0)
        vk.vkCmdEndRendering(cmd)

    return paint


def main(stack):
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=support.size, default=(600, 600))
    parser.add_argument("--frames", type=support.positive)
    parser.add_argument("--output", type=support.output_file)
    args = parser.parse_args()
    window = None if args.output else create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    needs = vk.VK_QUEUE_GRAPHICS_BIT, surface
    physical = choose_device(instance, "", lambda each: find_flaw(each, *needs))
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    family = find_queue_families(physical, *needs)[0]
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    check_size(gpu, args.size)
    if window:
        paint = painter(stack, gpu, choose_format(gpu, surface))
        run_window(gpu, window, surface, paint, args.frames)
    else:
        paint = painter(stack, gpu, vk.VK_FORMAT_R8G8B8A8_SRGB)
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, paint))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
