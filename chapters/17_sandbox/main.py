"""Play with a fragment shader: fly through it, turn its knobs, and see each edit as you save it."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack, suppress
import ctypes
from dataclasses import dataclass, field
import itertools
from pathlib import Path

import glfw
import numpy as np
from slimgui import imgui
from vkbase.barriers import COLOR_WRITE
from vkbase.camera import Orbit, look_from
from vkbase.descriptors import create_set_layout
from vkbase.device import Gpu, choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import COLOR, Image, Size, create_image, create_view, write_image
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.offscreen import Draw, check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.swapchain import SRGB_FORMATS, Swapchain, choose_format, choose_size, create_semaphore
from vkbase.textures import SAMPLED, TEXTURE, create_texture_set
from vkbase.window import FRAMES_IN_FLIGHT, create_frame, create_surface, create_window, draw_frame
from vksteps import support
from vksteps.support import Handle, ShaderError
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


VERTEX, FRAGMENT = vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
GRAPHICS = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
OPAQUE = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0b0111)  # alpha stays as cleared


def create_pipeline(
    stack: ExitStack,
    gpu: Gpu,
    layout: vk.VkPipelineLayout,
    format: int,
    codes: dict[int, bytes],  # the SPIR-V of each shader stage
    vertex_input: vk.VkPipelineVertexInputStateCreateInfo,
    blend: vk.VkPipelineColorBlendAttachmentState,
) -> vk.VkPipeline:
    dynamic = [vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=[format]),
        pStages=[create_shader_stage(stack, gpu, stage, code) for stage, code in codes.items()],
        pVertexInputState=vertex_input,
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


def compile_pair(vertex: str, fragment: str, format: int) -> dict[int, bytes]:
    code = support.compile_shader(fragment, ENCODE_SRGB=format not in SRGB_FORMATS)
    return {VERTEX: support.compile_shader(vertex), FRAGMENT: code}


@dataclass
class Inputs:
    """All that the shader is told."""

    eye: np.ndarray = field(default_factory=lambda: np.array([0.0, 1.5, 6.0]))
    heading: Orbit = field(default_factory=Orbit)  # only its two angles count
    knobs: list[float] = field(default_factory=lambda: [0.3, 0.4, 0.5, 0.5])
    time: float = 0

    def find_axes(self) -> np.ndarray:
        """Return the rows right, up and back."""
        return look_from(self.heading.find_eye())[:3, :3]

    def pack(self, size: Size) -> np.ndarray:
        rows = np.zeros((6, 4), np.float32)  # of 16 bytes, since that is where a vec3 may start
        rows[:4, :3] = *self.find_axes(), self.eye
        rows[4:] = self.knobs, [*size, self.time, 0]
        return rows


def uses_descriptors(code: bytes) -> bool:
    words = np.frombuffer(code, np.uint32)
    decorate, descriptor_set = 4 << 16 | 71, 34  # an instruction's first word and its third
    return bool(np.any((words[:-2] == decorate) & (words[2:] == descriptor_set)))


class Scene:
    """A fragment shader, and a pipeline that draws it into each of the formats."""

    def __init__(self, stack: ExitStack, gpu: Gpu, name: str, formats: set[int]) -> None:
        self.gpu, self.name, self.formats = gpu, name, formats
        self.inputs = Inputs()
        ranges = [vk.VkPushConstantRange(stageFlags=FRAGMENT, size=96)]
        self.layout = create_pipeline_layout(stack, gpu, pPushConstantRanges=ranges)
        self.pipeline_stack = stack.enter_context(ExitStack())
        self.pipelines: dict[int, vk.VkPipeline] = {}
        self.error = ""

    def load(self) -> None:
        compiled = {each: compile_pair("cover.vert", self.name, each) for each in self.formats}
        if any(uses_descriptors(codes[FRAGMENT]) for codes in compiled.values()):
            raise ShaderError(
                "The shader declares a texture or a buffer, and the sandbox has none."
            )
        vk.vkDeviceWaitIdle(self.gpu.device)  # a frame in flight may be using an old pipeline
        self.pipeline_stack.close()
        no_input = vk.VkPipelineVertexInputStateCreateInfo()
        for format, codes in compiled.items():
            self.pipelines[format] = create_pipeline(
                self.pipeline_stack, self.gpu, self.layout, format, codes, no_input, OPAQUE
            )

    def draw(self, commands: vk.VkCommandBuffer, format: int, size: Size) -> None:
        if not self.pipelines:
            return  # the shader has never compiled
        vk.vkCmdBindPipeline(commands, GRAPHICS, self.pipelines[format])
        values = self.inputs.pack(size)
        vk.vkCmdPushConstants(commands, self.layout, FRAGMENT, offset=0, pValues=values)
        vk.vkCmdDraw(commands, vertexCount=3, instanceCount=1, firstVertex=0, firstInstance=0)


PNG_FORMAT = vk.VK_FORMAT_R8G8B8A8_SRGB  # what draw_offscreen draws into


def take_picture(scene: Scene, size: Size) -> np.ndarray:
    def draw(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        begin_rendering(commands, target)
        scene.draw(commands, PNG_FORMAT, target.size)
        vk.vkCmdEndRendering(commands)

    with ExitStack() as stack:
        return draw_offscreen(stack, scene.gpu, size, draw)


def read_sources(name: str) -> dict[Path, str]:
    try:
        return support.read_shader(name)
    except ShaderError:
        return {}  # some editors take the file away for a moment


def watch(name: str) -> Callable[[], bool]:
    """Return a function that says whether the shader has changed, and has come to rest."""
    seen = reported = read_sources(name)
    next_look = 0.0

    def has_changed() -> bool:
        nonlocal seen, reported, next_look
        if glfw.get_time() < next_look:
            return False
        next_look = glfw.get_time() + 0.1
        before, seen = seen, read_sources(name)
        if seen != before or seen == reported:
            return False
        reported = seen
        return True

    return has_changed


def reload(scene: Scene) -> None:
    try:
        scene.load()
        scene.error = ""
        print("Loaded", Path(scene.name).name)
    except ShaderError as error:
        print(error)
        scene.error = str(error)
        for path in read_sources(scene.name):  # the window has no room for their folders
            scene.error = scene.error.replace(str(path), path.name)


def claim_name() -> Path:
    """Create an empty file, under the first name that nothing has yet."""
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (path := Path(f"sandbox-{number}.png")).touch(exist_ok=False)
            break
    return path


def save_new_picture(scene: Scene, size: Size) -> None:
    pixels = take_picture(scene, size)
    try:
        support.save_picture(claim_name(), pixels)
    except (OSError, support.WriteError) as error:
        print("The picture was not saved:", error)  # no reason to close the window


SPEED = 4  # units a second
KEYS = [(glfw.KEY_D, glfw.KEY_A), (glfw.KEY_E, glfw.KEY_Q), (glfw.KEY_S, glfw.KEY_W)]


def fly(window: Handle, inputs: Inputs, seconds: float) -> None:
    """Each pair of KEYS moves the eye along one of its axes: right, up and back."""
    way = np.array(
        [glfw.get_key(window, plus) - glfw.get_key(window, minus) for plus, minus in KEYS]
    )
    if way.any():
        inputs.eye += SPEED * seconds * (way / np.linalg.norm(way)) @ inputs.find_axes()


def listen(window: Handle, scene: Scene) -> None:
    last = glfw.get_cursor_pos(window)
    io = imgui.get_io()

    def on_move(window: Handle, x: float, y: float) -> None:
        nonlocal last
        is_dragging = glfw.get_mouse_button(window, glfw.MOUSE_BUTTON_LEFT) == glfw.PRESS
        if is_dragging and not io.want_capture_mouse:
            scene.inputs.heading.turn(0.2 * (last[0] - x), 0.2 * (y - last[1]))  # degrees
        last = x, y
        units = np.divide(io.display_size, np.maximum(glfw.get_window_size(window), 1))
        io.add_mouse_pos_event(*units * (x, y))

    def on_button(window: Handle, button: int, action: int, modifiers: int) -> None:
        if button == glfw.MOUSE_BUTTON_LEFT:
            io.add_mouse_button_event(0, action == glfw.PRESS)

    def on_key(window: Handle, key: int, scancode: int, action: int, modifiers: int) -> None:
        size = glfw.get_framebuffer_size(window)
        if action == glfw.PRESS and key == glfw.KEY_P and 0 not in size:
            save_new_picture(scene, size)

    glfw.set_cursor_pos_callback(window, on_move)
    glfw.set_mouse_button_callback(window, on_button)
    glfw.set_scroll_callback(window, lambda window, x, y: io.add_mouse_wheel_event(x, y))
    glfw.set_key_callback(window, on_key)


def describe_ui_vertices() -> vk.VkPipelineVertexInputStateCreateInfo:
    fields = [  # the format and offset of each
        (vk.VK_FORMAT_R32G32_SFLOAT, 0),  # position
        (vk.VK_FORMAT_R32G32_SFLOAT, 8),  # uv
        (vk.VK_FORMAT_R8G8B8A8_UNORM, 16),  # colour
    ]
    attributes = [
        vk.VkVertexInputAttributeDescription(location=index, binding=0, format=format, offset=at)
        for index, (format, at) in enumerate(fields)
    ]
    binding = vk.VkVertexInputBindingDescription(binding=0, stride=imgui.VERTEX_SIZE)
    return vk.VkPipelineVertexInputStateCreateInfo(
        pVertexBindingDescriptions=[binding], pVertexAttributeDescriptions=attributes
    )


OVER = vk.VkPipelineColorBlendAttachmentState(
    blendEnable=True,
    srcColorBlendFactor=vk.VK_BLEND_FACTOR_SRC_ALPHA,
    dstColorBlendFactor=vk.VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
    colorBlendOp=vk.VK_BLEND_OP_ADD,
    colorWriteMask=0b0111,
)


def create_stream(stack: ExitStack, gpu: Gpu) -> Callable[[bytes], vk.VkBuffer]:
    """Return a function that puts bytes into a buffer, which grows when it has to."""
    usage = vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
    buffer, buffer_stack = None, stack.enter_context(ExitStack())

    def fill(data: bytes) -> vk.VkBuffer:
        nonlocal buffer
        if buffer is None or len(data) > len(buffer.data):
            buffer_stack.close()
            buffer = create_buffer(buffer_stack, gpu, 2 * len(data), usage)
        buffer.data[: len(data)] = np.frombuffer(data, np.uint8)
        return buffer.handle

    return fill


def read_mesh() -> tuple[bytes, bytes]:
    """Return the vertices and the indices of all ImGui's draw lists."""
    vertices = indices = b""
    for each in imgui.get_draw_data().commands_lists:
        vertices += ctypes.string_at(each.vtx_buffer_data, each.vtx_buffer_size * imgui.VERTEX_SIZE)
        indices += ctypes.string_at(each.idx_buffer_data, each.idx_buffer_size * imgui.INDEX_SIZE)
    return vertices, indices


def set_scissor(commands: vk.VkCommandBuffer, clip: tuple[float, ...], size: Size) -> None:
    """`clip` is left, top, right and bottom, in ImGui's units."""
    corners = np.reshape(clip, (2, 2)) / imgui.get_io().display_size * size
    low, high = corners.round().clip(0, size).astype(int)
    area = vk.VkRect2D(vk.VkOffset2D(*low), vk.VkExtent2D(*np.maximum(high - low, 0)))
    vk.vkCmdSetScissor(commands, firstScissor=0, pScissors=[area])


class Painter:
    """Draws ImGui's triangles."""

    def __init__(self, stack: ExitStack, gpu: Gpu, format: int) -> None:
        self.stack, self.gpu = stack, gpu
        self.set_layout = create_set_layout(stack, gpu, [TEXTURE], FRAGMENT)
        ranges = [vk.VkPushConstantRange(stageFlags=VERTEX, size=8)]
        self.layout = create_pipeline_layout(
            stack, gpu, pSetLayouts=[self.set_layout], pPushConstantRanges=ranges
        )
        codes, vertex_input = compile_pair("ui.vert", "ui.frag", format), describe_ui_vertices()
        self.pipeline = create_pipeline(stack, gpu, self.layout, format, codes, vertex_input, OVER)
        info = vk.VkSamplerCreateInfo(magFilter=vk.VK_FILTER_LINEAR, minFilter=vk.VK_FILTER_LINEAR)
        self.sampler = vk.vkCreateSampler(gpu.device, info, None)
        stack.callback(vk.vkDestroySampler, gpu.device, self.sampler, None)
        self.textures: dict[int, tuple[ExitStack, vk.VkDescriptorSet]] = {}  # by our own number
        self.streams = [create_stream(stack, gpu) for _ in range(FRAMES_IN_FLIGHT)]

    def upload(self, texture: imgui.TextureData) -> None:
        stack, size = self.stack.enter_context(ExitStack()), (texture.width, texture.height)
        usage = vk.VK_IMAGE_USAGE_SAMPLED_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        image = create_image(stack, self.gpu, size, vk.VK_FORMAT_R8G8B8A8_UNORM, usage)
        write_image(self.gpu, image, texture.get_pixels(), SAMPLED)
        descriptors = create_texture_set(stack, self.gpu, self.set_layout, self.sampler, image)
        texture.set_tex_id(max(self.textures, default=0) + 1)
        self.textures[texture.get_tex_id()] = stack, descriptors

    def update_textures(self) -> None:
        status = imgui.TextureStatus
        for texture in imgui.get_platform_io().textures:
            if texture.status in (status.WANT_UPDATES, status.WANT_DESTROY):
                vk.vkDeviceWaitIdle(self.gpu.device)  # a frame in flight may be sampling it
                self.textures.pop(texture.get_tex_id())[0].close()
                texture.set_tex_id(0)
            if texture.status in (status.WANT_CREATE, status.WANT_UPDATES):
                self.upload(texture)
                texture.set_status(status.OK)
            elif texture.status == status.WANT_DESTROY:
                texture.set_status(status.DESTROYED)

    def draw(self, commands: vk.VkCommandBuffer, size: Size, slot: int) -> None:
        vertices, indices = read_mesh()
        if not indices:
            return
        buffer = self.streams[slot](vertices + indices)  # the GPU may be reading the other one
        vk.vkCmdBindPipeline(commands, GRAPHICS, self.pipeline)
        vk.vkCmdBindVertexBuffers(commands, firstBinding=0, pBuffers=[buffer], pOffsets=[0])
        vk.vkCmdBindIndexBuffer(commands, buffer, len(vertices), vk.VK_INDEX_TYPE_UINT16)
        units = np.array(imgui.get_io().display_size, np.float32)
        vk.vkCmdPushConstants(commands, self.layout, VERTEX, offset=0, pValues=units)
        first_vertex = first_index = 0
        for each in imgui.get_draw_data().commands_lists:
            for part in each.commands:
                set_scissor(commands, part.clip_rect, size)
                _, descriptors = self.textures[part.tex_ref.get_tex_id()]
                vk.vkCmdBindDescriptorSets(
                    commands, GRAPHICS, self.layout, firstSet=0, pDescriptorSets=[descriptors]
                )
                vk.vkCmdDrawIndexed(
                    commands,
                    indexCount=part.elem_count,
                    instanceCount=1,
                    firstIndex=first_index + part.idx_offset,
                    vertexOffset=first_vertex + part.vtx_offset,
                    firstInstance=0,
                )
            first_vertex += each.vtx_buffer_size
            first_index += each.idx_buffer_size


MODES = {
    "FIFO": vk.VK_PRESENT_MODE_FIFO_KHR,
    "FIFO relaxed": vk.VK_PRESENT_MODE_FIFO_RELAXED_KHR,
    "mailbox": vk.VK_PRESENT_MODE_MAILBOX_KHR,
    "immediate": vk.VK_PRESENT_MODE_IMMEDIATE_KHR,
}


@dataclass
class Pace:
    """How fast the frames come."""

    times: list[float] = field(default_factory=list)  # of the last few, in seconds
    offered: list[str] = field(default_factory=list)  # those of MODES that the surface has
    mode: str = "FIFO"


def start_ui(stack: ExitStack) -> None:
    stack.callback(imgui.destroy_context, imgui.create_context())
    io = imgui.get_io()
    io.ini_filename = None  # or it would save its windows' places in a file
    imgui.get_style().font_scale_main = 1.16  # from 13 pixels to 15, for its scalable font
    io.backend_flags |= imgui.BackendFlags.RENDERER_HAS_TEXTURES
    io.backend_flags |= imgui.BackendFlags.RENDERER_HAS_VTX_OFFSET


def show_panel(scene: Scene, pace: Pace) -> None:
    imgui.set_next_window_pos((8, 8), imgui.Cond.ONCE)
    imgui.begin("Sandbox", flags=imgui.WindowFlags.ALWAYS_AUTO_RESIZE)
    imgui.push_item_width(110)
    times = 1000 * np.array(pace.times, np.float32)
    label = f"{np.median(times):5.1f} ms"
    imgui.plot_lines(label, times, scale_min=0, scale_max=50, graph_size=(0, 30))
    knobs = scene.inputs.knobs
    for index, name in enumerate("xyzw"):
        _, knobs[index] = imgui.slider_float(f"knobs.{name}", knobs[index], 0, 1)
    _, choice = imgui.combo("present", pace.offered.index(pace.mode), pace.offered)
    pace.mode = pace.offered[choice]
    imgui.text(f"time {scene.inputs.time:.2f} s")
    imgui.pop_item_width()
    imgui.end()


def show_error(text: str) -> None:
    width, height = imgui.get_io().display_size
    imgui.set_next_window_pos((0, 0.7 * height))
    imgui.set_next_window_size((width, 0.3 * height))
    imgui.push_style_color(imgui.Col.WINDOW_BG, (0.35, 0.03, 0.03))
    imgui.begin("Error", flags=imgui.WindowFlags.NO_TITLE_BAR | imgui.WindowFlags.NO_RESIZE)
    imgui.text_wrapped(text)
    imgui.end()
    imgui.pop_style_color()


def build_ui(window: Handle, scene: Scene, pace: Pace) -> None:
    io = imgui.get_io()
    scale = glfw.get_window_content_scale(window)
    io.display_size = tuple(np.divide(glfw.get_framebuffer_size(window), scale))
    io.display_framebuffer_scale = scale
    io.delta_time = max(pace.times[-1], 1e-6)  # it refuses 0
    imgui.new_frame()
    show_panel(scene, pace)
    if scene.error:
        show_error(scene.error)
    imgui.render()


def create_swapchain(
    stack: ExitStack,
    gpu: Gpu,
    surface: vk.VkSurfaceKHR,
    wanted: Size,
    mode: int,
    old: Swapchain | None,
) -> Swapchain | None:
    offer = vk.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface)
    size, format = choose_size(offer, wanted), choose_format(gpu, surface)
    if 0 in (*wanted, *size):
        return None  # minimised
    info = vk.VkSwapchainCreateInfoKHR(
        surface=surface,
        minImageCount=min(offer.minImageCount + 1, offer.maxImageCount or 2**32),  # 0: no limit
        imageFormat=format,
        imageColorSpace=vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR,
        imageExtent=vk.VkExtent2D(*size),
        imageArrayLayers=1,
        imageUsage=vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
        preTransform=offer.currentTransform,
        compositeAlpha=offer.supportedCompositeAlpha & -offer.supportedCompositeAlpha,  # lowest bit
        presentMode=mode,
        clipped=True,
        oldSwapchain=old.handle if old else None,
    )
    swapchain = vk.vkCreateSwapchainKHR(gpu.device, info, None)
    stack.callback(vk.vkDestroySwapchainKHR, gpu.device, swapchain, None)
    handles = vk.vkGetSwapchainImagesKHR(gpu.device, swapchain)
    images = [Image(each, create_view(stack, gpu, each, format, COLOR), size) for each in handles]
    drawn = [create_semaphore(stack, gpu) for _ in images]
    stack.callback(vk.vkDeviceWaitIdle, gpu.device)  # registered last, so it runs first
    return Swapchain(swapchain, images, drawn)


def run_window(
    gpu: Gpu,
    window: Handle,
    surface: vk.VkSurfaceKHR,
    pace: Pace,
    update: Callable[[float], None],
    draw: Draw,
    limit: int | None,
) -> None:
    with ExitStack() as stack, ExitStack() as swapchain_stack:
        frames = [create_frame(stack, gpu, slot) for slot in range(FRAMES_IN_FLIGHT)]
        presented, built_for, swapchain, now = 0, None, None, glfw.get_time()
        while presented != limit and not glfw.window_should_close(window):
            size, mode = glfw.get_framebuffer_size(window), MODES[pace.mode]
            if swapchain is None or swapchain.stale or (size, mode) != built_for:
                with swapchain_stack.pop_all():  # destroys the old one once the new one exists
                    swapchain = create_swapchain(
                        swapchain_stack, gpu, surface, size, mode, swapchain
                    )
                built_for = size, mode
            before, now = now, glfw.get_time()
            if swapchain is None or glfw.get_window_attrib(window, glfw.ICONIFIED):
                glfw.wait_events_timeout(0.1)  # sleep while there is nothing to see
            else:
                pace.times = [*pace.times[-99:], now - before]
                update(min(now - before, 0.25))  # no leap after a stall
                presented += draw_frame(gpu, swapchain, frames[presented % FRAMES_IN_FLIGHT], draw)
            glfw.poll_events()
    print(f"Presented {presented} frames")


def play(
    stack: ExitStack, scene: Scene, window: Handle, surface: vk.VkSurfaceKHR, limit: int | None
) -> None:
    gpu, format = scene.gpu, choose_format(scene.gpu, surface)
    pace = Pace()
    modes = vk.vkGetPhysicalDeviceSurfacePresentModesKHR(gpu.physical, surface)
    pace.offered = [name for name, mode in MODES.items() if mode in modes]
    print("Present modes:", ", ".join(pace.offered))
    has_changed = watch(scene.name)
    reload(scene)
    start_ui(stack)
    painter = Painter(stack, gpu, format)
    listen(window, scene)
    print("Fly with W, A, S, D, E and Q, drag to look round, and press P for a picture")

    def update(seconds: float) -> None:
        scene.inputs.time += seconds
        fly(window, scene.inputs, seconds)
        if has_changed():
            reload(scene)
        build_ui(window, scene, pace)
        painter.update_textures()

    def draw(commands: vk.VkCommandBuffer, target: Image, slot: int) -> None:
        begin_rendering(commands, target)
        scene.draw(commands, format, target.size)
        painter.draw(commands, target.size, slot)
        vk.vkCmdEndRendering(commands)

    run_window(gpu, window, surface, pace, update, draw, limit)


def shader_file(text: str) -> str:
    if not text.endswith(".frag"):  # that is how the compiler knows the stage
        raise argparse.ArgumentTypeError(f"{text} should end in .frag")
    return str(support.input_file(text).absolute())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    parser.add_argument("--output", type=support.output_file, help="the PNG to write")
    parser.add_argument("--size", type=support.size, default=(640, 480), help="such as 800x600")
    parser.add_argument("--frames", type=support.positive, help="close after this many frames")
    parser.add_argument("--shader", type=shader_file, help="a fragment shader of your own")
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
    scene = Scene(stack, gpu, args.shader or "scene.frag", {format, PNG_FORMAT})
    if surface:
        play(stack, scene, window, surface, args.frames)
    else:
        scene.load()
        support.save_picture(args.output, take_picture(scene, args.size))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
