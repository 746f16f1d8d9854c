"""Radiance's .hdr pictures, in which three bytes of colour share a fourth as their exponent."""

from collections.abc import Callable
import re

import numpy as np
from vksteps.assets.texels import encode_srgb

_HEADER = rb"(?s)(.*?)\r?\n\r?\n([-+])([XY]) +(\d{1,9}) +([-+])(?!\3)[XY] +(\d{1,9})\r?\n"


def read_radiance(data: bytes, check_size: Callable[[int, int], None]) -> np.ndarray:
    """Return linear light of shape (height, width, 3), with the top row first."""
    if not (header := re.match(_HEADER, data[:65536])):
        raise ValueError("its header is damaged")
    if b"FORMAT=32-bit_rle_xyze" in header[1]:
        raise ValueError("its colours are XYZ; save it as RGB")
    count, length, is_by_rows = int(header[4]), int(header[6]), header[3] == b"Y"
    check_size(*((length, count) if is_by_rows else (count, length)))
    try:
        rgbe = _read_lines(data, header.end(), count, length)
    except (IndexError, ValueError):
        raise ValueError("it is cut off or damaged") from None
    y_sign, x_sign = header.group(2, 5) if is_by_rows else header.group(5, 2)
    rgbe = rgbe if is_by_rows else rgbe.swapaxes(0, 1)
    rgbe = rgbe[:: 1 if y_sign == b"-" else -1, :: 1 if x_sign == b"+" else -1]
    scales = np.ldexp(np.arange(256) > 0, np.arange(256) - 136, dtype=np.float32)
    return np.multiply(rgbe[..., :3], scales[rgbe[..., 3:]], order="C")


def _read_lines(data: bytes, at: int, count: int, length: int) -> np.ndarray:
    """A line is plain pixels, or a marker and then each channel in runs."""
    marker, lines = b"\2\2" + (length % 65536).to_bytes(2), []
    for _ in range(count):
        if not (8 <= length < 32768 and data.startswith(marker, at)):
            lines.append(np.frombuffer(data, np.uint8, 4 * length, at).reshape(length, 4))
            at += 4 * length
            continue
        line, at = bytearray(), at + 4
        while len(line) < 4 * length:
            if (run := data[at]) > 128:
                line += data[at + 1 : at + 2] * (run - 128)
                at += 2
            elif run:
                line += data[at + 1 : at + 1 + run]
                at += 1 + run
            else:
                raise ValueError
        lines.append(np.frombuffer(line, np.uint8).reshape(4, length).T)
    return np.stack(lines)


def develop(light: np.ndarray) -> np.ndarray:
    """Return 8-bit sRGB with alpha. Highlights are eased down to white, and not cut off."""
    brightest = light.max(axis=2, keepdims=True).astype(float)
    lit = brightest[brightest > 0]
    typical = np.exp(np.log(lit).mean()) if lit.size else 1
    exposure = np.clip(typical, 0.02, 0.5) / typical  # for a picture in units of its own
    brightest *= exposure
    white = max(float(brightest.max()), 1)
    eased = light * (exposure * (1 + brightest / white**2) / (1 + brightest))
    return np.dstack([encode_srgb(eased), np.full(light.shape[:2], 255, np.uint8)])
