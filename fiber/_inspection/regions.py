"""Sets of the map's cells, and their shapes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.bool_]

LEAST_CELLS = 6  # of any region; the map resolves no less


@dataclass(frozen=True, eq=False)
class Region:
    """Cells, and the direction of their fibres in the view: NaN if that is not known."""

    cells: Cells
    angle: float = math.nan
    sigma: float = math.nan

    def middle(self) -> tuple[float, float]:
        """The column and the row of the cell nearest to its centroid."""
        places = np.argwhere(self.cells)
        row, column = places[np.square(places - places.mean(axis=0)).sum(axis=1).argmin()]
        return float(column), float(row)

    def sides(self) -> tuple[float, float]:
        """The width and the length of the smallest rectangle around it, in cells."""
        width, length = sorted(cv2.minAreaRect(np.argwhere(self.cells).astype(np.float32))[1])
        return width + 1, length + 1


def components(cells: Cells, least: float) -> list[Cells]:
    """The connected regions of at least `least` cells, largest first."""
    least = max(least, LEAST_CELLS)
    if np.count_nonzero(cells) < least:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8), connectivity=4)
    sizes = stats[1:, cv2.CC_STAT_AREA]
    return [labels == 1 + i for i in np.argsort(-sizes, kind="stable") if sizes[i] >= least]


def grown(cells: Cells, steps: int = 1) -> Cells:
    """The cells and their neighbours, up to so many steps away."""
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * steps + 1,) * 2, np.uint8)).view(bool)


def opened(cells: Cells, side: int) -> Cells:
    """The cells that lie in a full square of `side` cells."""
    square = np.ones((side, side), np.uint8)
    eroded = cv2.erode(cells.view(np.uint8), square, borderValue=0)
    return cv2.dilate(eroded, square, anchor=((side - 1) // 2,) * 2).view(bool)
