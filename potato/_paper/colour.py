"""8-bit RGB, the paper's ten colour components, and their spreads."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._support.pictures import check_picture

from .kernels import COMPONENTS, HUE, Bytes, convert

MAX_COMPONENTS = 3


def to_rgb8(image: ArrayLike) -> Bytes:
    """Return a picture as C-contiguous 8-bit RGB. It may be `image` itself: do not change it."""
    array = np.asarray(image)
    picture = check_picture(array)
    if picture.ndim == 2:
        raise ValueError("the picture is grey: potatoes are found by their colour, so it needs RGB")
    # NumPy is slow to copy three values at a time, as RGBA and a flipped BGR would have it do.
    if array.dtype == np.uint8 and array.shape[2] == 4 and array.flags.c_contiguous:
        return cv2.cvtColor(array, cv2.COLOR_RGBA2RGB)
    if picture.strides[2] < 0:
        return cv2.cvtColor(to_rgb8(picture[..., ::-1]), cv2.COLOR_BGR2RGB)
    return np.ascontiguousarray(picture) if picture.dtype == np.uint8 else _to_bytes(picture)


def _to_bytes(values: NDArray[Any]) -> Bytes:
    lowest, highest = float(values.min()), float(values.max())
    if not np.isfinite(highest - lowest):
        raise ValueError("the picture holds NaN or infinity")
    # White is the first usual one that fits. Processed floats may overshoot it a little.
    whites: list[tuple[float, float]]
    whites = [(2, 1), (384, 255)] if values.dtype.kind in "fb" else [(255, 255)]
    whites += [(white, white) for white in (2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1, highest)]
    gain = 255 / next(white for limit, white in whites if highest <= limit)
    if values.dtype not in (np.uint16, np.float32, np.float64):
        values = values.astype(np.float64 if values.itemsize > 4 else np.float32)
    return cv2.convertScaleAbs(np.maximum(values, 0) if lowest < 0 else values, alpha=gain)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view, so that writable and read-only input share one compiled kernel."""
    view = array.view()
    view.flags.writeable = False
    return view


def component_indices(names: str | Iterable[str]) -> list[int]:
    """Look up one to three components, named in any letter case, in a list or with commas."""
    given = names.replace(",", " ").split() if isinstance(names, str) else list(names)
    known = [name.lower() for name in COMPONENTS]
    for name in given:
        if not isinstance(name, str) or name.lower() not in known:
            raise ValueError(f"unknown component {name!r}: choose from {', '.join(COMPONENTS)}")
    indices = [known.index(name.lower()) for name in given]
    if not 1 <= len(set(indices)) == len(indices) <= MAX_COMPONENTS:
        raise ValueError(f"give 1 to {MAX_COMPONENTS} different components, got {given}")
    return indices


def components(rgb: ArrayLike) -> Bytes:
    """Convert colours to the paper's vector X = [R, G, B, Y, Cb, Cr, H, S, V, I] (Eq. 1).

    Parameters
    ----------
    rgb : (H, W, 3) or (N, 3) array

    Returns
    -------
    (H, W, 10) or (N, 10) uint8 array
        All on one scale, 0 to 255. YCbCr is JPEG's; H, S and V are the hexcone's, with 256 steps
        to the turn of hue; I is the mean of R, G and B.

    Examples
    --------
    >>> components([[190, 150, 95]]).tolist()
    [[190, 150, 95, 156, 94, 152, 25, 128, 190, 145]]
    """
    colours = np.asarray(rgb)
    listed = colours.ndim == 2 and colours.shape[1] == 3
    pixels = to_rgb8(colours[:, None] if listed else colours).reshape(-1, 3)
    result = np.empty((len(pixels), len(COMPONENTS)), np.uint8)
    convert(frozen(pixels), result)
    return result.reshape(*colours.shape[:-1], -1)


def spreads(rgb: ArrayLike) -> dict[str, float]:
    """Return each component's standard deviation over the given potato pixels (Table 1).

    Hue's is taken around its circular mean, so that skin on both sides of pure red counts as close.
    """
    values = components(rgb).reshape(-1, len(COMPONENTS)).astype(np.float64)
    mean_hue = np.angle(np.exp(2j * np.pi / 256 * values[:, HUE]).sum()) * 128 / np.pi
    values[:, HUE] = (values[:, HUE] - mean_hue + 128) % 256
    return dict(zip(COMPONENTS, values.std(axis=0).tolist(), strict=True))
