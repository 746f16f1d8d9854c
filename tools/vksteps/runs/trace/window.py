"""Follow a script's window, and grab its pixels as it closes."""

from __future__ import annotations

import os
from pathlib import Path
import time
from typing import Any

from vksteps.runs.trace.recorder import Recorder

SETTLING = 0.06  # seconds
MOST_SETTLED = 4  # a run with more swapchains than this is about resizing, not its last frame


class Window:
    def __init__(self, recorder: Recorder, picture: Path | None) -> None:
        import glfw

        self.picture = picture
        self.handle: Any = None
        self.frames = self.swapchains = 0
        create = recorder.wrap("glfwCreateWindowSurface", glfw.create_window_surface)

        def create_window_surface(instance: Any, window: Any, allocator: Any, surface: Any) -> Any:
            self.handle = window
            return create(instance, window, allocator, surface)

        glfw.create_window_surface = create_window_surface
        recorder.before["vkQueuePresentKHR"] = self._count_frame
        if picture:
            recorder.before["vkDestroySwapchainKHR"] = self._let_settle
            recorder.before["vkDestroySurfaceKHR"] = self._save

    def _count_frame(self, args: dict[str, Any], result: Any) -> None:
        self.frames += 1

    def _let_settle(self, args: dict[str, Any], result: Any) -> None:
        """A swapchain drops the frames that it has yet to show when it is destroyed."""
        self.swapchains += 1
        if self.frames and self.swapchains <= MOST_SETTLED:
            before, now = b"", self._grab().tobytes()
            while before != now:
                time.sleep(SETTLING)
                before, now = now, self._grab().tobytes()

    def _save(self, args: dict[str, Any], result: Any) -> None:
        if self.frames:
            self._grab().save(self.picture, compress_level=3)

    def _grab(self) -> Any:
        import glfw
        from PIL import ImageGrab

        (x, y), (w, h) = glfw.get_window_pos(self.handle), glfw.get_window_size(self.handle)
        return ImageGrab.grab((x, y, x + w, y + h), xdisplay=os.environ["DISPLAY"])
