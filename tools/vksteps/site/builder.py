"""Build the site in another process, which can be ended at any moment with all that it started."""

from collections.abc import Callable, Sequence
from contextlib import suppress
import ctypes
import multiprocessing
from multiprocessing.connection import Connection
import os
from pathlib import Path
import signal
import sys
import threading
import traceback

from vksteps.book import BookError
from vksteps.book.manifest import load_book
from vksteps.site.build import build_site


class Builder:
    """The process stays between builds, so that only the first pays for the imports."""

    def __init__(self, root: Path, out: Path, only: Sequence[str]) -> None:
        self._task = root, out, only
        self._busy = False
        self._launch()

    def start(self) -> None:
        """Begin a build, and drop the one that is under way."""
        if self._busy or not self._process.is_alive():
            self.close()
            self._launch()
        self._connection.send("build")
        self._busy = True

    def wait(self, seconds: float) -> str | None:
        """What the build found wrong, which may be "", or None if none ended in this time."""
        try:
            if not self._connection.poll(seconds):
                return None
            problems = self._connection.recv()
        except (EOFError, OSError):
            self.close()
            problems = f"The build died with status {self._process.exitcode}. Save to try again."
            self._launch()
        self._busy = False
        return problems

    def close(self) -> None:
        self._connection.close()
        self._process.join()

    def _launch(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would keep the server's port
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, *self._task))
        self._process.start()
        theirs.close()


def _work(connection: Connection, root: Path, out: Path, only: Sequence[str]) -> None:
    """Build on each request. The connection closes to cancel, and also if the server is killed."""
    end_all = _start_group()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while connection.recv():
            threading.Thread(target=_build, args=(connection, root, out, only)).start()
    end_all()


def _build(connection: Connection, root: Path, out: Path, only: Sequence[str]) -> None:
    problems = ""
    try:
        book = load_book(root)
        build_site(book, out, only=[book.chapter(name) for name in only])
    except BookError as error:
        problems = str(error)
    except BaseException:  # a half-written template or exercise must not end the preview
        problems = traceback.format_exc()
    with suppress(OSError):  # it was cancelled at the last moment
        connection.send(problems)


def _start_group() -> Callable[[], object]:
    """Return what ends this process at once, with all that it and they start from now on."""
    if sys.platform == "win32":
        kernel, handle = ctypes.WinDLL("kernel32"), ctypes.c_void_p
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = handle
        job = handle(kernel.CreateJobObjectW(None, None))
        if not kernel.AssignProcessToJobObject(job, handle(kernel.GetCurrentProcess())):
            raise ctypes.WinError()
        return lambda: kernel.TerminateJobObject(job, 1)
    os.setsid()
    return lambda: os.killpg(0, signal.SIGKILL)
