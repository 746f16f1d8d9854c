"""Chapter 03 in C compiles without a warning, and does what the Python does."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from vksteps.book import EXAMPLES
from vksteps.paths import ROOT, find_program

SOURCE = (ROOT / EXAMPLES / "c/square.c").read_text("utf-8")
FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{sys.prefix}/include"]
LOADER = [f"-L{sys.prefix}/lib", f"-Wl,-rpath,{sys.prefix}/lib", "-lvulkan"]


def build(folder, source):
    if not shutil.which("cc"):
        pytest.skip("this system has no C compiler")
    shader = ROOT / "shaders/03_compute_buffer/square.comp"
    glslc = [find_program("glslc"), "--target-env=vulkan1.2", shader, "-o", "square.spv"]
    subprocess.run(glslc, cwd=folder, check=True)
    (folder / "square.c").write_text(source)
    subprocess.run(["cc", *FLAGS, "square.c", *LOADER, "-o", "square"], cwd=folder, check=True)

    def run(*args, cwd=folder):
        env = os.environ | {"VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1"}
        command = [folder / "square", *args]
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)

    return run


@pytest.fixture(scope="module")
def square(tmp_path_factory):
    return build(tmp_path_factory.mktemp("c"), SOURCE)


@pytest.mark.parametrize("count", [1009, 65_535 * 64 + 1])
def test_it_squares_under_validation(square, count):
    done = square("--count", str(count))
    assert (done.returncode, done.stderr) == (0, "")
    assert f"is {count**2 % 2**32}\nAll {count} results match" in done.stdout


def test_bad_input_gets_one_line(square, tmp_path):
    for done, words in [
        (square("--count", "1e3"), "whole number"),
        (square("--count", "9" * 30), "too large"),
        (square("--device", "none such"), "none such"),
        (square(cwd=tmp_path), "glslc"),
    ]:
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and words in done.stderr


def test_a_leak_fails_it(tmp_path):
    done = build(tmp_path, SOURCE.replace("vkDestroyFence(gpu->device, fence, NULL);", ""))()
    assert done.returncode == 1 and "VkFence" in done.stderr and "match" not in done.stdout


def test_it_makes_the_chapters_calls(book):
    """But for those that only a buffer past 1 GiB, or Ctrl-C, needs."""
    python = set(re.findall(r"\bvk[A-Z]\w+", book.chapter("03").files["main.py"]))
    spared = {"vkGetPhysicalDeviceProperties2", "vkQueueWaitIdle"}
    assert set(re.findall(r"\bvk[A-Z]\w+", SOURCE)) == python - spared
