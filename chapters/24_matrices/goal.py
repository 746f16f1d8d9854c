"""At least three kernels give the product in `float32`, for whatever `--shape` says, thin ones too.
One uses shared memory, and one cooperative matrices where the device has them; a device without
gets the rest. A matrix lies row after row, and may be padded to a multiple of any power of two. The
page's network learns on the GPU for `--rounds`, and its picture is the book's.
"""

from collections.abc import Callable, Iterator
import itertools

import numpy as np
from vksteps.tutor.goal import CARD, MINIMUM, Lack, Seen, Trial, require
from vksteps.tutor.results import compare_pictures, last_maker
from vksteps.tutor.watch.records import Download, Pipeline

TRIALS = [
    Trial("--shape 33x70x19 --rounds 2 --output result.png"),
    Trial("--shape 2x259x67 --rounds 1 --output result.png", on=CARD),
    Trial("--shape 70x1x3 --rounds 1 --output result.png", on=MINIMUM),
]
COOPERATIVE_MATRIX = 6022  # SPIR-V's capability
LONGEST_PRODUCT = 3  # dispatches, each of which needs the one before; a network has more
Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]


def check(run: Seen) -> None:
    kernels = check_products(run, np.matmul)
    require(kernels, "Multiply two matrices by a dispatch, and read the result.", "def time_plan")
    shaders = [shader for each in kernels for _, shader in each.shaders]
    is_shared = any(each.has_shared_memory for each in shaders)
    require(is_shared, "Add a kernel that shares tiles in shared memory.", "shared float a_tile")
    require(len(kernels) > 2, "Add a kernel that keeps a piece in registers.", "void multiply")
    if run.trial.on == CARD:
        is_cooperative = any(map(has_blocks, kernels))
        require(is_cooperative, "Add a kernel with cooperative matrices.", "coopMatMulAdd")
    longest = max(count_chain(run, each) for each in run.computed)
    require(longest > LONGEST_PRODUCT and run.pictures, "Run the network.", "def record_forward")
    require(longest > 4 * LONGEST_PRODUCT, "Train the network on the GPU.", "def record_learning")
    if run.trial.on:  # the shape does not change the network, so one picture will do
        return
    if fault := compare_pictures(run.pixels, run.book().pixels, share=0.01):
        advice = "Check the network, whose picture is not the book's."
        raise Lack(advice, fault, (), "def record_learning")


def has_blocks(kernel: Pipeline) -> bool:
    return any(COOPERATIVE_MATRIX in shader.capabilities for _, shader in kernel.shaders)


def count_chain(run: Seen, result: Download) -> int:
    """The most dispatches that led to it, each from the results of the one before."""
    lengths: dict[int, int] = {}
    for work in run.behind(result.works):
        before = max((lengths[number] for number in work.uses_results_of), default=0)
        lengths[work.number] = before + work.is_dispatch
    return max(lengths.values())


def check_products(run: Seen, *rules: Rule) -> dict[Pipeline, Rule]:
    """Return each kernel, and the rule that it follows. The exercises ask for other rules."""
    shape = run.option("--shape")
    require(shape, "Take the product's sides from --shape.", "def parse_shape")
    rows, depth, columns = map(int, str(shape).split("x"))
    kernels = {}
    for result in run.computed:
        if result.is_used_by_gpu or count_chain(run, result) > LONGEST_PRODUCT:
            continue
        given, types = run.given_for(result), [np.float32, np.float16]
        lefts = [a for data in given for a in _read(data, types, rows, depth)]
        rights = [b for data in given for b in _read(data, types, depth, columns)]
        readings = list(_read(result.data or b"", [np.float32], rows, columns))
        founds = np.reshape(readings, (-1, rows, columns))
        for rule, a, b in itertools.product(rules, lefts, rights):
            answer = rule(a, b)
            if (np.abs(founds - answer).max(axis=(1, 2)) < 1e-4 * np.abs(answer).max()).any():
                pipelines = (work.pipeline for work in run.behind(result.works) if work.pipeline)
                kernels[next(pipelines)] = rule  # and not the one that adds up a split's parts
                break
        else:
            reason = f"For the shape {shape}, its result is not the product of what it was given."
            places = last_maker(run, result).call.places
            raise Lack("Check this dispatch and its kernel.", reason, places, "def create_kernel")
    return kernels


def _read(data: bytes, types: list[type], rows: int, columns: int) -> Iterator[np.ndarray]:
    """Each way in which these bytes could be such a matrix."""
    pitches = {columns + -columns % 2**power for power in range(11)}
    for dtype, pitch in itertools.product(types, pitches):
        size = np.dtype(dtype).itemsize
        if size * (pitch * (rows - 1) + columns) <= len(data):
            matrix: np.ndarray = np.ndarray((rows, columns), dtype, data, 0, (size * pitch, size))
            if np.isfinite(matrix).all() and matrix.any():
                yield matrix.astype(float)
