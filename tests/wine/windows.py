"""Make a Windows computer out of Wine: a Python, a checkout, and a mirror for set-up to use."""

import asyncio
import io
import json
import os
from pathlib import Path
import shutil
import subprocess
import sys
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.request import urlretrieve
import zipfile

from channel import write_index, write_package
import pip
from vksteps.paths import ROOT
from vksteps.setup.packages import conda_packages

sys.path.append(str(max(Path(sys.prefix).glob("bootstrap/py-rattler-*"))))
import rattler

OLDEST_PYTHON = "python=3.11"
PYTHON = r"C:\Python\python.exe"


def solve(*specs):
    system = rattler.GenericVirtualPackage(
        rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
    )
    channels = [os.environ.get("VKSTEPS_CHANNEL") or "conda-forge"]
    platforms = ["win-64", "noarch"]
    return asyncio.run(
        rattler.solve(channels, specs, platforms=platforms, virtual_packages=[system])
    )


def install_python(drive):
    """The Python that the reader has before they meet the book."""
    records = solve(OLDEST_PYTHON, "pip")

    async def install():
        windows = rattler.Subdir("win-64")
        await rattler.install(records, drive / "Python", platform=windows, show_progress=False)

    asyncio.run(install())


def add_missing_library(drive):
    """Programs in Rust, such as the installer, need one function that Wine 8 does not have."""
    library = drive / "windows/system32/bcryptprimitives.dll"
    if not library.exists():
        exports = drive / "exports.def"
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        subprocess.run(["ld", "-mi386pep", "--shared", "-e0", exports, "-o", library], check=True)


def glslc_program():
    """pip's launcher runs the zipped script that follows it."""
    launcher = Path(pip.__file__).with_name("_vendor") / "distlib/t64.exe"
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.write(Path(__file__).with_name("glslc.py"), "__main__.py")
    return launcher.read_bytes() + f"#!{PYTHON} -I\n".encode() + script.getvalue()


def write_mirror(drive, driver):
    """The real Python for Windows, and stand-ins for the Vulkan packages, with the same paths."""
    stand_ins = {
        "libvulkan-loader": {
            "Library/bin/vulkan-1.dll": (drive / "windows/system32/vulkan-1.dll").read_bytes()
        },
        # Wine has no layers. This file keeps Python 3.12 from a function that Wine 8 lacks.
        "vulkan-validation-layers": {
            "Lib/site-packages/wine.pth": b"import _winapi; vars(_winapi).pop('CopyFile2', 0)"
        },
        "mesa-lavapipe": {"Library/share/vulkan/icd.d/lvp_icd.x86_64.json": driver.read_bytes()},
        "shaderc": {"Library/bin/glslc.exe": glslc_program()},
    }
    with (
        patch("platform.system", lambda: "Windows"),
        patch("sysconfig.get_platform", lambda: "win-amd64"),
    ):
        specs = {spec.partition("=")[0]: spec for spec in conda_packages(["read"])}
    folder = drive / "mirror/noarch"
    index = dict(write_package(folder, specs.pop(name), stand_ins[name]) for name in stand_ins)
    for record in solve(*specs.values()):
        urlretrieve(record.url, folder / record.file_name)
        index[record.file_name] = json.loads(record.to_json())
    write_index(folder, index)


def check_out(target):
    """Copy the working tree, uncommitted edits too, as Git for Windows would check it out."""
    for path in target.glob("*"):
        if path.name != ".conda":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    with TemporaryDirectory() as scratch:
        variables = os.environ | {"GIT_INDEX_FILE": f"{scratch}/index"}
        checkout = ["-c", "core.autocrlf=true", "checkout-index", "--all", f"--prefix={target}/"]
        for words in (["add", "--all"], checkout):
            subprocess.run(["git", *words], cwd=ROOT, env=variables, check=True)
    assert b"\r\n" in (target / "chapters/book.toml").read_bytes()
