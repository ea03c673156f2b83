"""Checks of the seeds and masks that users pass."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._support.pictures import check_mask, check_size

MAX_SEED = 2**63 - 1


def check_plane(mask: ArrayLike, shape: tuple[int, ...] | None = None) -> NDArray[np.bool_]:
    """Return a mask as a bool array of two dimensions, those of `shape` if that is given."""
    array = np.asarray(mask)
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"a mask has the shape (H, W), got {array.shape}")
    check_size(array.shape[0], array.shape[1], "the mask")
    return np.asarray(check_mask(array, shape or array.shape))
