"""The labelled pictures of chapters 11, 12, 15 and 24, as RGBA arrays."""

from dataclasses import dataclass
from functools import cache
import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, MARGIN = 1440, 48  # twice a page's width, so that it stays sharp on a dense screen
PAPER, PANEL, GRID = (18, 22, 31), (33, 39, 53), (58, 66, 85)
INK, FAINT = (234, 238, 246), (156, 166, 186)
LABEL_COLORS = [(88, 156, 255), (72, 214, 160), (255, 184, 76), (226, 124, 235)]
CHUNK_COLORS = [
    (255, 122, 122),
    (255, 168, 88),
    (240, 214, 92),
    (132, 220, 120),
    (72, 214, 200),
    (96, 170, 255),
    (164, 146, 255),
    (238, 136, 220),
]

Color = tuple[int, int, int]
_font = cache(ImageFont.load_default)


class _Sheet:
    def __init__(self, height: int) -> None:
        self.image = Image.new("RGBA", (WIDTH, height), PAPER)
        self.draw = ImageDraw.Draw(self.image)

    def text(
        self, x: float, y: float, words: str, size: int, color: Color = INK, anchor: str = "lm"
    ) -> float:
        """Write a line, and return its width."""
        self.draw.text((x, y), words, color, _font(size), anchor)
        return self.draw.textlength(words, _font(size))


@dataclass
class Survey:
    """An allocator at one moment: each block's size, and its parts with their labels."""

    title: str
    summary: str
    blocks: list[tuple[int, dict[range, str]]]


_ROWS, _ROW_HEIGHT = 40, 5


def _paint_block(
    size: int, used: dict[range, str], colors: dict[str, Color], width: int
) -> Image.Image:
    """Lay the bytes out like lines of text. Neighbouring parts differ in shade."""
    line = np.full((_ROWS * width, 3), PANEL, np.uint8)
    for number, part in enumerate(sorted(used, key=lambda part: part.start)):
        first, last = (round(end * len(line) / size) for end in (part.start, part.stop))
        line[first:last] = np.multiply(colors[used[part]], (1, 0.68, 0.86, 0.58)[number % 4])
    pixels = line.reshape(_ROWS, width, 3).repeat(_ROW_HEIGHT, axis=0)
    pixels[_ROW_HEIGHT - 1 :: _ROW_HEIGHT] = PAPER
    return Image.fromarray(pixels)


def blocks(surveys: list[Survey]) -> np.ndarray:
    """Draw a row of blocks for each survey."""
    labels = {label: None for each in surveys for _, used in each.blocks for label in used.values()}
    order = sorted(labels, reverse=True)
    colors = {label: LABEL_COLORS[i % len(LABEL_COLORS)] for i, label in enumerate(order)}
    columns = max(2, *(len(each.blocks) for each in surveys))
    pitch = (WIDTH - 2 * MARGIN) / (columns - 0.06)  # a block, and a gap of 6% after it
    band = _ROWS * _ROW_HEIGHT + 104
    sheet = _Sheet(len(surveys) * band + 96)
    for row, survey in enumerate(surveys):
        top = row * band + 84
        used_width = sheet.text(MARGIN, top - 32, survey.title, 32)
        sheet.text(MARGIN + used_width + 24, top - 30, survey.summary, 24, FAINT)
        for column, (size, used) in enumerate(survey.blocks):
            left = MARGIN + round(column * pitch)
            tile = _paint_block(size, used, colors, max(1, int(pitch * 0.94)))
            sheet.image.paste(tile, (left, top))
            if pitch > 150:
                caption = f"block {column}: {size / 2**20:.3g} MiB"
                sheet.text(left, top + tile.height + 16, caption, 20, FAINT)
    x, y = float(MARGIN), sheet.image.height - 44
    for label, color in [*colors.items(), ("holes", PANEL)]:
        sheet.draw.rounded_rectangle((x, y - 12, x + 24, y + 12), 5, color, GRID)
        x += sheet.text(x + 36, y, label, 24) + 72
    sheet.text(WIDTH - MARGIN, y, "Addresses run like lines of text", 22, FAINT, "rm")
    return np.array(sheet.image)


@dataclass
class Lane:
    """A row of a timeline."""

    title: str
    subtitle: str
    bars: np.ndarray | None  # shape (bars, 2): start and end in milliseconds; None if not timed


def _tick_step(span: float) -> float:
    """Return 1, 2 or 5 times a power of ten, such that at most eight steps fit in `span`."""
    power = 10.0 ** math.floor(math.log10(span / 8))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor * 8 >= span)


def timeline(title: str, lanes: list[Lane]) -> np.ndarray:
    """Draw numbered bars along a time axis. Bars with one number have one colour."""
    left, top, height = 272, 112, 112
    right, bottom = WIDTH - MARGIN, top + len(lanes) * height
    timed = [lane.bars for lane in lanes if lane.bars is not None]
    span = max((float(bars.max()) for bars in timed), default=0)
    sheet = _Sheet(bottom + 96)
    sheet.text(MARGIN, 56, title, 32)
    for row, lane in enumerate(lanes):
        y = top + row * height + height // 2
        sheet.draw.rounded_rectangle((left - 10, y - 48, right + 10, y + 48), 10, PANEL)
        sheet.text(MARGIN, y - 16, lane.title, 30)
        sheet.text(MARGIN, y + 20, lane.subtitle, 22, FAINT)
    scale = (right - left) / (span or 1)
    if span:
        sheet.text(right, 58, f"{span:.2f} ms", 32, anchor="rm")
        step = _tick_step(span)
        for time in np.arange(0, span, step):
            x = left + time * scale
            sheet.draw.line((x, top, x, bottom + 8), GRID, 2)
            sheet.text(x, bottom + 30, f"{time:g}", 22, FAINT, "mm")
        axis = "milliseconds on the device's clock; each bar carries its chunk's number"
        sheet.text((left + right) / 2, bottom + 66, axis, 22, FAINT, "mm")
    for row, lane in enumerate(lanes):
        y = top + row * height + height // 2
        if lane.bars is None:
            sheet.text((left + right) / 2, y, "this queue has no timestamps", 24, FAINT, "mm")
            continue
        for number, (start, end) in enumerate(left + lane.bars * scale):
            color = CHUNK_COLORS[number % len(CHUNK_COLORS)]
            box = round(start), y - 34, round(max(end - 2, start + 2)), y + 34
            sheet.draw.rounded_rectangle(box, min(6, (box[2] - box[0]) // 3), color)
            if end - start > 18:
                sheet.text((box[0] + box[2]) / 2, y, str(number), 26, PAPER, "mm")
    return np.array(sheet.image)


def bars(title: str, values: dict[str, float], unit: str) -> np.ndarray:
    """Draw a bar for each value, and pick out the longest."""
    left, top, height, most = 272, 116, 76, max(values.values(), default=1)
    sheet = _Sheet(top + len(values) * height + 32)
    sheet.text(MARGIN, 56, title, 32)
    for row, (name, value) in enumerate(values.items()):
        y = top + row * height + height // 2
        right = left + 2 + round((WIDTH - left - 280) * value / most)
        color = LABEL_COLORS[1 if value == most else 0]
        sheet.text(MARGIN, y, name, 30)
        sheet.draw.rounded_rectangle(
            (left, y - 26, right, y + 26), min(6, (right - left) // 3), color
        )
        sheet.text(right + 20, y, f"{value:,.{0 if value > 100 else 2}f} {unit}", 28, FAINT)
    return np.array(sheet.image)


_CLASS_COLORS = [*LABEL_COLORS, CHUNK_COLORS[0]]


def _paint_scores(scores: np.ndarray, side: int) -> Image.Image:
    """Give each place its best class's colour, which fades where the runner-up comes close."""
    planes = (Image.fromarray(plane) for plane in np.moveaxis(scores, 2, 0).astype(np.float32))
    fine = [np.asarray(plane.resize((side, side), Image.Resampling.BICUBIC)) for plane in planes]
    best, highest, second = np.zeros((side, side), np.uint8), fine[0], np.float32(-np.inf)
    for number, plane in enumerate(fine[1:], 1):
        best[plane > highest] = number % len(_CLASS_COLORS)
        second, highest = np.maximum(second, np.minimum(plane, highest)), np.maximum(plane, highest)
    strength = Image.fromarray((220 * np.tanh(3 * (highest - second))).astype(np.uint8))
    colors = Image.fromarray(np.array(_CLASS_COLORS, np.uint8).take(best, axis=0))
    return Image.composite(colors, Image.new("RGB", colors.size, PAPER), strength)


def regions(maps: dict[str, np.ndarray], points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Draw the last map large, under the points, and up to three earlier ones beside it.

    A map has a score for each class at each place of a grid; it and the points span -1 to 1.
    """
    large, small, pitch = 1020, 296, 362
    sheet = _Sheet(large + 2 * MARGIN + 36)
    *earlier, (title, scores) = maps.items()
    for row, (name, each) in enumerate(earlier[-3:]):
        sheet.text(MARGIN, 56 + row * pitch, name, 26, FAINT)
        sheet.image.paste(_paint_scores(each, small), (MARGIN, 84 + row * pitch))
    left = WIDTH - MARGIN - large
    sheet.text(left, 54, title, 32)
    field = _paint_scores(scores, large // 2).resize((large, large), Image.Resampling.BILINEAR)
    sheet.image.paste(field, (left, 84))
    margin = large / len(scores) / 2  # the outermost scores lie in the middle of their cells
    places = (points + 1) * (large / 2 - margin) + margin + (left, 84)
    for (x, y), number in zip(places, classes % len(_CLASS_COLORS), strict=True):
        tint = tuple(round(0.6 * each + 102) for each in _CLASS_COLORS[number])
        sheet.draw.ellipse((x - 7, y - 7, x + 7, y + 7), tint, PAPER, 2)
    return np.array(sheet.image)[:, 0 if earlier else left - MARGIN :].copy()
