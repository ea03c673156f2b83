"""Any picture as float32 grey whose squares and sums neither overflow nor lose their detail."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .pictures import check_masked, to_grey
from .threads import parallel

MIN_SIDE = 8
_BLOCK_PIXELS = 1 << 15  # a block's floats stay in the L2 cache
_GRAIN_PIXELS = 1 << 19  # worth waking a thread


def moderate_grey(
    image: ArrayLike, mask: ArrayLike | None
) -> tuple[NDArray[np.float32], NDArray[np.bool_] | None, float]:
    """Check a picture and its mask; return finite grey, the mask, and the unit of grey.

    The unit is the picture's own grey levels for each level returned, and 0 if the picture is
    constant under the mask. The grey picture may be `image` itself.
    """
    picture, mask = check_masked(image, mask)
    if mask is not None and not mask.any():
        raise ValueError("the mask is empty: it must be True (white) where pixels count")
    if mask is not None and mask.all():
        mask = None
    # float32 holds narrow integers exactly; wider values might lose their detail to an offset.
    is_exact = picture.dtype.itemsize <= 2 or picture.dtype == np.float32
    with np.errstate(invalid="ignore", over="ignore"):
        grey = to_grey(picture, np.float32 if is_exact else np.float64)
    if mask is not None:
        grey = np.where(mask, grey, grey.flat[mask.argmax()])
    grain = 1 + _GRAIN_PIXELS // grey.shape[1]
    ends = parallel(lambda start, stop: _ends(grey[start:stop]), len(grey), grain)
    low, high = _ends(np.array(ends))
    span = high - low
    if not np.isfinite(span):
        raise ValueError("the picture holds NaN or infinity: leave those pixels out with a mask")
    if span == 0:
        return np.zeros(grey.shape, np.float32), mask, 0.0
    if is_moderate(low, high):
        return to_grey(grey), mask, 1.0
    scaled = np.empty(grey.shape, np.float32)
    rows = 1 + _BLOCK_PIXELS // grey.shape[1]

    def rescale(start: int, stop: int) -> None:
        for top in range(start, stop, rows):
            block = slice(top, min(top + rows, stop))
            scaled[block] = (grey[block] - np.float64(low)) / span

    parallel(rescale, len(grey), grain)
    return scaled, mask, span


def is_moderate(low: float, high: float) -> bool:
    """Say if float32 holds the detail of grey levels in this range, and their squares."""
    return 1e-3 < high - low < 1e5 and abs(low) < 16 * (high - low)


def _ends(values: NDArray[Any]) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def standard_grey(
    image: ArrayLike, mask: ArrayLike | None
) -> tuple[NDArray[np.float32] | None, NDArray[np.bool_] | None]:
    """Check a picture and its mask; return finite float32 grey of a moderate scale, and the mask.

    The grey picture is None if it is too small, or constant under the mask.
    """
    grey, mask, unit = moderate_grey(image, mask)
    return (grey if unit and min(grey.shape) >= MIN_SIDE else None), mask
