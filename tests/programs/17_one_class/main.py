"""One class; a font that is baked once; a buffer for each draw list; files watched by time."""

import argparse
from contextlib import ExitStack
import ctypes
import math
from pathlib import Path
import struct
import uuid

import glfw
import numpy as np
from slimgui import imgui
from vkbase import descriptors, device, images, memory, offscreen, pipelines, swapchain, textures
from vkbase import window as windows
from vkbase.instance import create_instance
from vksteps import support
import vulkan as vk

BOTH = vk.VK_SHADER_STAGE_VERTEX_BIT | vk.VK_SHADER_STAGE_FRAGMENT_BIT
DRAWING, RGBA = vk.VK_PIPELINE_BIND_POINT_GRAPHICS, vk.VK_FORMAT_R8G8B8A8_SRGB


class Toy:
    def __init__(self, stack, gpu, shader):
        self.stack, self.gpu, self.shader = stack, gpu, shader
        self.place, self.yaw, self.pitch = np.array([0, 1.5, 6]), 0, 0
        self.knobs, self.clock, self.complaint = (0.3, 0.4, 0.5, 0.5), 0, None
        self.set_layout = descriptors.create_set_layout(stack, gpu, [textures.TEXTURE], BOTH)
        self.layout = pipelines.create_pipeline_layout(
            stack,
            gpu,
            pSetLayouts=[self.set_layout],
            pPushConstantRanges=[vk.VkPushConstantRange(BOTH, 0, 128)],
        )
        self.good = {}

    def pipeline(self, names, format, blend=False, **vertices):
        """All are kept to the end, so none is destroyed in use."""
        encode = format not in swapchain.SRGB_FORMATS
        codes = [support.compile_shader(name, ENCODE_SRGB=encode) for name in names]
        bits = vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
        over = vk.VK_BLEND_FACTOR_ONE, vk.VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA, vk.VK_BLEND_OP_ADD
        info = vk.VkGraphicsPipelineCreateInfo(
            pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
            pStages=[
                pipelines.create_shader_stage(self.stack, self.gpu, *each)
                for each in zip(bits, codes, strict=True)
            ],
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(**vertices),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
            ),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(blend, *over, *over, 15)]
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
                pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
            ),
            layout=self.layout,
        )
        [made] = vk.vkCreateGraphicsPipelines(self.gpu.device, None, 1, [info])
        self.stack.callback(vk.vkDestroyPipeline, self.gpu.device, made, None)
        return made

    def build(self, *formats):
        self.good = {each: self.pipeline(["screen.vert", self.shader], each) for each in formats}

    def axes(self):
        right = np.array([math.cos(self.yaw), 0, math.sin(self.yaw)])
        back = math.cos(self.pitch) * np.cross(right, [0, 1, 0]) + [0, math.sin(self.pitch), 0]
        return right, np.cross(back, right), back

    def start(self, commands, target, format):
        colour = vk.VkRenderingAttachmentInfo(
            imageView=target.view,
            imageLayout=vk.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        )
        whole = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
        info = vk.VkRenderingInfo(renderArea=whole, layerCount=1, pColorAttachments=[colour])
        vk.vkCmdBeginRendering(commands, info)
        vk.vkCmdSetViewport(commands, 0, 1, [vk.VkViewport(0, 0, *target.size, 0, 1)])
        vk.vkCmdSetScissor(commands, 0, 1, [whole])
        if self.good:
            data = b"".join(struct.pack("3f4x", *each) for each in (*self.axes(), self.place))
            data += struct.pack("7f", *self.knobs, *target.size, self.clock)
            vk.vkCmdBindPipeline(commands, DRAWING, self.good[format])
            vk.vkCmdPushConstants(commands, self.layout, BOTH, 0, len(data), data)
            vk.vkCmdDraw(commands, 3, 1, 0, 0)

    def photograph(self, path, size):
        def record(commands, target, _):
            self.start(commands, target, RGBA)
            vk.vkCmdEndRendering(commands)

        with ExitStack() as stack:
            support.save_picture(path, offscreen.draw_offscreen(stack, self.gpu, size, record))

    def prepare_gui(self):
        stack, gpu = self.stack, self.gpu
        stack.callback(imgui.destroy_context, imgui.create_context())
        imgui.get_io().ini_filename = None
        width, height, texels = imgui.get_io().fonts.get_tex_data_as_rgba32()
        texels = np.frombuffer(texels, np.uint8).reshape(height, width, 4)
        sampler = vk.vkCreateSampler(gpu.device, vk.VkSamplerCreateInfo(), None)
        stack.callback(vk.vkDestroySampler, gpu.device, sampler, None)
        font = textures.create_texture(stack, gpu, texels)
        self.font = textures.create_texture_set(stack, gpu, self.set_layout, sampler, font)
        self.gui = self.pipeline(
            ["gui.vert", "gui.frag"],
            self.format,
            blend=True,
            pVertexBindingDescriptions=[vk.VkVertexInputBindingDescription(0, 20)],
            pVertexAttributeDescriptions=[
                vk.VkVertexInputAttributeDescription(0, 0, vk.VK_FORMAT_R32G32B32A32_SFLOAT, 0),
                vk.VkVertexInputAttributeDescription(1, 0, vk.VK_FORMAT_R32_UINT, 16),
            ],
        )
        self.garbage = [stack.enter_context(ExitStack()) for _ in range(windows.FRAMES_IN_FLIGHT)]

    def lend(self, slot, address, size, usage):
        buffer = memory.create_buffer(self.garbage[slot], self.gpu, size, usage)
        ctypes.memmove(buffer.data.ctypes.data, address, size)
        return buffer.handle

    def record(self, commands, target, slot):
        self.garbage[slot].close()
        self.start(commands, target, self.format)
        vk.vkCmdBindPipeline(commands, DRAWING, self.gui)
        vk.vkCmdBindDescriptorSets(commands, DRAWING, self.layout, 0, 1, [self.font])
        scale = np.float32(2 / np.array(imgui.get_io().display_size))
        vk.vkCmdPushConstants(commands, self.layout, BOTH, 0, 8, scale)
        for mesh in imgui.get_draw_data().commands_lists:
            usage = vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
            corners = self.lend(slot, mesh.vtx_buffer_data, 20 * mesh.vtx_buffer_size, usage)
            usage = vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
            order = self.lend(slot, mesh.idx_buffer_data, 2 * mesh.idx_buffer_size, usage)
            vk.vkCmdBindVertexBuffers(commands, 0, 1, [corners], [0])
            vk.vkCmdBindIndexBuffer(commands, order, 0, vk.VK_INDEX_TYPE_UINT16)
            for piece in mesh.commands:
                edges = np.tile(scale * target.size / 2, 2) * piece.clip_rect
                x, y, right, bottom = (max(round(each), 0) for each in edges)
                cut = vk.VkRect2D(vk.VkOffset2D(x, y), vk.VkExtent2D(right - x, bottom - y))
                vk.vkCmdSetScissor(commands, 0, 1, [cut])
                vk.vkCmdDrawIndexed(commands, piece.elem_count, 1, piece.idx_offset, 0, 0)
        vk.vkCmdEndRendering(commands)

    def think(self, window, step):
        io, was = imgui.get_io(), self.down
        keys = {key for key in "WASDP" if glfw.get_key(window, ord(key))}
        mouse, self.down = glfw.get_cursor_pos(window), keys
        if glfw.get_mouse_button(window, 0) and not io.want_capture_mouse:
            self.yaw += (mouse[0] - self.mouse[0]) / 300
            self.pitch += (mouse[1] - self.mouse[1]) / 300
        self.mouse, self.clock = mouse, self.clock + step
        right, _, back = self.axes()
        for key, way in {"W": -back, "S": back, "A": -right, "D": right}.items():
            self.place = self.place + (key in keys) * 4 * step * way
        if "P" in keys - was:
            self.photograph(Path(f"{uuid.uuid4()}.png"), glfw.get_framebuffer_size(window))
        try:
            stamps = [each.stat().st_mtime_ns for each in support.read_shader(self.shader)]
            if stamps != self.stamps:
                self.stamps = stamps
                self.build(self.format, RGBA)
                self.complaint = None
        except (OSError, support.ShaderError) as error:
            self.complaint = str(error)
        io.display_size, io.delta_time = glfw.get_window_size(window), step or 0.001
        io.add_mouse_pos_event(*mouse)
        io.add_mouse_button_event(0, bool(glfw.get_mouse_button(window, 0)))
        imgui.new_frame()
        imgui.set_next_window_pos((0, 0))
        imgui.set_next_window_size((220, 170))
        imgui.begin(f"{1000 * step:.0f} ms###toy")
        self.knobs = imgui.slider_float4("knobs", self.knobs, 0, 1, "%.1f")[1]
        for mode in self.modes:
            name = vk.ffi.typeof("VkPresentModeKHR").elements[mode][16:-4]
            self.mode = imgui.radio_button(name, self.mode, mode)[1]
        if self.complaint:
            imgui.text_wrapped(self.complaint[-90:])
        imgui.end()
        imgui.render()

    def chain(self, stack, surface, wanted):
        gpu = self.gpu
        offer = vk.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface)
        size = swapchain.choose_size(offer, wanted)
        info = vk.VkSwapchainCreateInfoKHR(
            surface=surface,
            minImageCount=offer.minImageCount,
            imageFormat=self.format,
            imageExtent=vk.VkExtent2D(*size),
            imageArrayLayers=1,
            imageUsage=vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
            preTransform=offer.currentTransform,
            compositeAlpha=offer.supportedCompositeAlpha & -offer.supportedCompositeAlpha,
            presentMode=self.mode,
        )
        handle = vk.vkCreateSwapchainKHR(gpu.device, info, None)
        stack.callback(vk.vkDestroySwapchainKHR, gpu.device, handle, None)
        targets = [
            images.Image(x, images.create_view(stack, gpu, x, self.format, images.COLOR), size)
            for x in vk.vkGetSwapchainImagesKHR(gpu.device, handle)
        ]
        drawn = [swapchain.create_semaphore(stack, gpu) for _ in targets]
        stack.callback(vk.vkDeviceWaitIdle, gpu.device)
        return swapchain.Swapchain(handle, targets, drawn)

    def run(self, window, surface, limit):
        gpu = self.gpu
        self.format, self.mode = swapchain.choose_format(gpu, surface), vk.VK_PRESENT_MODE_FIFO_KHR
        modes = vk.vkGetPhysicalDeviceSurfacePresentModesKHR(gpu.physical, surface)
        self.modes = [mode for mode in modes if mode <= vk.VK_PRESENT_MODE_FIFO_RELAXED_KHR]
        self.down, self.stamps, self.mouse = set(), None, glfw.get_cursor_pos(window)
        self.prepare_gui()
        kits = [windows.create_frame(self.stack, gpu, n) for n in range(len(self.garbage))]
        short_lived = self.stack.enter_context(ExitStack())
        count, chain, made_for, then = 0, None, None, glfw.get_time()
        while count != limit and not glfw.window_should_close(window):
            glfw.poll_events()
            if 0 in (size := glfw.get_framebuffer_size(window)):
                glfw.wait_events()
                continue
            if made_for != (size, self.mode) or chain.stale:
                short_lived.close()
                chain, made_for = self.chain(short_lived, surface, size), (size, self.mode)
            step = glfw.get_time() - then
            then += step
            self.think(window, step)
            count += windows.draw_frame(gpu, chain, kits[count % len(kits)], self.record)
        short_lived.close()  # which waits, before the pipelines go


with support.explain_failures(), ExitStack() as stack:
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", default="")
    parser.add_argument("--output", type=Path)
    parser.add_argument("--size", type=support.size, default=(800, 600))
    parser.add_argument("--frames", type=int)
    parser.add_argument("--shader", type=lambda text: str(Path(text).resolve()))
    args = parser.parse_args()
    window = None if args.output else windows.create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = windows.create_surface(stack, instance, window) if window else None
    work = vk.VK_QUEUE_GRAPHICS_BIT
    card = device.choose_device(instance, args.device, lambda x: device.find_flaw(x, work, surface))
    family = device.find_queue_families(card, work, surface)[0]
    wanted = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    gpu = device.create_device(stack, card, family, ["VK_KHR_swapchain"] if window else [], wanted)
    toy = Toy(stack, gpu, args.shader or "ocean.frag")
    if window:
        toy.run(window, surface, args.frames)
    else:
        toy.build(RGBA)
        toy.photograph(args.output, args.size)
