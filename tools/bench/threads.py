"""Measure what threads gain under the GIL, for chapter 12. Run it with `python -O`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
import os
import platform
from statistics import median

import numpy as np
from vkbase.commands import create_command_buffer
from vkbase.memory import create_buffer
from vksteps import support
import vulkan as vk

from bench.rig import chapter, create_parser, wall

THREADS = [1, 2, 4, 8]
COMMANDS, BYTES = 40_000, 2**28
Task = Callable[[int, int], None]  # does one thread's share: (its number, how many there are)


def milliseconds(task: Task, count: int) -> float:
    """Return the median of seven runs, after one to warm up."""
    with ThreadPoolExecutor(count) as threads:
        shares = range(count), [count] * count
        times = [wall(lambda: list(threads.map(task, *shares))) for _ in range(8)]
    return median(times[1:]) * 1000


def main(stack: ExitStack) -> None:
    gpu = chapter(15).open_gpu(stack, create_parser(__doc__).parse_args().device)
    buffer = create_buffer(stack, gpu, BYTES, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
    recorders = [create_command_buffer(stack, gpu) for _ in range(max(THREADS))]  # a pool each
    source = np.ones(BYTES, np.uint8)

    def record(number: int, count: int) -> None:
        vk.vkBeginCommandBuffer(recorders[number], vk.VkCommandBufferBeginInfo())
        for index in range(number, COMMANDS, count):
            vk.vkCmdFillBuffer(recorders[number], buffer.handle, 4 * index, 4, index)
        vk.vkEndCommandBuffer(recorders[number])

    def copy(number: int, count: int) -> None:
        share = slice(number * BYTES // count, (number + 1) * BYTES // count)
        buffer.data[share] = source[share]

    print(f"Python {platform.python_version()}, {os.cpu_count()} cores; threads: {THREADS}")
    for title, task in [(f"record {COMMANDS:,} commands", record), ("copy 256 MiB", copy)]:
        print(f"{title}:", ", ".join(f"{milliseconds(task, count):.1f} ms" for count in THREADS))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
