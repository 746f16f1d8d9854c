"""The tea set's textures. Each repeats from left to right."""

import numpy as np

GLAZE, WASH, COBALT = (240, 241, 238, 255), (112, 146, 204, 255), (20, 48, 138, 255)


def paint_porcelain(
    width: int, height: int, band: tuple[float, float], size: tuple[int, int]
) -> np.ndarray:
    """Paint a scroll of flowers between two heights (0 is the top), with a border on each side.

    It is then stretched to `size`: the GPU can make all mip levels from powers of two.
    """
    from PIL import Image, ImageDraw

    picture = Image.new("RGBA", (2 * width, 2 * height), GLAZE)
    pen = ImageDraw.Draw(picture)
    # Points are complex numbers, in units of the scroll's height, from the left of its middle.
    scale, middle = 2 * height * (band[1] - band[0]), height * (band[0] + band[1])
    period = 2 * width / scale

    def pixels(points: np.ndarray, shift: int) -> list[float]:
        placed = (points + shift * period) * scale + 1j * middle
        return placed.view(float).tolist()

    def stroke(points: np.ndarray, weight: float) -> None:
        for shift in (-1, 0, 1):
            pen.line(pixels(points, shift), COBALT, round(weight * scale))

    def petal(root: complex, tip: complex, plump: float, fill: tuple[int, ...]) -> None:
        t = np.linspace(0, 1, 12)
        edge = t + 1j * plump * np.sin(np.pi * t**1.4) ** 0.8
        outline = root + (tip - root) * np.concatenate([edge, edge[::-1].conj()])
        for shift in (-1, 0, 1):
            pen.polygon(pixels(outline, shift), fill)
        stroke(outline, 0.007)

    def flower(centre: complex, size: float) -> None:
        for count, reach, fill in (
            (13, 1, COBALT),
            (13, 0.8, WASH),
            (8, 0.52, GLAZE),
            (6, 0.22, COBALT),
        ):
            for turn in np.exp(2j * np.pi * (np.arange(count) + reach * 2.5) / count):
                petal(centre, centre + size * reach * turn, 2.3 / count, fill)

    x = np.linspace(0, period, 121)
    vine = x + 0.3j * np.sin(2 * np.pi * x / period)
    stroke(vine, 0.014)
    for number, index in enumerate(range(3, 120, 6)):
        ahead = np.exp(1j * np.angle(vine[index + 1] - vine[index]))
        tip = vine[index] + 0.16 * ahead * np.exp(0.75j * (-1) ** number)
        petal(vine[index], tip, 0.22, WASH if number % 3 == 0 else COBALT)
    for place, side in (0.25, -1), (0.75, 1):
        flower(place * period + 0.14j * side, 0.31)
    x = np.linspace(0, period, 2)
    for side in (-1, 1):
        stroke(x + 0.52j * side, 0.008)
        stroke(x + 0.55j * side, 0.02)
        count = round(period / 0.11)
        for root in np.arange(count) * period / count + 0.55j * side:
            petal(root, root + 0.17j * side, 0.27, WASH)
            petal(root, root + 0.11j * side, 0.2, COBALT)
    return np.asarray(picture.resize(size, Image.Resampling.HAMMING))


def paint_tea() -> np.ndarray:
    """Paint tea from the middle of the cup to its edge, where it is shallow and paler."""
    shallow = np.linspace(0, 1, 32)[:, None, None] ** 5
    return (np.array([112, 42, 8, 255]) + shallow * np.array([96, 84, 22, 0])).astype(np.uint8)


def paint_peel(side: int = 128) -> np.ndarray:
    """Paint the pores of a mandarin."""
    pores = np.random.RandomState(3).rand(side, side, 1) ** 3
    return (np.array([252, 132, 14, 255]) - pores * np.array([14, 24, 8, 0])).astype(np.uint8)


def paint_wood(side: int = 512) -> np.ndarray:
    """Paint boards of walnut, with the grain from left to right."""
    random = np.random.RandomState(7)  # its numbers are the same in every release of NumPy
    fy, fx = np.fft.fftfreq(side)[:, None] * side, np.fft.rfftfreq(side) * side

    def noise(along: float, across: float) -> np.ndarray:
        phases = np.exp(2j * np.pi * random.rand(side, len(fx)))
        field = np.fft.irfft2(phases * np.exp(-((fx / along) ** 2) - (fy / across) ** 2))
        return field / field.std()

    y = np.arange(side)[:, None] / side
    board = (3 * y).astype(int)
    rings = (42 * y + 1.1 * noise(1.5, 5) + 0.37 * board) % 1
    tone = 1 + 0.11 * np.cos(2 * np.pi * rings**2) + 0.06 * noise(9, 200) + 0.07 * noise(2, 22)
    tone *= np.array([1.0, 0.9, 1.07])[board] * np.where(3 * y % 1 < 0.012, 0.45, 1)
    rgb = np.array([122, 80, 52]) * tone[..., None] ** np.array([0.8, 0.95, 1.05])
    return np.dstack([rgb.clip(0, 255), np.full((side, side), 255)]).astype(np.uint8)
