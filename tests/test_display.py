"""The tests' own display, on the real Xvfb."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
import socket
import subprocess
import sys
import time

from desktop import DisplayError, virtual_display
from PIL import ImageGrab
import pytest
from vksteps.runs.display import has_display


def is_up(display):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(f"\0/tmp/.X11-unix/X{display[1:]}") == 0


def test_displays_started_at_once_are_separate_and_all_stop():
    sizes = [(64 + 8 * index, 48) for index in range(4)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        started = pool.map(lambda size: stack.enter_context(virtual_display(*size)), sizes)
        displays = [variables["DISPLAY"] for variables in started]
        assert [ImageGrab.grab(xdisplay=display).size for display in displays] == sizes
        assert not has_display()
    assert not any(map(is_up, displays))


def test_the_server_stops_when_its_owner_is_killed():
    code = """if True:
        from desktop import virtual_display
        with virtual_display(64, 64) as variables:
            input(variables["DISPLAY"] + "\\n")
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parent}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as owner:
        display = owner.stdout.readline().strip()
        assert is_up(display)
        owner.kill()
    for _ in range(600):
        if not is_up(display):
            return
        time.sleep(0.1)
    pytest.fail(f"{display} is still running")


def test_a_server_that_cannot_start_gives_its_reason():
    with pytest.raises(DisplayError, match="Invalid screen"), virtual_display("wide", 1):
        pass


def test_no_xvfb_gives_the_fix(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(DisplayError, match=r"not found.*make test"), virtual_display():
        pass
