"""A private screen on which a test starts scripts, moves their windows and looks at them."""

from contextlib import ExitStack, contextmanager
import os
import subprocess
import time

import numpy as np
from PIL import ImageGrab
from vksteps.paths import find_program
from vksteps.runs import POISONED_HEAP
from vksteps.runs.display import virtual_display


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
