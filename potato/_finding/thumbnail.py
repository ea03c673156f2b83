"""Objects are found on a thumbnail, and only their outlines are traced on the whole picture."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from .._paper.colour import Bytes, frozen
from .._paper.table import Boxes

CELLS = 70_000  # a hundred tubers are still 20 cells across each
SQUARE = np.ones((3, 3), np.uint8)
REACH = 1.6  # an outline's two colours are read this many cells to each side of it
RAMP = 2.7  # cells over which the blurred mask rises from 0 to 1
COLOUR_SAY = 0.8  # against the thumbnail's outline, at a clear edge
FAINT_EDGE = 20.0  # grey levels at which colour has half that say
BOXES_A_THREAD = 2000


def shrink(picture: Bytes) -> Bytes:
    """Return the thumbnail. A cell is the mean of the four pixels at its centre."""
    height, width = picture.shape[:2]
    scale = min(np.sqrt(CELLS / (height * width)), 1)
    return cv2.resize(picture, (max(round(width * scale), 1), max(round(height * scale), 1)))


def enlarge(small: Bytes, shape: tuple[int, ...]) -> Bytes:
    """Return a thumbnail's mask at full size."""
    wide = cv2.resize(small, (shape[1], len(small)), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.repeat(wide, np.diff(_starts(len(small), shape[0])), axis=0)


def outline_boxes(small: Bytes, shape: tuple[int, ...]) -> Boxes:
    """Return the full-size boxes of the cells on a mask's outline, joined along each row."""
    rows, columns = map(_starts, small.shape, shape)
    outline = cv2.copyMakeBorder(_outline(small), 0, 0, 1, 1, cv2.BORDER_CONSTANT)
    y, x = np.divmod(np.flatnonzero(outline[:, 1:] != outline[:, :-1]), len(columns))
    sides = [rows[y[::2]], rows[y[::2] + 1], columns[x[::2]], columns[x[1::2]]]
    return np.stack(sides, axis=1, dtype=np.int32)


def _starts(cells: int, side: int) -> NDArray[Any]:
    return (np.arange(cells + 1) * side + cells // 2) // cells


def _outline(small: Bytes) -> Bytes:
    return cv2.morphologyEx(small, cv2.MORPH_GRADIENT, SQUARE)


def trace(rgb: Bytes, thumbnail: Bytes, small: Bytes, mask: Bytes) -> None:
    """Along the outline, set each pixel of `mask` to the side of it that the pixel resembles."""
    rows, columns = map(_starts, small.shape, mask.shape)
    outline = cv2.findNonZero(_outline(small))
    cells = np.asarray([] if outline is None else outline, np.int32).reshape(-1, 2)
    x, y = cells.T
    boxes = np.stack([rows[y], rows[y + 1], columns[x], columns[x + 1]], axis=1, dtype=np.int32)
    soft = cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0)
    picture = frozen(rgb)
    parallel(
        lambda a, b: _trace(picture, thumbnail, soft, cells[a:b], boxes[a:b], mask),
        len(boxes),
        grain=BOXES_A_THREAD,
    )


@kernel(fastmath=True)
def _trace(
    rgb: Bytes,
    thumbnail: Bytes,
    soft: NDArray[np.float32],
    cells: NDArray[Any],
    boxes: Boxes,
    mask: Bytes,
) -> None:
    """A pixel's vote is linear in its colour and in its place across the thumbnail's outline."""
    last_y, last_x = soft.shape[0] - 1, soft.shape[1] - 1
    way = np.empty(3)
    for i in range(len(cells)):
        x, y = cells[i, 0], cells[i, 1]
        slope_x = (soft[y, min(x + 1, last_x)] - soft[y, max(x - 1, 0)]) / 2
        slope_y = (soft[min(y + 1, last_y), x] - soft[max(y - 1, 0), x]) / 2
        slope = np.sqrt(slope_x**2 + slope_y**2) + 1e-6
        outline = (0.5 - soft[y, x]) * RAMP  # cells from here, inwards
        inwards, outwards = (outline + REACH) / slope, (outline - REACH) / slope
        inner_x = min(max(int(x + 0.5 + inwards * slope_x), 0), last_x)
        inner_y = min(max(int(y + 0.5 + inwards * slope_y), 0), last_y)
        outer_x = min(max(int(x + 0.5 + outwards * slope_x), 0), last_x)
        outer_y = min(max(int(y + 0.5 + outwards * slope_y), 0), last_y)
        contrast, middle = FAINT_EDGE**2, 0.0
        for c in range(3):
            inner = np.float64(thumbnail[inner_y, inner_x, c])
            outer = np.float64(thumbnail[outer_y, outer_x, c])
            way[c] = inner - outer
            contrast += way[c] ** 2
            middle += way[c] * (inner + outer) / 2
        say = COLOUR_SAY / contrast
        red, green, blue = say * way[0], say * way[1], say * way[2]
        top, bottom, left, right = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        slope_x, slope_y = slope_x / (right - left), slope_y / (bottom - top)
        base = soft[y, x] - 0.5 - say * middle
        base -= slope_x * (left + right - 1) / 2 + slope_y * (top + bottom - 1) / 2
        for row in range(top, bottom):
            for column in range(left, right):
                vote = red * rgb[row, column, 0] + green * rgb[row, column, 1]
                vote += blue * rgb[row, column, 2] + slope_x * column + slope_y * row
                mask[row, column] = vote + base > 0
