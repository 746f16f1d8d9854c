"""Chapters 02 to 05 choose the right device and get the right results."""

import re

from checks import assert_clean, assert_refused, calls_to
import numpy as np
from PIL import Image
import pytest
from reference import is_quad
from scripts import compile_to_text
from simulated import simulate
from vksteps.runs import run_all
from vksteps.steps import derive_steps

HOST, HOST_READ = 0x4000, 0x2000


@pytest.mark.parametrize(
    ("chapter", "devices", "args", "chosen"),
    [
        ("02", "plain,discrete", [], "1: Simulated discrete card"),
        ("02", "copier,old,plain", [], "2: Simulated integrated GPU"),
        ("02", "plain,discrete", ["--device", "0"], "0: Simulated integrated GPU"),
        ("02", "discrete,mac", ["--device", "mAC"], "1: Simulated Mac"),
        ("06", "headless,split,mac", ["--frames", "1"], "2: Simulated Mac"),
    ],
)
def test_the_best_suitable_device_is_chosen(run_chapter, chapter, devices, args, chosen):
    run = run_chapter(chapter, *args, **simulate(devices))
    assert_clean(run)
    assert f"Using device {chosen}\n" in run.output


@pytest.mark.parametrize(
    ("chapter", "devices", "args", "reasons"),
    [
        (
            "03",
            "plain,mac",
            ["--device", "7"],
            ["'7'", "integrated GPU: suitable", "Mac: suitable"],
        ),
        ("03", "old,copier", [], ["No suitable", "a newer driver", "no queue family"]),
        ("06", "headless,split", [], ["No suitable", "cannot present", "both draws and presents"]),
    ],
)
def test_a_refusal_lists_the_devices(run_chapter, chapter, devices, args, reasons):
    run = run_chapter(chapter, *args, **simulate(devices))
    assert run.status == 1
    for line, reason in zip(run.output.splitlines(), reasons, strict=True):
        assert reason in line


def test_the_gpu_changes_the_numbers_early_and_before_any_shader(book, run_cache):
    steps = derive_steps(book.chapter("03"))
    first = next(step for step in steps if "vkQueueSubmit2" in step.after["main.py"])
    before, after = run_all([steps[first.number - 2].program, first.program], run_cache)
    assert re.search(r"holds \[ *1 +2 +3 ", before.output) and "holds [7 7 7 " in after.output
    assert list(first.after) == ["main.py"]
    assert len(first.after["main.py"].splitlines()) <= 260


@pytest.mark.parametrize("count", [1, 63, 65, 1009, 65535 * 64 + 1])  # the last needs the stride
def test_every_number_is_squared(run_chapter, count):
    keep = ('print("The buffer holds", values)', 'np.save("values.npy", values)')
    run = run_chapter("03", "--count", count, edits=[keep], **simulate("minimum"))
    assert_clean(run)
    squares = np.load(run.folder / "work/values.npy")
    assert np.array_equal(squares, np.arange(1, count + 1, dtype=np.uint64) ** 2 % 2**32)


def test_the_largest_count_of_the_least_device_is_squared(run_chapter):
    run = run_chapter("03", "--count", 2**25, **simulate("minimum"))
    assert_clean(run)
    assert "All 33,554,432 results match" in run.output


@pytest.mark.parametrize(
    ("chapter", "edit"),
    [
        ("03", ("shaders/square.comp", "i < values.length()", "i + 1 < values.length()")),
        ("04", ("shaders/outline.comp", "imageSize(brightness) - 1", "imageSize(brightness)")),
    ],
)
def test_the_check_against_numpy_notices_an_edge(run_chapter, chapter, edit):
    run = run_chapter(chapter, edits=[edit])
    assert run.status == 1 and "differ from NumPy's" in run.output


def test_the_shader_packs_its_numbers_as_numpy_does(book):
    assembly = compile_to_text(book, "03", "square.comp")
    assert set(re.findall(r"(?:ArrayStride|Offset) \d+", assembly)) == {"Offset 0", "ArrayStride 4"}


@pytest.mark.parametrize(("width", "height"), [(1, 1), (250, 101)])
def test_every_pixel_is_outlined(run_chapter, tmp_path, width, height):
    # Gentle noise, so that the ink takes all strengths.
    pixels = np.random.default_rng(1).integers(180, 220, (height, width, 4), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "my picture.png")
    run = run_chapter("04", "--input", tmp_path / "my picture.png", **simulate("discrete"))
    assert_clean(run)

    brightness = pixels[..., :3] @ [0.3, 0.6, 0.1] * pixels[..., 3] / 255**2
    y, x = np.arange(height), np.arange(width)
    across = brightness[:, (x + 1).clip(max=width - 1)] - brightness[:, (x - 1).clip(0)]
    down = brightness[(y + 1).clip(max=height - 1)] - brightness[(y - 1).clip(0)]
    paper = 1 - (6 * np.hypot(across, down)).clip(max=1)
    assert abs(run.pixels[..., :3] - pixels[..., :3] * paper[..., None]).max() <= 1
    assert np.array_equal(run.pixels[..., 3], pixels[..., 3])


@pytest.mark.parametrize(("chapter", "size"), [("05", "1x1"), ("05", "250x101"), ("06", "641x481")])
def test_the_quad_equals_a_rasterisation_in_numpy(run_chapter, chapter, size):
    run = run_chapter(chapter, "--size", size, "--output", "quad.png")
    assert_clean(run)
    height, width, _ = run.pixels.shape
    assert f"{width}x{height}" == size
    assert is_quad(run.pixels) and run.pixels[..., 3].min() == 255
    assert abs(run.pixels[height // 2, width // 2, :2] - 188.0).max() <= 1
    assert width == 1 or not is_quad(run.pixels[::-1])
    assert not calls_to(run, "glfwCreateWindowSurface")


def buffers_read_without_a_barrier(run):
    """Validation cannot see the host read, so look for the barrier in the record of calls."""
    unguarded = set()
    for call in run.calls:
        if call.name == "vkCmdCopyImageToBuffer":
            unguarded.add(call.args["dstBuffer"])
        elif call.name == "vkCmdDispatch":
            updates = calls_to(run, "vkUpdateDescriptorSets")
            writes = [write for each in updates for write in each.args["pDescriptorWrites"]]
            unguarded |= {info["buffer"] for write in writes for info in write["pBufferInfo"]}
        elif call.name == "vkCmdPipelineBarrier2":
            for barrier in call.args["pDependencyInfo"]["pBufferMemoryBarriers"]:
                to_host = barrier["dstStageMask"] & HOST and barrier["dstAccessMask"] & HOST_READ
                if to_host and barrier["srcAccessMask"]:
                    unguarded.discard(barrier["buffer"])
    return unguarded


@pytest.mark.parametrize(("chapter", "write"), [("03", "COMPUTE"), ("04", "TRANSFER")])
def test_a_barrier_comes_before_the_host_reads(run_chapter, chapter, write):
    assert not buffers_read_without_a_barrier(run_chapter(chapter))
    barrier = f"buffer_barrier(commands, buffer.handle, {write}_WRITE, HOST_READ)"
    assert buffers_read_without_a_barrier(run_chapter(chapter, edits=[(barrier, "pass")]))


@pytest.mark.parametrize(
    ("chapter", "old", "new", "words"),
    [
        ("04", "image_barrier(commands, brightness, COMPUTE_WRITE, COMPUTE_READ)", "", "hazard"),
        (
            "03",
            "stack.callback(vk.vkDestroyFence, gpu.device, fence, None)",
            "",
            "not been destroy",
        ),
        ("01", "stack.callback(destroy, instance, messenger, None)", "", "not been destroy"),
        ("06", "for _ in images]", "for _ in [0]] * len(images)", "may still be in use by VkSwap"),
        ("06", "target, ACQUIRED, COLOR_WRITE", "target, UNUSED, COLOR_WRITE", "WRITE_AFTER_READ"),
    ],
    ids=["barrier", "leak", "leak-from-instance", "present-semaphore", "acquire-stage"],
)
def test_planted_errors_fail_the_run(run_chapter, chapter, old, new, words):
    run = run_chapter(chapter, edits=[(old, new)])
    assert run.status == 1
    assert any(words in message for message in run.messages), run.output


def test_a_validation_message_points_at_the_line(run_chapter):
    run = run_chapter("03", edits=[("FenceCreateInfo()", "FenceCreateInfo(flags=64)")])
    [call] = calls_to(run, "vkCreateFence")
    assert (
        f'main.py", line {call.line}, in create_fence\n    fence = vk.vkCreateFence(' in run.output
    )
    assert "support" not in run.output and "contextlib" not in run.output


@pytest.mark.parametrize(
    ("chapter", "device", "args", "words"),
    [
        ("03", "minimum", ["--count", 2**25 + 1], "33,554,432"),
        ("03", "roomy", ["--count", 2**28 + 1], "1,073,741,824 in one piece"),
        ("05", "minimum", ["--size", "4097x1"], "4096 a side"),
        ("06", "minimum", ["--size", "32768x32768"], "4096 a side"),
    ],
)
def test_a_job_past_the_limit_is_refused(run_chapter, chapter, device, args, words):
    assert_refused(run_chapter(chapter, *args, **simulate(device)), words)
