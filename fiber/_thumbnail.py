"""A picture made fit for a page or a figure."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._pictures import check_picture

# Carbon is dark and glare is bright, so the ends of the histogram are given up.
STRETCH_PERCENTILES = (0.5, 99.5)


def thumbnail(image: ArrayLike, longest: int) -> NDArray[np.uint8]:
    """Shrink a picture to at most `longest` pixels a side, and stretch its contrast to 8 bits."""
    picture: NDArray[Any] = check_picture(image)
    if picture.dtype not in (np.uint8, np.uint16):
        picture = np.nan_to_num(picture.astype(np.float64), posinf=0, neginf=0)
    scale = longest / max(picture.shape[:2])
    if scale < 1:
        size = [max(round(length * scale), 1) for length in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    low, high = np.percentile(picture[::3, ::3], STRETCH_PERCENTILES)
    if high == low:
        return np.full(picture.shape, 128, np.uint8)
    return np.clip((picture - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
