"""Pixels of any depth and colour as 8-bit grey, such that one scan gives the same pixels however it was stored."""

import numpy as np
from numpy.typing import NDArray

from gumbelscan.core.geometry import Grey

_DEPTHS = (8, 10, 12, 14, 15, 16, 24, 31, 32)


def to_grey(pixels: NDArray, bits: int | None = None) -> Grey:
    """From (rows, columns) or (rows, columns, channels). `bits` is the depth in use, where the file states it."""
    if pixels.ndim == 3:
        pixels = brightest_channel(pixels)
    if pixels.dtype == np.uint8:
        return np.require(pixels, requirements=["C", "W"])
    if pixels.dtype.kind == "f":
        pixels = np.where(np.isfinite(pixels), pixels, 0).astype(np.float64)
    low, high = float(pixels.min()), float(pixels.max())
    if low < 0 or high >= 2**32:  # decibels or signed samples, which have no natural black
        return np.rint((pixels - low) * (255 / (high - low or 1))).astype(np.uint8, order="C")
    if pixels.dtype.kind in "fb":
        pixels = np.rint(pixels * (255.0 if high <= 1 else 1.0)).astype(np.uint32)
    shift = max(bits or _bits_in_use(pixels), 8) - 8
    return np.minimum(pixels >> shift, 255).astype(np.uint8, order="C")


def brightest_channel(colour: NDArray) -> NDArray:
    """A tint scales the channels, so the brightest keeps most of the echo. Luma would darken a blue scan."""
    if colour.shape[2] < 3:  # grey, perhaps with alpha
        return colour[..., 0]
    return np.maximum(np.maximum(colour[..., 0], colour[..., 1]), colour[..., 2])


def _bits_in_use(pixels: NDArray) -> int:
    """The least usual depth that holds the values, unless they are a dark 8-bit scan widened to a greater one."""
    needed = int(pixels.max()).bit_length()
    depths = [depth for depth in _DEPTHS if depth >= needed]
    if needed > 8:
        for depth in reversed([depth for depth in depths[1:] if depth <= 16]):
            top = pixels >> (depth - 8)
            if np.array_equal(top << (depth - 8), pixels) or abs(top * ((2**depth - 1) / 255) - pixels).max() < 1:
                return depth
    return depths[0]
