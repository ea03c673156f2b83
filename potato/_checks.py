"""Checks of the numbers and masks that users pass."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._pictures import check_mask, check_size

MAX_SEED = 2**63 - 1


def check_count(name: str, value: object, least: int, most: int) -> int:
    """Return `value` as an int, if it is a whole number from `least` to `most`."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be an integer from {least} to {most}, got {value!r}")
    return int(value)


def check_plane(mask: ArrayLike, shape: tuple[int, ...] | None = None) -> NDArray[np.bool_]:
    """Return a mask as a bool array of two dimensions, those of `shape` if that is given."""
    array = np.asarray(mask)
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"a mask has the shape (H, W), got {array.shape}")
    check_size(array.shape[0], array.shape[1], "the mask")
    return np.asarray(check_mask(array, shape or array.shape))
