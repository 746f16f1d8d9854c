"""The benchmark: its tables, and, where wgpu-py is installed, its checks."""

from importlib.util import find_spec
import json
import subprocess
import sys

from bench import figures, report
import pytest

needs_wgpu = pytest.mark.skipif(not find_spec("wgpu"), reason="`make bench` installs wgpu-py")


def test_each_library_is_compared_at_its_best():
    times = {"vksteps": 1e-3, "one lane": 1e-4, "wgpu-py, threads": 2.5e-4}
    times |= {"wgpu-py, read_buffer": 9e-3, "wgpu-py, mapped": 5e-4}
    assert report.compare("job", times) == ["job", "0.50×", "0.25×", "", ""]


def test_the_worst_size_is_reported():
    trips = {4096: {"vksteps": 1, "PyTorch, plain": 9}, 8192: {"vksteps": 4, "PyTorch, pinned": 1}}
    assert report.find_worst(trips, "PyTorch") == "0.25× at 8 KiB"


def test_the_docs_give_the_saved_results(book):
    results = json.loads((book.root / "docs" / "performance.json").read_text())
    page = (book.root / "docs" / "performance.md").read_text(encoding="utf-8")
    assert report.describe(results).split("\n\n")[-1] in page


def test_the_chapter_draws_the_saved_results(book, tmp_path):
    results = json.loads((book.root / "docs" / "performance.json").read_text())
    figures.draw_bar_charts(results, tmp_path)
    for name in ("kernels.svg", "trips.svg"):
        shown = book.root / "chapters" / "15_tuning" / "figures" / name
        assert shown.read_text(encoding="utf-8") == (tmp_path / name).read_text(encoding="utf-8")


def run_bench(out, job, change=""):
    """Run one job on 1 MiB, and take a single sample of everything."""
    code = (
        "from vksteps import support; import bench.rig as rig, runpy\n"
        f"rig.typical = lambda sample, seconds: sample()\n{change}\n"
        "runpy.run_module('bench', run_name='__main__')"
    )
    command = [sys.executable, "-O", "-c", code, "--largest", "1", "--out", out, "--only", job]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@needs_wgpu
def test_a_run_saves_its_numbers_and_figures(tmp_path):
    run = run_bench(tmp_path, "trips")
    assert run.returncode == 0, run.stderr
    trips = json.loads((tmp_path / "performance.json").read_text())["trips"]
    assert {"vksteps", "wgpu-py, threads", "no loans"} <= set(trips[str(2**20)])
    assert any(int(size) % 8 for size in trips)
    assert (tmp_path / "sweep.png").exists() and "round trip, 4 KiB" in run.stdout


@needs_wgpu
@pytest.mark.parametrize(
    ("job", "change"),
    [
        ("trips", "import bench.trips as m; m.SCALE = m.SCALE.replace('2.0', '3.0')"),
        ("sums", "import bench.sums as m; m.WIDE = m.WIDE.replace('k < 16', 'k < 15')"),
        ("frames", "import bench.city_wgpu as m; m.BINDINGS = m.BINDINGS.replace('COUNT', '300')"),
        ("products", "import bench.products as m; m.ADD_UP = m.ADD_UP.replace('+=', '=')"),
    ],
    ids=["trips", "sums", "frames", "products"],
)
def test_a_wrong_result_is_not_timed(tmp_path, job, change):
    run = run_bench(tmp_path, job, change)
    assert run.returncode == 1 and "gave a wrong result" in run.stderr, run.stderr
