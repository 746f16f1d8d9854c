"""`vksteps start` and `vksteps check`, with a beginner's mistakes and with harmless rewrites."""

import errno
import os
from pathlib import Path
import re

import pytest
from vksteps.book import BookError, write_files
from vksteps.book.exercises import load_exercises
from vksteps.steps import derive_steps
from vksteps.tutor import runner
from vksteps.tutor.check import check
from vksteps.tutor.folders import start, what_follows

SQUARE = "shaders/square.comp"
DISPATCH = "        vk.vkCmdDispatch(commands, groups, 1, 1)\n"
BARRIER = "        buffer_barrier(commands, buffer.handle, COMPUTE_WRITE, HOST_READ)\n"
CALL_SQUARE = "    square(stack, gpu, buffer, args.count)\n"
NO_SELF_CHECK = ("np.count_nonzero(values != numbers * numbers)", "0")


@pytest.fixture(autouse=True)
def session_cache(monkeypatch, run_cache):
    monkeypatch.setattr(runner, "CACHE", run_cache.parent)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my vulkan é"


@pytest.fixture
def judge(book, folder):
    """Check a chapter, or one of its steps, after some edits."""

    def run(name, *edits, step=None, **options):
        chapter = book.chapter(name)
        files = dict(derive_steps(chapter)[step - 1].after if step else chapter.files)
        for *path, old, new in edits:
            path = path[0] if path else "main.py"
            assert old in files[path]
            files[path] = files[path].replace(old, new)
        write_files(folder, files)
        verdict = check(chapter, folder, **options)
        print(verdict.text)
        return verdict

    return run


def step_that_adds(book, name, text):
    steps = derive_steps(book.chapter(name))
    return next(step.number for step in steps if text in "".join(step.after.values()))


def line_with(folder, text):
    lines = (folder / "main.py").read_text(encoding="utf-8").splitlines()
    return next(f"line {number}:" for number, line in enumerate(lines, 1) if text in line)


def snapshot(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def test_start_check_and_finish_through_the_command(book, vksteps, folder, run_cache):
    env = {"VKSTEPS_CACHE": str(run_cache.parent)}
    assert vksteps("start", "03", folder).returncode == 0
    assert (folder / "main.py").read_text() == book.chapter("02").files["main.py"]
    result = vksteps("check", "03", folder, env=env)
    assert result.returncode == 1
    assert "at the start" in result.stdout
    assert "site/build/03_compute_buffer/index.html#step-1" in result.stdout
    write_files(folder, book.chapter("03").files)
    result = vksteps("check", "03", folder, env=env)
    assert (result.returncode, "is complete" in result.stdout) == (0, True)
    assert "04_compute_image goes on in this folder: vksteps check 04" in result.stdout


def test_start_never_overwrites(vksteps, folder):
    write_files(folder, {"notes.txt": "mine"})
    before = snapshot(folder)
    for target in (folder, folder / "notes.txt", folder / "new/.."):
        result = vksteps("start", "03", target)
        assert (result.returncode, result.stdout.count("\n")) == (1, 1)
    assert snapshot(folder) == before


def test_start_brings_vkbase_when_the_chapter_imports_it(book, vksteps, folder):
    vksteps("start", "07", folder)
    assert (folder / "vkbase/device.py").is_file()
    assert (folder / "main.py").read_text() == book.chapter("06").files["main.py"]


def test_a_chapter_on_a_starter_begins_with_its_code_and_is_placed_at_the_start(book, folder):
    chapter = book.chapter("13")
    assert "the code of the window starter, and vkbase" in start(chapter, folder, None)
    assert (folder / "main.py").read_text() == book.chapter("window_starter").files["main.py"]
    verdict = check(chapter, folder)
    assert "at the start of chapter 13" in verdict.text and "#step-1" in verdict.text
    for command in (start, check):
        with pytest.raises(BookError, match="window_starter has no steps"):
            command(chapter.base, folder / "other", None)


def test_a_folder_is_said_to_serve_only_the_chapters_that_grow_from_it(book, folder):
    write_files(folder, {"main.py": "mine"})
    with pytest.raises(BookError, match="Only if this one holds your finished chapter 9 or"):
        start(book.chapter("10"), folder, None)
    with pytest.raises(BookError, match=r"device starter\. Only if .* your work on chapter 11, "):
        start(book.chapter("11"), folder, None)
    for chapter, following in zip(book.chapters, book.chapters[1:], strict=False):
        text = "\n".join(what_follows(chapter, folder))
        children = [each.slug[:2] for each in book.chapters if each.base is chapter]
        assert re.findall(r"vksteps check (\d+)", text) == children
        assert (f"vksteps start {following.slug[:2]}" in text) == (following.base is not chapter)


@pytest.mark.parametrize("method", ["write_text", "rename"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
@pytest.mark.parametrize("mine", [{}, {".git/HEAD": "mine"}])
def test_a_start_that_fails_leaves_nothing_and_the_retry_works(
    book, folder, monkeypatch, method, error, mine
):
    write_files(folder, mine)
    real, calls = getattr(Path, method), []

    def fail_once(*args, **options):
        calls.append(args)
        if len(calls) == 3:
            raise error
        return real(*args, **options)

    monkeypatch.setattr(Path, method, fail_once)
    with pytest.raises(BookError if isinstance(error, OSError) else KeyboardInterrupt):
        start(book.chapter("07"), folder, None)
    assert os.listdir(folder) == [".git"] if mine else not folder.exists()
    start(book.chapter("07"), folder, None)
    assert set(os.listdir(folder)) - {".git"} == {"main.py", "shaders", "vkbase"}


def test_an_exercise_is_unsolved_at_its_start_and_then_solved(book, vksteps, folder):
    chapter = book.chapter("03")
    exercise = load_exercises(chapter)[0]
    vksteps("start", "03", folder, "--exercise", exercise.name)
    verdict = check(chapter, folder, exercise.name)
    assert not verdict.complete and f"#exercise-{exercise.name}" in verdict.text
    write_files(folder, exercise.files)
    assert check(chapter, folder, exercise.name).complete


def test_each_step_is_recognised(book, judge):
    steps = derive_steps(book.chapter("03"))
    for step in steps[: step_that_adds(book, "03", "vkCmdPipelineBarrier2") - 1]:
        verdict = judge("03", step=step.number)
        assert not verdict.complete
        assert f"reached step {step.number} of" in verdict.text
        assert f"#step-{step.number + 1}" in verdict.text
        assert "right so far" in verdict.text and "expected" not in verdict.text


def test_a_step_is_recognised_by_its_run_when_the_words_are_the_learners_own(book, judge):
    step = step_that_adds(book, "03", "vkMapMemory")
    verdict = judge("03", ("create_", "make_"), ("gpu", "card"), ("physical", "p"), step=step)
    assert f"reached step {step} of" in verdict.text and "right so far" in verdict.text


def test_a_script_in_the_learners_own_style_passes_and_is_left_untouched(book, folder):
    chapter = book.chapter("05")
    script = chapter.files["main.py"]
    layout = "    layout = create_pipeline_layout(stack, gpu, pSetLayouts=[set_layout])\n"
    descriptors = "    descriptors = create_set(stack, gpu, set_layout, kinds)\n"
    for old, new in [
        ('"vksteps"', '"My first quad"'),
        (layout, ""),
        (descriptors, layout + descriptors),
        ("VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR", "@"),
        ("@]", "VK_DYNAMIC_STATE_SCISSOR, vk.VK_DYNAMIC_STATE_VIEWPORT]"),
        ("    check_size(", "    print(vk.vkGetPhysicalDeviceFeatures(physical))\n    check_size("),
        ("dynamicRendering=True", "dynamicRendering=True, maintenance4=True"),
        ("TEXEL_BUFFER_BIT)", "TEXEL_BUFFER_BIT | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)"),
        ("vkQueueWaitIdle, gpu.queue", "vkDeviceWaitIdle, gpu.device"),
        ("30 * 10**9", "10**11"),
        ('"quad.vert"', '"mine/my shader.vert"'),
        ("import argparse", "import argparse  # no glfw and no --frames yet"),
        ('support.spare_name("quad.png")', '__import__("pathlib").Path(__file__ + ".png")'),
        ("create_", "make_"),
        ("gpu", "card"),
        ("    ", "\t"),
    ]:
        assert old in script
        script = script.replace(old, new)
    files = {
        "main.py": re.sub(r"  # .*", "  # größer", script),
        "shaders/mine/my shader.vert": chapter.files["shaders/quad.vert"].replace(
            "colors", "paint"
        ),
        "shaders/quad.frag": chapter.files["shaders/quad.frag"].replace("= color", "= color * 1.0"),
    }
    write_files(
        folder, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    )
    before = snapshot(folder)
    verdict = check(chapter, folder)
    assert verdict.complete, verdict.text
    assert snapshot(folder) == before


def test_a_wrong_field_is_named_with_both_values_the_line_and_the_step(book, judge, folder):
    verdict = judge("05", ("TOPOLOGY_TRIANGLE_STRIP", "TOPOLOGY_TRIANGLE_LIST"))
    step = step_that_adds(book, "05", "TOPOLOGY_TRIANGLE_STRIP")
    assert not verdict.complete
    assert "pInputAssemblyState.topology" in verdict.text
    assert "expected VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP" in verdict.text
    assert "found    VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST" in verdict.text
    assert line_with(folder, "vkCreateGraphicsPipelines") in verdict.text
    assert f"reached step {step - 1}." in verdict.text and f"#step-{step}" in verdict.text


MISTAKES = {
    "no barrier for the host": ("03", [(BARRIER, "")], ["missing: vkCmdPipelineBarrier2"]),
    "the barrier comes too early": (
        "03",
        [(DISPATCH + BARRIER, BARRIER + DISPATCH)],
        ["vkCmdPipelineBarrier2 differs", "expected vkCmdDispatch"],
    ),
    "too few workgroups": (
        "03",
        [("math.ceil(count / 64)", "count // 64")],
        ["groupCountX", "expected 157", "found    156"],
    ),
    "the wrong usage": (
        "03",
        [("USAGE_STORAGE_BUFFER_BIT", "USAGE_UNIFORM_BUFFER_BIT")],
        ["validation layer reports", "expected VK_BUFFER_USAGE_STORAGE_BUFFER_BIT"],
    ),
    "a leak": (
        "03",
        [("stack.callback(vk.vkDestroyFence, gpu.device, fence, None)", "")],
        ["missing: vkDestroyFence, for the VkFence", "vk.vkCreateFence("],
    ),
    "a leak from an earlier chapter that validation cannot see": (
        "03",
        [("stack.callback(vk.vkDestroyInstance, instance, None)", "")],
        ["earlier chapter", "vkDestroyInstance", "01_instance/index.html#step-"],
    ),
    "validation is off": (
        "03",
        [("if __debug__ and", "if False and")],
        ["expected VK_LAYER_KHRONOS_validation"],
    ),
    "a wrong shader with the right calls": (
        "03",
        [(SQUARE, "values[i] * values[i]", "values[i] * values[i] + 1"), NO_SELF_CHECK],
        ["At index 0, expected 1, found 2", f"look at {SQUARE}"],
    ),
    "the work is done in Python": (
        "03",
        [(CALL_SQUARE, "    values *= values\n")],
        ["missing: vkCreate", "square(stack, gpu"],
    ),
    "a typo in the shader": ("03", [(SQUARE, "uint stride", "unit stride")], [f"{SQUARE}:"]),
    "a typo in a name": (
        "03",
        [("vk.vkCmdDispatch", "vk.vkCmdDispach")],
        ["stops with AttributeError", "vk.vkCmdDispach(commands"],
    ),
    "a syntax error": ("03", [("groups, 1, 1)", "groups, 1, 1")], ["Python cannot read main.py"]),
    "a segfault": (
        "03",
        [(DISPATCH, DISPATCH + "        vk.ffi.cast('int*', 8)[0] = 1\n")],
        ["crashes (", "vk.ffi.cast('int*', 8)"],
    ),
    "a wait for input": ("03", [(CALL_SQUARE, "    input('Go?')\n")], ["waits for input", "Go?"]),
    "no colour is written": (
        "05",
        [("colorWriteMask=0b1111", "")],
        ["colorWriteMask", "expected VK_COLOR_COMPONENT_R_BIT | "],
    ),
    "a flipped shader": (
        "05",
        [("shaders/quad.vert", ".xy, 0.0", ".xy * vec2(1, -1), 0.0")],
        ["upside down", "look at shaders/quad.vert"],
    ),
    "a wrong vertex": ("05", [("[0.8, -0.8]]", "[0.7, -0.8]]")], ["pixels differ", "positions = "]),
    "swapped bindings": (
        "05",
        [
            (
                "enumerate(create_vertex_views(stack, gpu))",
                "zip([1, 0], create_vertex_views(stack, gpu))",
            )
        ],
        ["vkUpdateDescriptorSets differs"],
    ),
    "a command outside its with block": (
        "03",
        [(BARRIER, BARRIER[4:])],
        ["VkCommandBuffer that is gone", "vkDestroyCommandPool", "indented"],
    ),
    "a misspelt layer setting": ("03", [("_HEURISTIC", "_HEURISTICS")], ["HEURISTIC", "not set"]),
    "a typo in the callback": ("03", [("data.pMessage", "data.message")], ["data.message"]),
    "a buffer that is never filled": (
        "03",
        [("values[:] = ", "values = "), NO_SELF_CHECK],
        ["nothing was ever written", "values[:] = "],
    ),
    "one of two like dispatches": (
        "04",
        [("second)\n        vk.vkCmdDispatch(commands, columns, rows, 1)", "second)")],
        ["missing: the book has 2 of vkCmdDispatch"],
    ),
    "a draw left commented out": (
        "06",
        [("vk.vkCmdDraw(", "# vk.vkCmdDraw(")],
        ["missing: vkCmdDraw"],
    ),
    "a misspelt result": (
        "06",
        [("vk.VkSuboptimalKhr:", "vk.VkSuboptimalKHR:")],
        ["SuboptimalKHR"],
    ),
    "the old swapchain is kept": (
        "06",
        [("swapchain_stack.close()", "")],
        ["swapchains that are not yet destroyed"],
    ),
    "a window that ignores --frames": (
        "06",
        [("presented != limit and ", "")],
        ["still drawing", "--frames"],
    ),
    "a window that cannot be closed": (
        "06",
        [("glfw.window_should_close(window)", "False")],
        ["still drawing", "when its window is closed"],
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_gets_a_useful_answer(judge, name):
    chapter, edits, phrases = MISTAKES[name]
    verdict = judge(chapter, *edits)
    assert not verdict.complete
    for phrase in phrases:
        assert phrase in verdict.text
    assert "Traceback" not in verdict.text and "vksteps-" not in verdict.text


def test_a_script_that_breaks_off_is_sent_to_the_step_of_that_line(book, judge):
    verdict = judge("05", ("vk.vkCreateBufferView(", "vk.vkCreateBuferView("))
    assert f"#step-{step_that_adds(book, '05', 'vkCreateBufferView')}" in verdict.text
    assert "differs" not in verdict.text and "missing" not in verdict.text


def test_the_device_option_is_left_out_for_a_script_that_does_not_take_it_yet(judge):
    parser = ("import os\n", "import os\n\n__import__('argparse').ArgumentParser().parse_args()\n")
    assert "right so far" in judge("02", parser, step=1, device="0").text


def test_options_may_be_declared_where_no_search_of_the_text_finds_them(judge):
    edits = [(f'"{name}"', f'"--" + "{name[2:]}"') for name in ("--frames", "--output", "--device")]
    assert judge("06", *edits).complete
    with pytest.raises(BookError, match="No suitable device"):  # so theirs chose none either
        judge("03", edits[2], device="no such")


def test_a_cache_that_cannot_be_written_only_costs_time(judge, monkeypatch, tmp_path):
    (tmp_path / "a file").touch()
    monkeypatch.setattr(runner, "CACHE", tmp_path / "a file" / "cache")
    assert judge("01").complete


def test_a_hang_is_stopped_and_placed(judge, folder):
    verdict = judge("03", (CALL_SQUARE, "    __import__('time').sleep(999)\n"), patience=3)
    assert "missing" not in verdict.text
    assert "hangs" in verdict.text and line_with(folder, "sleep(999)") in verdict.text


def test_printing_the_expected_text_is_not_enough(book, folder, run_chapter):
    write_files(folder, {"main.py": f"print({run_chapter('03').output!r})"})
    assert not check(book.chapter("03"), folder).complete


def test_a_window_must_follow_a_resize(book, judge):
    verdict = judge(
        "06", ("swapchain is None or swapchain.stale or size != built_for", "not swapchain")
    )
    assert not verdict.complete and "resizes" in verdict.text


@pytest.mark.parametrize("name", ["12", "15"])
def test_chapters_with_threads_and_timings_pass(judge, name):
    assert judge(name).complete


def test_folders_that_cannot_be_checked_get_one_line(book, folder):
    chapter = book.chapter("03")
    with pytest.raises(BookError, match="no folder"):
        check(chapter, folder)
    folder.mkdir()
    with pytest.raises(BookError, match=r"has no main\.py"):
        check(chapter, folder)
    (folder / "main.py").write_text("print('hello')", encoding="utf-16")
    assert "UTF-16" in check(chapter, folder).text
    (folder / "main.py").write_text("a = 1\nb = 2\nc = 3  # größer\n", encoding="cp1252")
    assert "main.py is not UTF-8" in check(chapter, folder).text
    write_files(folder, {"main.py": "", **{f"photos/{n}": "" for n in range(2001)}})
    with pytest.raises(BookError, match="folder of its own"):
        check(chapter, folder)
