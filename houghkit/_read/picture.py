"""A picture with what its file says about it."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .._support.pictures import check_size
from .header import Header

MAX_ASPECT = 32.0  # a line-scan camera on a fast belt stays far below it
_OPENCV_TYPES = (np.uint8, np.uint16, np.float32)
# For each EXIF orientation: whether to transpose, and then the steps along y and x.
_TURNS = {
    **{1: (False, 1, 1), 2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1)},
    **{5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1)},
}


@dataclass(frozen=True, eq=False)
class Picture:
    """A picture from `read_picture`.

    Attributes
    ----------
    pixels : (H, W) or (H, W, 3) array
        As from `read_image`.
    opaque : (H, W) bool array or None
        False where the picture is transparent; None if it is nowhere.
    aspect : float
        A pixel's height over its width, from the file's two resolutions.
    orientation : int
        The EXIF orientation that was applied, from 1 (none) to 8.
    captured : str or None
        When it was taken, by its EXIF, in ISO 8601; with a time zone only if the file has one.
    """

    pixels: NDArray[Any]
    opaque: NDArray[np.bool_] | None = None
    aspect: float = 1.0
    orientation: int = 1
    captured: str | None = None

    @property
    def turn(self) -> tuple[bool, int, int]:
        """What made the pixels upright: whether they were transposed, then steps along y and x."""
        return _TURNS[self.orientation]

    @property
    def stretch(self) -> tuple[float, float]:
        """The factors along x and y, one of them 1, that make the pixels square."""
        return max(1 / self.aspect, 1.0), max(self.aspect, 1.0)

    def to_square(self, values: NDArray[Any]) -> NDArray[Any]:
        """Resample an array on this picture's pixels, such as a mask, to square ones."""
        if self.aspect == 1:
            return values
        fx, fy = self.stretch
        if max(fx, fy) > MAX_ASPECT:
            raise ValueError(
                f"the file's resolutions make its pixels {max(fx, fy):g} times as long as wide,"
                f" over the limit of {MAX_ASPECT:g}"
            )
        height, width = round(len(values) * fy), round(values.shape[1] * fx)
        check_size(height, width, "with square pixels the picture")
        if values.dtype == bool:
            return cv2.resize(values * np.uint8(255), None, fx=fx, fy=fy) > 127
        if values.dtype not in _OPENCV_TYPES:
            values = values.astype(np.float64)
        # Given as factors, the scale is exact whatever the rounding of the size.
        return cv2.resize(values, None, fx=fx, fy=fy, interpolation=cv2.INTER_CUBIC)

    def squared(self) -> NDArray[Any]:
        """Return the picture to measure: on square pixels, and masked where it is transparent."""
        pixels = self.to_square(self.pixels)
        if self.opaque is None:
            return pixels
        hidden = ~self.to_square(self.opaque)
        return np.ma.array(pixels, mask=hidden if pixels.ndim == 2 else np.dstack([hidden] * 3))


def make_picture(header: Header) -> Picture:
    """Decode a picture, turn it upright and take off its alpha."""
    samples = header.decode()
    if not header.is_turned:
        samples = upright(samples, header.orientation)
    aspect = 1 / header.aspect if _TURNS[header.orientation][0] else header.aspect
    opaque = None
    if samples.ndim == 3 and samples.shape[2] in (2, 4):
        alpha = np.ascontiguousarray(samples[..., -1])
        # Measured against the most opaque pixel, an unused alpha of zeros hides nothing.
        opaque = alpha > alpha.max() / 2 if alpha.min() < alpha.max() / 2 else None
        is_quick = samples.shape[2] == 4 and samples.dtype in _OPENCV_TYPES
        samples = cv2.cvtColor(samples, cv2.COLOR_RGBA2RGB) if is_quick else samples[..., :-1]
    if samples.ndim == 3 and samples.shape[2] == 1:
        samples = samples[..., 0]
    pixels = np.require(samples, requirements=["C", "W"])
    return Picture(pixels, opaque, aspect, header.orientation, header.captured)


def upright(samples: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF orientation."""
    transposed, down, across = _TURNS[orientation]
    if samples.dtype not in _OPENCV_TYPES:
        return (samples.swapaxes(0, 1) if transposed else samples)[::down, ::across]
    # NumPy takes many times as long to move three values at a time.
    samples = cv2.transpose(samples) if transposed else samples
    if down == across == 1:
        return samples
    return cv2.flip(samples, -1 if down == across else int(across < 0))
