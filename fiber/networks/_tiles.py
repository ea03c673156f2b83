"""Photographs of any size as the networks see them: square tiles of even contrast."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ._config import TILE

Grey = NDArray[np.float32]
Mask = NDArray[np.bool_]

LIGHT_SIGMA = 4.0  # pixels; slower changes are taken for lighting
CONTRAST_BOX = 31  # pixels over which contrast is evened out
CONTRAST_FLOOR = 0.25  # of the mean contrast, so that a flat patch stays flat
LEAST_ROUGHNESS = 1.3  # clean stripes pass up to a period of a sixth of the tile
SMALLEST_WINDOW = TILE // 2  # enlarging further shows only the interpolation
DISTINCT_SCALES = 1.25  # windows closer in size than this show the same
MAX_ACROSS, MAX_ALONG = 3, 8  # windows of one size, across and along the picture
LEAST_COVER = 0.05  # the share of a window that a mask has to leave


class Window(NamedTuple):
    """A square of a picture. It may reach past the picture's lower and right edges."""

    top: int
    left: int
    side: int


def even_out(grey: Grey, mask: Mask | None = None) -> Grey:
    """Remove the lighting and even out the contrast. Pixels outside `mask` become 0."""
    if mask is not None and not mask.any():
        return np.zeros_like(grey)
    grey = np.subtract(grey, (grey if mask is None else grey[mask]).mean(), dtype=np.float32)
    detail = grey - _light(grey, mask)
    if mask is None:
        contrast, mean = _spread(np.abs(detail)), np.abs(detail).mean()
    else:
        detail *= mask
        contrast = _spread(np.abs(detail)) / _spread(mask.astype(np.float32)).clip(1e-4)
        mean = np.abs(detail[mask]).mean()
    detail /= np.abs(contrast) + np.float32(CONTRAST_FLOOR * mean + 1e-30)
    return detail / np.sqrt(1 + detail * detail / 9)  # a laser line stops at 3


def has_texture(grey: Grey, mask: Mask | None = None) -> bool:
    """Tell whether grey levels go up and down more than their lighting does.

    Rounding turns smooth shading into terraces, which look like fibres once their contrast is
    raised. But terraces only climb as far as the shading does.
    """

    def climb(values: Grey) -> float:
        down, right = np.abs(np.diff(values, axis=0)), np.abs(np.diff(values, axis=1))
        if mask is not None:
            down, right = down[mask[1:] & mask[:-1]], right[mask[:, 1:] & mask[:, :-1]]
        return float(down.sum() + right.sum())

    return climb(grey) > LEAST_ROUGHNESS * climb(_light(grey, mask))


def _light(grey: Grey, mask: Mask | None) -> Grey:
    if mask is None:
        return np.asarray(cv2.GaussianBlur(grey, (0, 0), LIGHT_SIGMA))
    inside = mask.astype(np.float32)
    return _light(grey * inside, None) / (_light(inside, None) + np.float32(1e-12))


def _spread(values: Grey) -> Grey:
    return np.asarray(cv2.stackBlur(values, (CONTRAST_BOX, CONTRAST_BOX)))


def scaled(array: NDArray[np.generic], shape: tuple[int, int]) -> Grey:
    """Return a picture or a mask at another size, as floats."""
    values = np.asarray(array, np.float32)
    if values.shape == shape:
        return values
    method = cv2.INTER_AREA if values.size > math.prod(shape) else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(values, shape[::-1], interpolation=method))


def windows(shape: tuple[int, ...], mask: Mask | None = None) -> list[Window]:
    """Choose the squares to measure: at the picture's scale, doubled, and the largest that fit.

    Fibres show at some scales and not at others. Each size has a bounded number of windows,
    spread evenly over the picture, or over the box around `mask`. Those at the picture's own
    scale come first.
    """
    left, top, width, height = (
        (0, 0, shape[1], shape[0]) if mask is None else cv2.boundingRect(mask.view(np.uint8))
    )
    short = min(height, width)
    sides = [TILE]
    while 2 * sides[-1] * DISTINCT_SCALES < short:
        sides.append(2 * sides[-1])
    if not TILE / DISTINCT_SCALES <= short <= TILE * DISTINCT_SCALES:
        sides.append(max(short, SMALLEST_WINDOW))

    def starts(length: int, side: int) -> list[int]:
        most = min(round(MAX_ACROSS * length / short), MAX_ALONG)
        count = min(math.ceil(length / side - 0.1), most)
        slack = max(length - side, 0)
        return [slack // 2] if count < 2 else [slack * i // (count - 1) for i in range(count)]

    chosen = [
        Window(top + y, left + x, side)
        for side in sides
        for y in starts(height, side)
        for x in starts(width, side)
    ]
    if mask is None:
        return chosen
    cover = [np.count_nonzero(_part(mask, window)) / window.side**2 for window in chosen]
    least = LEAST_COVER * max(cover)
    return [window for window, share in zip(chosen, cover, strict=True) if share > least]


def _part(array: NDArray[Any], window: Window) -> NDArray[Any]:
    top, left, side = window
    return array[top : top + side, left : left + side]


def cut(array: NDArray[np.generic], window: Window) -> Grey:
    """Return a window at the tile's size, with 0 past the edges. A square keeps its angles."""
    part = _part(array, window)
    if part.shape != (window.side, window.side):
        part = np.pad(part, [(0, window.side - length) for length in part.shape])
    return scaled(part, (TILE, TILE))


def view(grey: Grey, mask: Mask | None, window: Window) -> tuple[Grey, Mask | None]:
    """Return a window of a grey picture at the tile's size, and which of its pixels count."""
    if mask is None and _part(grey, window).size == window.side**2:
        return cut(grey, window), None
    # Interpolation mixes in what lies outside the mask, so only untouched pixels count.
    inside = cut(np.broadcast_to(True, grey.shape) if mask is None else mask, window)
    is_whole = np.abs(inside - 1) < 1e-5
    return np.where(is_whole, cut(grey, window), np.float32(0)), is_whole


def tiles(grey: Grey, mask: Mask | None) -> list[Grey]:
    """Return a network's inputs for a picture: those of its windows that show any texture."""
    kept = []
    for window in windows(grey.shape, mask):
        seen = judged = view(grey, mask, window)
        if window.side < TILE:  # enlarging adds ripples of its own
            judged = _part(grey, window), None if mask is None else _part(mask, window)
        if has_texture(*judged):
            kept.append(even_out(*seen))
    return kept
