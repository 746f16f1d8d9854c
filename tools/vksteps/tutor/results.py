"""Compare what the GPU made with what it should have made."""

import numpy as np
from vksteps.tutor.goal import Lack, Seen, require
from vksteps.tutor.watch.records import Download, Work

# Code that means the same may round differently, and so move a pixel across an edge.
LEVELS = 3
SHARE_OF_PIXELS = 0.001


def last_maker(seen: Seen, download: Download) -> Work:
    """The dispatch or draw that a learner would look at."""
    works = seen.behind(download.works)
    return next((each for each in reversed(works) if each.pipeline), works[-1])


def compare_numbers(found: np.ndarray, expected: np.ndarray, given: np.ndarray) -> str:
    """What is wrong with results that were computed from `given`, or nothing."""
    with np.errstate(all="ignore"):
        is_float = found.dtype.kind == "f"
        wrong = ~np.isclose(found, expected, rtol=1e-5) if is_float else found != expected
    if not wrong.any():
        return ""
    first, count = int(wrong.argmax()), np.count_nonzero(wrong)
    text = (
        f"{count:,} of the GPU's {len(found):,} results {'is' if count == 1 else 'are'} wrong. "
        f"At index {first:,} it was given {given[first]}, and left {found[first]} "
        f"in place of {expected[first]}."
    )
    if (found[wrong] == given[wrong]).all():
        return f"{text} No invocation has written there."
    if count == 1 and first == len(found) - 1 > 0:
        return f"{text} That is the last one, so a spare invocation may have written past the end."
    return text


def compare_pictures(
    found: np.ndarray, expected: np.ndarray, levels: float = LEVELS, share: float = SHARE_OF_PIXELS
) -> str:
    """What is wrong with a picture, or nothing."""

    def differing(picture: np.ndarray) -> np.ndarray:
        return np.abs(picture.astype(np.float32) - expected).max(axis=-1) > levels

    if expected.shape != found.shape:
        sizes = [f"{picture.shape[1]}x{picture.shape[0]}" for picture in (expected, found)]
        return f"It should be {sizes[0]}, and is {sizes[1]}."
    if (wrong := differing(found)).mean() <= share:
        return ""
    if (found == found[0, 0]).all():
        return f"Every pixel is {_show(found[0, 0])}."
    for change, words in [
        (found[::-1], "It is upside down."),
        (found[:, ::-1], "It is mirrored."),
        (found[..., [2, 1, 0, 3]], "Red and blue are swapped."),
    ]:
        if differing(change).mean() <= share:
            return words
    error = np.abs(found.astype(np.float32) - expected).max(axis=-1)
    y, x = np.unravel_index(error.argmax(), error.shape)
    return (
        f"{np.count_nonzero(wrong):,} of its {wrong.size:,} pixels are wrong. At x={x}, y={y} "
        f"it has {_show(found[y, x])} in place of {_show(expected[y, x])}."
    )


def _show(pixel: np.ndarray) -> tuple[int, ...]:
    return tuple(round(each) for each in pixel.tolist())


def copied_pixels(data: bytes, copy: Work) -> np.ndarray | None:
    """The buffer's side of a copy to or from a whole image, if that has four bytes a pixel."""
    args = next(
        (each for each in copy.call.args.values() if isinstance(each, dict)), copy.call.args
    )
    region = args["pRegions"][0]
    width, height, _ = region["imageExtent"].values()
    row = 4 * (region["bufferRowLength"] or width)
    if len(data) != row * (height - 1) + 4 * width:
        return None
    return np.frombuffer(data.ljust(row * height), np.uint8).reshape(height, -1, 4)[:, :width]


def behind_saved_picture(seen: Seen) -> list[Work]:
    """The work that made the PNG, which must be what the GPU copied out of an image."""
    copies = seen.works("vkCmdCopyImageToBuffer")
    require(copies, "Copy the image into a buffer that Python can read.", "vkCmdCopyImageToBuffer")
    require(seen.pictures, "Save the picture as a PNG.", "save_picture")
    saved = seen.pixels[..., :3]
    for download in reversed(seen.observed.downloads):
        copy = seen.observed.works[download.works[0]]
        pixels = copied_pixels(download.data or b"", copy) if copy in copies else None
        if pixels is not None and any(
            np.array_equal(saved, pixels[..., c]) for c in ([0, 1, 2], [2, 1, 0])
        ):
            return seen.behind(download.works)
    advice = "Wait for this copy, and then save its pixels just as they are."
    reason = "The PNG is not the picture that the GPU copied out here."
    raise Lack(advice, reason, copies[-1].call.places, "vkCmdCopyImageToBuffer")
