"""The patio's meshes and pictures."""

import numpy as np

FLOWERS = [
    (0.05, 0.2, 0.85, (1.0, 1.0, 1.0)),
    (-1.12, -0.3, 0.5, (1.0, 1.35, 0.55)),
    (0.65, -1.6, 0.68, (0.6, 0.65, 1.5)),
    (-1.1, -2.3, 0.75, (1.0, 0.45, 0.5)),
    (1.02, 0.62, 0.22, (1.0, 1.3, 1.3)),
    (-0.3, -4.6, 0.8, (1.0, 1.2, 0.9)),
    (-3.0, -3.6, 0.7, (0.75, 0.9, 1.5)),
]


def triangles(rows, n):
    cells = np.arange(rows * n).reshape(rows, n)[:-1, :-1]
    return np.add.outer(cells, [0, n, n + 1, 0, n + 1, 1])


def flower():
    t, angle = (each.ravel() for each in np.mgrid[0:1:24j, -np.pi : np.pi : 17j])
    s, half = np.sin(angle), 0.4 * t * np.sqrt(1 - t**2.5) * (1 - 0.5 * t**4)
    z = 0.2 * t**3 + half * (0.45 * s**2 + 0.1 * np.cos(angle))
    pigment = (t**2.5 * (0.62 + 0.38 * s**2))[:, None] ** [0.7, 1.7, 1.6]
    petals = np.c_[
        np.arange(89) * np.pi * (3 - 5**0.5),
        np.linspace(1, 0.12, 89) ** 1.15,
        np.linspace([1, 0.62, 0.85], [1.15, 1.1, 0.25], 89),
    ]
    return np.c_[t, s * half, z, pigment, (s + 1) / 2, t], petals, triangles(24, 17)


def floor(aspect):
    x, y = (np.sinh(each.ravel()) for each in np.mgrid[-4:4:96j, -4:4:96j])
    shadows = [1 - 0.93 * np.exp(-((np.hypot(x - a, y + b) / r) ** 4)) for a, b, r, _ in FLOWERS]
    grey = 0.8 * np.prod(shadows, axis=0)
    vertices = np.c_[x, y, 0 * x - 0.01, grey, grey, grey, x / aspect, -y]
    return vertices, np.array([[0, 1, 1, 1, 1]]), triangles(96, 96)


def tile():
    x, y = np.abs(np.mgrid[-1:1:512j, -1:1:512j])
    rose = np.hypot(x, y) / (0.42 + 0.2 * abs(np.cos(4 * np.arctan2(y, x))))
    corner = np.hypot(1 - x, 1 - y)
    pixels = np.full((512, 512, 4), (232, 228, 214, 255), np.uint8)
    for where, glaze in [
        ((rose < 1) | (abs(corner - 0.5) < 0.09), (28, 74, 140)),
        ((abs(rose - 1.13) < 0.025) | (abs(corner - 0.66) < 0.012), (28, 74, 140)),
        ((rose < 0.62) | (corner < 0.33), (96, 168, 184)),
        ((rose < 0.28) | (2 - x - y < 0.24), (236, 178, 72)),
        (np.maximum(x, y) > 0.985, (120, 116, 110)),
    ]:
        pixels[where, :3] = glaze
    return pixels


def veins():
    pixels = np.full((1, 75, 4), 255, np.uint8)
    pixels[0, 2::7, :3] = 244, 222, 230
    return pixels
