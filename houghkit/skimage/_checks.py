"""Checks of the arguments that the drop-ins share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._support.pictures import check_size


def check_image(image: ArrayLike) -> NDArray[Any]:
    """Return `image` as a 2-D array of real numbers, which may be empty."""
    picture = np.asarray(image)
    if picture.ndim != 2 or picture.dtype.kind not in "buif":
        raise ValueError(
            f"the image must be 2D and hold real numbers, got {picture.dtype} in {picture.shape}"
        )
    check_size(*picture.shape)
    return picture


def check_axis(name: str, values: ArrayLike) -> NDArray[np.float64]:
    """Return angles or distances as a 1-D float64 array."""
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "uif" or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a 1D array of finite numbers")
    return array.astype(np.float64, copy=False)
