"""A private screen on which a test starts scripts, moves their windows and looks at them."""

from contextlib import ExitStack, contextmanager
import os
from pathlib import Path
import subprocess
import tempfile
import time

import numpy as np
from PIL import ImageGrab
from vksteps.paths import find_program
from vksteps.runs import POISONED_HEAP

# The shell stops the server when its input closes, which happens even if this process is killed.
# Its process id gives a display number that neither a desktop nor a parallel run is using.
_SERVE = '"$@" :$(($$ + 1000)) -displayfd 1 & exec >&-; read -r _; kill $!; wait'


class DisplayError(RuntimeError):
    """There is no virtual display; the message says why."""


@contextmanager
def virtual_display(width=1280, height=1024):
    """Start an X server of our own, and yield the variables that send windows to it."""
    xvfb = find_program("Xvfb")
    if xvfb is None:
        raise DisplayError("Xvfb was not found. `make test` installs it.")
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


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


class Desktop:
    def __init__(self, stack):
        self.stack = stack
        self.env = os.environ | POISONED_HEAP | stack.enter_context(virtual_display())

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = self.stack.enter_context(subprocess.Popen(command, env=self.env, **pipes))
        self.stack.callback(process.kill)
        return process

    def xdotool(self, *args):
        command = [find_program("xdotool"), *map(str, args)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def find_window(self):
        return self.xdotool("search", "--onlyvisible", "--name", "^vksteps$").strip()

    def grab(self, width, height):
        """The pixels in the screen's top left corner."""
        return np.array(ImageGrab.grab((0, 0, width, height), xdisplay=self.env["DISPLAY"]))


@contextmanager
def desktop():
    with ExitStack() as stack:
        yield Desktop(stack)
