"""Running programs unattended: the trace, the pictures and the cache."""

import sys

from vksteps.book import Program
from vksteps.paths import ROOT
from vksteps.runs import run_all


def test_a_call_has_its_arguments_its_place_and_what_it_made(book, run_cache):
    chapter = book.chapter("03")
    (run,) = run_all([chapter.program()], run_cache)
    calls = {call.name: call for call in run.calls}
    create = calls["vkCreateBuffer"]
    assert (create.created, create.function) == (["VkBuffer#1"], "create_buffer")
    assert "vkCreateBuffer" in chapter.files["main.py"].splitlines()[create.line - 1]
    (write,) = calls["vkUpdateDescriptorSets"].args["pDescriptorWrites"]
    assert write["pBufferInfo"][0]["buffer"] == "VkBuffer#1"
    assert (
        calls["vkGetBufferMemoryRequirements"].result["size"] >= create.args["pCreateInfo"]["size"]
    )
    assert calls["vkCreateDevice"].args["pCreateInfo"]["pNext"]["synchronization2"] == 1
    assert calls["vkCreateDebugUtilsMessengerEXT"].args["instance"] == "VkInstance#1"


def test_a_window_is_grabbed_and_calls_in_vkbase_are_placed(book, run_cache):
    quad, window, later = run_all([book.chapter(n).program() for n in (5, 6, 7)], run_cache)
    assert "Presented 4 frames" in window.output and not window.args
    assert abs(window.pixels.astype(int) - quad.pixels).max() <= 1
    (surface,) = [call for call in later.calls if call.name == "glfwCreateWindowSurface"]
    assert (surface.created, surface.function) == (["VkSurfaceKHR#1"], "create_surface")
    assert "create_surface" in book.chapter(7).files["main.py"].splitlines()[surface.line - 1]


def test_the_trace_outlives_a_crash_and_a_hang(run_code):
    start = "import vulkan as vk\nvk.vkEnumerateInstanceVersion()\n"
    crashed = run_code(start + "vk.ffi.cast('int*', 8)[0] = 1\n")
    hung = run_code(start + "while True: __import__('time').sleep(1)\n", timeout=4)
    for run in (crashed, hung):
        assert run.status != 0 and 'File "main.py", line 3' in run.output
        assert [call.name for call in run.calls] == ["vkEnumerateInstanceVersion"]


def test_no_path_of_the_machine_is_in_the_output(run_code):
    run = run_code("import vulkan as vk\nprint(__file__)\nvk.vkCreateInstance(7.5, None)\n")
    assert run.output.startswith("main.py\nTraceback")
    for path in (ROOT, sys.prefix, run.folder):
        assert str(path) not in run.output


def test_only_a_changed_program_runs_again(tmp_path):
    files = {"main.py": "import os\nprint(os.urandom(8))\n", "shaders/a.comp": "a"}
    programs = [
        Program(files),
        Program(files | {"shaders/a.comp": "b"}),
        Program(files, ("--other",)),
        Program(files, library={"vkbase/a.py": ""}),
    ]
    (first,) = run_all(programs[:1], tmp_path)
    outputs = [run.output for run in run_all(programs, tmp_path)]
    assert outputs[0] == first.output and len(set(outputs)) == 4


def test_a_failure_that_may_be_the_machines_is_not_remembered(tmp_path):
    program = Program({"main.py": "import os, sys\nsys.exit(str(os.urandom(8)))\n"})
    assert run_all([program], tmp_path)[0].output != run_all([program], tmp_path)[0].output
