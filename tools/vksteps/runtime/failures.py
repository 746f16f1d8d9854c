"""End a script that fails with plain words, which name the cause and the fix."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager, suppress
import errno
import faulthandler
import io
import os
import re
import sys

from vksteps.binding.library import generated
from vksteps.remedies import remedy
from vksteps.runtime import interrupts, mistakes, validation
from vksteps.runtime.errors import Failure

_GLFW_API_UNAVAILABLE = 0x00010006
_GLFW_MISUSE = range(0x00010001, 0x00010005)  # no init, no context, a bad enum or value


def _failed_call(error: BaseException) -> str:
    import traceback

    call, place = "A Vulkan call", ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name.startswith("vk"):
            call = frame.f_code.co_name
        elif mistakes.is_script(frame):
            place = f" ({os.path.basename(frame.f_code.co_filename)}, line {line})"
    return f"{call}{place} returned {error}"


def _first_vulkan_error(error: BaseException) -> BaseException:
    """A lost device fails the calls of the teardown too, and each hides the one before."""
    while isinstance(error.__context__, generated.VkError):
        error = error.__context__
    return error


def _window_failure(error: Exception) -> str | None:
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


def _give_up(call: str, signal: int) -> None:
    """End the process, since Vulkan forbids destroying what the GPU may still be using."""
    with suppress(OSError):
        print(end="", flush=True)
        message = f"The GPU did not finish its work, and {call} is still waiting for it."
        question = "Does a shader loop for ever, or is the job too large for this device?"
        print(message, question, file=sys.stderr, flush=True)
    os._exit(128 + signal if signal else 1)


@contextmanager
def explain_failures() -> Iterator[None]:
    """End with one clear line for what the machine got wrong. Bugs keep their traceback."""
    if not faulthandler.is_enabled():
        with suppress(OSError, ValueError):  # in a notebook, stderr is no file
            faulthandler.enable(all_threads=False)  # so that even a crash names a line of Python
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may hold any character
    problems_before = validation.problems
    try:
        with interrupts.supervise(_give_up):
            yield
        print(end="", flush=True)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as after `| head`
        _discard_output()
        sys.exit(141)
    except Failure as error:
        sys.exit(str(error))
    except argparse.ArgumentError as error:
        sys.exit(f"{error}. See --help.")
    except MemoryError:
        sys.exit("The computer is out of memory; try a smaller size or count.")
    except (generated.VkError, generated.VkException) as error:
        sys.exit(_failed_call(_first_vulkan_error(error)))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
            _discard_output()
            sys.exit(f"Cannot write {error.filename or 'the output'}: {error.strerror}")
        if isinstance(error, OSError) and (error.errno, error.filename) == (errno.ENOENT, None):
            sys.exit("Cannot write here: the current folder has been deleted.")
        is_glfw = type(error).__name__ == "GLFWError"  # by name, since early chapters load no GLFW
        if is_glfw and (message := _window_failure(error)):
            sys.exit(message)
        mistakes.clarify(error)
        raise
    if problems := validation.problems - problems_before:
        sys.exit(f"The validation layer reported {problems} problem(s).")
