"""Python's time for one frame of chapter 14's city, without the wait for the GPU and with it."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
import sys
import time
from typing import Any

import numpy as np
from vkbase.barriers import COLOR_WRITE
from vkbase.commands import wait_for
from vkbase.device import Gpu, create_device, find_flaw, find_queue_families
from vkbase.images import read_image
import vulkan as vk

from bench.city_wgpu import create_city
from bench.report import OURS
from bench.rig import Rig, chapter, require, typical, wall

COUNTS, SIZE, MOMENT = (1_000, 100_000), (640, 480), 7.0
WORK = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT


def look_alike(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Compare 16×16 tiles, since one side's facades are resampled."""
    tiles = (ours.astype(float) - theirs).reshape(SIZE[1] // 16, 16, SIZE[0] // 16, 16, 4)
    errors = abs(tiles.mean(axis=(1, 3)))
    return bool(errors.mean() < 1 and errors.max() < 16)  # in levels, of 255


def time_frames(stack: ExitStack, rig: Rig, gpu: Gpu, count: int) -> dict[str, Any]:
    city, format = chapter(14), vk.VK_FORMAT_R8G8B8A8_SRGB
    scene = city.create_scene(stack, gpu, format, count, SIZE)
    target, recording = city.record_offscreen(stack, gpu, scene, format, SIZE)
    camera = replace(recording.camera, data=memoryview(bytearray(recording.camera.data)))
    play, read = create_city(rig.wgpu, count, SIZE, camera)

    job = chapter(15).Job(None, None, recording.finished)

    def ours(moment: float) -> float:
        seconds = wall(partial(city.play, gpu, recording, moment))
        chapter(15).spin_on(gpu, job)
        wait_for(gpu, recording.finished)
        return seconds

    def theirs(moment: float) -> float:
        seconds = wall(partial(play, moment))
        rig.wgpu.queue.on_submitted_work_done_sync()
        return seconds

    ours(MOMENT)
    theirs(MOMENT)
    require(look_alike(read_image(gpu, target, COLOR_WRITE), read()), "One side's city")
    frames = {OURS: lambda: ours(time.perf_counter())}
    frames["wgpu-py"] = lambda: theirs(time.perf_counter())
    return {
        "Python's time": {name: typical(frame, 1) for name, frame in frames.items()},
        "until drawn": {name: typical(partial(wall, frame), 0.3) for name, frame in frames.items()},
    }


def run(rig: Rig) -> dict[str, Any]:
    """Return seconds by the number of buildings, then by what is timed, and then by contender."""
    city, physical = chapter(14), rig.gpu.physical
    if flaw := find_flaw(physical, WORK) or city.find_missing_features(physical):
        print(f"Chapter 14 cannot run on this device: {flaw}", file=sys.stderr)
        return {}
    with ExitStack() as stack:
        family = find_queue_families(physical, WORK)[0]
        gpu = create_device(stack, physical, family, [], city.describe_features())
        return {str(count): time_frames(stack, rig, gpu, count) for count in COUNTS}
