"""Draw a flower: one petal, from vertex and index buffers, many times over."""

import argparse
from contextlib import ExitStack

import glfw
import numpy as np
from vkbase.barriers import COLOR_WRITE, TRANSFER_WRITE, Use, buffer_barrier
from vkbase.commands import run_commands
from vkbase.device import Gpu, choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image, Size
from vkbase.instance import create_instance
from vkbase.memory import allocate_memory, check_bytes, create_buffer
from vkbase.offscreen import Draw, check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
import vulkan as vk

VERTEX = np.dtype([("position", np.float32, 2), ("color", np.float32, 3)])
ROWS, COLUMNS = 24, 13  # a petal's vertices: along it, and across it


def shape_petal() -> np.ndarray:
    along, across = np.mgrid[0 : 1 : ROWS * 1j, -1 : 1 : COLUMNS * 1j]  # each (ROWS, COLUMNS)
    half_width = 0.4 * along * np.sqrt(1 - along**2.5) * (1 - 0.5 * along**4)
    vertices = np.zeros((ROWS, COLUMNS), VERTEX)
    vertices["position"] = np.dstack([along, across * half_width])
    light = along**2.5 * (0.62 + 0.38 * across**2)  # dark at the root, pale at the rim
    vertices["color"] = np.dstack([light**0.7, light**1.7, light**1.6])
    return vertices.ravel()


def join_grid(rows: int, columns: int) -> np.ndarray:
    """Return the indices that cover each cell of a grid of vertices with two triangles."""
    grid = np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns)
    a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]  # round each cell
    return np.dstack([a, b, c, a, c, d]).ravel()


INSTANCE = np.dtype([("turn", np.float32), ("size", np.float32), ("tint", np.float32, 3)])


def arrange_petals(count: int) -> np.ndarray:
    instances = np.zeros(count, INSTANCE)
    instances["turn"] = np.arange(count) * np.pi * (3 - np.sqrt(5))  # the golden angle, in radians
    instances["size"] = np.linspace(1, 0.12, count) ** 1.15  # the outermost first
    instances["tint"] = np.linspace([1, 0.62, 0.85], [1.15, 1.1, 0.25], count)  # rose to gold
    return instances


def create_device_buffer(stack: ExitStack, gpu: Gpu, size: int, usage: int) -> vk.VkBuffer:
    """Create a buffer in the device's fastest memory, which Python may be unable to map."""
    check_bytes(gpu, size)
    buffer = vk.vkCreateBuffer(gpu.device, vk.VkBufferCreateInfo(size=size, usage=usage), None)
    stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
    needs = vk.vkGetBufferMemoryRequirements(gpu.device, buffer)
    memory = allocate_memory(stack, gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
    vk.vkBindBufferMemory(gpu.device, buffer, memory, memoryOffset=0)
    return buffer


def write_buffer(gpu: Gpu, buffer: vk.VkBuffer, array: np.ndarray, after: Use) -> None:
    """Copy an array to the start of a new device buffer, by way of a staging buffer."""
    with ExitStack() as stack:
        staging = create_buffer(stack, gpu, array.nbytes, vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
        staging.data[:] = array.ravel().view(np.uint8)
        with run_commands(gpu) as commands:
            region = vk.VkBufferCopy(size=array.nbytes)
            vk.vkCmdCopyBuffer(commands, staging.handle, buffer, pRegions=[region])
            buffer_barrier(commands, buffer, TRANSFER_WRITE, after)


VERTEX_INPUT = Use(
    vk.VK_PIPELINE_STAGE_2_VERTEX_INPUT_BIT,
    vk.VK_ACCESS_2_VERTEX_ATTRIBUTE_READ_BIT | vk.VK_ACCESS_2_INDEX_READ_BIT,
)


def upload(stack: ExitStack, gpu: Gpu, array: np.ndarray, usage: int) -> vk.VkBuffer:
    usage |= vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    buffer = create_device_buffer(stack, gpu, array.nbytes, usage)
    write_buffer(gpu, buffer, array, VERTEX_INPUT)
    return buffer


FLOATS = {  # formats, by their size in bytes
    4: vk.VK_FORMAT_R32_SFLOAT,
    8: vk.VK_FORMAT_R32G32_SFLOAT,
    12: vk.VK_FORMAT_R32G32B32_SFLOAT,
    16: vk.VK_FORMAT_R32G32B32A32_SFLOAT,
}


def describe_attributes(
    record: np.dtype, binding: int, first_location: int
) -> list[vk.VkVertexInputAttributeDescription]:
    attributes, offset = [], 0
    for location, name in enumerate(record.names or (), first_location):
        size = record[name].itemsize
        attribute = vk.VkVertexInputAttributeDescription(
            location=location, binding=binding, format=FLOATS[size], offset=offset
        )
        attributes.append(attribute)
        offset += size  # NumPy leaves no gaps between fields
    return attributes


def describe_vertex_input() -> vk.VkPipelineVertexInputStateCreateInfo:
    per_vertex = vk.VK_VERTEX_INPUT_RATE_VERTEX
    bindings = [
        vk.VkVertexInputBindingDescription(binding=0, stride=VERTEX.itemsize, inputRate=per_vertex)
    ]
    attributes = describe_attributes(VERTEX, binding=0, first_location=0)
    per_instance = vk.VK_VERTEX_INPUT_RATE_INSTANCE
    bindings += [
        vk.VkVertexInputBindingDescription(
            binding=1, stride=INSTANCE.itemsize, inputRate=per_instance
        )
    ]
    attributes += describe_attributes(INSTANCE, binding=1, first_location=4)
    return vk.VkPipelineVertexInputStateCreateInfo(
        pVertexBindingDescriptions=bindings, pVertexAttributeDescriptions=attributes
    )


BACKGROUND = np.array([0.010, 0.016, 0.034])  # in linear light


def choose_clear_color(format: int) -> list[float]:
    """No shader sees a clear, so here Python encodes it if the format will not."""
    color = BACKGROUND if format in SRGB_FORMATS else 1.055 * BACKGROUND ** (1 / 2.4) - 0.055
    return [*color.clip(0, 1), 1]


def begin_rendering(commands: vk.VkCommandBuffer, target: Image, format: int) -> None:
    attachment = vk.VkRenderingAttachmentInfo(
        imageView=target.view,
        imageLayout=COLOR_WRITE.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
        clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=choose_clear_color(format))),
    )
    area = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
    info = vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[attachment])
    vk.vkCmdBeginRendering(commands, info)
    width, height = target.size
    viewport = vk.VkViewport(x=0, y=0, width=width, height=height, maxDepth=1)
    vk.vkCmdSetViewport(commands, firstViewport=0, pViewports=[viewport])
    vk.vkCmdSetScissor(commands, firstScissor=0, pScissors=[area])


def set_square_viewport(commands: vk.VkCommandBuffer, size: Size) -> None:
    side = min(size)
    left, top = (size[0] - side) / 2, (size[1] - side) / 2
    viewport = vk.VkViewport(x=left, y=top, width=side, height=side, maxDepth=1)
    vk.vkCmdSetViewport(commands, firstViewport=0, pViewports=[viewport])


def create_graphics_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, format: int
) -> vk.VkPipeline:
    vertex_code = support.compile_shader("scene.vert")
    fragment_code = support.compile_shader("scene.frag", ENCODE_SRGB=format not in SRGB_FORMATS)
    blend = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b1111)  # write R, G, B and A
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_VERTEX_BIT, vertex_code),
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code),
        ],
        pVertexInputState=describe_vertex_input(),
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


def create_scene(stack: ExitStack, gpu: Gpu, format: int) -> Draw:
    vertices = shape_petal()
    indices = join_grid(ROWS, COLUMNS)
    instances = arrange_petals(144)
    print(f"{len(vertices):,} vertices of {VERTEX.itemsize} bytes")
    print(f"{len(indices) // 3:,} triangles")
    vertex_buffer = upload(stack, gpu, vertices, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
    index_buffer = upload(stack, gpu, indices, vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT)
    instance_buffer = upload(stack, gpu, instances, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
    layout = create_pipeline_layout(stack, gpu)
    pipeline = create_graphics_pipeline(stack, gpu, layout, format)

    def draw(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        begin_rendering(commands, target, format)
        set_square_viewport(commands, target.size)
        graphics = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
        vk.vkCmdBindPipeline(commands, graphics, pipeline)
        vk.vkCmdBindVertexBuffers(commands, firstBinding=0, pBuffers=[vertex_buffer], pOffsets=[0])
        vk.vkCmdBindVertexBuffers(
            commands, firstBinding=1, pBuffers=[instance_buffer], pOffsets=[0]
        )
        vk.vkCmdBindIndexBuffer(commands, index_buffer, offset=0, indexType=vk.VK_INDEX_TYPE_UINT32)
        vk.vkCmdDrawIndexed(
            commands,
            indexCount=len(indices),
            instanceCount=len(instances),
            firstIndex=0,
            vertexOffset=0,
            firstInstance=0,
        )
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
    work = vk.VK_QUEUE_GRAPHICS_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work, surface))
    family = find_queue_families(physical, work, surface)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    check_size(gpu, args.size)
    format = choose_format(gpu, surface) if surface else vk.VK_FORMAT_R8G8B8A8_SRGB
    draw = create_scene(stack, gpu, format)
    if surface:
        run_window(gpu, window, surface, draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
