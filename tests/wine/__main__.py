"""Use the book on Windows, as far as Wine allows. docs/platforms.md says what that shows.

python tests/wine                              every route, and the whole walkthrough
python tests/wine --route pip doctor check     a part; the words go to tests/walkthrough.py
python tests/wine --route make -- -m vksteps list     that route's Python, with these arguments
"""

import argparse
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
    """Run a Windows program in the checkout, and stop if it fails."""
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


def prepare():
    if not (DRIVE / "mirror/noarch/repodata.json").exists():
        print(f"Making a Windows in {HOME}", flush=True)
        windows.add_missing_library(DRIVE)
        windows.install_python(DRIVE)
        windows.write_mirror(DRIVE, DRIVER)
    # Wine's own loader passes each call to the Linux loader, which is to be the bundled one.
    shutil.copy(Path(sys.prefix, "lib/libvulkan.so.1"), HOME)


def hold_desktop():
    """Else the first program to need a desktop starts one, which keeps that program's pipes."""
    hold = "import ctypes, time; print(ctypes.windll.user32.GetDesktopWindow()); time.sleep(1e6)"
    command = ["wine", windows.PYTHON, "-uc", hold]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    subprocess.Popen(command, **streams).stdout.readline()


def by_make():
    """A clone, with the bundled environment."""
    wine(windows.PYTHON, r"tools\make.py", "setup")
    return r"C:\My Books\vksteps\.conda\python.exe", {}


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


ROUTES = {"make": by_make, "pip": by_pip}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--route", choices=ROUTES, help="one way to install; by default, each")
    args, words = parser.parse_known_args()
    if not shutil.which("wine"):
        sys.exit("This needs Wine and ld. On Debian: sudo apt install wine wine64 binutils")
    if "--" in words:
        words = words[words.index("--") + 1 :]
    else:
        words = [r"tests\walkthrough.py", "--no-layer", *words]
    for name in ("VKSTEPS_CACHE", "PYTHONPATH", "PYTHONUTF8", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)
    os.environ.update(
        WINEPREFIX=str(HOME),
        WINEDEBUG=os.environ.get("WINEDEBUG", "-all"),
        # NumPy needs Microsoft's C library. Python's _wmi crashes Wine 8. The rest open dialogs.
        WINEDLLOVERRIDES="ucrtbase=n,b;_wmi.pyd,mscoree,mshtml,winedbg.exe=",
        LC_ALL="C.UTF-8",
        PIP_COMPILE="0",  # Wine takes minutes to write so many small files
        LD_LIBRARY_PATH=str(HOME),
        LINUX_GLSLC=find_program("glslc"),
        VK_ADD_DRIVER_FILES=str(DRIVER),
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
                wine(python, *words, **variables)
        finally:
            subprocess.run(["wineserver", "--kill"])  # ends the programs of this prefix alone


main()
