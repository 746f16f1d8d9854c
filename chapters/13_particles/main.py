"""Move a galaxy of particles in a compute shader, and draw it in a window or into a picture."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
import itertools

import glfw
import numpy as np
from vkbase.barriers import (
    COLOR_WRITE,
    HOST_READ,
    TRANSFER_READ,
    TRANSFER_WRITE,
    Use,
    buffer_barrier,
)
from vkbase.camera import look_from, perspective
from vkbase.commands import run_commands
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import Gpu, choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import Image, Size, create_image, image_barrier
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.offscreen import Draw, check_size, draw_offscreen
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout, create_shader_stage
from vkbase.staging import create_device_buffer, write_buffer
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.textures import SAMPLED
from vkbase.window import create_surface, create_window, run_window
from vksteps import support
from vksteps.support import Failure, Struct
import vulkan as vk

GROUP_SIZE = 128  # local_size_x in orbit.comp
STEP = 0.004  # the time that one frame moves on; an orbit of radius 1 takes about 6
CORE = 0.1  # gravity fades inside this radius

# 32 bytes. A shader wants each vec3 at a multiple of 16, so the single numbers fill the gaps.
PARTICLE = np.dtype([("position", "3f4"), ("light", "f4"), ("velocity", "3f4"), ("kind", "u4")])


def make_galaxy(count: int) -> np.ndarray:
    """Return particles that circle the y axis, in a disc of radius 1 with a bulge and a halo."""
    random = np.random.default_rng(13)
    particles = np.zeros(count, PARTICLE)
    kind = np.sort(random.choice(4, count, p=[0.35, 0.4, 0.03, 0.22]))  # dust is drawn last
    old = kind == 0  # 1 is a young star, 2 a nebula and 3 dust
    radius = np.where(old, random.gamma(1.4, 0.15, count), random.gamma(6, 0.085, count))
    tilt = random.normal(0, np.where(old, 0.03 + 0.8 * np.exp(-radius / 0.13), 0.012))
    halo = old & (random.random(count) < 0.012)
    radius[halo], tilt[halo] = random.uniform(0.2, 2.5, halo.sum()), random.normal(0, 1, halo.sum())
    # Each orbit is a tilted circle, spanned by two unit vectors at right angles.
    turn, phase = random.uniform(0, 2 * np.pi, (2, count)).astype(np.float32)
    level = np.stack([np.cos(turn), 0 * turn, np.sin(turn)])
    rising = np.stack([-level[2] * np.cos(tilt), np.sin(tilt), level[0] * np.cos(tilt)])
    speed = radius / np.hypot(radius, CORE)  # just enough to stay on the circle
    particles["position"] = (radius * (level * np.cos(phase) + rising * np.sin(phase))).T
    particles["velocity"] = (speed * (rising * np.cos(phase) - level * np.sin(phase))).T
    particles["light"] = np.minimum(0.75 + 0.2 * random.pareto(1.4, count), 25)  # a few stand out
    particles["kind"] = kind
    return particles


def check_count(gpu: Gpu, count: int) -> None:
    room = min(gpu.limits.maxStorageBufferRange, 2**30)  # a larger allocation may be refused
    most = min(room // PARTICLE.itemsize, gpu.limits.maxComputeWorkGroupCount[0] * GROUP_SIZE)
    if count > most:
        raise Failure(f"--count is too large: this device's limit is {most:,}.")


SIMULATE = Use(
    vk.VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
    vk.VK_ACCESS_2_SHADER_READ_BIT | vk.VK_ACCESS_2_SHADER_WRITE_BIT,
)


def upload_particles(stack: ExitStack, gpu: Gpu, particles: np.ndarray) -> vk.VkBuffer:
    usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
    usage |= vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    buffer = create_device_buffer(stack, gpu, particles.nbytes, usage)
    write_buffer(gpu, buffer, particles, SIMULATE)
    print(f"{len(particles):,} particles take {particles.nbytes:,} bytes")
    return buffer


Record = Callable[[vk.VkCommandBuffer], None]  # adds some commands to a command buffer


def create_simulation(stack: ExitStack, gpu: Gpu, buffer: vk.VkBuffer, count: int) -> Record:
    kind, stage = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_SHADER_STAGE_COMPUTE_BIT
    set_layout = create_set_layout(stack, gpu, [kind], stage)
    descriptors = create_set(stack, gpu, set_layout, [kind])
    whole = vk.VkDescriptorBufferInfo(buffer=buffer, range=vk.VK_WHOLE_SIZE)
    write_set(gpu, descriptors, 0, kind, pBufferInfo=[whole])
    physics = np.array([STEP, CORE], np.float32)
    ranges = [vk.VkPushConstantRange(stageFlags=stage, size=physics.nbytes)]
    layout = create_pipeline_layout(
        stack, gpu, pSetLayouts=[set_layout], pPushConstantRanges=ranges
    )
    pipeline = create_compute_pipeline(stack, gpu, layout, support.compile_shader("orbit.comp"))

    def simulate(commands: vk.VkCommandBuffer) -> None:
        compute = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkCmdBindPipeline(commands, compute, pipeline)
        vk.vkCmdBindDescriptorSets(
            commands, compute, layout, firstSet=0, pDescriptorSets=[descriptors]
        )
        vk.vkCmdPushConstants(commands, layout, stage, offset=0, pValues=physics)
        vk.vkCmdDispatch(commands, (count + GROUP_SIZE - 1) // GROUP_SIZE, 1, 1)

    return simulate


def simulate_in_numpy(particles: np.ndarray, steps: int) -> np.ndarray:
    position, velocity = particles["position"].T.copy(), particles["velocity"].T.copy()  # (3, n)
    for _ in range(steps):
        velocity -= STEP * position / ((position**2).sum(axis=0) + CORE**2)
        position += STEP * velocity
    return position.T


def check_simulation(
    gpu: Gpu, buffer: vk.VkBuffer, simulate: Record, particles: np.ndarray
) -> None:
    steps, size = 10, particles.nbytes
    with ExitStack() as stack:
        copy = create_buffer(stack, gpu, size, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
        with run_commands(gpu) as commands:
            for _ in range(steps):
                buffer_barrier(commands, buffer, SIMULATE, SIMULATE)
                simulate(commands)
            buffer_barrier(commands, buffer, SIMULATE, TRANSFER_READ)
            vk.vkCmdCopyBuffer(commands, buffer, copy.handle, pRegions=[vk.VkBufferCopy(size=size)])
            buffer_barrier(commands, buffer, TRANSFER_READ, SIMULATE)  # for the first frame
            buffer_barrier(commands, copy.handle, TRANSFER_WRITE, HOST_READ)
        error = abs(copy.data.view(PARTICLE)["position"] - simulate_in_numpy(particles, steps))
    if not error.max() < 1e-5:  # written so that a NaN fails too
        raise Failure(f"After {steps} steps the GPU and NumPy differ by up to {error.max():.1e}.")
    print(f"After {steps} steps every particle is within 0.00001 of where NumPy puts it")


def create_graphics_pipeline(
    stack: ExitStack,
    gpu: Gpu,
    layout: vk.VkPipelineLayout,
    format: int,
    name: str,
    **states: Struct,
) -> vk.VkPipeline:
    """Create a pipeline from NAME.vert and NAME.frag, and the states in which ours differ."""
    vertex_code = support.compile_shader(f"{name}.vert")
    fragment_code = support.compile_shader(f"{name}.frag", ENCODE_SRGB=format not in SRGB_FORMATS)
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_VERTEX_BIT, vertex_code),
            create_shader_stage(stack, gpu, vk.VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code),
        ],
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(
            rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT
        ),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
        layout=layout,
        **states,
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, pipelineCache=None, pCreateInfos=[info])[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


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


def describe_blending() -> vk.VkPipelineColorBlendAttachmentState:
    """Add a particle's light to the pixel, and keep 1 - alpha of what was there."""
    return vk.VkPipelineColorBlendAttachmentState(
        blendEnable=True,
        srcColorBlendFactor=vk.VK_BLEND_FACTOR_ONE,
        dstColorBlendFactor=vk.VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
        colorBlendOp=vk.VK_BLEND_OP_ADD,
        srcAlphaBlendFactor=vk.VK_BLEND_FACTOR_ZERO,  # the pixel keeps its own alpha
        dstAlphaBlendFactor=vk.VK_BLEND_FACTOR_ONE,
        alphaBlendOp=vk.VK_BLEND_OP_ADD,
        colorWriteMask=0b1111,
    )


def create_star_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, format: int
) -> vk.VkPipeline:
    binding = vk.VkVertexInputBindingDescription(binding=0, stride=PARTICLE.itemsize)
    fields = [  # the format and offset of each
        (vk.VK_FORMAT_R32G32B32_SFLOAT, 0),  # position
        (vk.VK_FORMAT_R32_SFLOAT, 12),  # light
        (vk.VK_FORMAT_R32_UINT, 28),  # kind
    ]
    attributes = [
        vk.VkVertexInputAttributeDescription(
            location=index, binding=0, format=field_format, offset=offset
        )
        for index, (field_format, offset) in enumerate(fields)
    ]
    states = {
        "pVertexInputState": vk.VkPipelineVertexInputStateCreateInfo(
            pVertexBindingDescriptions=[binding], pVertexAttributeDescriptions=attributes
        ),
        "pInputAssemblyState": vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_POINT_LIST
        ),
        "pColorBlendState": vk.VkPipelineColorBlendStateCreateInfo(
            pAttachments=[describe_blending()]
        ),
    }
    return create_graphics_pipeline(stack, gpu, layout, format, "stars", **states)


def describe_view(size: Size, count: int, time: float) -> np.ndarray:
    """Return the push constants of stars.vert."""
    roll = np.array([[0.96, -0.28, 0, 0], [0.28, 0.96, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    eye = np.array([0, 2.3 + 0.7 * np.sin(time / 2), 2.3])
    world_to_clip = perspective(size) @ roll @ look_from(eye)
    share = min(min(size) ** 2 / count, 10)  # about how many pixels there are to a particle
    return np.array([*world_to_clip.T.ravel(), time, share], np.float32)


def create_stars(stack: ExitStack, gpu: Gpu, format: int, buffer: vk.VkBuffer, count: int) -> Draw:
    stage, frames = vk.VK_SHADER_STAGE_VERTEX_BIT, itertools.count()
    ranges = [vk.VkPushConstantRange(stageFlags=stage, size=72)]  # a mat4 and two floats
    layout = create_pipeline_layout(stack, gpu, pPushConstantRanges=ranges)
    pipeline = create_star_pipeline(stack, gpu, layout, format)

    def draw_stars(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        view = describe_view(target.size, count, next(frames) * STEP)
        begin_rendering(commands, target)
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
        vk.vkCmdPushConstants(commands, layout, stage, offset=0, pValues=view)
        vk.vkCmdBindVertexBuffers(commands, firstBinding=0, pBuffers=[buffer], pOffsets=[0])
        vk.vkCmdDraw(commands, vertexCount=count, instanceCount=1, firstVertex=0, firstInstance=0)
        vk.vkCmdEndRendering(commands)

    return draw_stars


def create_tone_pipeline(
    stack: ExitStack, gpu: Gpu, layout: vk.VkPipelineLayout, format: int
) -> vk.VkPipeline:
    opaque = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b1111)
    states = {
        "pVertexInputState": vk.VkPipelineVertexInputStateCreateInfo(),
        "pInputAssemblyState": vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        "pColorBlendState": vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[opaque]),
    }
    return create_graphics_pipeline(stack, gpu, layout, format, "tone", **states)


HDR_FORMAT = vk.VK_FORMAT_R16G16B16A16_SFLOAT  # every device can blend into it, and sample it
BLEND = Use(
    COLOR_WRITE.stage,
    COLOR_WRITE.access | vk.VK_ACCESS_2_COLOR_ATTACHMENT_READ_BIT,
    COLOR_WRITE.layout,
)
DISCARD = Use(SAMPLED.stage, vk.VK_ACCESS_2_NONE)  # wait for the reader, keep no pixels


def add_tone_mapping(stack: ExitStack, gpu: Gpu, format: int, draw_light: Draw) -> Draw:
    """Let `draw_light` draw into an image of floats, and turn that into colours of `format`."""
    kind, graphics = vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, vk.VK_PIPELINE_BIND_POINT_GRAPHICS
    set_layout = create_set_layout(stack, gpu, [kind], vk.VK_SHADER_STAGE_FRAGMENT_BIT)
    descriptors = create_set(stack, gpu, set_layout, [kind])
    layout = create_pipeline_layout(stack, gpu, pSetLayouts=[set_layout])
    pipeline = create_tone_pipeline(stack, gpu, layout, format)
    hdr, hdr_stack = None, stack.enter_context(ExitStack())

    def draw(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        nonlocal hdr
        if hdr is None or hdr.size != target.size:
            vk.vkDeviceWaitIdle(gpu.device)  # a frame in flight may be using the old one
            hdr_stack.close()
            usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_SAMPLED_BIT
            hdr = create_image(hdr_stack, gpu, target.size, HDR_FORMAT, usage)
            info = vk.VkDescriptorImageInfo(imageView=hdr.view, imageLayout=SAMPLED.layout)
            write_set(gpu, descriptors, 0, kind, pImageInfo=[info])
        image_barrier(commands, hdr, DISCARD, BLEND)
        draw_light(commands, hdr, slot)
        image_barrier(commands, hdr, BLEND, SAMPLED)
        begin_rendering(commands, target)
        vk.vkCmdBindPipeline(commands, graphics, pipeline)
        vk.vkCmdBindDescriptorSets(
            commands, graphics, layout, firstSet=0, pDescriptorSets=[descriptors]
        )
        vk.vkCmdDraw(commands, vertexCount=3, instanceCount=1, firstVertex=0, firstInstance=0)
        vk.vkCmdEndRendering(commands)

    return draw


VERTEX_READ = Use(
    vk.VK_PIPELINE_STAGE_2_VERTEX_ATTRIBUTE_INPUT_BIT, vk.VK_ACCESS_2_VERTEX_ATTRIBUTE_READ_BIT
)


def add_motion(buffer: vk.VkBuffer, simulate: Record, draw_still: Draw) -> Draw:
    def draw(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        buffer_barrier(commands, buffer, VERTEX_READ, SIMULATE)  # let the last frame read it first
        simulate(commands)
        buffer_barrier(commands, buffer, SIMULATE, VERTEX_READ)  # draw what this step wrote
        draw_still(commands, target, slot)

    return draw


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    parser.add_argument("--output", type=support.output_file, help="the PNG to write")
    parser.add_argument("--size", type=support.size, default=(640, 480), help="such as 800x600")
    parser.add_argument("--frames", type=support.positive, help="close after this many frames")
    parser.add_argument("--count", type=support.positive, default=1_000_000, help="of particles")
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
    check_count(gpu, args.count)
    particles = make_galaxy(args.count)
    buffer = upload_particles(stack, gpu, particles)
    simulate = create_simulation(stack, gpu, buffer, args.count)
    check_simulation(gpu, buffer, simulate, particles)
    draw = create_stars(stack, gpu, HDR_FORMAT, buffer, args.count)
    draw = add_tone_mapping(stack, gpu, format, draw)
    draw = add_motion(buffer, simulate, draw)
    if surface:
        run_window(gpu, window, surface, draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
