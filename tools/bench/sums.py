"""The sum of an array that is in device memory already."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
import math
from typing import Any

import numpy as np

from bench.report import OURS
from bench.rig import Rig, chapter, require, typical, wall
from bench.webgpu import bind, create_kernel, dispatch

Sum = Callable[[], float]
SECONDS = 0.4  # long enough for a resting GPU to raise its clocks
WGPU_TAKES = 256 * 16  # vec4 for each workgroup
WIDE = """
@group(0) @binding(0) var<storage, read> source: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> totals: array<f32>;
var<workgroup> sums: array<f32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) me: u32) {
    var sum = vec4f();
    for (var k = 0u; k < 16; k++) {
        let i = (group.x * 16 + k) * 256 + me;
        sum += select(vec4f(), source[i], i < arrayLength(&source));
    }
    sums[me] = sum.x + sum.y + sum.z + sum.w;
    for (var busy = 128u; busy > 0; busy /= 2) {
        workgroupBarrier();
        if me < busy { sums[me] += sums[me + busy]; }
    }
    if me == 0 { totals[group.x] = sums[0]; }
}
"""


def create_wgpu_sum(stack: ExitStack, device: Any, values: np.ndarray) -> Sum:
    pipeline = create_kernel(device, WIDE)
    source, passes = device.create_buffer_with_data(data=values, usage="STORAGE"), list[Any]()
    stack.callback(source.destroy)
    while not passes or passes[-1][1] > 1:
        groups = math.ceil(source.size / 16 / WGPU_TAKES)
        target = device.create_buffer(size=16 * math.ceil(groups / 4), usage="STORAGE|COPY_SRC")
        passes.append((bind(device, pipeline, {0: source, 1: target}), groups))
        source = target
    readable = device.create_buffer(size=4, usage="MAP_READ|COPY_DST")

    def total() -> float:
        encoder = dispatch(device.create_command_encoder(), pipeline, passes)
        encoder.copy_buffer_to_buffer(target, 0, readable, 0, 4)
        device.queue.submit([encoder.finish()])
        readable.map_sync("READ")
        answer = readable.read_mapped().cast("f")[0]
        readable.unmap()
        return answer

    return total


def time_torch_kernel(torch: Any, tensor: Any) -> float:
    """Return the GPU's seconds for a sum. A second one ahead of it hides the cost of launching."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.sum(tensor)
    start.record()
    torch.sum(tensor)
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1000


def time_kernel(stack: ExitStack, rig: Rig, kernel: Any, numbers: Any) -> float:
    chapter(15).check_sum(rig.gpu, kernel, numbers)
    return typical(chapter(15).record_timed_sum(stack, rig.gpu, kernel, numbers), SECONDS)


def run(rig: Rig) -> dict[str, Any]:
    """Return each kernel's seconds on the GPU, and each library's from call to Python float."""
    tuning, gpu = chapter(15), rig.gpu
    with ExitStack() as stack:
        numbers = tuning.create_numbers(stack, gpu, rig.largest // 4)
        values, plans = numbers.values, tuning.plan_sums(gpu)
        kernels = {plan.name: tuning.create_kernel(stack, gpu, plan) for plan in plans}
        on_gpu = {name: time_kernel(stack, rig, each, numbers) for name, each in kernels.items()}
        best = min(on_gpu, key=on_gpu.__getitem__)
        with tuning.record_job(stack, gpu) as job:
            tuning.record_sum(job.commands, kernels[best], numbers)

        def ours() -> float:
            numbers.answer[0] = np.nan
            tuning.run_job(gpu, job)
            return float(numbers.answer[0])

        sums: dict[str, Sum] = {OURS: ours, "NumPy alone": lambda: float(values.sum())}
        if values.nbytes <= rig.wgpu.limits["max-storage-buffer-binding-size"]:
            sums["wgpu-py"] = create_wgpu_sum(stack, rig.wgpu, values)
        if torch := rig.torch:
            tensor = torch.from_numpy(values).cuda()
            sums["PyTorch"] = lambda: torch.sum(tensor).item()
            on_gpu["torch.sum"] = typical(partial(time_torch_kernel, torch, tensor), SECONDS)
        expected = values.sum(dtype=np.float64)
        for name, total in sums.items():
            require(total() == expected, name)
        calls = {name: typical(partial(wall, total), SECONDS) for name, total in sums.items()}
    return {"bytes": values.nbytes, "best": best, "kernels": on_gpu, "calls": calls}
