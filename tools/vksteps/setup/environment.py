"""Bring .conda/ up to date, doing only the parts whose inputs changed.

Each part has a stamp that holds the inputs it last finished with. While it works, its stamp is
empty, so that the next run knows to repair what an interruption left half written.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
import os
from pathlib import Path
import shutil
import subprocess
import sys
import tempfile
from typing import IO

from vksteps.setup.packages import RATTLER, REQUIREMENTS, conda_packages
from vksteps.setup.progress import SetupError, part, pip_install

__all__ = ["COMMANDS", "PREFIX", "PROGRAMS", "PYTHON", "ROOT", "SetupError", "set_up"]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
PREFIX = ROOT / ".conda"
PROGRAMS = PREFIX / ("Scripts" if sys.platform == "win32" else "bin")
PYTHON = PREFIX / ("python.exe" if sys.platform == "win32" else "bin/python")
COMMANDS = PREFIX / "commands"  # for the reader's PATH, where bin/ would hide system programs
STATE = PREFIX / "bootstrap"
INSTALLER = STATE / RATTLER.replace("==", "-")
PIP_ZIPAPP = "https://bootstrap.pypa.io/pip/pip.pyz"


def set_up(purpose: str) -> None:
    """Install what `purpose` needs, and keep what earlier purposes needed."""
    try:
        STATE.mkdir(parents=True, exist_ok=True)
        (STATE / f"wanted-{purpose}").touch()
    except OSError as error:
        raise SetupError(f"Set-up cannot write to {PREFIX}: {error.strerror}.") from None
    purposes = [
        name for name in REQUIREMENTS if name == "read" or (STATE / f"wanted-{name}").exists()
    ]
    packages = conda_packages(purposes)
    files = [REQUIREMENTS[name] for name in purposes]
    texts = [(ROOT / name).read_bytes() for name in [*files, "pyproject.toml"]]
    with open(STATE / "lock", "w") as lock:
        _wait_for(lock)
        _update("conda", packages, lambda repair: _install_conda(packages, repair))
        _update("pip", [packages, texts], lambda repair: _install_pip(files, repair))
        if sys.platform != "win32":
            _link_commands()


def _link_commands() -> None:
    COMMANDS.mkdir(exist_ok=True)
    for name in ("python", "pip", "vksteps"):
        with suppress(FileExistsError):
            (COMMANDS / name).symlink_to(f"../bin/{name}")


def _wait_for(lock: IO[str]) -> None:
    """Let a set-up that is running in another terminal finish first."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX)


def _update(name: str, inputs: object, install: Callable[[bool], None]) -> None:
    # Installed files hold the folder's path, so a moved checkout needs the repair too.
    place = ascii(str(PREFIX)) + "\n"
    wanted = place + ascii(inputs)
    stamp = STATE / f"{name}.stamp"
    found = stamp.read_text() if stamp.exists() else place
    if found != wanted:
        stamp.write_text("")
        install(not found.startswith(place))
        stamp.write_text(wanted)


def _find_pip(scratch: Path) -> list[str]:
    """Return a command for pip. Debian and Ubuntu ship Python with neither pip nor ensurepip."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if find_spec("ensurepip"):
        subprocess.run([sys.executable, "-m", "venv", str(scratch / "venv")], check=True)
        return [str(scratch / "venv" / PROGRAMS.name / "python"), "-m", "pip"]
    from urllib.request import urlopen

    with urlopen(os.environ.get("VKSTEPS_PIP") or PIP_ZIPAPP, timeout=30) as download:
        (scratch / "pip.pyz").write_bytes(download.read())
    return [sys.executable, str(scratch / "pip.pyz")]


def _install_installer() -> None:
    with part(1, "py-rattler, the installer"), tempfile.TemporaryDirectory(dir=STATE) as folder:
        target = Path(folder, "target")
        pip = _find_pip(Path(folder))
        pip_install(pip, "--only-binary=:all:", f"--target={target}", RATTLER, cwd=ROOT)
        target.rename(INSTALLER)


def _install_conda(packages: list[str], repair: bool) -> None:
    if not INSTALLER.exists():
        _install_installer()
    with part(2, "Python and the Vulkan stack, from conda-forge"):
        command = [sys.executable, "-m", "vksteps.setup.conda", str(PREFIX), *packages]
        variables = os.environ | {"PYTHONPATH": str(INSTALLER)}
        subprocess.run(
            command + ["--repair"] * repair, cwd=HERE.parents[1], env=variables, check=True
        )
        _finish_conda()


def _finish_conda() -> None:
    if sys.platform == "win32":
        shutil.copy(HERE / "windows_startup.py", PREFIX / "Lib/site-packages/sitecustomize.py")
    else:  # without this, packages in ~/.local would take the place of the environment's own
        (PREFIX / "pyvenv.cfg").write_text("include-system-site-packages = false\n")


def _install_pip(files: list[str], repair: bool) -> None:
    with part(3, "the Python packages"):
        args = [f"--requirement={name}" for name in files] + ["--ignore-installed"] * repair
        pip_install([str(PYTHON), "-I", "-u", "-m", "pip"], *args, cwd=ROOT)
