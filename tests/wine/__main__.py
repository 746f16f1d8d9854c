"""Use the book on Windows, as far as Wine allows. docs/platforms.md says what that shows.

python tests/wine                              every route, and the whole walkthrough
python tests/wine --route pip doctor check     a part; the words go to tests/walkthrough.py
python tests/wine --route make -- -m vksteps list     that route's Python, with these arguments
"""

import argparse
import json
import os
from pathlib import Path
import shutil
import subprocess
import sys

sys.path.append(str(Path(__file__).parents[1]))

from desktop import virtual_display
from filelock import FileLock
from vksteps.paths import CACHE, find_program
import windows

HOME = CACHE / "wine"  # kept, so that only the first run installs anything
DRIVE = HOME / "drive_c"
BOOK = DRIVE / "My Books/vksteps"
DRIVER = next(Path(sys.prefix).glob("share/vulkan/icd.d/lvp_icd*.json"))


def wine(*command, **variables):
    """Run a Windows program in the checkout and return its last line, or stop if it fails."""
    line = b""
    with subprocess.Popen(
        ["wine", *command],
        cwd=BOOK,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,  # not a console, so that Python writes cp1252
        stderr=subprocess.STDOUT,
    ) as process:
        for line in process.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
    if process.returncode:
        sys.exit(f"Failed under Wine: {' '.join(command)}")
    return line.decode()


def prepare():
    if not (DRIVE / "mirror/noarch/repodata.json").exists():
        print(f"Making a Windows in {HOME}", flush=True)
        windows.add_missing_library(DRIVE)
        windows.install_python(DRIVE)
        windows.write_mirror(DRIVE, DRIVER)


def hold_desktop():
    """Else the first program to need a desktop starts one, which keeps that program's pipes."""
    hold = "import ctypes, time; print(ctypes.windll.user32.GetDesktopWindow()); time.sleep(1e6)"
    command = ["wine", windows.PYTHON, "-uc", hold]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    subprocess.Popen(command, **streams).stdout.readline()


def assert_bundled_loader_wins(python):
    """System32 has a loader too, as on any computer with a graphics driver."""
    found = json.loads(wine(python, "-m", "vksteps.doctor.probes", "loader"))["found"]
    assert python.replace("python.exe", "vulkan-1.dll") in found, found


def by_make():
    """A clone, with the bundled environment."""
    wine(windows.PYTHON, r"tools\make.py", "setup")
    python = r"C:\My Books\vksteps\.conda\python.exe"
    assert_bundled_loader_wins(python)
    return python, {}


def by_wheel():
    """A package and `vksteps setup`, in a data folder whose name cp1252 cannot hold."""
    python, variables = r"C:\wheel\Scripts\python.exe", {"VKSTEPS_DATA": r"C:\내 자료"}
    if not (DRIVE / "wheel").exists():
        wine(windows.PYTHON, "-m", "venv", r"C:\wheel")
    wine(python, "-m", "pip", "install", "--quiet", ".")
    wine(r"C:\wheel\Scripts\vksteps.exe", "setup", **variables)
    bundled = r"C:\내 자료\vksteps\conda"
    wine(rf"{bundled}\Scripts\vksteps.exe", "list", "01", **variables)
    wine(rf"{bundled}\python.exe", "-c", "import vkbase", **variables)
    assert_bundled_loader_wins(rf"{bundled}\python.exe")
    return python, variables


def by_pip():
    """A clone, the oldest Python, and an SDK of the reader's own."""
    python, stamp = r"C:\venv\Scripts\python.exe", DRIVE / "venv/installed"
    wanted = b"".join((BOOK / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    if not stamp.exists() or stamp.read_bytes() != wanted:
        wine(windows.PYTHON, "-m", "venv", r"C:\venv")
        wine(python, "-m", "pip", "install", "--quiet", "--requirement", "requirements.txt")
        stamp.write_bytes(wanted)
    (DRIVE / "SDK").mkdir(exist_ok=True)
    (DRIVE / "SDK/glslc.exe").write_bytes(windows.glslc_program())
    return python, {"WINEPATH": r"C:\SDK"}


def show_layer():
    """Have each Python import linux_layer.py, but not while pip is replacing what that needs."""
    line = "import os; 'SHOW_LAYER' in os.environ and __import__('linux_layer')"
    for home in ("venv", "내 자료/vksteps/conda", "My Books/vksteps/.conda"):
        if (packages := DRIVE / home / "Lib/site-packages").exists():
            shutil.copy(Path(__file__).with_name("linux_layer.py"), packages)
            (packages / "linux_layer.pth").write_text(line)


ROUTES = {"make": by_make, "wheel": by_wheel, "pip": by_pip}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--route", choices=ROUTES, help="one way to install; by default, each")
    args, words = parser.parse_known_args()
    if not shutil.which("wine"):
        sys.exit("This needs Wine and ld. On Debian: sudo apt install wine wine64 binutils")
    walkthrough = ["tests/walkthrough.py", r"--layer-log=C:\layer.log", *words]
    words = words[words.index("--") + 1 :] if "--" in words else walkthrough
    for name in ("VKSTEPS_CACHE", "PYTHONPATH", "PYTHONUTF8", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)
    os.environ.update(
        WINEPREFIX=str(HOME),
        WINEDEBUG=os.environ.get("WINEDEBUG", "-all"),
        # NumPy needs Microsoft's C library. Python's _wmi crashes Wine 8. The rest open dialogs.
        WINEDLLOVERRIDES="ucrtbase=n,b;_wmi.pyd,mscoree,mshtml,winedbg.exe=",
        LC_ALL="C.UTF-8",
        PIP_COMPILE="0",  # Wine takes minutes to write so many small files
        LINUX_GLSLC=find_program("glslc"),
        # Wine passes each call to the Linux loader, which hears nothing that a program sets.
        LD_LIBRARY_PATH=str(Path(sys.prefix, "lib")),
        VK_LOADER_DRIVERS_SELECT=DRIVER.name,
        VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation",
        VK_LAYER_DEBUG_ACTION="VK_DBG_LAYER_ACTION_LOG_MSG",
        VK_LAYER_LOG_FILENAME=str(DRIVE / "layer.log"),
        VK_LAYER_REPORT_FLAGS="error,warn",
        VK_LAYER_VALIDATE_SYNC="1",
        VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC="1",
    )
    HOME.mkdir(parents=True, exist_ok=True)
    with FileLock(HOME / "lock"), virtual_display() as screen:
        os.environ["DISPLAY"] = screen["DISPLAY"]
        subprocess.run(["wineserver", "--persistent"])
        try:
            subprocess.run(["wine", "wineboot"], stderr=subprocess.DEVNULL, check=True)
            prepare()
            hold_desktop()
            windows.check_out(BOOK)
            os.environ["VKSTEPS_CHANNEL"] = "file:///C:/mirror"
            for route in [args.route] if args.route else ROUTES:
                print(f"== Installed by {route}", flush=True)
                python, variables = ROUTES[route]()
                show_layer()
                wine(python, *words, SHOW_LAYER="1", **variables)
        finally:
            subprocess.run(["wineserver", "--kill"])  # ends the programs of this prefix alone


main()
