"""Recording commands, submitting them and waiting for them (chapter 03)."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from vkbase.device import Gpu
from vksteps.support import Struct
import vulkan as vk


def create_command_buffer(stack: ExitStack, gpu: Gpu) -> vk.VkCommandBuffer:
    reusable = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
    pool_info = vk.VkCommandPoolCreateInfo(flags=reusable, queueFamilyIndex=gpu.family)
    pool = vk.vkCreateCommandPool(gpu.device, pool_info, None)
    stack.callback(vk.vkDestroyCommandPool, gpu.device, pool, None)  # frees its buffers too
    info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    return vk.vkAllocateCommandBuffers(gpu.device, info)[0]


def create_fence(stack: ExitStack, gpu: Gpu, flags: int = 0) -> vk.VkFence:
    fence = vk.vkCreateFence(gpu.device, vk.VkFenceCreateInfo(flags=flags), None)
    stack.callback(vk.vkDestroyFence, gpu.device, fence, None)
    return fence


def wait_for(gpu: Gpu, fence: vk.VkFence) -> None:
    timeout = 30 * 10**9  # nanoseconds, then VkTimeout
    vk.vkWaitForFences(gpu.device, pFences=[fence], waitAll=True, timeout=timeout)


def submit(gpu: Gpu, commands: vk.VkCommandBuffer, fence: vk.VkFence, **semaphores: Struct) -> None:
    buffers = [vk.VkCommandBufferSubmitInfo(commandBuffer=commands)]
    info = vk.VkSubmitInfo2(pCommandBufferInfos=buffers, **semaphores)
    vk.vkQueueSubmit2(gpu.queue, pSubmits=[info], fence=fence)


@contextmanager
def run_commands(gpu: Gpu) -> Iterator[vk.VkCommandBuffer]:
    """Record commands in a `with` block. At its end, run them and wait until they are done."""
    with ExitStack() as stack:
        commands, fence = create_command_buffer(stack, gpu), create_fence(stack, gpu)
        stack.callback(vk.vkQueueWaitIdle, gpu.queue)  # even on Ctrl-C, destroy nothing in use
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        yield commands
        vk.vkEndCommandBuffer(commands)
        submit(gpu, commands, fence)
        wait_for(gpu, fence)
