"""Compare what two runs computed: their pictures, and the buffers that they could read back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from vksteps.runs import Run, read_pixels
from vksteps.runs.trace import WINDOW, Call
from vksteps.tutor.facts import Behaviour, Object

# Code that means the same may round differently, and so move a pixel across an edge.
LEVELS = 3
SHARE_OF_PIXELS = 0.001
FLOAT_ERROR = 1e-3


def read_shaders(run: Run) -> list[str]:
    paths = filter(Path.is_file, run.folder.glob("work/shaders/**/*"))
    return [path.read_text(encoding="utf-8-sig", errors="replace") for path in paths]


@dataclass
class Outcome:
    """A run, with its facts."""

    run: Run
    behaviour: Behaviour

    @cached_property
    def pictures(self) -> list[np.ndarray]:
        return [read_pixels(path) for path in self.run.pictures]

    @cached_property
    def buffers(self) -> dict[Object, set[bytes]]:
        contents: dict[Object, set[bytes]] = {}
        for handle, data in self.run.events("contents"):
            contents.setdefault(self.behaviour.objects[handle], set()).add(data)
        return contents

    @cached_property
    def uses_atomics(self) -> bool:
        """Then the order in which a shader fills a list is left to chance."""
        return any("atomic" in shader for shader in read_shaders(self.run))

    @cached_property
    def pixel_buffers(self) -> set[Object]:
        copies = (call for call in self.run.calls if call.name == "vkCmdCopyImageToBuffer")
        return {self.behaviour.objects[call.args["dstBuffer"]] for call in copies}


@dataclass
class Mismatch:
    text: str
    buffer: Call | None = None  # the learner's call that made it


def find_mismatches(book: Outcome, theirs: Outcome, repeats: list[Outcome]) -> Iterator[Mismatch]:
    """What they got wrong, of all that the book's program gets the same in each of `repeats`."""
    for index, (path, picture) in enumerate(zip(book.run.pictures, book.pictures, strict=True)):
        what = "window" if path.name == WINDOW else "picture"
        if not theirs.pictures:
            yield Mismatch(f"The book's program shows a {what} here, and yours leaves none.")
        elif all(_is_repeated(picture, repeat.pictures[index:]) for repeat in repeats):
            faults = [_compare_pictures(picture, other) for other in theirs.pictures]
            if all(faults):
                yield Mismatch(f"Your {what} is not the book's: {faults[-1]}")
    for buffer, contents in book.buffers.items():
        found = theirs.buffers.get(buffer, set())
        is_pixels = buffer in book.pixel_buffers
        for data in contents - found if found else []:
            if not is_pixels and book.uses_atomics and any(_is_shuffled(data, x) for x in found):
                continue
            if all(data in repeat.buffers.get(buffer, ()) for repeat in repeats):
                faults = [_compare_data(data, other, is_pixels) for other in found - contents]
                if all(faults):
                    text = "A buffer ends with other contents than the book's" + min(faults or ".")
                    yield Mismatch(text, theirs.behaviour.makers[buffer])


def _is_repeated(picture: np.ndarray, others: list[np.ndarray]) -> bool:
    return bool(others) and np.array_equal(picture, others[0])


def _is_shuffled(expected: bytes, found: bytes) -> bool:
    return np.array_equal(np.sort(_words(expected)), np.sort(_words(found)))


def _words(data: bytes) -> np.ndarray:
    return np.frombuffer(data + bytes(-len(data) % 4), np.uint32)


def _compare_pictures(expected: np.ndarray, found: np.ndarray) -> str:
    if expected.shape != found.shape:
        sizes = [f"{picture.shape[1]}x{picture.shape[0]}" for picture in (expected, found)]
        return f"it should be {sizes[0]}, and is {sizes[1]}."
    error = np.abs(expected.astype(np.int16) - found).max(axis=-1)
    share = np.mean(error > LEVELS)
    if share <= SHARE_OF_PIXELS:
        return ""
    if (found == found[0, 0]).all():
        return f"every pixel is {tuple(found[0, 0].tolist())}."
    for change, words in [
        (found[::-1], "it is upside down."),
        (found[:, ::-1], "it is mirrored."),
        (found[..., [2, 1, 0, 3]], "red and blue are swapped."),
    ]:
        if np.mean(np.abs(expected.astype(np.int16) - change) > LEVELS) <= SHARE_OF_PIXELS:
            return words
    y, x = np.unravel_index(error.argmax(), error.shape)
    return (
        f"{share:.1%} of the pixels differ. At x={x}, y={y}, "
        f"expected {tuple(expected[y, x].tolist())}, found {tuple(found[y, x].tolist())}."
    )


def _compare_data(expected: bytes, found: bytes, is_pixels: bool) -> str:
    if is_pixels:
        levels = [np.frombuffer(data, np.uint8).astype(np.int16) for data in (expected, found)]
        share = np.mean(np.abs(levels[0] - levels[1]) > LEVELS)
        return f": {share:.1%} of the image's bytes differ." if share > SHARE_OF_PIXELS else ""
    a, b = _words(expected), _words(found)
    wrong = a != b
    with np.errstate(all="ignore"):
        size = np.abs(a.view(np.float32))
        is_float = (size > 1e-12) & (size < 1e12)  # as a float, an integer is seldom in this range
        if is_float.any() and np.mean(is_float | (a == 0)) > 0.9:  # the rest may be tiny floats
            a, b = a.view(np.float32), b.view(np.float32)
            margin = FLOAT_ERROR * (size + np.median(size[is_float]))
            wrong &= ~(is_float & (np.abs(a - b) <= margin))
    if not wrong.any():
        return ""
    if len(set(found[:4096])) == 1 < len(set(expected[:4096])):  # its start is one byte, repeated
        return ": it looks as if nothing was ever written into it."
    first = int(wrong.argmax())
    return (
        f": {np.count_nonzero(wrong):,} of its {len(a):,} numbers differ. "
        f"At index {first}, expected {a[first]}, found {b[first]}."
    )
