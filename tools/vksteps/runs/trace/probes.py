"""What the tutor adds to a traced run, so that two runs can be compared and none hangs."""

import atexit
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
import io
import itertools
import os
import sys
import threading
import time
from typing import Any

from vksteps.runs.trace.hooks import Function, intercept
from vksteps.runs.trace.recorder import MOST_CALLS, Recorder, send_message
from vksteps.runs.trace.values import plain
from vksteps.runs.trace.window import Window
import vulkan as vk

LARGEST_READBACK = 32 << 20  # of one buffer
ALL_READBACK = 96 << 20
SPARE_ACQUIRES = 100  # far more than time out or find the swapchain out of date
FIRST_DISTURBED_FRAME = 1
WRITABLE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    | vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
)


def stop_when_stuck(recorder: Recorder, patience: float) -> None:
    """End a script that makes no Vulkan call for that many seconds, and note where it was."""

    def watch() -> None:
        count, since = -1, 0.0
        while count != recorder.count or time.monotonic() - since < patience:
            if count != recorder.count:
                count, since = recorder.count, time.monotonic()
            time.sleep(patience / 20)
        main_frame = sys._current_frames()[threading.main_thread().ident or 0]
        recorder.event("stuck", recorder.place(main_frame)[0])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def try_callback(recorder: Recorder) -> None:
    """A right script draws no message, so a mistake in its callback would never show."""
    if recorder.callback:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), suppress(SystemExit):
            send_message(recorder.callback, "A test.")


def watch_acquiring(recorder: Recorder, window: Window, disturb: bool) -> None:
    """End an endless loop. `disturb` gives two answers that a real desktop gives now and then."""

    def answer(acquire: Function, args: dict[str, Any]) -> Any:
        attempt = next(attempts)
        if attempt > window.limit + SPARE_ACQUIRES:
            recorder.event("endless", window.frames, recorder.place()[0])
            os._exit(1)
        if disturb and attempt == 4:
            raise vk.VkErrorOutOfDateKhr
        index = acquire()
        if disturb and attempt == 3:
            raise vk.VkSuboptimalKhr
        return index

    attempts = itertools.count(1)
    intercept({"vkAcquireNextImageKHR": answer})


class User:
    """Resizes the window, drags the mouse and scrolls, at the same frames in every run."""

    def __init__(self, window: Window, glfw: Any) -> None:
        self.window, self.glfw = window, glfw
        self.position, self.left_button = (100.0, 100.0), glfw.RELEASE
        self.callbacks: dict[str, Any] = {}
        self.actions = self._act()
        self.poll = glfw.poll_events
        glfw.poll_events = self._poll_events
        glfw.get_cursor_pos = lambda window: self.position
        glfw.get_mouse_button = lambda window, button: 0 if button else self.left_button
        for event in ("cursor_pos", "mouse_button", "scroll"):
            setattr(glfw, f"set_{event}_callback", partial(self._listen, event))

    def _listen(self, event: str, window: Any, cbfun: Any) -> None:
        self.callbacks[event] = cbfun

    def _send(self, event: str, *details: float) -> None:
        if callback := self.callbacks.get(event):
            callback(self.window.handle, *details)

    def _poll_events(self) -> None:
        if self.window.frames >= FIRST_DISTURBED_FRAME:
            next(self.actions, None)
        self.poll()

    def _act(self) -> Iterator[None]:
        """Each `yield` waits for the script's next poll."""
        width, height = self.glfw.get_window_size(self.window.handle)
        self.glfw.set_window_size(self.window.handle, width + 80, height * 3 // 4)
        for _ in range(500):  # a window manager answers in its own time
            if self.glfw.get_window_size(self.window.handle) != (width, height):
                break
            time.sleep(0.01)
        self._send("cursor_pos", *self.position)
        yield
        self.left_button = self.glfw.PRESS
        self._send("mouse_button", self.glfw.MOUSE_BUTTON_LEFT, self.left_button, 0)
        yield
        self.position = (160.0, 120.0)
        self._send("cursor_pos", *self.position)
        yield
        self.left_button = self.glfw.RELEASE
        self._send("mouse_button", self.glfw.MOUSE_BUTTON_LEFT, self.left_button, 0)
        self._send("scroll", 0, 1)


class Readback:
    """Keeps the last contents of each mapped buffer that the GPU may have written."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.sizes: dict[str, int] = {}
        self.bound: dict[str, list[tuple[str, int]]] = {}  # memory: its buffers and their offsets
        self.mapped: dict[str, tuple[int, Any]] = {}
        self.room = ALL_READBACK
        recorder.before, recorder.after = self._before, self._after
        atexit.register(self._keep_all)

    def _after(self, call: str, args: dict[str, Any], result: Any) -> None:
        if call == "vkCreateBuffer" and args["pCreateInfo"].get("usage", 0) & WRITABLE:
            self.sizes[plain(result)] = args["pCreateInfo"]["size"]
        elif call == "vkBindBufferMemory" and args["buffer"] in self.sizes:
            self.bound.setdefault(args["memory"], []).append((args["buffer"], args["memoryOffset"]))
        elif call == "vkMapMemory":
            self.mapped[args["memory"]] = (args["offset"], result)

    def _before(self, call: str, args: dict[str, Any]) -> None:
        if call in ("vkUnmapMemory", "vkFreeMemory"):
            self._keep(args["memory"])
        elif call == "vkDestroyDevice":
            self._keep_all()

    def _keep(self, memory: str) -> None:
        start, view = self.mapped.pop(memory, (0, b""))
        for buffer, offset in self.bound.get(memory, []):
            first, size = offset - start, min(self.sizes[buffer], LARGEST_READBACK)
            if first >= 0 and first + size <= len(view) and size <= self.room:
                self.room -= size
                self.recorder.event("contents", buffer, bytes(view[first : first + size]))

    def _keep_all(self) -> None:
        if self.recorder.count < MOST_CALLS:  # after that, memory is freed without our knowing
            for memory in list(self.mapped):
                self._keep(memory)
