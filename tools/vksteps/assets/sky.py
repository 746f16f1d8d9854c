"""A panorama of all the light round a place, parted into a sun and the rest."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
import sys

import numpy as np
from vksteps.assets.pictures import load_light

HEIGHTS = 256, 512, 1024
SUN_DEGREES = 5  # the sun is looked for this far round the brightest texel
SUN_CONTRAST = 10  # and is whatever outshines the sky's mean by this much
BRIGHTEST = float(np.finfo(np.float16).max)


@dataclass
class Sky:
    pixels: np.ndarray  # float16 of shape (height, 2 * height, 4), with the sun dimmed
    to_sun: np.ndarray  # never straight up or down
    sunlight: np.ndarray  # what falls on a surface that faces the sun; 0 if there is none

    def __str__(self) -> str:
        height, width, _ = self.pixels.shape
        return f"Sky: {width}x{height}, with sunlight of {self.sunlight.round(1).tolist()}"


def load_sky(path: Path) -> Sky:
    """Read an equirectangular picture, of any size. One that is unusable raises PictureError."""
    light = load_light(path, 32768)
    rows, columns, _ = light.shape
    if abs(columns / rows - 2) > 0.1:
        print(f"Notice: {path} is stretched, as a sky is twice as wide as high.", file=sys.stderr)
    height = next((each for each in HEIGHTS if each >= rows), HEIGHTS[-1])
    planes = (_resize(_resize(light[..., i], height).T, 2 * height).T for i in range(3))
    return split_sun(np.dstack(list(planes)))


def _resize(plane: np.ndarray, rows: int) -> np.ndarray:
    """Each new row is the exact mean of what it covers, or a small sun would gain or lose light."""
    edges = np.linspace(0, len(plane), rows + 1)
    cut = np.minimum(edges.astype(int), len(plane) - 1)  # the row in which each edge lies
    whole = np.array([plane[a:b].sum(axis=0, dtype=float) for a, b in pairwise(cut)])
    parts = np.diff(plane[cut] * (edges - cut)[:, None], axis=0)
    return ((whole + parts).clip(0) * (rows / len(plane))).astype(np.float32)


def find_directions(height: int) -> np.ndarray:
    """Return the direction of each texel. The top row is up, and the middle column is +x."""
    down = (np.arange(height, dtype=np.float32)[:, None] + 0.5) * np.pi / height
    around = (np.arange(2 * height, dtype=np.float32) + 0.5) * np.pi / height - np.pi
    x, z = np.sin(down) * np.cos(around), np.sin(down) * np.sin(around)
    return np.dstack([x, np.broadcast_to(np.cos(down), x.shape), z])


def split_sun(light: np.ndarray) -> Sky:
    height = len(light)
    directions, brightness = find_directions(height), light @ np.full(3, 1 / 3, np.float32)
    areas = np.hypot(directions[..., 0], directions[..., 2]) * (np.pi / height) ** 2
    brightest = directions.reshape(-1, 3)[brightness.argmax()]
    near = directions @ brightest > np.cos(np.radians(SUN_DEGREES))
    ceiling = SUN_CONTRAST * np.average(brightness[~near], weights=areas[~near])
    sun = near & (brightness > ceiling)
    kept = light[sun] * (ceiling / brightness[sun, None])
    beams = (light[sun] - kept).astype(float) * areas[sun, None]
    to_sun = beams.sum(axis=1) @ directions[sun] if sun.any() else brightest.astype(float)
    if np.hypot(*to_sun[::2]) < 1e-4 * abs(to_sun[1]):  # a lamp needs a "right" to look from
        to_sun[0] = 1e-3 * to_sun[1]
    pixels = np.ones((height, 2 * height, 4), np.float16)
    pixels[..., :3] = np.minimum(light, BRIGHTEST)
    pixels[sun, :3] = np.minimum(kept, BRIGHTEST)
    return Sky(pixels, to_sun / np.linalg.norm(to_sun), beams.sum(axis=0))
