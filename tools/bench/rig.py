"""One GPU as each library sees it, and the stopwatch that they all share."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata, util
import os
from pathlib import Path
import platform
from statistics import median
import sys
import time
from typing import Any

import numpy as np
from vkbase.device import Gpu
from vksteps.paths import ROOT
import vulkan as vk

from bench.webgpu import open_wgpu

KIB, MIB, GIB = 2**10, 2**20, 2**30
Trip = Callable[[np.ndarray], np.ndarray]


def script(number: int) -> Path:
    return next((ROOT / "chapters").glob(f"{number:02}_*/main.py"))


@cache
def chapter(number: int) -> Any:
    return import_module(f"{script(number).parent.name}.main")


@dataclass
class Rig:
    wanted: str  # what --device said
    name: str
    gpu: Gpu  # chapter 15's
    wgpu: Any  # a wgpu-py device
    torch: Any  # the module, or None
    largest: int  # bytes

    def describe(self) -> dict[str, Any]:
        packages = ["numpy", "vulkan", "wgpu"] + (["torch"] if self.torch else [])
        return {
            "device": self.name,
            "driver": self.wgpu.adapter.info["description"],
            "system": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in packages},
        }


def open_torch(name: str) -> Any:
    if not util.find_spec("torch"):
        return None
    torch = import_module("torch")
    return torch if torch.cuda.is_available() and torch.cuda.get_device_name() == name else None


def is_roomy(gpu: Gpu) -> bool:
    """Whether the card and the host each have room for every contender's copies of 1 GiB."""
    memory = vk.vkGetPhysicalDeviceMemoryProperties(gpu.physical)
    large = [heap for heap in memory.memoryHeaps[: memory.memoryHeapCount] if heap.size > 10 * GIB]
    return len({heap.flags & vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT for heap in large}) == 2


def open_rig(stack: ExitStack, wanted: str, largest: int | None) -> Rig:
    gpu = chapter(15).open_gpu(stack, wanted)
    name = vk.vkGetPhysicalDeviceProperties(gpu.physical).deviceName
    largest = min(largest or (GIB if is_roomy(gpu) else 128 * MIB), GIB)
    return Rig(wanted, name, gpu, open_wgpu(name), open_torch(name), largest)


def create_parser(description: str | None, prog: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog, description=description, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    return parser


def wall(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical(sample: Callable[[], float], seconds: float) -> float:
    """Warm up for `seconds`, then return the median of as long again, and of 3 samples or more."""
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        sample()
    deadline, samples = time.perf_counter() + seconds, list[float]()
    while time.perf_counter() < deadline or len(samples) < 3:
        samples.append(sample())
    return median(samples)


def require(right: object, who: str) -> None:
    if not right:
        sys.exit(f"{who} gave a wrong result, so its time would mean nothing.")
