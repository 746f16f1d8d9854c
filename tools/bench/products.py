"""The product of two matrices that are in device memory already, with their sides padded."""

from contextlib import ExitStack
from functools import partial
import itertools
from typing import Any

import numpy as np

from bench.report import OURS
from bench.rig import GIB, Rig, chapter, require, typical, wall
from bench.webgpu import bind, create_kernel, dispatch

SECONDS = 0.15  # of warming up, for each contender
PART = 256  # terms in each part of a split product
# The tile's rows, depth and columns; the piece's rows and columns; whether the last turn skips its
# fetch. The best one counts.
Tuning = tuple[int, int, int, int, int, bool]
TUNINGS = [(128, 16, 128, 8, 8, True), (128, 8, 128, 16, 8, False), (16, 16, 64, 4, 4, True)]
ON_CPU = [(32, 8, 32, 4, 4, True)]
ADD_UP = """
@group(0) @binding(0) var<storage, read_write> c: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) me: vec3u) {
    var sum = 0.0;
    for (var part = 0u; part < PARTS; part++) { sum += c[part * (arrayLength(&c) / PARTS) + me.x]; }
    c[me.x] = sum;
}
"""


def write_wgsl(tuning: Tuning, a: np.ndarray, b: np.ndarray, parts: int) -> str:
    """registers.comp, with the shape built in, and unrolled here as WGSL cannot ask for that."""
    rows, depth, columns, piece_rows, piece_columns, skips = tuning
    down, across = rows // piece_rows, columns // piece_columns
    size, a_wide, b_wide = down * across, depth // 4, columns // 4
    a_pitch, pitch, share = len(b) // 4, b.shape[1] // 4, len(b) // parts
    kind, tiles = f"f{8 * a.itemsize}", len(a) // rows * (pitch // b_wide)
    a_rows, b_rows = range(0, rows, size // a_wide), range(0, depth, size // b_wide)
    sums = list(itertools.product(range(piece_rows), range(piece_columns // 4)))
    fetch = [f"a{r} = a[ia + {r * a_pitch}];" for r in a_rows]
    fetch += [f"b{r} = b[ib + {r * pitch}];" for r in b_rows]
    stash = [f"b_tile[by + {r}][bx] = vec4f(b{r});" for r in b_rows]
    for r, j in itertools.product(a_rows, range(4)):
        stash += [f"a_tile[4 * ax + {j}][ay / 4 + {r // 4}][ay % 4] = f32(a{r}[{j}]);"]
    multiply = []
    for d in range(depth):
        multiply += [f"let p{d}_{i} = a_tile[{d}][y + {i * down}];" for i in range(piece_rows // 4)]
        multiply += [f"let q{d}_{j} = b_tile[{d}][x + {j * across}];" for i, j in sums if not i]
        multiply += [f"s{i}_{j} += p{d}_{i // 4}[{i % 4}] * q{d}_{j};" for i, j in sums]
    store = [
        f"c[ic + {(i // 4 * down * 4 + i % 4) * pitch + j * across}] = s{i}_{j};" for i, j in sums
    ]
    return f"""{"enable f16;" if kind == "f16" else ""}
    @group(0) @binding(0) var<storage, read> a: array<vec4<{kind}>>;
    @group(0) @binding(1) var<storage, read> b: array<vec4<{kind}>>;
    @group(0) @binding(2) var<storage, read_write> c: array<vec4f>;
    var<workgroup> a_tile: array<array<vec4f, {rows // 4 + 1}>, {depth}>;
    var<workgroup> b_tile: array<array<vec4f, {b_wide}>, {depth}>;

    @compute @workgroup_size({size})
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {{
        let me = index % {size};  // so that the driver can drop wgpu's tests of bounds
        let top = group.x % {tiles} / {pitch // b_wide} * {rows};
        let left = group.x % {pitch // b_wide} * {b_wide};
        let part = group.x / {tiles};
        let ax = me % {a_wide}; let ay = me / {a_wide};
        let bx = me % {b_wide}; let by = me / {b_wide};
        let y = me % 2 + me / {2 * across} * 2; let x = me / 2 % {across};
        var ia = (top + ay) * {a_pitch} + part * {share // 4} + ax;
        var ib = (part * {share} + by) * {pitch} + left + bx;
        {" ".join(f"var s{i}_{j} = vec4f();" for i, j in sums)}
        {" ".join(f"var {line}" for line in fetch)}
        for (var k = 0u; k < {share}; k += {depth}) {{
            {" ".join(stash)}
            workgroupBarrier();
            ia += {a_wide}; ib += {depth * pitch};
            if {f"k + {depth} < {share}" if skips else "true"} {{ {" ".join(fetch)} }}
            {" ".join(multiply)}
            workgroupBarrier();
        }}
        let ic = (part * {len(a)} + top + 4 * y) * {pitch} + left + x;
        {" ".join(store)}
    }}"""


def pad(matrix: np.ndarray, dtype: type, rows: int, columns: int) -> np.ndarray:
    spare = [(0, -side % unit) for side, unit in zip(matrix.shape, (rows, columns), strict=True)]
    return np.pad(matrix.astype(dtype), spare)


def time_wgpu(device: Any, tuning: Tuning, problem: Any, dtype: type, repeats: int) -> float:
    rows, depth, columns, *_ = tuning
    is_split = len(problem.a) <= PART < len(problem.b) and rows < 128
    unit = PART if is_split else depth
    a, b = pad(problem.a, dtype, rows, unit), pad(problem.b, dtype, unit, columns)
    size, parts = len(a) * b.shape[1], len(b) // PART if is_split else 1
    with ExitStack() as stack:
        buffers = [device.create_buffer_with_data(data=each, usage="STORAGE") for each in (a, b)]
        buffers += [device.create_buffer(size=4 * size * parts, usage="STORAGE|COPY_SRC")]
        readable = device.create_buffer(size=4, usage="MAP_READ|COPY_DST")
        for buffer in buffers:
            stack.callback(buffer.destroy)
        pipeline = create_kernel(device, write_wgsl(tuning, a, b, parts))
        group = bind(device, pipeline, dict(enumerate(buffers)))
        passes = [(pipeline, [(group, parts * size // (rows * columns))] * repeats)]
        if is_split:
            add_up = create_kernel(device, ADD_UP.replace("PARTS", str(parts)))
            adding = add_up, [(bind(device, add_up, {0: buffers[2]}), size // 64)]
            passes = [(pipeline, passes[0][1][:1]), adding] * repeats

        def sample() -> float:
            encoder = device.create_command_encoder()
            for each in passes:
                dispatch(encoder, *each)
            encoder.copy_buffer_to_buffer(buffers[2], 0, readable, 0, 4)
            commands = encoder.finish()
            seconds = wall(lambda: (device.queue.submit([commands]), readable.map_sync("READ")))
            readable.unmap()
            return seconds / repeats

        sample()
        found = np.frombuffer(device.queue.read_buffer(buffers[2], 0, 4 * size), np.float32)
        require((found == pad(problem.answer, np.float32, rows, columns).ravel()).all(), "wgpu-py")
        return typical(sample, SECONDS / 2)


def time_torch(torch: Any, problem: Any, dtype: type, repeats: int) -> float:
    """A graph is PyTorch's way to record once. Its fast kernels need multiples of 8."""
    torch.backends.cuda.matmul.allow_tf32 = False
    a, b = (torch.from_numpy(pad(each, dtype, 8, 8)).cuda() for each in (problem.a, problem.b))
    c, graph = torch.matmul(a, b), torch.cuda.CUDAGraph()
    answer = pad(problem.answer, np.float32, 8, 8)
    rounding = 2 * np.finfo(dtype).eps * np.abs(answer).max()  # its result has the inputs' type
    require(np.abs(c.float().cpu().numpy() - answer).max() <= rounding, "PyTorch")
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            torch.matmul(a, b, out=c)
    replay = partial(wall, lambda: (graph.replay(), torch.cuda.synchronize()))
    return typical(replay, SECONDS) / repeats


def list_shapes(side: int) -> list[tuple[int, int, int]]:
    odd = side * 3 // 4
    return [
        (side, side, side),
        (odd + 1, odd - 1, odd + 3),
        (16, side, side),
        (side, 16, side),
        (64, 4 * side, 64),
    ]


def run(rig: Rig) -> dict[str, Any]:
    """Return each contender's seconds, by shape and type: from submit to done, for one of many."""
    matrices, results = chapter(24), dict[str, Any]()
    on_cpu = matrices.is_cpu(rig.gpu)
    side, repeats = (96, 1) if on_cpu else (4096 if rig.largest == GIB else 1024, 20)
    with ExitStack() as stack:
        gpu, block = matrices.open_gpu(stack, rig.wanted)
        for shape in list_shapes(side):
            problem, plans = matrices.create_problem(shape), []
            for plan in matrices.plan_products(gpu, on_cpu, block, shape):
                if shape == (side, side, side) or plan.shader not in ("naive", "shared"):
                    plans.append(plan)
            for dtype in dict.fromkeys(plan.dtype for plan in plans):
                times = {
                    plan.name: matrices.time_plan(gpu, plan, problem, repeats, 1000 * SECONDS)
                    for plan in plans
                    if plan.dtype is dtype
                }
                times[OURS] = min(times.values())
                if dtype is np.float32 or "shader-f16" in rig.wgpu.features:
                    tries = ON_CPU if on_cpu else TUNINGS
                    each = (time_wgpu(rig.wgpu, one, problem, dtype, repeats) for one in tries)
                    times["wgpu-py"] = min(each)
                if rig.torch:
                    times["PyTorch"] = time_torch(rig.torch, problem, dtype, repeats)
                results.setdefault("x".join(map(str, shape)), {})[dtype.__name__] = times
    return results
