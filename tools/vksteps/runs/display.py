"""A screen for window chapters on a machine that has none."""

from collections.abc import Iterator
from contextlib import contextmanager
import os
from pathlib import Path
import subprocess
import sys
import tempfile

from vksteps.paths import find_program
from vksteps.remedies import remedy

# The shell stops the server when its input closes, which happens even if this process is killed.
# Its process id gives a display number that neither a desktop nor a parallel run is using.
_SERVE = '"$@" :$(($$ + 1000)) -displayfd 1 & exec >&-; read -r _; kill $!; wait'


class DisplayError(RuntimeError):
    """There is no virtual display; the message says why."""


def has_display() -> bool:
    """Return whether a window opened now would have a screen to go to."""
    if sys.platform in ("darwin", "win32"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


@contextmanager
def virtual_display(width: int = 1280, height: int = 1024) -> Iterator[dict[str, str]]:
    """Start an X server of our own, and yield the variables that send windows to it."""
    xvfb = find_program("Xvfb")
    if xvfb is None:
        raise DisplayError(f"Xvfb was not found, so there is no virtual screen. {remedy('xvfb')}")
    command = [xvfb, "-screen", "0", f"{width}x{height}x24", "-nolisten", "tcp", "-noreset"]
    # In .conda/, an empty folder of Xvfb's own displaces the link to its keyboard data.
    keyboards = Path(xvfb).parents[1] / "share/xkeyboard-config-2"
    if keyboards.is_dir():
        command += ["-xkbdir", str(keyboards)]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            ["/bin/sh", "-c", _SERVE, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        ) as shell,
    ):
        assert shell.stdout
        number = shell.stdout.readline().strip()  # written once the server takes connections
        if not number:
            log.seek(0)
            raise DisplayError(f"Xvfb did not start:\n{log.read().strip()}")
        yield {"DISPLAY": f":{number}", "XDG_SESSION_TYPE": "x11", "PYGLFW_LIBRARY_VARIANT": "x11"}
