"""Reword the errors of a script's own mistakes, so that each names the cause and the line."""

import os
import re
from types import FrameType

import vksteps
from vksteps.binding.library import ffi, generated, vulkan
from vksteps.binding.wording import suggest

_MACHINERY = tuple(
    os.path.dirname(file) + os.sep for file in (vksteps.__file__, generated.__file__, os.__file__)
)
# Modules whose frames in a traceback say nothing about the mistake.
_PLUMBING = ("contextlib", "vulkan.", "vksteps.runs.trace.", "vksteps.binding.")


def is_script(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    is_book = f"{os.sep}chapters{os.sep}" in file
    return is_book or not file.startswith((*_MACHINERY, "<"))


def clarify(error: BaseException | None) -> None:
    """Improve this error, and those that it interrupted, in place."""
    while error:
        frames = _drop_plumbing(error)
        if isinstance(error, TypeError | AttributeError) and (advice := _advice(error, frames)):
            error.args = (f"{error}{advice}",)
        error = None if error.__suppress_context__ else error.__context__


def _drop_plumbing(error: BaseException) -> list[FrameType]:
    """Shorten the traceback, and return all the frames that it had."""
    frames, kept = [], []
    link = error.__traceback__
    while link:
        frames.append(link.tb_frame)
        if not link.tb_frame.f_globals.get("__name__", "").startswith(_PLUMBING):
            kept.append(link)
        link = link.tb_next
    error.__traceback__ = None
    for link in reversed(kept):
        link.tb_next, error.__traceback__ = error.__traceback__, link
    return frames


def _advice(error: Exception, frames: list[FrameType]) -> str:
    text = str(error)
    if match := re.fullmatch(r".*?(\w+)\(\) got an unexpected keyword argument '(\w+)'", text):
        if function := vars(generated).get(match[1]):
            from inspect import signature

            return suggest(match[2], signature(function).parameters)
    elif match := re.fullmatch(r"cdata '((?:struct|union) \w+).*' has no field '(\w+)'", text):
        return suggest(match[2], dict(ffi.typeof(match[1]).fields))
    elif match := re.fullmatch(r"module 'vulkan' has no attribute '(\w+)'", text):
        return suggest(match[1], vars(vulkan))
    elif re.match(r"initializer for ctype '.*\*' must be", text):
        return ". To set a pointer such as pNext, pass it to the struct's constructor."
    elif text.endswith("is not callable") and frames[-1].f_code.co_name == "_exit_wrapper":
        return (
            f". {_find_early_call(frames)}stack.callback(destroy(x)) destroys at once; "
            "write stack.callback(destroy, x)."
        )
    return ""


def _find_early_call(frames: list[FrameType]) -> str:
    """The faulty callback fails only at teardown, when its line is in no traceback."""
    import linecache

    for file in {frame.f_code.co_filename for frame in frames if is_script(frame)}:
        source = "".join(linecache.getlines(file))
        if match := re.search(r"^[^#\n]*\.callback\(\s*[\w.]+\(", source, re.MULTILINE):
            line = source.count("\n", 0, match.start()) + 1
            return f"See {os.path.basename(file)}, line {line}: "
    return ""
