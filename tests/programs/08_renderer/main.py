"""A Renderer class, whose camera travels by vkCmdUpdateBuffer, with a dynamic cull mode."""

import argparse
from contextlib import ExitStack

import glfw
import numpy as np
from vkbase.barriers import COLOR_WRITE, TRANSFER_WRITE, UNUSED, Use, buffer_barrier
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import create_image, image_barrier
from vkbase.instance import create_instance
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.staging import create_device_buffer
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.vertices import describe_attributes, upload
from vkbase.window import FRAMES_IN_FLIGHT, create_surface, create_window, run_window
from vksteps import support
import vulkan as vk

SPOTS = [
    (0.05, 0.2, 0.85, (1.0, 1.0, 1.0)),
    (-1.12, -0.3, 0.5, (1.0, 1.35, 0.55)),
    (0.65, -1.6, 0.68, (0.6, 0.65, 1.5)),
    (-1.1, -2.3, 0.75, (1.0, 0.45, 0.5)),
    (1.02, 0.62, 0.22, (1.0, 1.3, 1.3)),
    (-0.3, -4.6, 0.8, (1.0, 1.2, 0.9)),
    (-3.0, -3.6, 0.7, (0.75, 0.9, 1.5)),
]
CORNER = np.dtype([("position", "f4", 3), ("pigment", "f4", 3)])
PETAL = np.dtype([("turn", "f4"), ("size", "f4"), ("tint", "f4", 3)])
VERT, FRAG = vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
LENS_READ = Use(
    vk.VK_PIPELINE_STAGE_2_VERTEX_SHADER_BIT | vk.VK_PIPELINE_STAGE_2_FRAGMENT_SHADER_BIT,
    vk.VK_ACCESS_2_UNIFORM_READ_BIT,
)
DEPTH_PART = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 1)
DEPTH_USE = Use(
    vk.VK_PIPELINE_STAGE_2_EARLY_FRAGMENT_TESTS_BIT
    | vk.VK_PIPELINE_STAGE_2_LATE_FRAGMENT_TESTS_BIT,
    vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_READ_BIT
    | vk.VK_ACCESS_2_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT,
    vk.VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
)


class Renderer:
    def __init__(self, stack, gpu, format):
        self.stack, self.gpu, self.format = stack, gpu, format
        self.yaw, self.pitch, self.distance = np.radians(15), np.radians(24), 4.0
        self.depth_format = vk.VK_FORMAT_D32_SFLOAT
        offer = vk.vkGetPhysicalDeviceFormatProperties(gpu.physical, self.depth_format)
        if not offer.optimalTilingFeatures & vk.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT:
            self.depth_format = vk.VK_FORMAT_X8_D24_UNORM_PACK32
        self.depths = [None] * FRAMES_IN_FLIGHT
        self.depth_stacks = [stack.enter_context(ExitStack()) for _ in self.depths]
        self.load_mesh()
        self.create_lens()
        self.create_pipeline()

    def load_mesh(self):
        t, angle = (each.ravel() for each in np.mgrid[0:1:24j, -np.pi : np.pi : 17j])
        s, half = np.sin(angle), 0.4 * t * np.sqrt(1 - t**2.5) * (1 - 0.5 * t**4)
        corners, petals = np.zeros(len(t), CORNER), np.zeros(89, PETAL)
        z = 0.2 * t**3 + half * (0.45 * s**2 + 0.1 * np.cos(angle))
        corners["position"] = np.c_[t, s * half, z]
        corners["pigment"] = (t**2.5 * (0.62 + 0.38 * s**2))[:, None] ** [0.7, 1.7, 1.6]
        petals["turn"] = np.arange(89) * np.pi * (3 - 5**0.5)
        petals["size"] = np.linspace(1, 0.12, 89) ** 1.15
        petals["tint"] = np.linspace([1, 0.62, 0.85], [1.15, 1.1, 0.25], 89)
        cells = np.arange(len(t)).reshape(24, 17)[:-1, :-1]
        indices = np.add.outer(cells, [0, 18, 17, 0, 1, 18]).astype("u2")  # clockwise
        usage = vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
        self.buffers = [upload(self.stack, self.gpu, each, usage) for each in (corners, petals)]
        self.indices = upload(self.stack, self.gpu, indices, vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT)
        self.counts = indices.size, len(petals)

    def create_lens(self):
        kind = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
        usage = vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        self.lens = create_device_buffer(self.stack, self.gpu, 80, usage)
        set_layout = create_set_layout(self.stack, self.gpu, [kind], VERT | FRAG)
        self.set = create_set(self.stack, self.gpu, set_layout, [kind])
        write_set(
            self.gpu, self.set, 0, kind, pBufferInfo=[vk.VkDescriptorBufferInfo(self.lens, 0, 80)]
        )
        self.layout = create_pipeline_layout(
            self.stack,
            self.gpu,
            pSetLayouts=[set_layout],
            pPushConstantRanges=[vk.VkPushConstantRange(VERT, 0, 32)],
        )

    def create_pipeline(self):
        codes = {
            VERT: support.compile_shader("bloom.vert"),
            FRAG: support.compile_shader("bloom.frag", ENCODE=self.format not in SRGB_FORMATS),
        }
        dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        dynamic += [vk.VK_DYNAMIC_STATE_CULL_MODE, vk.VK_DYNAMIC_STATE_FRONT_FACE]
        info = vk.VkGraphicsPipelineCreateInfo(
            pNext=vk.VkPipelineRenderingCreateInfo(
                pColorAttachmentFormats=[self.format], depthAttachmentFormat=self.depth_format
            ),
            pStages=[create_shader_stage(self.stack, self.gpu, *each) for each in codes.items()],
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=[
                    vk.VkVertexInputBindingDescription(0, 24, vk.VK_VERTEX_INPUT_RATE_VERTEX),
                    vk.VkVertexInputBindingDescription(1, 20, vk.VK_VERTEX_INPUT_RATE_INSTANCE),
                ],
                pVertexAttributeDescriptions=describe_attributes(CORNER, 0, 0)
                + describe_attributes(PETAL, 1, 2),
            ),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
                depthTestEnable=True,
                depthWriteEnable=True,
                depthCompareOp=vk.VK_COMPARE_OP_LESS_OR_EQUAL,
            ),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
            layout=self.layout,
        )
        self.pipeline = vk.vkCreateGraphicsPipelines(self.gpu.device, None, 1, [info], None)[0]
        self.stack.callback(vk.vkDestroyPipeline, self.gpu.device, self.pipeline, None)

    def listen(self, window):
        self.anchor = None
        glfw.set_mouse_button_callback(window, self.on_button)
        glfw.set_cursor_pos_callback(window, self.on_cursor)
        glfw.set_scroll_callback(window, self.on_wheel)

    def on_button(self, window, button, action, mods):
        if button == glfw.MOUSE_BUTTON_LEFT:
            self.anchor = glfw.get_cursor_pos(window) if action == glfw.PRESS else None

    def on_cursor(self, window, x, y):
        if self.anchor:
            self.yaw -= (x - self.anchor[0]) / 150
            self.pitch = np.clip(self.pitch + (y - self.anchor[1]) / 150, -1.5, 1.5)
            self.anchor = x, y

    def on_wheel(self, window, x, y):
        self.distance = np.clip(self.distance * np.exp(-y / 8), 1, 25)

    def send_camera(self, cmd, size):
        right = np.array([np.cos(self.yaw), 0, -np.sin(self.yaw)])
        back = np.cos(self.pitch) * np.cross(right, [0, 1, 0]) + [0, np.sin(self.pitch), 0]
        fx, fy = min(size) / np.array(size) / np.tan(np.pi / 12)
        w = np.r_[-back, self.distance]
        z = (w - [0, 0, 0, 0.1]) * 100 / 99.9
        rows = [*fx * right, 0], [*-fy * np.cross(back, right), 0], z, w, [*self.distance * back, 1]
        buffer_barrier(cmd, self.lens, LENS_READ, TRANSFER_WRITE)
        vk.vkCmdUpdateBuffer(cmd, self.lens, 0, 80, np.array(rows, np.float32))
        buffer_barrier(cmd, self.lens, TRANSFER_WRITE, LENS_READ)

    def depth_for(self, slot, size):
        """Each slot has its own depth image, which its fence has shown to be free."""
        if not self.depths[slot] or self.depths[slot].size != size:
            self.depth_stacks[slot].close()
            usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
            self.depths[slot] = create_image(
                self.depth_stacks[slot], self.gpu, size, self.depth_format, usage, DEPTH_PART
            )
        return self.depths[slot]

    def __call__(self, cmd, target, slot):
        self.send_camera(cmd, target.size)
        depth = self.depth_for(slot, target.size)
        image_barrier(cmd, depth, UNUSED, DEPTH_USE, DEPTH_PART)
        sky = np.array([0.010, 0.016, 0.034])
        if self.format not in SRGB_FORMATS:
            sky = 1.055 * sky ** (1 / 2.4) - 0.055
        area = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
        color = vk.VkRenderingAttachmentInfo(
            imageView=target.view,
            imageLayout=COLOR_WRITE.layout,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            clearValue=vk.VkClearValue(color=vk.VkClearColorValue(float32=[*sky, 1])),
        )
        z = vk.VkRenderingAttachmentInfo(
            imageView=depth.view,
            imageLayout=DEPTH_USE.layout,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            storeOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
            clearValue=vk.VkClearValue(depthStencil=vk.VkClearDepthStencilValue(depth=1)),
        )
        info = vk.VkRenderingInfo(
            renderArea=area, layerCount=1, pColorAttachments=[color], pDepthAttachment=z
        )
        vk.vkCmdBeginRendering(cmd, info)
        graphics = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
        vk.vkCmdBindPipeline(cmd, graphics, self.pipeline)
        vk.vkCmdSetViewport(cmd, 0, 1, [vk.VkViewport(0, 0, *target.size, 0, 1)])
        vk.vkCmdSetScissor(cmd, 0, 1, [area])
        vk.vkCmdSetCullMode(cmd, vk.VK_CULL_MODE_BACK_BIT)
        vk.vkCmdSetFrontFace(cmd, vk.VK_FRONT_FACE_CLOCKWISE)
        vk.vkCmdBindDescriptorSets(cmd, graphics, self.layout, 0, pDescriptorSets=[self.set])
        vk.vkCmdBindVertexBuffers(cmd, 0, 2, self.buffers, [0, 0])
        vk.vkCmdBindIndexBuffer(cmd, self.indices, 0, vk.VK_INDEX_TYPE_UINT16)
        for x, z, size, dye in SPOTS:
            spot = np.array([x, -0.35, z, size, *dye, 1], np.float32)
            vk.vkCmdPushConstants(cmd, self.layout, VERT, 0, 32, spot)
            vk.vkCmdDrawIndexed(cmd, *self.counts, 0, 0, 0)
        vk.vkCmdEndRendering(cmd)


def main(stack):
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=support.size, default=(640, 480))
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
    format = choose_format(gpu, surface) if window else vk.VK_FORMAT_R8G8B8A8_SRGB
    renderer = Renderer(stack, gpu, format)
    if window:
        renderer.listen(window)
        run_window(gpu, window, surface, renderer, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, renderer))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
