"""The window and its loop of frames (chapter 06)."""

from contextlib import ExitStack
from dataclasses import dataclass

import glfw
from vkbase.barriers import COLOR_WRITE, Use
from vkbase.commands import create_command_buffer, create_fence, submit, wait_for
from vkbase.device import Gpu
from vkbase.images import Size, image_barrier
from vkbase.offscreen import Draw
from vkbase.swapchain import Swapchain, acquire, create_semaphore, create_swapchain, present
from vksteps.support import Failure, Handle
import vulkan as vk


def create_window(stack: ExitStack, size: Size) -> Handle:
    glfw.ERROR_REPORTING = "raise"
    glfw.init()
    stack.callback(glfw.terminate)  # closes the window too
    glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)  # or GLFW would set up OpenGL
    return glfw.create_window(*size, "vksteps", None, None)


def create_surface(stack: ExitStack, instance: vk.VkInstance, window: Handle) -> vk.VkSurfaceKHR:
    surface = vk.ffi.new("VkSurfaceKHR*")  # room for one handle, which GLFW fills in
    if glfw.create_window_surface(instance, window, None, surface) != vk.VK_SUCCESS:
        raise Failure("Vulkan cannot draw into this window; --output needs none.")
    stack.callback(vk.vkDestroySurfaceKHR, instance, surface[0], None)
    return surface[0]


ACQUIRED = Use(COLOR_WRITE.stage, vk.VK_ACCESS_2_NONE)  # the stage that waits for the image
PRESENT = Use(
    vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, vk.VK_ACCESS_2_NONE, vk.VK_IMAGE_LAYOUT_PRESENT_SRC_KHR
)


FRAMES_IN_FLIGHT = 2


@dataclass
class Frame:
    slot: int
    commands: vk.VkCommandBuffer
    acquired: vk.VkSemaphore  # the image is free to draw into
    finished: vk.VkFence  # the commands are free to record again


def create_frame(stack: ExitStack, gpu: Gpu, slot: int) -> Frame:
    finished = create_fence(stack, gpu, vk.VK_FENCE_CREATE_SIGNALED_BIT)  # for the first wait
    return Frame(slot, create_command_buffer(stack, gpu), create_semaphore(stack, gpu), finished)


def draw_frame(gpu: Gpu, swapchain: Swapchain, frame: Frame, draw: Draw) -> bool:
    wait_for(gpu, frame.finished)
    index = acquire(gpu, swapchain, frame.acquired)
    if index is None:
        return False
    commands, target = frame.commands, swapchain.images[index]
    vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
    image_barrier(commands, target, ACQUIRED, COLOR_WRITE)
    draw(commands, target, frame.slot)
    image_barrier(commands, target, COLOR_WRITE, PRESENT)
    vk.vkEndCommandBuffer(commands)
    wait = vk.VkSemaphoreSubmitInfo(semaphore=frame.acquired, stageMask=ACQUIRED.stage)
    signal = vk.VkSemaphoreSubmitInfo(semaphore=swapchain.drawn[index], stageMask=PRESENT.stage)
    vk.vkResetFences(gpu.device, pFences=[frame.finished])  # only now that a submit is certain
    submit(
        gpu, commands, frame.finished, pWaitSemaphoreInfos=[wait], pSignalSemaphoreInfos=[signal]
    )
    return present(gpu, swapchain, index)


def run_window(
    gpu: Gpu, window: Handle, surface: vk.VkSurfaceKHR, draw: Draw, limit: int | None
) -> None:
    with ExitStack() as stack, ExitStack() as swapchain_stack:
        frames = [create_frame(stack, gpu, slot) for slot in range(FRAMES_IN_FLIGHT)]
        presented, built_for, swapchain = 0, (0, 0), None
        while presented != limit and not glfw.window_should_close(window):
            size = glfw.get_framebuffer_size(window)
            if swapchain is None or swapchain.stale or size != built_for:
                with swapchain_stack.pop_all():  # destroys the old one once the new one exists
                    swapchain = create_swapchain(swapchain_stack, gpu, surface, size, swapchain)
                built_for = size
            if swapchain is None or glfw.get_window_attrib(window, glfw.ICONIFIED):
                glfw.wait_events_timeout(0.1)  # sleep while there is nothing to see
            elif draw_frame(gpu, swapchain, frames[presented % FRAMES_IN_FLIGHT], draw):
                presented += 1
            glfw.poll_events()
    print(f"Presented {presented} frames")
