"""Types for argparse that refuse a bad value before any work is done."""

from argparse import ArgumentTypeError
import os
from pathlib import Path

LARGEST_SIDE = 32768  # no device draws a larger picture, and window systems fail in odd ways

_inputs: list[Path] = []
_outputs: list[Path] = []


def positive(text: str) -> int:
    try:
        number = int(text)
    except ValueError:
        number = 0
    if number < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return number


def size(text: str) -> tuple[int, int]:
    try:
        width, height = map(positive, text.lower().split("x"))
    except (ValueError, ArgumentTypeError):
        raise ArgumentTypeError(f"{text!r} is not a size such as 640x480") from None
    if max(width, height) > LARGEST_SIDE:
        raise ArgumentTypeError(f"{text} is too large: the limit is {LARGEST_SIDE} a side")
    return width, height


def input_file(text: str) -> Path:
    path = Path(text)
    if not os.path.isfile(path):
        raise ArgumentTypeError(f"there is no file {text}")
    _inputs.append(path)
    _protect_inputs()
    return path


def output_file(text: str) -> Path:
    path = Path(text)
    folder = os.path.dirname(os.path.realpath(path))
    if path.suffix.lower() != ".png":
        raise ArgumentTypeError(f"{text} should end in .png")
    if not os.path.isdir(folder):
        missing = folder if os.path.islink(path) else path.parent
        raise ArgumentTypeError(f"cannot write {text}: there is no folder {missing}")
    if os.path.isdir(path):
        raise ArgumentTypeError(f"cannot write {text}: it is a folder")
    if os.path.exists(path) and not os.path.isfile(path):
        raise ArgumentTypeError(f"cannot write {text}: it is no ordinary file")
    if not all(os.access(each, os.W_OK) for each in (folder, path) if os.path.exists(each)):
        raise ArgumentTypeError(f"cannot write {text}: it or its folder is read-only")
    _outputs.append(path)
    _protect_inputs()
    return path


def is_input(path: Path) -> bool:
    return os.path.exists(path) and any(map(path.samefile, filter(os.path.exists, _inputs)))


def _protect_inputs() -> None:
    for path in filter(is_input, _outputs):
        raise ArgumentTypeError(f"{path} is both the input and the output, and would be lost")
