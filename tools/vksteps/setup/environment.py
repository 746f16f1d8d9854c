"""Bring the bundled environment up to date, doing only the parts whose inputs changed.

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

from vksteps.paths import IS_CLONE, PACKAGE, ROOT
from vksteps.setup.packages import (
    EPUB_READER,
    OWN_SDK,
    PYTHON_VERSION,
    RATTLER,
    REQUIREMENTS,
    SLANG,
    conda_packages,
    has_slang_wheel,
)
from vksteps.setup.places import COMMANDS, PREFIX, PROGRAMS, PYTHON, STATE, WINDOWS
from vksteps.setup.progress import SetupError, part, pip_install, say

INSTALLER = STATE / RATTLER.replace("==", "-")
SITE = PREFIX / ("Lib" if WINDOWS else f"lib/python{PYTHON_VERSION}") / "site-packages"
STARTUP = PACKAGE / "setup/windows_startup.py"
PIP_ZIPAPP = "https://bootstrap.pypa.io/pip/pip.pyz"
NO_SOLUTION = 3  # the exit status of conda.py


def set_up(purpose: str = "read") -> None:
    """Install what `purpose` needs, and keep what earlier purposes needed."""
    for name in ("PYTHONHOME", "PYTHONPATH"):  # these would bring another Python's packages
        os.environ.pop(name, None)
    earlier = [name for name in REQUIREMENTS if (STATE / f"wanted-{name}").exists()]
    purposes = sorted({"read", purpose, *earlier})
    packages = conda_packages(purposes)
    wanted = "\n".join((ROOT / REQUIREMENTS[name]).read_text("utf-8-sig") for name in purposes)
    if IS_CLONE:  # pip installs the project itself, so has to hear of a change to it
        project = (ROOT / "pyproject.toml").read_text("utf-8")
    else:  # _link_package takes pip's place
        project, wanted = "", wanted.replace("--editable .", "")
    try:
        STATE.mkdir(parents=True, exist_ok=True)
        with open(STATE / "lock", "a") as lock:
            _wait_for(lock)
            _update("conda", packages, lambda repair: _install_conda(packages, repair))
            lists = [packages, wanted, project, SLANG]
            _update("pip", lists, lambda repair: _install_pip(wanted, repair))
            if "nodejs" in packages:
                _update("npm", EPUB_READER, lambda _: _install_epub_reader())
            # The file's time changes with each install of the package.
            _update("finish", [packages, PACKAGE, STARTUP.stat().st_mtime], lambda _: _finish())
            (STATE / f"wanted-{purpose}").touch()
    except OSError as error:
        raise SetupError(f"Set-up cannot write to {PREFIX}: {error.strerror}.") from None


def _wait_for(lock: IO[str]) -> None:
    """Let a set-up that is running in another terminal finish first."""
    if sys.platform == "win32":
        import msvcrt

        while True:
            with suppress(OSError):  # after each ten seconds of waiting
                return msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
    import fcntl

    fcntl.flock(lock, fcntl.LOCK_EX)


def _update(name: str, inputs: object, install: Callable[[bool], None]) -> None:
    # Installed files hold the folder's path, so a moved environment needs the repair too.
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


def _install_conda(packages: list[str], repair: bool) -> None:
    if not INSTALLER.exists():
        with part(1, "py-rattler, the installer"), tempfile.TemporaryDirectory(dir=STATE) as folder:
            target = Path(folder, "target")
            pip_install(_find_pip(Path(folder)), "--only-binary=:all:", f"-t{target}", RATTLER)
            target.rename(INSTALLER)
    with part(2, f"Python and the Vulkan stack, from conda-forge, into {PREFIX}"):
        mode = "repair" if repair else "add"
        command = [sys.executable, "-m", "vksteps.setup.conda", str(PREFIX), mode, *packages]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join([".", str(PACKAGE.parent)])}
        result = subprocess.run(command, cwd=INSTALLER, env=variables)
        if result.returncode == NO_SOLUTION:
            raise SetupError(f"The packages above have no build that suits this system.\n{OWN_SDK}")
        result.check_returncode()


def _install_pip(wanted: str, repair: bool) -> None:
    with part(3, "the Python packages"):
        (STATE / "requirements.txt").write_text(wanted, "utf-8-sig")  # pip goes by the BOM
        args = [f"--requirement={STATE / 'requirements.txt'}"]
        if IS_CLONE:  # `make` goes on to import the few modules that matter, which compiles them
            args.insert(0, "--no-compile")
        again = ["--ignore-installed"] if repair else []
        pip = [str(PYTHON), "-Iu", "-Xutf8", "-m", "pip"]
        pip_install(pip, *args, *again)
        try:
            if has_slang_wheel():
                pip_install(pip, "--no-deps", "--only-binary=:all:", SLANG, *again)
        except subprocess.CalledProcessError:
            say("      Going on without Slang's compiler, which only chapter 25 needs.")


def _install_epub_reader() -> None:
    with part(3, "epub.js, in which the tests read the EPUB"):
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        command = [str(PROGRAMS / "npm"), "install", f"--prefix={PREFIX / 'share/epub-reader'}"]
        path = os.pathsep.join([str(PROGRAMS), *os.get_exec_path()])  # npm looks for node there
        variables = os.environ | {"PATH": path}
        subprocess.run([*command, *options, EPUB_READER], env=variables, stdout=2, check=True)


def _finish() -> None:
    SITE.mkdir(parents=True, exist_ok=True)
    if not PACKAGE.is_relative_to(PREFIX) and not IS_CLONE:
        _link_package()
    if WINDOWS:
        shutil.copy(STARTUP, SITE / "sitecustomize.py")
        # Windows looks beside python.exe first, then in System32, and only then along PATH.
        shutil.copy(PREFIX / "Library/bin/vulkan-1.dll", PREFIX)
        return
    # Without this, packages in ~/.local would take the place of the environment's own.
    (PREFIX / "pyvenv.cfg").write_text("include-system-site-packages = false\n")
    COMMANDS.mkdir(exist_ok=True)
    for name in ("python", "pip", "vksteps"):
        with suppress(FileExistsError):
            (COMMANDS / name).symlink_to(f"../bin/{name}")


def _link_package() -> None:
    """Have the environment import the reader's own install, so that it never runs stale code.

    The copy is for editors, which follow no __path__, and for when that install is gone.
    """
    from importlib.metadata import distributions

    for name in ("vksteps", "vulkan-stubs"):
        shutil.rmtree(SITE / name, ignore_errors=True)
        shutil.copytree(PACKAGE.with_name(name), SITE / name, copy_function=shutil.copyfile)
    (SITE / "vksteps/__init__.py").write_text(f"__path__.insert(0, {str(PACKAGE)!a})\n")
    (SITE / "vkbase.pth").write_text(f"{ROOT / 'chapters'}\nvksteps/content/chapters\n", "utf-8")
    for installed in distributions(name="vksteps", path=[str(PACKAGE.parent)]):
        for file in installed.files or ():
            if file.name in ("vksteps", "vksteps.exe"):  # the command, which PATH may lack
                with suppress(OSError):  # Windows refuses if it is the one that is running
                    shutil.copy(file.locate(), PROGRAMS)
