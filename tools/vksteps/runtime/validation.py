"""Report what the validation layer says, with the lines of the script that led to it."""

from contextlib import suppress
import sys
from types import FrameType

from vksteps.binding.functions import layers_found
from vksteps.remedies import remedy
from vksteps.runtime.mistakes import is_script

LAYER = "VK_LAYER_KHRONOS_validation"
problems = 0


def _places(frames: list[FrameType]) -> str:
    """Show frames as a traceback does, which editors know how to open."""
    import linecache

    return "".join(
        f'\n  File "{frame.f_code.co_filename}", line {frame.f_lineno}, in {frame.f_code.co_name}'
        f"\n    {linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()}"
        for frame in frames
    )


def report_problem(message: str) -> None:
    """Print a validation message with the lines that led to it, and make the run fail later.

    Raising here would not work: an exception cannot cross the layer's C code.
    """
    global problems
    problems += 1
    frames = []
    frame = sys._getframe(1).f_back  # the caller is the script's callback, not the culprit
    while frame:
        if is_script(frame):
            frames.append(frame)
        frame = frame.f_back
    with suppress(OSError):
        print(end="", flush=True)
    print(f"Validation: {message.strip()}{_places(frames[::-1])}\n", file=sys.stderr, flush=True)


def report_missing_layer() -> None:
    notice = "Notice: the validation layer was not found, so mistakes will go unreported."
    misspelt = f"It is installed, so check the script's spelling of {LAYER}."
    print(notice, misspelt if LAYER in layers_found else remedy("layer"), file=sys.stderr)
