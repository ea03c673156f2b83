"""Masks as people paint them and programs save them."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._read import read_picture

# Shares of the brightest level.
GREY = (0.1, 0.9)  # between these lies most of a photograph, and little of a mask
DARK = 0.35  # a coloured background is at most this bright; viridis's purple is 0.33
LEAST_BACKGROUND = 0.01  # of the pixels; fewer that are darker still are a JPEG's ripples
LEAST_FLAT = 0.2  # of a label's pixels lie inside it; a square of 4 × 4 has a quarter
MAX_LABEL = 31  # whole numbers that go no higher look black, so they are labels however thin


def read_mask(path: str | os.PathLike[str]) -> NDArray[np.bool_]:
    """Read a mask: True where the file is white, coloured or labelled, and False on its black.

    So 0 and 1, 0 and 255, a number for each object, and red on black all mean the same. A soft
    edge, or a JPEG's, is cut at half the brightest level. Transparent pixels are False.

    Raises
    ------
    ValueError
        It looks like a photograph; or either part could be the one that counts, as with red on
        white, or a mask that is drawn in transparency alone.
    """
    picture = read_picture(path)
    pixels = picture.pixels
    level = pixels
    if pixels.ndim == 3:
        level = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    if picture.opaque is not None:
        shown = level[picture.opaque]
        if not shown.any() or (pixels == pixels[0, 0]).all():
            raise ValueError(f"the mask {path} is drawn in transparency: save it as white on black")
        level = level * picture.opaque
    brightest = max(level.max(), 0)
    if not np.isfinite(brightest):
        raise ValueError(f"the mask {path} holds NaN or infinity")
    mask: NDArray[np.bool_] = level > (brightest / 2 if level.dtype.kind == "f" else brightest // 2)
    sample = level[::4, ::4]
    is_grey = (sample > GREY[0] * brightest) & (sample < GREY[1] * brightest)
    if not is_grey.any() and np.count_nonzero(level) == np.count_nonzero(mask) < mask.size:
        return mask

    flat = _is_flat(level)
    is_numbered = level.dtype.kind != "f" and brightest <= MAX_LABEL
    if np.mean(is_grey & ~flat[::4, ::4]) > 0.5 and not is_numbered:
        raise ValueError(f"{path} is mostly grey, like a photograph: a mask is white on black")
    background = np.quantile(sample, LEAST_BACKGROUND, method="lower")
    is_coloured = pixels.ndim == 3 and np.ptp(pixels[::4, ::4], axis=2).max() > GREY[0] * brightest
    is_plain = np.ptp(pixels[::4, ::4], axis=(0, 1)).max() <= GREY[0] * brightest
    if level.min() > 0 and background > (DARK if is_coloured else 0.5) * brightest and not is_plain:
        raise ValueError(
            f"the mask {path} has no black, so either colour could be the one that counts:"
            " save it as white on black"
        )
    dim = (level > max(level.min(), 0)) & ~mask
    return mask | dim if is_numbered or _are_labels(level[dim], flat[dim]) else mask


def _are_labels(levels: NDArray[Any], flat: NDArray[np.bool_]) -> bool:
    """Most labels fill areas, while most levels of a soft edge or a JPEG's ripples do not."""
    _, kinds, counts = np.unique(levels, return_inverse=True, return_counts=True)
    filling = np.bincount(kinds, flat) > LEAST_FLAT * counts
    return 2 * int(filling.sum()) > len(filling)


def _is_flat(level: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a pixel equals its four neighbours."""
    flat = np.ones(level.shape, bool)
    for view, values in (flat, level), (flat.T, level.T):
        same = values[1:] == values[:-1]
        view[1:] &= same
        view[:-1] &= same
    return flat
