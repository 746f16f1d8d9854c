"""Chapter 24's aside, on a real card. With no CPU driver there, run pytest with --noconftest."""

import os
from pathlib import Path
import re
import subprocess
import sys

import pytest

SCRIPT = Path(__file__).parents[1] / "chapters" / "24_matrices" / "with_torch.py"
CPU_ONLY = ("VK_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT")  # as conftest.py sets them

torch = pytest.importorskip("torch")
pytest.importorskip("cuda.bindings")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not torch.cuda.is_available(), reason="needs Linux and CUDA"
)


def run(*command):
    env = {name: value for name, value in os.environ.items() if name not in CPU_ONLY}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.run([sys.executable, *command], cwd=SCRIPT.parent, env=env, **options)


def test_each_side_sees_what_the_other_writes():
    result = run(SCRIPT)
    assert result.returncode == 0 and "alidation" not in result.stdout, result.stdout
    assert len(set(re.findall(r"equals PyTorch's, .* (-?\d+)", result.stdout))) == 2


def test_the_comparison_fails_if_vulkan_writes_nothing():
    result = run(
        "-c",
        "from with_torch import *; import with_torch\n"
        "with_torch.create_kernel = lambda *_: lambda *_: None\n"
        "with support.explain_failures(), ExitStack() as stack: main(stack)",
    )
    assert result.returncode == 1 and "differs from PyTorch's" in result.stdout, result.stdout
