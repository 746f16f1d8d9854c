"""Run a window chapter for a long time while its window is resized, and watch its memory (Linux).

python tests/soak.py chapters/06_swapchain/main.py
"""

import argparse
from itertools import count
import os
from pathlib import Path
import random
import runpy
import subprocess
import sys

from desktop import virtual_display
from vksteps import support  # noqa: F401  repairs the binding
from vksteps.paths import find_program
import vulkan as vk


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def soak(script, frames, resizes):
    present, create = vk.vkQueuePresentKHR, vk.vkCreateSwapchainKHR
    numbers, swapchains, sizes = count(1), [], random.Random(0)

    def create_and_count(*args):
        swapchains.append(None)
        return create(*args)

    def present_and_disturb(*args):
        frame = next(numbers)
        if frame % (frames // 10) == 0:
            print(f"frame {frame:6}: {len(swapchains):4} swapchains, {resident_mib():.1f} MiB")
        if frame % (frames // resizes) == 1:
            # Memory is read at one size. Nothing waits for the resize, which may come at any time.
            is_last = (frame - 1 + frames // resizes) % (frames // 10) == 0
            size = (320, 240) if is_last else (sizes.randint(1, 800), sizes.randint(1, 600))
            command = ["search", "--name", "^vksteps$", "windowsize", *map(str, size)]
            subprocess.Popen([find_program("xdotool"), *command])
        return present(*args)

    vk.vkQueuePresentKHR, vk.vkCreateSwapchainKHR = present_and_disturb, create_and_count
    sys.argv = [script, "--frames", str(frames)]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script")
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--resizes", type=int, default=200)
    args = parser.parse_args()
    with virtual_display() as screen:
        os.environ.update(screen)
        soak(args.script, args.frames, args.resizes)
