"""A missing part, a failing device or an interrupt ends in a clear message and a full teardown."""

from contextlib import ExitStack, contextmanager, suppress
import json
import os
from pathlib import Path
import shutil
import traceback

from checks import assert_clean, assert_refused, assert_torn_down, calls_to
import pytest
from scripts import python, script_path
from simulated import simulate
from vksteps import support
import vulkan as vk

SMALL = ("--size", "64x48")


def test_no_loader(book):
    hide = (
        "import _cffi_backend, runpy, sys\n"
        "class FFI(_cffi_backend.FFI):\n"
        "    def dlopen(self, name): return super().dlopen('absent-' + name)\n"
        "_cffi_backend.FFI = FFI\n"
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    result = python("-c", hide, script_path(book, "01"))
    assert result.returncode == 1
    assert result.stderr.startswith("The Vulkan loader was not found. To fix it")


@pytest.mark.parametrize("chapter", ["03", "06"])
def test_no_driver(run_chapter, tmp_path, chapter):
    run = run_chapter(chapter, env={"VK_DRIVER_FILES": str(tmp_path / "none.json")})
    assert_refused(run, "o Vulkan driver", "To fix it")


def test_no_display(run_chapter):
    run = run_chapter("06", display=False)
    assert_refused(run, "No window could be opened", "--output")
    assert "b'" not in run.output


def test_no_compiler(run_chapter, tmp_path):
    edit = ("    main(stack)", "    import sys; sys.prefix = ''; main(stack)")
    run = run_chapter("03", edits=[edit], env={"PATH": "", "VKSTEPS_CACHE": str(tmp_path)})
    assert_refused(run, "glslc was not found", "To fix it")


def test_no_layer_gets_one_notice_and_fails_a_test(run_chapter, tmp_path):
    run = run_chapter("03", env={"VK_LAYER_PATH": str(tmp_path)}, layer=False)
    assert_clean(run)
    assert run.output.count("Notice") == 1 and "match NumPy" in run.output
    with pytest.raises(AssertionError):
        run_chapter("01", env={"VK_LAYER_PATH": str(tmp_path)})


def test_optimised_python_runs_without_the_layer(run_chapter):
    run = run_chapter("06", *SMALL, env={"PYTHONOPTIMIZE": "1"})
    assert_clean(run)
    assert calls_to(run, "vkCreateInstance")[0].args["pCreateInfo"]["enabledLayerCount"] == 0


def test_a_portability_driver_is_found(run_chapter, tmp_path):
    manifest = json.loads(Path(os.environ["VK_DRIVER_FILES"]).read_text())
    manifest["ICD"]["is_portability_driver"] = True
    (tmp_path / "portable.json").write_text(json.dumps(manifest))
    env = {"VK_DRIVER_FILES": str(tmp_path / "portable.json")}
    assert_clean(run_chapter("02", env=env))
    assert run_chapter("02", edits=[("flags=flags", "flags=0")], env=env).status == 1


@pytest.mark.parametrize(
    ("chapter", "fault", "words"),
    [
        ("03", "vkCreateDevice:1=VK_ERROR_INITIALIZATION_FAILED", "could not start"),
        ("03", "vkAllocateDescriptorSets:1=VK_ERROR_OUT_OF_POOL_MEMORY", "pool is used up"),
        ("04", "vkAllocateMemory:3=VK_ERROR_OUT_OF_DEVICE_MEMORY", "out of memory"),
        ("04", "vkWaitForFences:2=VK_ERROR_DEVICE_LOST", "device was lost"),
        ("06", "vkCreateImageView:2=VK_ERROR_OUT_OF_HOST_MEMORY", "out of memory"),
        ("06", "vkEndCommandBuffer:3=VK_ERROR_OUT_OF_DEVICE_MEMORY", "out of memory"),
        ("06", "vkQueueSubmit2:3=VK_ERROR_DEVICE_LOST", "device was lost"),
        ("06", "vkQueuePresentKHR:3=VK_ERROR_SURFACE_LOST_KHR", "surface is gone"),
        ("06", "vkDeviceWaitIdle:1=VK_ERROR_DEVICE_LOST", "device was lost"),
    ],
)
def test_a_failing_call_is_named(run_chapter, chapter, fault, words):
    args = SMALL if chapter == "06" else ()
    run = run_chapter(chapter, *args, **simulate("plain", fault))
    assert_refused(run, fault.partition(":")[0], "(main.py, line", words)
    assert_torn_down(run)


@pytest.mark.parametrize(
    ("chapter", "fault", "status"),
    [
        ("03", "vkCreateInstance:1=SIGINT", 130),
        ("03", "vkAllocateMemory:1=SIGINT", 130),
        ("03", "vkQueueSubmit2:1=SIGTERM", 143),
        ("03", "vkDestroyPipeline:1=SIGINT", 130),
        ("06", "vkCreateSwapchainKHR:1=SIGINT", 130),
        ("06", "vkAcquireNextImageKHR:3=SIGINT", 130),
        ("06", "vkQueueSubmit2:3=SIGINT", 130),
    ],
)
def test_a_signal_during_a_call_leaks_nothing(run_chapter, chapter, fault, status):
    args = SMALL if chapter == "06" else ()
    run = run_chapter(chapter, *args, **simulate("plain", fault))
    assert run.status == status, run.output
    assert_torn_down(run)


@pytest.mark.parametrize(
    "idle",
    [
        "time.sleep(1000)",
        "glfw.wait_events_timeout(0.1)",
        "with suppress(vk.VkTimeout): vk.vkWaitForFences(gpu.device, 1, [fence], True, 10**8)",
    ],
    ids=["asleep", "minimised", "polling"],
)
def test_ctrl_c_reaches_a_script_that_only_waits(run_chapter, idle):
    lines = [
        "from contextlib import suppress; import signal, time",
        "fence = create_fence(stack, gpu); signal.raise_signal(signal.SIGINT)",
        "while True:",
        f"    {idle}",
    ]
    edit = ("check_size(gpu, args.size)", "\n    ".join(lines))
    run = run_chapter("06", edits=[edit], timeout=30)
    assert run.status == 130, run.output
    assert_torn_down(run)


def test_ctrl_c_in_the_debug_callback_is_not_lost(run_chapter):
    interrupt = "import signal; signal.raise_signal(signal.SIGINT); return vk.VK_FALSE"
    edits = [("FenceCreateInfo()", "FenceCreateInfo(flags=64)"), ("return vk.VK_FALSE", interrupt)]
    run = run_chapter("03", edits=edits)
    assert (run.status, len(run.messages)) == (130, 1), run.output
    assert "Traceback" not in run.output


def test_a_bug_keeps_its_traceback_and_glfw_goes_last(run_chapter):
    last = "stack.callback(lambda: (vk.vkEnumerateInstanceVersion(), glfw.terminate()))"
    edits = [("vertexCount=4", "vertexCount=4 // slot"), ("stack.callback(glfw.terminate)", last)]
    run = run_chapter("06", *SMALL, edits=edits)
    assert (run.status, run.messages) == (1, []), run.output
    assert "Traceback" in run.output and "ZeroDivisionError" in run.output
    assert [call.name for call in run.calls[-2:]] == [
        "vkDestroyInstance",
        "vkEnumerateInstanceVersion",
    ]


@pytest.mark.parametrize(
    ("chapter", "fault"), [("03", "vkQueueSubmit2:1=HANG"), ("06", "vkDeviceWaitIdle:1=HANG")]
)
def test_a_gpu_that_never_finishes_does_not_hang_the_script(run_chapter, chapter, fault):
    limit = "LAST_PATIENCE" if chapter == "03" else "PATIENCE"  # 03's fence runs out first
    edits = [("    main(stack)", f"    support.interrupts.{limit} = 2; main(stack)")]
    run = run_chapter(chapter, edits=edits, timeout=120, **simulate("plain", fault))
    assert_refused(run, "did not finish")


def test_a_hang_in_teardown_does_not_hide_the_first_error(run_chapter):
    edits = [
        ("    main(stack)", "    support.interrupts.PATIENCE = 1; main(stack)"),
        ("vertexCount=4", "vertexCount=4 // 0"),
    ]
    run = run_chapter("06", *SMALL, edits=edits, **simulate("plain", "vkDeviceWaitIdle:1=HANG"))
    assert run.status == 1 and "ZeroDivisionError" in run.output and "did not finish" in run.output


def fail(error):
    raise error


def fail_again():
    try:
        fail(KeyError("handled in teardown"))
    except KeyError:
        raise support.Failure("later") from None


@contextmanager
def failing_exit(later):
    try:
        yield
    finally:
        fail(later)


def in_a_stack(first, later):
    with ExitStack() as stack:
        stack.callback(fail, later)
        stack.callback(fail_again)
        fail(first)


def in_a_with(first, later):
    with failing_exit(later), failing_exit(OSError("later")):
        fail(first)


def in_a_finally(first, later):
    try:
        fail(first)
    finally:
        fail(later)


def in_a_finally_that_closes(first, later):
    stack = ExitStack()
    stack.callback(fail, later)
    try:
        fail(first)
    finally:
        stack.close()


def in_teardown(first, later):
    with ExitStack() as stack:
        stack.callback(fail, later)
        stack.callback(fail_again)
        stack.callback(fail, first)


def after_a_clean_exit(first, later):
    with failing_exit(later), failing_exit(first):
        raise SystemExit


def after_a_handled_error(first, later):
    with failing_exit(later):
        try:
            fail(vk.VkErrorOutOfDateKhr())
        except vk.VkErrorOutOfDateKhr:
            fail(first)


def after_a_handled_teardown(first, later):
    with suppress(type(later)):
        in_a_stack(later, later)
    try:
        in_a_stack(support.Failure("handled"), later)
    except type(later):
        fail(first)


@pytest.mark.parametrize(
    "script",
    [
        in_a_stack,
        in_a_with,
        in_a_finally,
        in_a_finally_that_closes,
        in_teardown,
        after_a_clean_exit,
        after_a_handled_error,
        after_a_handled_teardown,
    ],
)
def test_teardown_never_hides_the_first_error(script):
    endings = {
        ZeroDivisionError: None,
        support.Failure: "first",
        SystemExit: "first",
        vk.VkErrorDeviceLost: "line",
        KeyboardInterrupt: "130",
    }
    for first_kind, words in endings.items():
        for later_kind in endings:
            first = first_kind("first")
            with pytest.raises(BaseException) as ending, support.explain_failures():
                script(first, later_kind("later"))
            if words:
                assert ending.type is SystemExit and words in str(ending.value.code)
                assert "later" not in str(ending.value.code)
            else:
                names = [frame.name for frame in traceback.extract_tb(first.__traceback__)]
                assert ending.value is first and names[-1] == "fail" and script.__name__ in names
                assert first.__context__ is None or script.__name__.startswith("after")


def test_a_wait_that_runs_out_tears_down_if_the_gpu_recovers(run_chapter):
    run = run_chapter("03", **simulate("plain", "vkWaitForFences:1=VK_TIMEOUT"))
    assert_refused(run, "vkWaitForFences", "ran out")
    assert_torn_down(run)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_no_error(book, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    result = python(script_path(book, "02"), stdout=writer, env={"PYTHONUNBUFFERED": unbuffered})
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


def test_output_to_a_full_disk_gets_one_line(book):
    with open("/dev/full", "w") as full:
        result = python(script_path(book, "02"), stdout=full)
    assert result.returncode == 1
    assert result.stderr == "Cannot write the output: No space left on device\n"


def test_a_deleted_working_folder_gets_one_line(book, tmp_path):
    result = python(script_path(book, "05"), cwd=tmp_path, preexec_fn=tmp_path.rmdir)
    assert result.returncode == 1
    assert result.stderr == "Cannot write here: the current folder has been deleted.\n"


def test_a_script_needs_no_standard_output(book):
    result = python(script_path(book, "02"), preexec_fn=lambda: os.close(1))
    assert (result.returncode, result.stderr) == (0, "")


def test_one_broken_manifest_does_not_hide_two_good_ones(run_chapter, tmp_path):
    shutil.copy(os.environ["VK_DRIVER_FILES"], tmp_path / "second.json")
    (tmp_path / "broken.json").write_text("{")
    manifests = [*map(str, sorted(tmp_path.iterdir())), os.environ["VK_DRIVER_FILES"]]
    assert_clean(run_chapter("03", env={"VK_DRIVER_FILES": os.pathsep.join(manifests)}))
