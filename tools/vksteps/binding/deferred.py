"""Exceptions that wait to be raised just before the next Vulkan call, where that is safe."""

from collections.abc import Iterator
import sys
import threading
from types import FrameType

pending: list[BaseException] = []

ENDLESS = ("vkQueueWaitIdle", "vkDeviceWaitIdle", "vkDestroyDevice", "vkDestroySwapchainKHR")
_TEARDOWN = ("vkDestroy", "vkFree", "vkUnmap", *ENDLESS)


def raise_later(error: BaseException) -> None:
    if not pending:
        pending.append(error)


def outward(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def must_go_on(frame: FrameType) -> bool:
    name = frame.f_code.co_qualname
    return name.startswith(_TEARDOWN) or name == "ExitStack.__exit__" or "called_by_vulkan" in name


def raise_before_call() -> None:
    in_main_thread = threading.current_thread() is threading.main_thread()
    frames = list(outward(sys._getframe()))
    if in_main_thread and not any(must_go_on(each) or is_wait(each) for each in frames):
        raise pending.pop()


def is_wait(frame: FrameType) -> bool:
    """A wait is let through, so that the GPU is done, but may be interrupted once it is over."""
    return frame.f_code.co_name.startswith("vkWait")
