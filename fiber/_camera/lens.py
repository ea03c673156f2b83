"""A lens in OpenCV's model: between a picture's pixels and those of an ideal pinhole camera."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-4)  # steps, pixels
# OpenCV 5 has merged the two.
_undistort_points: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


@dataclass(frozen=True)
class Lens:
    """Sizes are in pixels, along x and y. `distortion` is k₁, k₂, p₁, p₂, k₃."""

    size: tuple[int, ...]
    focal: tuple[float, ...]
    center: tuple[float, ...]
    distortion: tuple[float, ...]

    @property
    def matrix(self) -> Points:
        (fx, fy), (cx, cy) = self.focal, self.center
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def turned(self, turn: tuple[bool, int, int]) -> "Lens":
        """The same lens, in a picture that has been turned as `houghkit.Picture.turn` says."""
        transposed, down, across = turn
        order = slice(None, None, -1 if transposed else 1)
        k1, k2, *tangential, k3 = self.distortion
        (p1, p2), size = tangential[order], self.size[order]
        axes = zip(self.center[order], size, (across, down), strict=True)
        center = tuple(c if step > 0 else side - 1 - c for c, side, step in axes)
        return Lens(size, self.focal[order], center, (k1, k2, p1 * down, p2 * across, k3))

    def undistort(self, pixels: Points) -> Points:
        """Where an ideal camera would show these pixels, (..., 2)."""
        flat = np.ascontiguousarray(pixels, np.float64).reshape(-1, 1, 2)
        ideal = _undistort_points(
            flat, self.matrix, np.array(self.distortion), R=None, P=self.matrix,
            criteria=_UNTIL_EXACT,
        )  # fmt: skip
        return ideal.reshape(pixels.shape)

    def distort(self, ideal: Points) -> Points:
        """The inverse of `undistort`."""
        rays = np.ones((ideal.size // 2, 3))
        rays[:, :2] = (ideal.reshape(-1, 2) - self.center) / self.focal
        still = np.zeros(3)
        pixels, _ = cv2.projectPoints(rays, still, still, self.matrix, np.array(self.distortion))
        return np.asarray(pixels, np.float64).reshape(ideal.shape)
