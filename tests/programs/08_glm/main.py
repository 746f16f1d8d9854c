"""PyGLM, with dynamic offsets, a flipped viewport, reversed depth and a polled mouse."""

import argparse
from contextlib import ExitStack
import math

import glfw
import numpy as np
from pyglm import glm
from vkbase.barriers import COLOR_WRITE, Use
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import create_image, image_barrier
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.vertices import describe_attributes, upload
from vkbase.window import FRAMES_IN_FLIGHT, create_surface, create_window, run_window
from vksteps import support
import vulkan as vk

GARDEN = [
    (0.05, 0.2, 0.85, (1.0, 1.0, 1.0)),
    (-1.12, -0.3, 0.5, (1.0, 1.35, 0.55)),
    (0.65, -1.6, 0.68, (0.6, 0.65, 1.5)),
    (-1.1, -2.3, 0.75, (1.0, 0.45, 0.5)),
    (1.02, 0.62, 0.22, (1.0, 1.3, 1.3)),
    (-0.3, -4.6, 0.8, (1.0, 1.2, 0.9)),
    (-3.0, -3.6, 0.7, (0.75, 0.9, 1.5)),
]
FOG = glm.vec3(0.010, 0.016, 0.034)
PETALS, FRAME_BYTES = 89, 144
POINT = np.dtype([("point", "f4", 3), ("paint", "f4", 3)])
PETAL = np.dtype([("turn_size", "f4", 2), ("tint", "f4", 3)])
VERT, FRAG = vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
DYNAMIC = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC
Z_PART = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 1)
Z_USE = Use(
    vk.VK_PIPELINE_STAGE_2_EARLY_FRAGMENT_TESTS_BIT
    | vk.VK_PIPELINE_STAGE_2_LATE_FRAGMENT_TESTS_BIT,
    vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT
    | vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_ATTACHMENT_OPTIMAL,
)


class Camera:
    def __init__(self, window, yaw, pitch):
        self.window, self.yaw, self.pitch, self.radius = window, yaw, pitch, 4.0
        self.grabbed, self.wheel = None, []
        if window:
            glfw.set_scroll_callback(window, lambda _, x, y: self.wheel.append(y))

    def poll(self):
        if not self.window:
            return
        now = glm.vec2(glfw.get_cursor_pos(self.window))
        held = glfw.get_mouse_button(self.window, glfw.MOUSE_BUTTON_LEFT) == glfw.PRESS
        if held and self.grabbed is not None:
            self.yaw -= 0.5 * (now.x - self.grabbed.x)
            self.pitch = glm.clamp(self.pitch + 0.2 * (now.y - self.grabbed.y), -89, 89)
        self.grabbed = now if held else None
        self.radius = glm.clamp(self.radius - 0.25 * sum(self.wheel), 1, 20)
        self.wheel.clear()

    def to_bytes(self, width, height):
        angles = glm.radians(glm.vec2(glm.clamp(self.pitch, -89, 89), self.yaw))
        view = glm.lookAt(self.radius * glm.euclidean(angles), glm.vec3(0), glm.vec3(0, 1, 0))
        fovy = 2 * math.atan(math.tan(math.radians(15)) * max(1, height / width))
        projection = glm.perspectiveRH_ZO(fovy, width / height, 100, 0.1)  # far is 0, near is 1
        return view.to_bytes() + projection.to_bytes() + glm.vec4(FOG, 1).to_bytes()


def make_arrays():
    t, angle = (each.ravel() for each in np.mgrid[0:1:24j, -np.pi : np.pi : 17j])
    s, half = np.sin(angle), 0.4 * t * np.sqrt(1 - t**2.5) * (1 - 0.5 * t**4)
    z = 0.2 * t**3 + half * (0.45 * s**2 + 0.1 * np.cos(angle))
    paint = (t**2.5 * (0.62 + 0.38 * s**2))[:, None] ** [0.7, 1.7, 1.6]
    cells = np.arange(24 * 17).reshape(24, 17)[:-1, :-1]
    petals = np.c_[
        np.arange(PETALS) * np.pi * (3 - 5**0.5),
        np.linspace(1, 0.12, PETALS) ** 1.15,
        np.linspace([1, 0.62, 0.85], [1.15, 1.1, 0.25], PETALS),
    ]
    indices = np.add.outer(cells, [0, 17, 18, 0, 18, 1]).astype("u4")
    return np.c_[t, s * half, z, paint].astype("f4"), petals.astype("f4"), indices


def plant(x, z, size, dye):
    model = glm.translate(glm.vec3(x, -0.35, z)) * glm.rotate(-math.pi / 2, glm.vec3(1, 0, 0))
    return glm.scale(model, glm.vec3(size)).to_bytes() + glm.vec4(*dye, 1).to_bytes()


def find_z_format(gpu):
    for format in vk.VK_FORMAT_D32_SFLOAT, vk.VK_FORMAT_X8_D24_UNORM_PACK32:
        can = vk.vkGetPhysicalDeviceFormatProperties(gpu.physical, format).optimalTilingFeatures
        if can & vk.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT:
            return format
    raise support.Failure("No depth format.")


def make_pipeline(stack, gpu, layout, format, z_format):
    codes = {
        VERT: support.compile_shader("garden.vert"),
        FRAG: support.compile_shader("garden.frag", GAMMA=format not in SRGB_FORMATS),
    }
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(
            pColorAttachmentFormats=[format], depthAttachmentFormat=z_format
        ),
        pStages=[create_shader_stage(stack, gpu, *each) for each in codes.items()],
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
            pVertexBindingDescriptions=[
                vk.VkVertexInputBindingDescription(0, 24, vk.VK_VERTEX_INPUT_RATE_VERTEX),
                vk.VkVertexInputBindingDescription(1, 20, vk.VK_VERTEX_INPUT_RATE_INSTANCE),
            ],
            pVertexAttributeDescriptions=describe_attributes(POINT, 0, 0)
            + describe_attributes(PETAL, 1, 2),
        ),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
            cullMode=vk.VK_CULL_MODE_BACK_BIT, lineWidth=1
        ),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
            depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.VK_COMPARE_OP_GREATER
        ),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
            pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]
        ),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
            pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        ),
        layout=layout,
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, None, 1, [info], None)[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


def make_garden(stack, gpu, format, camera):
    *arrays, indices = make_arrays()
    buffers = [upload(stack, gpu, each, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT) for each in arrays]
    index_buffer = upload(stack, gpu, indices, vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT)
    stride = FRAME_BYTES + -FRAME_BYTES % gpu.limits.minUniformBufferOffsetAlignment
    ring = create_buffer(
        stack, gpu, stride * FRAMES_IN_FLIGHT, vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    )
    set_layout = create_set_layout(stack, gpu, [DYNAMIC], VERT | FRAG)
    ring_set = create_set(stack, gpu, set_layout, [DYNAMIC])
    one_slot = vk.VkDescriptorBufferInfo(ring.handle, 0, FRAME_BYTES)
    write_set(gpu, ring_set, 0, DYNAMIC, pBufferInfo=[one_slot])
    layout = create_pipeline_layout(
        stack,
        gpu,
        pSetLayouts=[set_layout],
        pPushConstantRanges=[vk.VkPushConstantRange(VERT, 0, 80)],
    )
    z_format = find_z_format(gpu)
    pipeline = make_pipeline(stack, gpu, layout, format, z_format)
    sky = FOG if format in SRGB_FORMATS else glm.convertLinearToSRGB(FOG)
    z_stack, z = stack.enter_context(ExitStack()), None

    def draw(cmd, target, slot):
        nonlocal z
        width, height = target.size
        camera.poll()
        start = slot * stride
        ring.data[start : start + FRAME_BYTES] = np.frombuffer(camera.to_bytes(width, height), "u1")
        if z is None or z.size != target.size:
            vk.vkQueueWaitIdle(gpu.queue)
            z_stack.close()
            usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
            z = create_image(z_stack, gpu, target.size, z_format, usage, Z_PART)
        image_barrier(cmd, z, Use(Z_USE.stage, Z_USE.access), Z_USE, Z_PART)
        color = vk.VkRenderingAttachmentInfo(
            imageView=target.view,
            imageLayout=COLOR_WRITE.layout,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[*sky, 1])),
        )
        depth = vk.VkRenderingAttachmentInfo(
            imageView=z.view,
            imageLayout=Z_USE.layout,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            storeOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
            clearValue=vk.VkClearValue(depthStencil=vk.VkClearDepthStencilValue(depth=0)),
        )
        area = vk.VkRect2D(extent=vk.VkExtent2D(width, height))
        info = vk.VkRenderingInfo(
            renderArea=area, layerCount=1, pColorAttachments=[color], pDepthAttachment=depth
        )
        vk.vkCmdBeginRendering(cmd, info)
        vk.vkCmdSetViewport(cmd, 0, 1, [vk.VkViewport(0, height, width, -height, 0, 1)])
        vk.vkCmdSetScissor(cmd, 0, 1, [area])
        graphics = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
        vk.vkCmdBindPipeline(cmd, graphics, pipeline)
        vk.vkCmdBindDescriptorSets(cmd, graphics, layout, 0, 1, [ring_set], 1, [start])
        vk.vkCmdBindVertexBuffers(cmd, 0, 2, buffers, [0, 0])
        vk.vkCmdBindIndexBuffer(cmd, index_buffer, 0, vk.VK_INDEX_TYPE_UINT32)
        for flower in GARDEN:
            vk.vkCmdPushConstants(cmd, layout, VERT, 0, 80, plant(*flower))
            vk.vkCmdDrawIndexed(cmd, indices.size, PETALS, 0, 0, 0)
        vk.vkCmdEndRendering(cmd)

    return draw


def main(stack):
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", default="")
    parser.add_argument("--size", type=support.size, default=(640, 480))
    parser.add_argument("--frames", type=support.positive)
    parser.add_argument("--output", type=support.output_file)
    parser.add_argument("--view", type=float, nargs=2, default=(15, 24))
    args = parser.parse_args()
    window = None if args.output else create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    needs = vk.VK_QUEUE_GRAPHICS_BIT, surface
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, *needs))
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    family = find_queue_families(physical, *needs)[0]
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    check_size(gpu, args.size)
    format = choose_format(gpu, surface) if window else vk.VK_FORMAT_R8G8B8A8_SRGB
    draw = make_garden(stack, gpu, format, Camera(window, *args.view))
    if window:
        run_window(gpu, window, surface, draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
