"""An ordinary NumPy array in, 2x + 1 on the GPU, and a new array out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
import itertools
import math
import os
from typing import Any
from unittest.mock import patch

import numpy as np

from bench.report import HEADLINES, OURS, THREADED
from bench.rig import KIB, MIB, Rig, Trip, chapter, require, typical, wall
from bench.webgpu import bind, create_kernel, dispatch

SCALE = """
@group(0) @binding(0) var<storage, read_write> values: array<vec4f>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var i = id.x; i < arrayLength(&values); i += groups.x * 256) {
        values[i] = 2.0 * values[i] + 1.0;
    }
}
"""


def list_sizes(largest: int) -> list[int]:
    """Return powers of four, and an odd number of floats between each two, in bytes."""
    even = [4**power * KIB for power in range(1, 11)]
    odd = [4 * (int(size * 1.7 / 4) | 1) for size in even]
    return sorted(size for size in {*even, *odd, *HEADLINES} if size <= largest)


def create_copier(stack: ExitStack, size: int) -> Callable[[np.ndarray, np.ndarray], object]:
    """Return `np.copyto` on threads, whose number follows chapter 15's rule."""
    shares = min(os.cpu_count() or 1, 16, math.isqrt(size // chapter(15).WORTH_A_THREAD))
    if shares < 2:
        return np.copyto
    threads = stack.enter_context(ThreadPoolExecutor(shares))
    return lambda *arrays: list(
        threads.map(np.copyto, *(np.array_split(a, shares) for a in arrays))
    )


def create_wgpu_trips(stack: ExitStack, device: Any, size: int) -> dict[str, Trip]:
    """Both ways that wgpu-py documents, and one with our tricks. All that can be is made once."""
    room = math.ceil(size / 16) * 16
    limits = device.limits
    if room > min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"]):
        return {}
    pipeline = create_kernel(device, SCALE)
    usages = "STORAGE|COPY_SRC|COPY_DST", "MAP_READ|COPY_DST", "MAP_WRITE|COPY_SRC"
    values, readable, writable = (device.create_buffer(size=room, usage=u) for u in usages)
    for buffer in (values, readable, writable):
        stack.callback(buffer.destroy)
    threaded_copy = create_copier(stack, size)
    workgroups = min(math.ceil(room / 16 / 256), 65_535)  # every device allows so many
    jobs = [(bind(device, pipeline, {0: values}), workgroups)]

    def fetch(encoder: Any, copy: Callable[[np.ndarray, np.ndarray], object]) -> np.ndarray:
        dispatch(encoder, pipeline, jobs)
        encoder.copy_buffer_to_buffer(values, 0, readable, 0, size)
        device.queue.submit([encoder.finish()])
        result = np.empty(size // 4, np.float32)
        readable.map_sync("READ")
        copy(result, np.frombuffer(readable.read_mapped(copy=False), np.float32, result.size))
        readable.unmap()
        return result

    def by_read_buffer(array: np.ndarray) -> np.ndarray:
        device.queue.write_buffer(values, 0, array)
        device.queue.submit([dispatch(device.create_command_encoder(), pipeline, jobs).finish()])
        return np.frombuffer(device.queue.read_buffer(values, 0, size), np.float32)

    def by_mapping(array: np.ndarray) -> np.ndarray:
        device.queue.write_buffer(values, 0, array)
        return fetch(device.create_command_encoder(), np.copyto)

    def by_threads(array: np.ndarray) -> np.ndarray:
        writable.map_sync("WRITE")
        mapped = writable._experimental_get_mapped_range()  # write_mapped would hold the GIL
        threaded_copy(np.frombuffer(mapped, np.float32, array.size), array)
        writable.unmap()
        encoder = device.create_command_encoder()
        encoder.copy_buffer_to_buffer(writable, 0, values, 0, size)
        return fetch(encoder, threaded_copy)

    trips = {"wgpu-py, read_buffer": by_read_buffer, "wgpu-py, mapped": by_mapping}
    return trips | ({THREADED: by_threads} if size >= MIB else {})


def create_torch_trips(torch: Any) -> dict[str, Trip]:
    def plain(array: np.ndarray) -> np.ndarray:
        return torch.from_numpy(array).cuda().mul_(2).add_(1).cpu().numpy()

    def pinned(array: np.ndarray) -> np.ndarray:
        host = torch.empty(array.size, pin_memory=True).copy_(torch.from_numpy(array))
        return host.copy_(host.cuda(non_blocking=True).mul_(2).add_(1)).numpy()

    return {"PyTorch, plain": plain, "PyTorch, pinned": pinned}


def create_our_trips(stack: ExitStack, rig: Rig) -> dict[str, Trip]:
    tuning = chapter(15)
    kernel = tuning.create_kernel(stack, rig.gpu, tuning.SCALE)
    with patch.object(os, "cpu_count", lambda: 1):
        one_lane = tuning.create_trip(stack, rig.gpu, kernel)
    trip = tuning.create_trip(stack, rig.gpu, kernel)

    def without_loans(trip: Trip, array: np.ndarray) -> np.ndarray:
        sizes, tuning.WORTH_A_LOAN = tuning.WORTH_A_LOAN, range(0)
        result = trip(array)
        tuning.WORTH_A_LOAN = sizes
        return result

    earlier = {"no loans": trip, "one lane": one_lane}
    return {OURS: trip} | {name: partial(without_loans, each) for name, each in earlier.items()}


def time_trip(name: str, trip: Trip, cases: list[tuple[np.ndarray, np.ndarray]]) -> float:
    results = [trip(array) for array, _ in cases]  # all at once: a later one may spoil an earlier
    for result, (_, expected) in zip(results, cases, strict=True):
        require(result.flags.writeable and np.array_equal(result, expected), name)
    del results, result
    arrays = itertools.cycle(array for array, _ in cases)
    seconds = 0.6 if cases[0][0].nbytes in HEADLINES else 0.1
    return typical(lambda: wall(partial(trip, next(arrays))), seconds)


def run(rig: Rig) -> dict[str, Any]:
    """Return seconds by size in bytes, and then by contender."""
    random, results = np.random.default_rng(15), {}
    with ExitStack() as stack:
        trips = create_our_trips(stack, rig)
        trips |= create_torch_trips(rig.torch) if rig.torch else {}
        trips["NumPy alone"] = lambda array: 2 * array + 1
        for size in list_sizes(rig.largest):
            arrays = [random.random(size // 4, np.float32) for _ in range(2)]
            cases = [(array, 2 * array + 1) for array in arrays]
            with ExitStack() as buffers:
                rivals = create_wgpu_trips(buffers, rig.wgpu, size)
                everyone = (trips | rivals).items()
                results[str(size)] = {name: time_trip(name, trip, cases) for name, trip in everyone}
    return results
