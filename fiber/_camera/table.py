"""The one mapping from a picture's pixels to the table. A frame, a camera file or a board gives it.

On the table, x runs along the part's 0° and y along its 90°.
"""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .lens import Lens, Points

TRIALS = 24  # refits on jittered corners; they give a fit's error to a seventh
LEAST_JITTER = 0.03  # pixels; no corner is found more precisely


class Unplaced(ValueError):
    """A picture that cannot be mapped to the table. `reason` is its row's code."""

    def __init__(self, message: str, reason: str = "no_board") -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True, eq=False)
class Table:
    """Where the table lies in a picture."""

    homography: Points  # from ideal pixels, which without a lens are the picture's
    lens: Lens | None = None
    is_metric: bool = False  # the table's unit is the millimetre
    sheet: Points | None = None  # the outline, on the table, of a board that lies in the picture
    residual: float = 0.0  # the root mean square, in pixels, by which the fit misses the corners
    trials: tuple[Points, ...] = ()  # other homographies that fit the corners as well

    def ideal(self, pixels: Points) -> Points:
        """The pixels, (..., 2), without the lens's distortion."""
        return self.lens.undistort(pixels) if self.lens else pixels

    def angle_error(self, pixel: Points, angle: float) -> float:
        """One sigma, in degrees, that the fit leaves to a direction on the table at a pixel."""
        if not self.trials:
            return 0.0
        direction = np.exp(1j * np.radians(angle))
        place = project(self.homography, self.ideal(pixel))
        ends = place + np.outer([0, 1e-3], [direction.real, direction.imag])
        seen = project(np.linalg.inv(self.homography), ends)
        steps = np.array([np.diff(project(trial, seen), axis=0)[0] for trial in self.trials])
        return float(np.sqrt(np.mean(np.angle(steps @ [1, 1j] / direction, deg=True) ** 2)))


def table_of_frame(corners: ArrayLike, size: tuple[float, ...]) -> Table:
    """The table on which a rectangle of this size has these pixel corners."""
    aspect = size[1] / size[0]
    rectangle = np.array([[0, 0], [1, 0], [1, aspect], [0, aspect]], np.float32)
    pixels = np.reshape(corners, (4, 2)).astype(np.float32)
    homography = np.asarray(cv2.getPerspectiveTransform(pixels, rectangle), np.float64)
    return Table(_facing(homography, pixels))


def fit_table(pixels: Points, places: Points, lens: Lens | None) -> Table:
    """The table on which the corners at these pixels lie at these places."""
    ideal = lens.undistort(pixels) if lens else pixels
    table = Table(_fit(ideal, places, lens), lens)
    misses = project(np.linalg.inv(table.homography), places) - ideal
    residual = float(np.sqrt(np.square(misses).sum(axis=1).mean()))
    jitter = np.random.default_rng(0).normal(0, max(residual, LEAST_JITTER), (TRIALS, *ideal.shape))
    trials = tuple(_fit(ideal + own, places, lens) for own in jitter)
    return replace(table, residual=residual, trials=trials)


def _fit(ideal: Points, places: Points, lens: Lens | None) -> Points:
    """A known lens leaves six unknowns of a homography's eight, which hold farther from a board."""
    if lens is None:
        homography = cv2.findHomography(places, ideal)[0]
    else:
        points = np.column_stack([places, np.zeros(len(places))])
        _, turn, offset = cv2.solvePnP(points, ideal, lens.matrix, np.zeros(5))
        homography = lens.matrix @ np.column_stack([cv2.Rodrigues(turn)[0][:, :2], offset])
    return _facing(np.linalg.inv(homography), ideal)


def _facing(homography: NDArray[Any], on_table: NDArray[Any]) -> Points:
    """Choose the sign so that the last row is positive on this side of the horizon."""
    return homography * np.sign(homography[2] @ [*np.mean(on_table, axis=0), 1])


def shift(x: float, y: float) -> Points:
    """The homography that moves by (x, y)."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def project(homography: NDArray[Any], points: Points) -> Points:
    """Apply a homography to points, (..., 2)."""
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]
