"""Commands that are recorded once and run many times, and timing them (chapter 15)."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
import threading
import time

import numpy as np
from vkbase.commands import create_command_buffer, create_fence, wait_for
from vkbase.device import Gpu
import vulkan as vk


@dataclass
class Job:
    """Commands that are recorded once, with all that it takes to run them again."""

    commands: vk.VkCommandBuffer
    submit: vk.VkSubmitInfo2
    fence: vk.VkFence


@contextmanager
def record_job(stack: ExitStack, gpu: Gpu) -> Iterator[Job]:
    commands, fence = create_command_buffer(stack, gpu), create_fence(stack, gpu)
    stack.callback(vk.vkQueueWaitIdle, gpu.queue)  # even on Ctrl-C, destroy nothing in use
    buffers = [vk.VkCommandBufferSubmitInfo(commandBuffer=commands)]
    vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
    yield Job(commands, vk.VkSubmitInfo2(pCommandBufferInfos=buffers), fence)
    vk.vkEndCommandBuffer(commands)


QUEUE_LOCK = threading.Lock()


def start_job(gpu: Gpu, job: Job) -> None:
    with QUEUE_LOCK:
        vk.vkQueueSubmit2(gpu.queue, pSubmits=job.submit, fence=job.fence)


def spin_on(gpu: Gpu, job: Job) -> None:
    """Watch the job's fence for up to a millisecond, without going to sleep."""
    deadline, status = time.perf_counter() + 0.001, vk.lib.vkGetFenceStatus
    while status(gpu.device, job.fence) == vk.VK_NOT_READY and time.perf_counter() < deadline:
        pass


def finish_job(gpu: Gpu, job: Job) -> None:
    wait_for(gpu, job.fence)
    vk.vkResetFences(gpu.device, pFences=[job.fence])


def run_job(gpu: Gpu, job: Job) -> None:
    start_job(gpu, job)
    spin_on(gpu, job)
    finish_job(gpu, job)


Timer = Callable[[], float]  # does some work once, and returns the seconds that it took


def stopwatch(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(timer: Timer, warm_up: int) -> float:
    """Return the median of five runs, in seconds, after `warm_up` ms of the same work."""
    deadline = time.perf_counter() + warm_up / 1000
    while time.perf_counter() < deadline:
        timer()
    return float(np.median([timer() for _ in range(5)]))
