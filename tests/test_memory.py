"""Chapter 11: its own allocator under random use, and its check on a real driver."""

from collections import defaultdict
from contextlib import ExitStack
from itertools import pairwise
from types import SimpleNamespace

from checks import assert_clean, assert_refused, calls_to
from hypothesis import given, settings
from hypothesis import strategies as st
import numpy as np
import pytest
from scripts import import_chapter
from simulated import simulate
from vksteps.assets import charts
from vksteps.runs import run_all

SIZE = 4096
ALIGNMENTS = st.sampled_from([1, 4, 16, 64, 256, 1024])
# A pair takes a part; a number gives one back.
ACTIONS = st.lists(st.tuples(st.integers(1, 700), ALIGNMENTS) | st.integers(0, 99), min_size=20)


@pytest.fixture(scope="module")
def script(book):
    return import_chapter(book, "11")


def free_runs(taken):
    ends = np.flatnonzero(np.diff(np.concatenate([[True], taken, [True]]))).tolist()
    return [range(start, stop) for start, stop in zip(ends[::2], ends[1::2], strict=True)]


@given(actions=ACTIONS)
def test_a_block_agrees_with_a_map_of_its_bytes(script, actions):
    block = script.Block(None, 0, SIZE)
    script.add_hole(block, range(SIZE))
    taken, parts = np.zeros(SIZE, bool), []
    for action in actions:
        if isinstance(action, tuple):
            size, alignment = action
            fits = [run for run in free_runs(taken) if -run.start % alignment + size <= len(run)]
            part = script.take(block, size, alignment, "")
            assert (part is None) == (not fits)
            if part:
                assert len(part) == size and part.start % alignment == 0
                [home] = [run for run in fits if part[0] in run and part[-1] in run]
                assert len(home) == min(map(len, fits))
                taken[part] = True
                parts.append(part)
        elif parts:
            part = parts.pop(action % len(parts))
            script.give_back(block, part)
            taken[part] = False
        assert sorted(block.holes, key=min) == free_runs(taken)
    for part in parts:
        script.give_back(block, part)
    assert (block.holes, block.used) == ([range(SIZE)], {})


@pytest.fixture(scope="module")
def gpu(script):
    with ExitStack() as stack:
        physical = script.choose_device(script.create_instance(stack, []), "", lambda _: None)
        yield script.create_device(stack, physical, 0, [], None)


@settings(max_examples=40)
@given(requests=st.lists(st.tuples(st.integers(1, 9 << 20), st.integers(0, 17), st.booleans())))
def test_the_allocator_serves_any_request_and_reuses_what_comes_back(script, gpu, requests):
    with ExitStack() as stack:
        allocator, kept = script.Allocator(stack, gpu), defaultdict(list)
        for size, power, keep in requests:
            needs = SimpleNamespace(size=size, alignment=2**power, memoryTypeBits=1)
            block, part = script.allocate(allocator, needs, "")
            assert len(part) >= size and part.stop <= block.size
            assert part.start % 2**power == part.stop % 2**power == 0
            assert all(max(part.start, b.start) >= min(part.stop, b.stop) for b in kept[id(block)])
            if keep:
                kept[id(block)].append(part)
                continue
            count = len(allocator.blocks)
            script.give_back(block, part)
            script.give_back(*script.allocate(allocator, needs, ""))
            assert len(allocator.blocks) == count


def test_ten_thousand_buffers_lie_apart_in_a_handful_of_allocations(book, run_cache):
    (run,) = run_all([book.chapter("11").program()], run_cache)  # the last step's run, made once
    assert_clean(run)
    sizes, places = {}, {}
    for call in run.calls:
        if call.name == "vkCreateBuffer":
            sizes[call.result] = call.args["pCreateInfo"]["size"]
        elif call.name == "vkBindBufferMemory":
            places[call.args["buffer"]] = call.args["memory"], call.args["memoryOffset"]
    filled = {call.args["dstBuffer"] for call in calls_to(run, "vkCmdFillBuffer")}
    spans = sorted((*places[buffer], sizes[buffer]) for buffer in filled)
    assert len(spans) == 10_000 and len({memory for memory, *_ in spans}) <= 6
    for (memory, offset, size), (next_memory, next_offset, _) in pairwise(spans):
        assert memory != next_memory or offset + size <= next_offset


def test_a_block_of_a_forbidden_type_is_passed_over(script, gpu):
    forbidden = script.Block(None, 1, SIZE)
    script.add_hole(forbidden, range(SIZE))
    with ExitStack() as stack:
        needs = SimpleNamespace(size=4, alignment=4, memoryTypeBits=0b01)
        block, _ = script.allocate(script.Allocator(stack, gpu, [forbidden]), needs, "")
    assert block.memory_type == 0


def test_buffers_that_overlap_are_found_without_validation(run_chapter):
    edit = (
        "buffer, block.memory, memoryOffset=part.start",
        "buffer, block.memory, memoryOffset=part.start // 128 * 128",
    )
    run = run_chapter("11", "--count", 50, edits=[edit], env={"PYTHONOPTIMIZE": "1"})
    assert run.status == 1 and "some buffers overlap" in run.output, run.output


def test_an_image_that_overlaps_is_found_though_validation_is_silent(run_chapter):
    edit = (
        "image.handle, block.memory, memoryOffset=part.start",
        "image.handle, block.memory, memoryOffset=0",
    )
    run = run_chapter("11", "--count", 50, edits=[edit])
    assert (run.status, run.messages) == (1, []) and "An image differs" in run.output, run.output


def test_ignoring_the_granularity_fails_on_the_least_device(run_chapter):
    edit = (", gpu.limits.bufferImageGranularity)", ", 1)")
    run = run_chapter("11", "--count", 50, edits=[edit], **simulate("minimum"))
    assert run.status and "bufferImageGranularity" in run.output, run.output


def test_one_buffer_is_enough_and_too_many_are_refused(run_chapter):
    assert_clean(run_chapter("11", "--count", 1))
    assert_refused(run_chapter("11", "--count", 100_001), "--count", "100,000")


def test_the_picture_gives_each_label_its_share_of_the_block():
    used = {range(250): "old", range(500, 1000): "new"}
    pixels = charts.blocks([charts.Survey("", "", [(1000, used)])])[..., :3].astype(int)
    red, green, blue = pixels.transpose(2, 0, 1)
    old, new = np.sum(blue > green + 50), np.sum((green > blue + 25) & (green > red + 50))
    assert new / old == pytest.approx(2, rel=0.05)
