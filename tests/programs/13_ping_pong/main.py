"""Ping-pong: two particle buffers take turns, with global barriers and a class for each pass."""

import argparse
from contextlib import ExitStack

from galaxy import CORE, PARTICLE, make_galaxy
import glfw
import numpy as np
from vkbase.barriers import (
    COLOR_WRITE,
    COMPUTE_WRITE,
    HOST_READ,
    TRANSFER_READ,
    TRANSFER_WRITE,
    Use,
)
from vkbase.camera import look_from, perspective
from vkbase.commands import run_commands
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import create_image, image_barrier
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout, create_shader_stage
from vkbase.staging import create_device_buffer, write_buffer
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.textures import SAMPLED, TEXTURE, write_texture
from vkbase.vertices import VERTEX_INPUT
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
import vulkan as vk

DT, FLOATS = 0.004, vk.VK_FORMAT_R16G16B16A16_SFLOAT
VERTEX, FRAGMENT = vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
STEPPING = Use(COMPUTE_WRITE.stage, COMPUTE_WRITE.access | vk.VK_ACCESS_2_SHADER_READ_BIT)
BLENDING = Use(
    COLOR_WRITE.stage,
    COLOR_WRITE.access | vk.VK_ACCESS_2_COLOR_ATTACHMENT_READ_BIT,
    COLOR_WRITE.layout,
)


def order(commands, before, *afters):
    barriers = [
        vk.VkMemoryBarrier2(
            srcStageMask=before.stage,
            srcAccessMask=before.access,
            dstStageMask=after.stage,
            dstAccessMask=after.access,
        )
        for after in afters
    ]
    vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pMemoryBarriers=barriers))


class StepPass:
    def __init__(self, stack, gpu, stars):
        self.gpu, self.stars, self.turn = gpu, stars, 0
        usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
        usage |= vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        self.pair = [create_device_buffer(stack, gpu, stars.nbytes, usage) for _ in range(2)]
        write_buffer(gpu, self.pair[0], stars, STEPPING)
        kinds = [vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER] * 2
        set_layout = create_set_layout(stack, gpu, kinds, vk.VK_SHADER_STAGE_COMPUTE_BIT)
        self.sets = [create_set(stack, gpu, set_layout, kinds) for _ in range(2)]
        for turn, binding in np.ndindex(2, 2):
            whole = vk.VkDescriptorBufferInfo(self.pair[turn ^ binding], 0, vk.VK_WHOLE_SIZE)
            write_set(gpu, self.sets[turn], binding, kinds[0], pBufferInfo=[whole])
        self.layout = create_pipeline_layout(stack, gpu, pSetLayouts=[set_layout])
        code = support.compile_shader("step.comp")
        self.pipeline = create_compute_pipeline(stack, gpu, self.layout, code)

    def record(self, commands):
        """Take one step, and return the buffer that holds its result."""
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        order(commands, Use(VERTEX_INPUT.stage | TRANSFER_READ.stage, 0), STEPPING)
        vk.vkCmdBindPipeline(commands, point, self.pipeline)
        vk.vkCmdBindDescriptorSets(commands, point, self.layout, 0, 1, [self.sets[self.turn]])
        vk.vkCmdDispatch(commands, -(-len(self.stars) // 64), 1, 1)
        order(commands, COMPUTE_WRITE, STEPPING, VERTEX_INPUT, TRANSFER_READ)
        self.turn ^= 1
        return self.pair[self.turn]

    def check(self, stack):
        size = self.stars.nbytes
        out = create_buffer(stack, self.gpu, size, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
        place, speed = self.stars["position"].copy(), self.stars["velocity"].copy()
        with run_commands(self.gpu) as commands:
            for _ in range(10):
                newest = self.record(commands)
                speed -= DT * place / ((place * place).sum(1, keepdims=True) + CORE**2)
                place += DT * speed
            vk.vkCmdCopyBuffer(commands, newest, out.handle, 1, [vk.VkBufferCopy(0, 0, size)])
            order(commands, TRANSFER_WRITE, HOST_READ)
        if not np.allclose(out.data.view(PARTICLE)["position"], place, atol=1e-5):
            raise support.Failure("The GPU's orbits are not NumPy's.")


class DrawPass:
    def build(self, stack, gpu, name, format, topology, inputs, **blend):
        codes = {
            VERTEX: support.compile_shader(f"{name}.vert"),
            FRAGMENT: support.compile_shader(f"{name}.frag", ENCODE=format not in SRGB_FORMATS),
        }
        info = vk.VkGraphicsPipelineCreateInfo(
            pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
            pStages=[create_shader_stage(stack, gpu, *each) for each in codes.items()],
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(**inputs),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=topology),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15, **blend)]
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
                pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
            ),
            layout=self.layout,
        )
        (self.pipeline,) = vk.vkCreateGraphicsPipelines(gpu.device, None, 1, [info])
        stack.callback(vk.vkDestroyPipeline, gpu.device, self.pipeline)

    def draw(self, commands, image, load, vertices):
        color = vk.VkRenderingAttachmentInfo(
            imageView=image.view, imageLayout=COLOR_WRITE.layout, loadOp=load
        )
        area = vk.VkRect2D(extent=vk.VkExtent2D(*image.size))
        info = vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=[color])
        vk.vkCmdBeginRendering(commands, info)
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, self.pipeline)
        vk.vkCmdSetViewport(commands, 0, 1, [vk.VkViewport(0, 0, *image.size, 0, 1)])
        vk.vkCmdSetScissor(commands, 0, 1, [area])
        vk.vkCmdDraw(commands, vertices, 1, 0, 0)
        vk.vkCmdEndRendering(commands)


class StarPass(DrawPass):
    def __init__(self, stack, gpu, count):
        self.count, self.time = count, 0
        push = [vk.VkPushConstantRange(VERTEX, 0, 72)]
        self.layout = create_pipeline_layout(stack, gpu, pPushConstantRanges=push)
        inputs = {
            "pVertexBindingDescriptions": [vk.VkVertexInputBindingDescription(0, 32)],
            "pVertexAttributeDescriptions": [
                vk.VkVertexInputAttributeDescription(0, 0, vk.VK_FORMAT_R32G32B32A32_SFLOAT, 0),
                vk.VkVertexInputAttributeDescription(1, 0, vk.VK_FORMAT_R32_UINT, 28),
            ],
        }
        blend = {
            "blendEnable": True,
            "srcColorBlendFactor": vk.VK_BLEND_FACTOR_ONE,
            "dstColorBlendFactor": vk.VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
        }
        self.build(
            stack, gpu, "point", FLOATS, vk.VK_PRIMITIVE_TOPOLOGY_POINT_LIST, inputs, **blend
        )

    def record(self, commands, buffer, sums):
        roll = np.eye(4)
        roll[:2, :2] = [0.96, -0.28], [0.28, 0.96]
        eye = np.array([0, 2.3 + 0.7 * np.sin(self.time / 2), 2.3])
        matrix = perspective(sums.size) @ roll @ look_from(eye)
        look = np.float32([*matrix.T.flat, min(min(sums.size) ** 2 / self.count, 10), self.time])
        self.time += DT
        vk.vkCmdPushConstants(commands, self.layout, VERTEX, 0, 72, look)
        vk.vkCmdBindVertexBuffers(commands, 0, 1, [buffer], [0])
        image_barrier(commands, sums, Use(SAMPLED.stage, 0), BLENDING)
        self.draw(commands, sums, vk.VK_ATTACHMENT_LOAD_OP_CLEAR, self.count)


class LensPass(DrawPass):
    def __init__(self, stack, gpu, format):
        self.gpu, self.sums, self.sized = gpu, None, stack.enter_context(ExitStack())
        edge = vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE
        info = vk.VkSamplerCreateInfo(addressModeU=edge, addressModeV=edge)
        self.sampler = vk.vkCreateSampler(gpu.device, info)
        stack.callback(vk.vkDestroySampler, gpu.device, self.sampler)
        set_layout = create_set_layout(stack, gpu, [TEXTURE], FRAGMENT)
        self.set = create_set(stack, gpu, set_layout, [TEXTURE])
        self.layout = create_pipeline_layout(stack, gpu, pSetLayouts=[set_layout])
        self.build(stack, gpu, "lens", format, vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP, {})

    def fit(self, size):
        if not self.sums or self.sums.size != size:
            vk.vkQueueWaitIdle(self.gpu.queue)
            self.sized.close()
            usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_SAMPLED_BIT
            self.sums = create_image(self.sized, self.gpu, size, FLOATS, usage)
            write_texture(self.gpu, self.set, self.sampler, self.sums)
        return self.sums

    def record(self, commands, target):
        image_barrier(commands, self.sums, BLENDING, SAMPLED)
        point = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
        vk.vkCmdBindDescriptorSets(commands, point, self.layout, 0, 1, [self.set])
        self.draw(commands, target, vk.VK_ATTACHMENT_LOAD_OP_DONT_CARE, 4)


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="")
    parser.add_argument("--output", type=support.output_file)
    parser.add_argument("--size", type=support.size, default=(640, 480))
    parser.add_argument("--frames", type=support.positive)
    parser.add_argument("--count", type=support.positive, default=1_000_000)
    args = parser.parse_args()
    if args.count > 65535 * 64:
        raise support.Failure("--count is too large.")
    window = None if args.output else create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    work = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work, surface))
    family = find_queue_families(physical, work, surface)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True, dynamicRendering=True)
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    check_size(gpu, args.size)
    step, stars = StepPass(stack, gpu, make_galaxy(args.count)), StarPass(stack, gpu, args.count)
    format = choose_format(gpu, surface) if window else vk.VK_FORMAT_R8G8B8A8_SRGB
    lens = LensPass(stack, gpu, format)
    step.check(stack)

    def frame(commands, target, slot):
        stars.record(commands, step.record(commands), lens.fit(target.size))
        lens.record(commands, target)

    if window:
        run_window(gpu, window, surface, frame, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, frame))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
