"""Chapter 24: products of any shape, plans that fit any device, and a network that learns."""

import json
from pathlib import Path
import re
from textwrap import dedent, indent

from bench import figures
from checks import assert_clean, assert_refused
import numpy as np
import pytest
from simulated import simulate
from vksteps.assets import charts

FOLDER = Path(__file__).parents[1] / "chapters" / "24_matrices"
MEASURED = FOLDER.parents[1] / "docs" / "performance.json"
HARNESS = """
from lesson import *

with support.explain_failures(), ExitStack() as stack:
    gpu, block = open_gpu(stack, "")
"""


@pytest.fixture
def run_with_gpu(book, run_code):
    """Run statements that have the chapter's names, a `stack` and a `gpu`, under validation."""
    chapter = book.chapter("24")

    def run(body, **options):
        files = {**chapter.files, **chapter.library, "lesson.py": chapter.files["main.py"]}
        files["main.py"] = HARNESS + indent(dedent(body), "    ")
        result = run_code(files, **options)
        assert_clean(result)
        return result

    return run


def test_every_kernel_is_exact_for_any_shape(run_with_gpu):
    body = """
        from hypothesis import example, given, settings, strategies as st
        import lesson
        lesson.measure = lambda timer, warm_up: 1.0

        @settings(derandomize=True, deadline=None, database=None, max_examples=2)
        @given(st.tuples(*[st.integers(1, 70)] * 3))
        @example((1, 257, 1))
        @example((256, 513, 3))
        @example((257, 1, 257))
        def all_match(shape):
            problem, plans = create_problem(shape), plan_products(gpu, True, block, shape)
            assert np.array_equal(problem.answer, problem.a.astype(int) @ problem.b.astype(int))
            assert len(plans) == (8 if shape[1] > PAD else 6)
            for plan in plans:
                time_plan(gpu, plan, problem, 1, 0)

        all_match()
    """
    run_with_gpu(body)


def test_pieces_of_several_quads_and_of_several_blocks(run_with_gpu):
    """A card's plans take seconds to compile here, so these have their form and not their size."""
    body = """
        pieces = Plan("pieces", "registers", (32, 4, 32), (8, 8), extras=(1, True))
        blocks = replace(plan_cooperative(gpu, block, True)[0], tile=(32, 16, 16), piece=(16, 16))
        for plan in (pieces, blocks):
            time_plan(gpu, plan, create_problem((37, 70, 41)), 1, 0)
    """
    run_with_gpu(body)


def test_a_cards_plans_keep_to_its_limits_whatever_its_blocks_and_subgroups(run_with_gpu):
    body = """
        import itertools
        limits = [(128, 2**14), (256, 2**14), (1024, 2**15), (1024, 3 * 2**14)]
        blocks = itertools.product((8, 16), repeat=3)
        for (most, room), block, team in itertools.product(limits, blocks, (8, 16, 32, 64, 128)):
            gpu.limits.maxComputeWorkGroupInvocations = most
            gpu.limits.maxComputeSharedMemorySize = room
            vk.vkGetPhysicalDeviceProperties2 = lambda _, p: setattr(
                vk.ffi.cast("VkPhysicalDeviceVulkan11Properties*", p.pNext), "subgroupSize", team
            )
            plans = plan_products(gpu, False, block, (1, 999, 1))
            assert len(plans) >= 7 and all(plan.invocations <= most for plan in plans)
            assert room < 2**15 or "cooperative" in [plan.name for plan in plans]
            for plan in plans[2:]:
                (rows, depth, columns), size = plan.tile, plan.invocations
                per_quad = 16 // np.dtype(plan.dtype).itemsize
                a_wide, b_wide = depth // per_quad, columns // per_quad
                assert size % a_wide == size % b_wide == 0
                assert rows * a_wide % size == depth * b_wide % size == 0
                quads = depth * (rows // 4 + 1 + b_wide)
                if plan.shader == "cooperative":
                    quads = rows * (a_wide + 1) + depth * (b_wide + 1)
                    assert size // team * block[0] * (block[2] // 4 + 1) <= depth * (b_wide + 1)
                assert 16 * quads <= room
    """
    run_with_gpu(body)


def test_a_device_without_cooperative_matrices_gets_the_rest_and_learns(run_chapter):
    run = run_chapter("24", "--shape", "3x4x5", **simulate("minimum"))
    assert_clean(run)
    assert re.search("No cooperative kernels: .* cooperativeMatrix", run.output)
    names = re.findall(r"^(\w+) +is right", run.output, re.MULTILINE)
    assert names == ["naive", "shared", "registers", "skewed", "ahead"]
    first, *_, last = map(int, re.findall(r"(\d+)% right", run.output))
    assert first < 35 and last >= 99


def test_a_round_moves_each_weight_by_the_true_gradient(run_with_gpu):
    body = """
        random = np.random.default_rng(0)
        shapes = [(19, 3), (19, 2), (3, 5), (5, 6), (6, 2)]
        arrays = [random.normal(size=shape).astype(np.float32) for shape in shapes]
        points, wanted, *weights = (upload(stack, gpu, each) for each in arrays)
        kernels = create_operations(stack, gpu, plan_registers(gpu, True)[-1])
        with run_commands(gpu) as commands:
            record_learning(Recorder(stack, gpu, kernels, commands), points, wanted, weights)
        x, y, *w = (each.astype(float) for each in arrays)
        loss = lambda: np.sum((np.sin(np.sin(x @ w[0]) @ w[1]) @ w[2] - y) ** 2) / 2
        for before, after in zip(w, weights):
            slopes, base = np.zeros_like(before), loss()
            for place in np.ndindex(before.shape):
                before[place] += 1e-7
                slopes[place] = (loss() - base) / 1e-7
                before[place] -= 1e-7
            assert np.abs(slopes).max() > 1
            assert np.allclose((before - download(gpu, after)) / 0.001, slopes, atol=0.005)
    """
    run_with_gpu(body)


def test_the_check_notices_one_number_that_is_never_written(run_chapter):
    edit = ("shaders/naive.comp", "    c.at[", "    if (row + column > 0) c.at[")
    run = run_chapter("24", "--shape", "3x4x5", edits=[edit])
    assert run.status == 1 and "naive: 1 of 15 differ" in run.output


@pytest.mark.parametrize("shape", ["4x4", "4x0x4", "1x16385x1"])
def test_a_bad_shape_is_refused(run_chapter, shape):
    assert_refused(run_chapter("24", "--shape", shape), "--shape")


def test_a_region_has_the_colour_of_its_highest_score_and_of_its_points():
    scores = np.zeros((8, 8, 3))
    scores[:4, :, 1] = scores[4:, :, 2] = 1
    pixels = charts.regions({"": scores}, np.array([[0.0, -0.5]]), np.array([1]))[:, 558, :3]
    tints = pixels[[150, 370, 1000]] - pixels[[150, 370, 1000]].mean(axis=1, keepdims=True)
    assert list((tints @ np.transpose(charts.LABEL_COLORS[:3])).argmax(axis=1)) == [1, 1, 2]
    assert pixels[370].sum() > pixels[150].sum() > 2 * pixels[594].sum()  # a point; the border


def test_the_page_gives_what_was_measured(book, tmp_path):
    results, page = json.loads(MEASURED.read_text()), " ".join(book.chapter("24").source.split())
    figures.draw_bar_charts(results, tmp_path)
    for name in ("float32.svg", "float16.svg"):
        assert (FOLDER / "figures" / name).read_text("utf-8") == (tmp_path / name).read_text(
            "utf-8"
        )
    single, half = results["products"]["4096x4096x4096"].values()
    names = ["naive", "shared", "registers", "skewed", "ahead", "PyTorch"]
    times = [*(single[name] for name in names), half["cooperative"], half["PyTorch"]]
    speeds = [2 * 4096**3 / time / 1e12 for time in times]
    stressed = re.findall(r"\*\*([\d.]+) TFLOP/s\*\*", page)
    assert stressed == [f"{speed:.{0 if speed > 100 else 1}f}" for speed in speeds]
    for shape, types in results["products"].items():
        times = map(types["float32"].get, ["ahead", "thin", "thin split", "PyTorch"])
        cells = [shape.replace("x", " × "), *(f"{t * 1e6:,.0f}" if t else "" for t in times)]
        assert " ".join(f"| {' | '.join(cells)} |".split()) in page
