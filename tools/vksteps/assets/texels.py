"""Arithmetic on arrays of texels: sRGB, and the mip levels that a blit would get wrong."""

from collections.abc import Sequence

import numpy as np


def to_light(srgb: np.ndarray) -> np.ndarray:
    """Decode sRGB values that run from 0 to 1."""
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


_SHARES = np.linspace(0, 1, 256, dtype=np.float32)
_LIGHTS = to_light(_SHARES)


def decode_srgb(data: np.ndarray) -> np.ndarray:
    return _LIGHTS[data]


def encode_srgb(light: np.ndarray) -> np.ndarray:
    light = light.clip(0, 1)
    return _to_bytes(np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055))


def _to_bytes(shares: np.ndarray) -> np.ndarray:
    return (255 * shares + 0.5).astype(np.uint8)


def with_alpha(pixels: np.ndarray, alpha: np.ndarray | int) -> np.ndarray:
    if (pixels[..., 3] != alpha).any():
        pixels = pixels.copy()
        pixels[..., 3] = alpha
    return pixels


def resize(pixels: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Stretch to this height and width, by the nearest texel."""
    for axis, (old, new) in enumerate(zip(pixels.shape, shape, strict=False)):
        if old != new:
            pixels = pixels.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return pixels


def make_levels(pixels: np.ndarray, see_through: bool, srgb: bool) -> list[np.ndarray]:
    is_weighted = see_through and pixels[..., 3].min() < 255
    shapes = [pixels.shape[:2]]
    while any(side > 1 if is_weighted else side.bit_count() > 1 for side in shapes[-1]):
        shapes.append(tuple(max(side // 2, 1) for side in shapes[-1]))
    if len(shapes) == 1:
        return [pixels]
    levels = [pixels, *(np.empty((*shape, 4), np.uint8) for shape in shapes[1:])]
    table, encode = (_LIGHTS, encode_srgb) if srgb else (_SHARES, _to_bytes)
    alphas = [_SHARES[pixels[..., 3]]]
    for level in levels[1:]:
        alphas.append(_halve(alphas[-1]))
        level[..., 3] = _to_bytes(alphas[-1])
    for channel in range(3):  # one at a time, to save memory
        plane = table[pixels[..., channel]]
        if is_weighted:
            plane *= alphas[0]
        for level, alpha in zip(levels[1:], alphas[1:], strict=True):
            plane = _halve(plane)
            level[..., channel] = encode(plane / np.maximum(alpha, 1e-30) if is_weighted else plane)
    if is_weighted:
        levels[0] = pixels.copy()
        for number in reversed(range(len(levels) - 1)):
            _fill_holes(levels[number], alphas[number], levels[number + 1])
    return levels


def _halve(plane: np.ndarray) -> np.ndarray:
    """Each new texel is the mean of the area that it covers: along an odd side, parts of three."""
    for _ in range(2):
        old, new = len(plane), len(plane) // 2
        if old % 2 == 0:
            plane = (plane[::2] + plane[1::2]) / 2
        elif new:
            place = np.arange(new, dtype=np.float32)[:, None]
            plane = (
                plane[:-1:2] * (new - place) + plane[1::2] * new + plane[2::2] * (place + 1)
            ) / old
        plane = plane.T
    return plane


def _fill_holes(level: np.ndarray, alpha: np.ndarray, smaller: np.ndarray) -> None:
    """Give each clear texel the colour of a neighbour, since the sampler mixes the two."""
    is_hole = alpha == 0
    whole = level.view(np.uint32)[..., 0]
    np.copyto(whole, resize(smaller.view(np.uint32)[..., 0], whole.shape), where=is_hole)
    is_known = ~is_hole
    for axis in 0, 1:  # in turn, so that the corners are reached as well
        before = is_known.copy()
        for shift in 1, -1:
            is_next = np.roll(before, shift, axis) & ~is_known
            np.copyto(whole, np.roll(whole, shift, axis), where=is_next)
            is_known |= is_next
    level[..., 3] *= ~is_hole
