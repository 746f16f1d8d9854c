"""Running programs unattended: the trace, the pictures and the cache."""

import json
import os
from pathlib import Path
import shutil
import subprocess
import sys

import pytest
from vksteps.book import Program
from vksteps.paths import ROOT
from vksteps.runs import run_all, run_program
from vksteps.runs.drivers import bundled_driver, bundled_manifest, cpu_driver, observe
from vksteps.runs.script import exit_status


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


def test_a_crash_names_its_line_in_a_folder_of_any_name(tmp_path):
    run = run_program(Program({"main.py": "import os\nos.abort()\n"}), tmp_path / "한글 é")
    assert run.status < 0 and 'File "main.py", line 2' in run.output


def test_only_a_changed_program_runs_again(tmp_path):
    files = {"main.py": "import os\nprint(os.urandom(8))\n", "shaders/a.comp": "a"}
    programs = [
        Program(files),
        Program(files | {"shaders/a.comp": "b"}),
        Program(files, ("--other",)),
    ]
    (first,) = run_all(programs[:1], tmp_path)
    outputs = [run.output for run in run_all(programs, tmp_path)]
    assert outputs[0] == first.output and len(set(outputs)) == 3


def test_a_failure_that_may_be_the_machines_is_not_remembered(tmp_path):
    program = Program({"main.py": "import os, sys\nsys.exit(str(os.urandom(8)))\n"})
    assert run_all([program], tmp_path)[0].output != run_all([program], tmp_path)[0].output


DICE = "import os\nprint(os.urandom(8))\n"  # each real run prints something else


def test_the_users_debug_setting_does_not_reach_a_run_that_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("VKSTEPS_DEBUG", "1")
    program = Program({"main.py": "import os\nprint(os.getenv('VK_LAYER_GPUAV_ENABLE'))"})
    assert run_all([program], tmp_path)[0].output == "None\n"


def test_an_edit_of_vkbase_reruns_only_those_who_import_the_module(tmp_path):
    def outputs(**modules):
        library = {f"vkbase/{name}.py": text for name, text in modules.items()}
        library["vkbase/__init__.py"] = ""
        scripts = [f"{DICE}import vkbase.{name}" for name in "ab"]
        programs = [Program({"main.py": script}, library=library) for script in scripts]
        return [run.output for run in run_all(programs, tmp_path)]

    first, edited = outputs(a="", b=""), outputs(a="", b="B = 1", new="")
    assert edited[0] == first[0] and edited[1] != first[1]
    assert outputs(a="", b="") == first


def test_our_own_code_reruns_its_users_and_a_tool_reruns_all(tmp_path):
    package = shutil.copytree(ROOT / "tools/vksteps", tmp_path / "tools/vksteps")
    layer = next(Path(sys.prefix).glob("share/vulkan/explicit_layer.d/*validation.json"))
    layer = Path(shutil.copy(layer, tmp_path))
    glslc = tmp_path / "glslc"
    glslc.write_text("one version")
    code = f"""if True:
        from vksteps.book import Program
        from vksteps.runs import cache
        cache.find_program = lambda name: {str(glslc)!r}
        scripts = [{DICE!r}, {DICE!r} + "import vksteps.support.charts"]
        for run in cache.run_all([Program({{"main.py": each}}) for each in scripts]):
            print(run.output.strip())
    """
    env = {"PYTHONPATH": package.parent, "VKSTEPS_CACHE": tmp_path, "VK_LAYER_PATH": layer}
    seen = set()

    def ran():
        command = [sys.executable, "-c", code]
        lines = subprocess.check_output(command, env=os.environ | env).splitlines()
        fresh = [line not in seen for line in lines]
        seen.update(lines)
        return fresh

    assert ran() == [True, True]
    with (package / "assets/charts.py").open("a") as charts:
        charts.write("# Another colour.\n")
    assert ran() == [False, True]
    with (package / "runs/trace/__main__.py").open("a") as tracer:
        tracer.write("# Another way to trace.\n")
    assert ran() == [True, True]
    glslc.write_text("another version")
    assert ran() == [True, True]
    manifest = json.loads(layer.read_text())
    manifest["layer"]["implementation_version"] = "2"
    layer.write_text(json.dumps(manifest))
    assert ran() == [True, True]
    env["LP_NATIVE_VECTOR_WIDTH"] = "256" if "128 bits" in str(observe({})) else "128"
    assert ran() == [True, True]  # lavapipe has that width in its name


def test_each_damaged_file_of_a_run_is_made_again(book, tmp_path):
    program = book.chapter("05").program(args=("--size", "8x8"))
    (first,) = run_all([program], tmp_path)
    pixels, calls = first.pixels, len(first.calls)
    files = [*first.folder.glob("*.pickle"), first.picture]
    assert len(files) == 4
    for index, path in enumerate(files):
        data = path.read_bytes()
        flipped = data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]
        path.write_bytes(damaged := flipped if index % 2 else data[: len(data) // 2])
        (run,) = run_all([program], tmp_path)
        assert path.read_bytes() != damaged
        assert (run.output, len(run.calls)) == (first.output, calls)
        assert (run.pixels == pixels).all()


def test_the_bundled_driver_is_found_where_windows_has_it(monkeypatch, tmp_path):
    (folder := tmp_path / "Library/share/vulkan/icd.d").mkdir(parents=True)
    manifest = shutil.copy(bundled_manifest(), folder)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.delenv("VK_DRIVER_FILES")
    assert bundled_driver() == cpu_driver() == {"VK_DRIVER_FILES": str(manifest)}


def test_an_invalid_program_gets_any_cpu_driver_and_no_other(monkeypatch, tmp_path):
    program = Program({"main.py": "import os\nprint(os.environ['VK_DRIVER_FILES'])"}, invalid=True)

    def driver_given(chosen):
        monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / chosen))
        (run,) = run_all([program], tmp_path / "cache")
        return run.ran and Path(run.output.strip()).name

    shutil.copy(bundled_manifest(), tmp_path / "own.json")
    assert driver_given("no CPU.json") == bundled_manifest().name
    monkeypatch.setattr("vksteps.runs.drivers.bundled_manifest", lambda: None)
    assert driver_given("own.json") == "own.json"
    monkeypatch.setenv("VK_LOADER_DRIVERS_DISABLE", "*")
    monkeypatch.setattr("vksteps.runs.drivers._CPU_MANIFESTS", "none")  # this machine has none
    assert not driver_given("no CPU.json")


@pytest.mark.parametrize(
    ("code", "status"), [(0xC0000005, -11), (0xC000013A, -2), (3, 3), (-6, -6)]
)
def test_a_crash_on_windows_reads_as_it_does_elsewhere(code, status):
    assert exit_status(code) == status
