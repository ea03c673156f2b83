"""What counts as a picture and a mask, and how colour becomes grey."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .jit import kernel
from .threads import parallel

MAX_PIXELS = 160_000_000
MAX_SIDE = 1 << 20
LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601, as in JPEG and OpenCV
_BLOCK_PIXELS = 1 << 15  # a block's floats stay in the L2 cache


def check_size(height: int, width: int, name: str = "the picture") -> None:
    """Refuse a size over the limits."""
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise ValueError(
            f"{name} has {width} × {height} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels ({MAX_SIDE} a side)"
        )


def check_picture(image: ArrayLike) -> NDArray[Any]:
    """Return `image` as an (H, W) or (H, W, 3) array of real numbers, without copying it."""
    picture = np.asarray(image)
    if picture.dtype.kind not in "buif":
        raise ValueError(f"a picture must be an array of real numbers, got dtype {picture.dtype}")
    if picture.ndim != 2 and (picture.ndim != 3 or picture.shape[2] not in (1, 3, 4)):
        raise ValueError(f"a picture has the shape (H, W) or (H, W, 3 or 4), got {picture.shape}")
    if picture.size == 0:
        raise ValueError(f"the picture is empty: its shape is {picture.shape}")
    check_size(*picture.shape[:2])
    if picture.ndim == 2:
        return picture
    return picture[..., 0] if picture.shape[2] == 1 else picture[..., :3]


def check_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
    """Return `mask` as a C-contiguous bool array for a picture of `shape`; None stays None."""
    if mask is None:
        return None
    array = np.asarray(mask.filled(0) if isinstance(mask, np.ma.MaskedArray) else mask)
    if array.dtype.kind not in "buif":
        raise ValueError(f"a mask must be an array of booleans or numbers, got dtype {array.dtype}")
    if array.shape != tuple(shape[:2]):
        raise ValueError(f"the mask has the shape {array.shape}, but the picture {shape[:2]}")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError("the mask holds NaN")
    return np.require(array, bool, ["C", "W"])


def check_masked(
    image: ArrayLike, mask: ArrayLike | None
) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Check a picture and its mask. What a `numpy.ma` picture masks does not count either."""
    picture = check_picture(image)
    counts = check_mask(mask, picture.shape)
    if np.ma.is_masked(image):
        hidden = check_picture(np.ma.getmaskarray(np.ma.asarray(image)))
        shown = ~(hidden if hidden.ndim == 2 else hidden[..., 0] | hidden[..., 1] | hidden[..., 2])
        counts = np.ascontiguousarray(shown if counts is None else shown & counts)
    return picture, counts


def to_grey(picture: NDArray[Any], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return a checked picture as C-contiguous grey floats on its own scale.

    The result may be `picture` itself, so it must not be changed.
    """
    if picture.ndim == 2 and picture.dtype == dtype and picture.flags.carray:
        return picture
    height, width = picture.shape[:2]
    grey = np.empty((height, width), dtype)
    luma = np.array(LUMA, dtype)
    rows = 1 + _BLOCK_PIXELS // width

    def convert(start: int, stop: int) -> None:
        if picture.ndim == 2:
            grey[start:stop] = picture[start:stop]
            return
        for top in range(start, stop, rows):
            block = slice(top, min(top + rows, stop))
            _weigh(np.array(picture[block], dtype, order="C").ravel(), luma, grey[block].ravel())

    parallel(convert, height, grain=8 * rows)
    return grey


@kernel
def _weigh(rgb: NDArray[Any], luma: NDArray[Any], grey: NDArray[Any]) -> None:
    red, blue = luma[0], luma[2]
    for i in range(grey.size):
        green = rgb[3 * i + 1]
        # Written around green, so that equal channels give exactly their value.
        grey[i] = green + red * (rgb[3 * i] - green) + blue * (rgb[3 * i + 2] - green)
