"""What was written for release 1.0.0 keeps working. released/README.md describes the folders."""

import importlib
from pathlib import Path
import pkgutil
import tarfile

from checks import assert_clean
import pytest
from vksteps.runs import POISONED_HEAP, run_script

ARCHIVE = Path(__file__).parent / "released" / "folders.tar.xz"
WINDOW = "--size 96x64 --frames 3"  # the first slot comes round again
SMALL_JOBS = {
    "01_instance": "",
    "02_device": "",
    "03_compute_buffer": "--count 1009",
    "04_compute_image": "",
    "05_graphics_pipeline": "--size 160x120",
    "06_swapchain": WINDOW,
    "07_vertex_buffers": WINDOW,
    "08_depth_and_camera": WINDOW,
    "09_textures": WINDOW,
    "10_model": WINDOW,
    "11_memory": "--count 100",
    "12_queues": "--count 1000 --rounds 2",
    "13_particles": f"{WINDOW} --count 1000",
    "14_gpu_driven": f"{WINDOW} --count 100",
    "15_tuning": "--count 4096 --warm-up 0",
}
OWN_VKBASE = "This is the folder's own vkbase."
# All that the release's docs show, and that its chapters and exercises import.
NAMES = {
    "vksteps.support": "Handle Struct compile_shader explain_failures input_file load_picture "
    "output_file positive report_missing_layer report_problem save_picture size spare_name",
    "vksteps.support.interrupts": "PATIENCE",
    "vksteps.support.models": "VERTEX Material Model Part Texture load_model make_tea_set",
    "vksteps.support.skyline": "SHAPES paint_facade place_buildings shape_mesh",
    "vksteps.support.charts": "Lane Survey bars blocks timeline",
    "vksteps.runs": "Run Run.calls Run.pixels Call Call.line",
    "vksteps.paths": "CACHE",
}


@pytest.fixture
def unpack(tmp_path):
    """unpack("03_compute_buffer") -> that folder, whose vkbase says when it is imported."""

    def folder_of(slug):
        folder = tmp_path / "work"
        with tarfile.open(ARCHIVE) as archive:
            for member in archive:
                if member.isfile() and member.name.startswith(f"{slug}/"):
                    path = folder / member.name.removeprefix(f"{slug}/")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(archive.extractfile(member).read())
        with (folder / "vkbase/__init__.py").open("a") as file:
            file.write(f"print({OWN_VKBASE!r})\n")
        return folder

    return folder_of


@pytest.mark.parametrize("slug", SMALL_JOBS)
def test_a_saved_folder_runs_clean_on_its_own_vkbase(unpack, slug):
    folder = unpack(slug)
    run = run_script(folder / "main.py", SMALL_JOBS[slug].split(), folder.parent, env=POISONED_HEAP)
    assert_clean(run)
    assert "validation layer was not found" not in run.output
    (instance,) = [call for call in run.calls if call.name == "vkCreateInstance"]
    assert "VK_LAYER_KHRONOS_validation" in instance.args["pCreateInfo"]["ppEnabledLayerNames"]
    assert (OWN_VKBASE in run.output) == (slug >= "07")
    assert bool(run.pictures) == (slug >= "04")


@pytest.mark.parametrize(
    ("slug", "args"),
    [
        ("03_compute_buffer", []),
        ("07_vertex_buffers", ["--output", "scene.png", "--size", "96x64"]),
    ],
)
def test_run_and_check_take_a_saved_folder(unpack, vksteps, run_cache, slug, args):
    folder = unpack(slug)
    result = vksteps("run", folder, "--", *args)
    assert result.returncode == 0, result.stdout
    assert (OWN_VKBASE in result.stdout) == (slug >= "07")
    result = vksteps("check", slug, folder, env={"VKSTEPS_CACHE": str(run_cache.parent)})
    assert result.returncode == 0 and "is complete" in result.stdout, result.stdout


@pytest.mark.parametrize("module", NAMES)
def test_each_documented_name_is_still_there(module):
    importlib.import_module(module)
    for name in NAMES[module].split():
        pkgutil.resolve_name(f"{module}:{name}")  # raises if it is gone


def test_the_documented_way_to_raise_the_patience_reaches_the_code_that_waits(monkeypatch):
    from vksteps import support
    from vksteps.runtime import interrupts

    monkeypatch.setattr(support.interrupts, "PATIENCE", 1234)
    assert interrupts.PATIENCE == 1234


def test_a_folder_that_cannot_go_on_to_a_chapter_is_told_so(unpack, vksteps):
    result = vksteps("check", "13", unpack("12_queues"))
    assert result.returncode == 1 and "reached" not in result.stdout
    assert "holds chapter 12" in result.stdout and "vksteps start 13" in result.stdout


def test_a_vkbase_that_is_too_old_for_a_script_is_named(unpack, vksteps):
    folder = unpack("07_vertex_buffers")
    with (folder / "main.py").open("a") as script:
        script.write("import vkbase.addresses\n")
    assert "vkbase/ is older than the book's" in vksteps("check", "07", folder).stdout
