"""The printed ChArUco board, and finding it in a picture.

Places on it count in squares from its lower left corner as it is read: x to the right, y up.
"""

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._support.grey import moderate_grey

from .lens import Lens, Points
from .table import Table, Unplaced, fit_table

COLUMNS, ROWS = 9, 6
MARKER = 0.75  # of a square
DEFAULT_SQUARE = 30.0  # millimetres: the board then fills a sheet of A4
MIN_SQUARE, MAX_SQUARE = 2.0, 500.0  # millimetres
PAPER = 0.7  # squares around the board that are not measured: the margin of A4 or Letter
MIN_CORNERS = 12  # of the 40, in three rows and three columns or more
MAX_RESIDUAL = 0.02  # of a square; a flat board's corners fit several times better

_FIRST_SEARCH = 700  # the longer side, in pixels, is halved while it stays above this
_CLEAR_SQUARE = 24  # pixels, from which a larger picture shows no further markers
_WINDOW = 0.09  # of a square, to either side of a corner: the markers begin at 0.125


class Corners(NamedTuple):
    """The inner corners that a picture shows, (N, 2) each."""

    pixels: Points
    places: Points

    def square(self) -> float:
        """The shortest side of a square, in pixels."""
        steps = [np.linalg.norm(own - own[:, None], axis=2) for own in self]
        return float(np.min(steps[0][steps[1] > 0] / steps[1][steps[1] > 0]))


def charuco() -> cv2.aruco.CharucoBoard:
    """The board, in squares."""
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    return cv2.aruco.CharucoBoard((COLUMNS, ROWS), 1.0, MARKER, markers)


def check_square(square: float) -> float:
    """The side of a square, in millimetres."""
    if not isinstance(square, Real) or not MIN_SQUARE <= float(square) <= MAX_SQUARE:
        raise ValueError(
            f"a square's side is {MIN_SQUARE:g} to {MAX_SQUARE:g} millimetres, got {square!r}"
        )
    return float(square)


def find_corners(image: ArrayLike) -> Corners:
    """Find the board, in the smallest copy of the picture that shows it well."""
    levels: list[NDArray[Any]] = [moderate_grey(image, None)[0]]
    while max(levels[-1].shape) >= 2 * _FIRST_SEARCH and min(levels[-1].shape) > 1:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    best = Corners(np.empty((0, 2)), np.empty((0, 2)))
    for level in reversed(range(len(levels))):
        found = _detect(levels[level])
        if len(found.pixels) > len(best.pixels):
            best = Corners((found.pixels + 0.5) * 2**level - 0.5, found.places)
        is_whole = len(best.pixels) == (COLUMNS - 1) * (ROWS - 1)
        if is_whole or (len(found.pixels) > 1 and found.square() >= _CLEAR_SQUARE):
            break
    if not len(best.pixels):
        raise Unplaced("no board was found: lay it in the picture, flat, sharp and free of glare")
    if len(best.pixels) < MIN_CORNERS or min(len(set(own)) for own in best.places.T) < 3:
        raise Unplaced("too little of the board was found: uncover it, or come closer")
    return _refined(levels[0], best)


def table_of_board(corners: Corners, lens: Lens | None, square: float | None) -> Table:
    """The table on which the board lies; in millimetres if the side of a `square` is known."""
    table = fit_table(corners.pixels, corners.places * (square or 1), lens)
    if not table.residual <= max(MAX_RESIDUAL * corners.square(), 0.5):
        cause = "this is not the calibrated lens" if lens else "the lens needs --camera"
        raise Unplaced(
            f"the board's corners miss a plane by {table.residual:.1f} pixels:"
            f" it does not lie flat, or {cause}",
            "bent_board",
        )
    sheet = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (np.array([COLUMNS, ROWS]) + 2 * PAPER)
    return replace(table, is_metric=square is not None, sheet=(sheet - PAPER) * (square or 1))


def _detect(grey: NDArray[Any]) -> Corners:
    board = charuco()
    stretched = cv2.normalize(grey, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(stretched)
    if ids is None or not len(ids):
        return Corners(np.empty((0, 2)), np.empty((0, 2)))
    x, y, _ = np.array(board.getChessboardCorners(), np.float64)[np.ravel(ids)].T
    return Corners(np.array(pixels, np.float64).reshape(-1, 2), np.column_stack([x, ROWS - y]))


def _refined(grey: NDArray[Any], corners: Corners) -> Corners:
    """Find each corner again at full size. Blurring keeps sharp ones from snapping to pixels."""
    reach = max(round(_WINDOW * corners.square()), 2)
    start = np.maximum(corners.pixels.min(axis=0).astype(int) - 4 * reach, 0)
    (left, top), (right, bottom) = start, corners.pixels.max(axis=0).astype(int) + 4 * reach
    smooth = cv2.GaussianBlur(grey[top:bottom, left:right], (0, 0), min(reach / 4, 2))
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
    guesses = (corners.pixels - start).astype(np.float32).reshape(-1, 1, 2)
    found = cv2.cornerSubPix(smooth, guesses, (reach, reach), (-1, -1), until)
    return Corners(np.asarray(found, np.float64).reshape(-1, 2) + start, corners.places)
