"""A Slang shader squares numbers, as chapter 03's did. Then Slang shaders, dispatched round after
round, fit shapes to the picture of `--input`, and your script saves the GPU's drawing of them. It
takes `--shapes` and `--rounds` too, and is right when they fill no whole workgroup. What a shape
is, and how you descend, are yours to choose.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from vksteps.runs import read_pixels
from vksteps.tutor.goal import CARD, MINIMUM, Lack, Seen, Trial, require
from vksteps.tutor.results import last_maker
from vksteps.tutor.watch.records import Work

SLANG = 40  # its number in a SPIR-V header
FLAG = Path(__file__).with_name("inputs") / "flag.png"
TRIALS = [
    Trial("--input FILE --shapes 21 --rounds 30", file=FLAG),
    Trial("--input FILE --shapes 67 --rounds 30 --output result.png", on=CARD, file=FLAG),
    Trial("--input FILE --shapes 21 --rounds 30", on=MINIMUM, file=FLAG),
]


def check(run: Seen) -> None:
    results = [each for each in run.computed if _is_slang(last_maker(run, each))]
    require(results, "Dispatch a shader that is written in Slang.", "square.slang")
    is_ported = any(_are_squares(each.data or b"", run.given_for(each)) for each in results)
    require(is_ported, "Have a Slang shader square some numbers.", "square.slang")
    require(run.pictures and run.option("--input"), "Load --input, and save a PNG.", "prepare(")
    saved, wanted = (each[..., :3] / 255 for each in (run.pixels, read_pixels(FLAG)))
    require(saved.shape == wanted.shape, "Draw a picture of the size of --input.", "draw.slang")
    drawn = [
        each
        for each in results
        if any(abs(c - saved.reshape(-1, 3)).max() < 0.01 for c in _colors(each.data or b"", saved))
    ]
    advice = "Have a Slang shader draw every pixel, and save what it drew."
    require(drawn, advice, "draw.slang")
    is_repeated = len(run.works("vkCmdDispatch")) >= int(run.option("--rounds") or 10)
    require(is_repeated, "Find a gradient in each round, and descend it.", "def descend")
    miss = np.sqrt(np.mean((saved - wanted) ** 2))
    flat = np.sqrt(np.mean((wanted.mean(axis=(0, 1)) - wanted) ** 2))
    if not miss < flat / 2:
        advice = "Check the gradient of every shape, and the step that you take along it."
        reason = f"The picture is typically off by {255 * miss:.0f}, and one flat colour by "
        places = last_maker(run, drawn[-1]).call.places
        raise Lack(advice, f"{reason}{255 * flat:.0f}. Get below half of that.", places, "bwd_diff")
    if output := run.option("--output"):
        require(run.pictures[-1].name == output, "Save the picture under --output.", "args.output")


def _is_slang(work: Work) -> bool:
    return bool(work.pipeline and work.pipeline.shaders[0][1].generator == SLANG)


def _are_squares(result: bytes, inputs: list[bytes]) -> bool:
    alike = [data for data in inputs if len(data) == len(result) and data != result]
    with np.errstate(all="ignore"):
        return any(
            np.allclose(np.frombuffer(data, kind) ** 2, np.frombuffer(result, kind), atol=0)
            and np.frombuffer(result, kind).any()
            for data in alike
            for kind in (np.uint32, np.float32)
        )


def _colors(data: bytes, picture: np.ndarray) -> Iterator[np.ndarray]:
    """The ways in which these bytes could hold a colour for each pixel."""
    count = picture.size // 3
    if len(data) == 4 * count:
        yield np.frombuffer(data, np.uint8).reshape(count, 4)[:, :3] / 255
    if len(data) in (12 * count, 16 * count):
        rows = np.frombuffer(data, np.float32).reshape(count, -1)
        yield rows[:, :3].clip(0, 1)
        with np.errstate(all="ignore"):
            yield (rows[:, :3] / rows[:, -1:]).clip(0, 1)


def paint_as(
    remoteness: Callable[[np.ndarray, np.ndarray], np.ndarray],
    shapes: np.ndarray,
    points: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For the exercises: each shape's share of each point, and the points' colours."""
    offsets = points[:, None, :, None] - shapes[:, 4:6, None]
    x, y = np.moveaxis((shapes[:, :4].reshape(-1, 2, 2) @ offsets)[..., 0], -1, 0)
    weights = np.exp(-remoteness(x, y))
    shares = weights / (weights.sum(axis=1, keepdims=True) + 1e-6)
    return shares, shares @ shapes[:, 8:11]


def read_floats(work: Work, rows: int, columns: int) -> np.ndarray:
    data = next(each.data for each in work.accesses if len(each.data or b"") == 4 * rows * columns)
    return np.frombuffer(data or b"", np.float32).reshape(rows, columns).astype(float)
