"""Draw flowers in three dimensions. Drag to circle them, and scroll to come closer."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache

import glfw
import numpy as np
from vkbase.barriers import COLOR_WRITE, Use
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import Gpu, choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image, Size, create_image, image_barrier
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.offscreen import Draw, check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.vertices import describe_attributes, upload
from vkbase.window import FRAMES_IN_FLIGHT, create_surface, create_window, run_window
from vksteps import support
from vksteps.support import Handle
import vulkan as vk

VERTEX = np.dtype([("position", np.float32, 3), ("color", np.float32, 3)])
ROWS, COLUMNS = 24, 17  # a petal's vertices: along it, and round it


def shape_petal() -> np.ndarray:
    along, angle = np.mgrid[0 : 1 : ROWS * 1j, -np.pi : np.pi : COLUMNS * 1j]  # a closed tube
    across = np.sin(angle)
    half_width = 0.4 * along * np.sqrt(1 - along**2.5) * (1 - 0.5 * along**4)
    vertices = np.zeros((ROWS, COLUMNS), VERTEX)
    height = 0.2 * along**3 + half_width * (0.45 * across**2 + 0.1 * np.cos(angle))  # cupped
    vertices["position"] = np.dstack([along, across * half_width, height])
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


@dataclass
class Orbit:
    """A camera that circles the origin and looks at it. In the world, y points up."""

    yaw: float = 0  # degrees round the y axis
    pitch: float = 0  # degrees above the ground
    distance: float = 4

    def turn(self, yaw: float, pitch: float) -> None:
        self.yaw = (self.yaw + yaw) % 360
        self.pitch = min(max(self.pitch + pitch, -89), 89)  # at 90, no direction would be "right"

    def find_eye(self) -> np.ndarray:
        yaw, pitch = np.radians([self.yaw, self.pitch])
        direction = [np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)]
        return self.distance * np.array(direction)


def look_from(eye: np.ndarray) -> np.ndarray:
    """Return the matrix from the world to the eye's own axes: x right, y up and z backwards."""
    back = eye / np.linalg.norm(eye)
    right = np.cross([0, 1, 0], back)
    right /= np.linalg.norm(right)
    view = np.eye(4)
    view[:3, :3] = right, np.cross(back, right), back
    view[:3, 3] = -view[:3, :3] @ eye
    return view


def perspective(size: Size, degrees: float = 30, near: float = 0.1, far: float = 100) -> np.ndarray:
    """Return the matrix from the eye's axes to clip space. The shorter side spans `degrees`."""
    x, y = min(size) / np.array(size) / np.tan(np.radians(degrees / 2))
    z = far / (near - far)  # depth runs from 0 at `near` to 1 at `far`
    return np.array([[x, 0, 0, 0], [0, -y, 0, 0], [0, 0, z, z * near], [0, 0, -1, 0]])


def follow_mouse(window: Handle, orbit: Orbit) -> None:
    """Drag to circle the scene, and scroll to come closer."""
    last = glfw.get_cursor_pos(window)

    def on_move(window: Handle, x: float, y: float) -> None:
        nonlocal last
        if glfw.get_mouse_button(window, glfw.MOUSE_BUTTON_LEFT) == glfw.PRESS:
            orbit.turn(0.3 * (last[0] - x), 0.3 * (y - last[1]))  # degrees
        last = x, y

    def on_scroll(window: Handle, x: float, y: float) -> None:
        orbit.distance = min(max(orbit.distance * 0.9**y, 0.5), 30)

    glfw.set_cursor_pos_callback(window, on_move)
    glfw.set_scroll_callback(window, on_scroll)


CAMERA = np.dtype(  # std140 starts a vec3 on a multiple of 16 bytes
    {
        "names": ["world_to_clip", "eye", "haze"],
        "formats": [(np.float32, (4, 4)), (np.float32, 3), (np.float32, 3)],
        "offsets": [0, 64, 80],
        "itemsize": 96,
    }
)
UNIFORM = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
STAGES = vk.VK_SHADER_STAGE_VERTEX_BIT | vk.VK_SHADER_STAGE_FRAGMENT_BIT


def create_camera(
    stack: ExitStack, gpu: Gpu, set_layout: vk.VkDescriptorSetLayout
) -> tuple[vk.VkDescriptorSet, np.ndarray]:
    """Return a descriptor set, and the CAMERA record that shaders read through it."""
    buffer = create_buffer(stack, gpu, CAMERA.itemsize, vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)
    descriptors = create_set(stack, gpu, set_layout, [UNIFORM])
    info = vk.VkDescriptorBufferInfo(buffer=buffer.handle, range=vk.VK_WHOLE_SIZE)
    write_set(gpu, descriptors, 0, UNIFORM, pBufferInfo=[info])
    return descriptors, buffer.data.view(CAMERA)


def write_camera(camera: np.ndarray, orbit: Orbit, size: Size) -> None:
    eye = orbit.find_eye()
    camera["world_to_clip"] = (perspective(size) @ look_from(eye)).T  # GLSL stores columns
    camera["eye"] = eye
    camera["haze"] = BACKGROUND


PUSH = np.dtype([("model", np.float32, (4, 4)), ("color", np.float32, 3)])
FLOWERS = [  # x, z, size, colour
    (0.05, 0.2, 0.85, (1.0, 1.0, 1.0)),
    (-1.12, -0.3, 0.5, (1.0, 1.35, 0.55)),
    (0.65, -1.6, 0.68, (0.6, 0.65, 1.5)),
    (-1.1, -2.3, 0.75, (1.0, 0.45, 0.5)),
    (1.02, 0.62, 0.22, (1.0, 1.3, 1.3)),
    (-0.3, -4.6, 0.8, (1.0, 1.2, 0.9)),
    (-3.0, -3.6, 0.7, (0.75, 0.9, 1.5)),
]


def place(x: float, z: float, size: float, color: tuple[float, ...]) -> np.ndarray:
    """Return the PUSH record that lays a mesh on the ground, with its own z axis upwards."""
    model = np.array([[size, 0, 0, x], [0, 0, size, -0.35], [0, -size, 0, z], [0, 0, 0, 1]])
    return np.array([(model.T, color)], PUSH)


DEPTH = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_DEPTH_BIT, levelCount=1, layerCount=1)


def choose_depth_format(gpu: Gpu) -> int:
    """Every device can use one of these two as a depth attachment."""
    offer = vk.vkGetPhysicalDeviceFormatProperties(gpu.physical, vk.VK_FORMAT_D32_SFLOAT)
    if offer.optimalTilingFeatures & vk.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT:
        return vk.VK_FORMAT_D32_SFLOAT
    return vk.VK_FORMAT_X8_D24_UNORM_PACK32


def create_attachment(
    stack: ExitStack, gpu: Gpu, format: int, usage: int, part: vk.VkImageSubresourceRange
) -> Callable[[Size], Image]:
    """Return a function that gives an image of any size, and rebuilds it when the size changes."""
    image_stack = stack.enter_context(ExitStack())

    @lru_cache(maxsize=1)  # the same size as last time gets the same image
    def fit(size: Size) -> Image:
        vk.vkDeviceWaitIdle(gpu.device)  # a frame in flight may be using the old one
        image_stack.close()
        return create_image(image_stack, gpu, size, format, usage, part)

    return fit


DEPTH_TEST = Use(
    vk.VK_PIPELINE_STAGE_2_EARLY_FRAGMENT_TESTS_BIT
    | vk.VK_PIPELINE_STAGE_2_LATE_FRAGMENT_TESTS_BIT,
    vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT
    | vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
)


def reuse(
    commands: vk.VkCommandBuffer, image: Image, use: Use, part: vk.VkImageSubresourceRange
) -> None:
    """Wait until the frame before has finished with an attachment, and discard what it left."""
    image_barrier(commands, image, Use(use.stage, use.access), use, part)


def begin_rendering(commands: vk.VkCommandBuffer, target: Image, format: int, depth: Image) -> None:
    attachment = vk.VkRenderingAttachmentInfo(
        imageView=target.view,
        imageLayout=COLOR_WRITE.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
        clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=choose_clear_color(format))),
    )
    reuse(commands, depth, DEPTH_TEST, DEPTH)
    depth_attachment = vk.VkRenderingAttachmentInfo(
        imageView=depth.view,
        imageLayout=DEPTH_TEST.layout,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
        clearValue=vk.VkClearValue(depthStencil=vk.VkClearDepthStencilValue(depth=1)),  # `far`
    )
    area = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
    info = vk.VkRenderingInfo(
        renderArea=area,
        layerCount=1,
        pColorAttachments=[attachment],
        pDepthAttachment=depth_attachment,
    )
    vk.vkCmdBeginRendering(commands, info)
    width, height = target.size
    viewport = vk.VkViewport(x=0, y=0, width=width, height=height, maxDepth=1)
    vk.vkCmdSetViewport(commands, firstViewport=0, pViewports=[viewport])
    vk.vkCmdSetScissor(commands, firstScissor=0, pScissors=[area])


def create_graphics_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, format: int
) -> vk.VkPipeline:
    vertex_code = support.compile_shader("scene.vert")
    fragment_code = support.compile_shader("scene.frag", ENCODE_SRGB=format not in SRGB_FORMATS)
    blend = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b1111)  # write R, G, B and A
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(
            pColorAttachmentFormats=[format], depthAttachmentFormat=choose_depth_format(gpu)
        ),
        pStages=[
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_VERTEX_BIT, vertex_code),
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code),
        ],
        pVertexInputState=describe_vertex_input(),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
            cullMode=vk.VK_CULL_MODE_BACK_BIT,
            frontFace=vk.VK_FRONT_FACE_COUNTER_CLOCKWISE,
            lineWidth=1,
        ),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(
            rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT
        ),
        pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
            depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.VK_COMPARE_OP_LESS
        ),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[blend]),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
        layout=layout,
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, pipelineCache=None, pCreateInfos=[info])[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


def create_scene(stack: ExitStack, gpu: Gpu, format: int, orbit: Orbit) -> Draw:
    vertices = shape_petal()
    indices = join_grid(ROWS, COLUMNS)
    instances = arrange_petals(89)
    print(f"{len(vertices):,} vertices of {VERTEX.itemsize} bytes")
    print(f"{len(indices) // 3:,} triangles")
    vertex_buffer = upload(stack, gpu, vertices, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
    index_buffer = upload(stack, gpu, indices, vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT)
    instance_buffer = upload(stack, gpu, instances, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
    placements = [place(*flower) for flower in FLOWERS]
    camera_layout = create_set_layout(stack, gpu, [UNIFORM], STAGES)
    cameras = [create_camera(stack, gpu, camera_layout) for _ in range(FRAMES_IN_FLIGHT)]
    set_layouts = [camera_layout]
    ranges = [vk.VkPushConstantRange(stageFlags=STAGES, size=PUSH.itemsize)]
    layout = create_pipeline_layout(stack, gpu, pSetLayouts=set_layouts, pPushConstantRanges=ranges)
    pipeline = create_graphics_pipeline(stack, gpu, layout, format)
    usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
    fit_depth = create_attachment(stack, gpu, choose_depth_format(gpu), usage, DEPTH)

    def draw(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        camera_set, camera = cameras[slot]  # the GPU may be reading the other one
        write_camera(camera, orbit, target.size)
        depth = fit_depth(target.size)
        begin_rendering(commands, target, format, depth)
        graphics = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
        vk.vkCmdBindPipeline(commands, graphics, pipeline)
        vk.vkCmdBindDescriptorSets(
            commands, graphics, layout, firstSet=0, pDescriptorSets=[camera_set]
        )
        vk.vkCmdBindVertexBuffers(commands, firstBinding=0, pBuffers=[vertex_buffer], pOffsets=[0])
        vk.vkCmdBindVertexBuffers(
            commands, firstBinding=1, pBuffers=[instance_buffer], pOffsets=[0]
        )
        vk.vkCmdBindIndexBuffer(commands, index_buffer, offset=0, indexType=vk.VK_INDEX_TYPE_UINT32)
        for push in placements:
            vk.vkCmdPushConstants(commands, layout, STAGES, offset=0, pValues=push)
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
    parser.add_argument("--view", type=int, nargs=2, default=(15, 24), help="yaw and pitch")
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
    orbit = Orbit()
    orbit.turn(*args.view)
    draw = create_scene(stack, gpu, format, orbit)
    if surface:
        follow_mouse(window, orbit)
        run_window(gpu, window, surface, draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
