"""End a script that fails with plain words, which name the cause and the fix."""

import argparse
import atexit
from contextlib import ContextDecorator, ExitStack, redirect_stderr, suppress
import errno
import faulthandler
import io
import os
import re
import sys

from vksteps.binding import mappings
from vksteps.binding.library import vulkan
from vksteps.remedies import remedy
from vksteps.runtime import interrupts, mistakes, notebook, validation
from vksteps.runtime.errors import Failure, cannot_write
from vksteps.runtime.tracebacks import first_error, links

_GLFW_API_UNAVAILABLE = 0x00010006
_CLOSED_PIPE = (errno.EINVAL if sys.platform == "win32" else errno.EPIPE, None)  # and no file
_GLFW_MISUSE = range(0x00010001, 0x00010005)  # no init, no context, a bad enum or value
# Of each block that an array has outlived: the count of problems as it ended, and its error. That
# is kept because its frames hold arrays, whose teardown would be reported after it.
_unfinished: list[tuple[int, BaseException | None]] = []


def _failed_call(error: BaseException) -> str:
    call, place = "A Vulkan call", ""
    for link in links(error):
        code = link.tb_frame.f_code
        if code.co_name.startswith("vk"):
            call = code.co_name
        elif mistakes.is_script(link.tb_frame):
            place = f" ({os.path.basename(code.co_filename)}, line {link.tb_lineno})"
    return f"{call}{place} returned {error}"


def _window_failure(error: BaseException) -> str | None:
    """Return None for a bug in the script, which is better off with its traceback."""
    reason = re.sub(r"^\(\d+\) b?['\"]?|['\"]$", "", str(error))  # from: (65550) b'X11: …'
    code = getattr(error, "error_code", None)
    if re.match("GLX|EGL|WGL|NSGL|OSMesa", reason) or "NO_API" in reason:
        return (
            "GLFW tried to set this window up for OpenGL. Before creating it, call "
            "glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)."
        )
    if code in _GLFW_MISUSE:
        return None
    if code == _GLFW_API_UNAVAILABLE:
        if os.environ.get("XDG_SESSION_TYPE") == "wayland":  # the bundled driver knows only X11
            fix = f"Try it with PYGLFW_LIBRARY_VARIANT=x11 set. {remedy('driver')}"
        else:
            fix = remedy("driver")
        return (
            "No Vulkan driver that can draw into this kind of window was found; --output needs no "
            f"window. {fix}"
        )
    return f"No window could be opened: {reason}. {remedy('display')}"


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would complain a second time."""
    with suppress(OSError):
        print(end="", flush=True)
        return
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _ending(error: BaseException) -> str | int | None:
    """Return the line or the status to exit with, or None for a bug."""
    if isinstance(error, SystemExit):
        return error.code or 0
    if isinstance(error, KeyboardInterrupt):
        return 130  # as a shell reports SIGINT
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, argparse.ArgumentError):
        return f"{error}. See --help."
    if isinstance(error, MemoryError):
        return "The computer is out of memory; try a smaller size or count."
    if isinstance(error, vulkan.VkError | vulkan.VkException):
        return _failed_call(error)
    if type(error).__name__ == "GLFWError":  # by name, since early chapters load no GLFW
        return _window_failure(error)
    if isinstance(error, OSError):
        cause = error.errno, error.filename
        if isinstance(error, BrokenPipeError) or cause == _CLOSED_PIPE:  # as after `| head`
            _discard_output()
            return 141  # as a shell reports SIGPIPE
        if error.errno in (errno.ENOSPC, errno.EFBIG) or cause == (errno.ENOENT, None):
            _discard_output()
            return cannot_write(error.filename or "the output", error)
    return None


def _give_up(call: str, signal: int, error: BaseException | None) -> None:
    """End the process, since Vulkan forbids destroying what the GPU may still be using."""
    with suppress(OSError):
        print(end="", flush=True)
        if error and not isinstance(error, vulkan.VkTimeout):  # which is this very hang
            if (ending := _ending(error := first_error(error))) is None:
                sys.excepthook(type(error), error, error.__traceback__)
            elif isinstance(ending, str):
                print(ending, file=sys.stderr)
        message = f"The GPU did not finish its work, and {call} is still waiting for it."
        question = "Does a shader loop for ever, or is the job too large for this device?"
        print(message, question, file=sys.stderr, flush=True)
    os._exit(128 + signal if signal else 1)


def _report_crashes(stack: ExitStack) -> None:
    """See to it that even a crash names a line of Python."""
    if sys.platform == "win32":  # there, faulthandler also reports what a library goes on to handle
        import ctypes

        @ctypes.WINFUNCTYPE(ctypes.c_long, ctypes.c_void_p)
        def report(details: int) -> int:
            print("Fatal Python error: a library crashed\n", file=sys.stderr, flush=True)
            faulthandler.dump_traceback(all_threads=False)
            return 0  # Windows goes on to end the process

        install = ctypes.WinDLL("kernel32").SetUnhandledExceptionFilter
        install.argtypes, install.restype = [ctypes.c_void_p], ctypes.c_void_p
        stack.callback(lambda before, alive: install(before), install(report), alive=report)
    elif not faulthandler.is_enabled():
        with suppress(OSError, ValueError):  # in a notebook, stderr is no file
            faulthandler.enable(all_threads=False)


def _describe_problems(since: int) -> str | None:
    count = validation.problems - since
    return f"The validation layer reported {count} problem(s)." if count else None


@atexit.register
def _finish_teardown() -> None:
    """If an array has outlived its device, this is the first that we hear of any leak."""
    told, error = _unfinished[-1] if _unfinished else (None, None)
    with redirect_stderr(io.StringIO() if error else sys.stderr):  # the error stays the last word
        mappings.finish()
    if told is not None and not error and (text := _describe_problems(since=told)):
        print(text, file=sys.stderr, flush=True)
        os._exit(1)  # by now there is no other way to set the status


class explain_failures(ContextDecorator):
    """End with one clear line for what the machine got wrong. Bugs keep their traceback."""

    def __enter__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may hold anything
        self._problems_before = validation.problems
        self._stack = ExitStack()
        _report_crashes(self._stack)
        self._stack.enter_context(interrupts.supervise(_give_up))

    def __exit__(self, kind: object, raised: BaseException | None, where: object) -> None:
        last = raised
        try:
            self._stack.close()  # raises what was held back
            print(end="", flush=True)
        except BaseException as late:
            last = raised or late
        if mappings.postponed and not notebook.shell:
            is_success = isinstance(last, SystemExit) and not last.code
            _unfinished.append((validation.problems, None if is_success else last))
        if last is None:
            if text := _describe_problems(since=self._problems_before):
                raise Failure(text) if notebook.shell else SystemExit(text)
            return
        first = first_error(last)
        if not notebook.shell and (ending := _ending(first)) is not None:  # a kernel lives on
            sys.exit(ending)
        mistakes.clarify(first, last)
        if first is raised:
            return
        route, context = first.__traceback__, first.__context__
        try:
            raise first
        finally:  # raising has added this frame, and linked the later error to it
            first.__traceback__, first.__context__ = route, context


if notebook.shell:
    notebook.install()
