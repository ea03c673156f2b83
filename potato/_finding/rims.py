"""With a trained model, each pixel on a thumbnail's outlines gets that model's answer."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .._morphology import clean
from .._paper.colour import Bytes
from .._paper.model import Model
from .._paper.table import Boxes, classify_boxes

SQUARE_CELL = 12  # pixels; with smaller cells a 5 × 5 square would weld touching tubers
SPECK_CELLS = 4  # holes and islands up to this size come from the pixels, not from the thumbnail


def classify_rims(picture: Bytes, small: Bytes, model: Model) -> NDArray[np.bool_]:
    """Return a thumbnail's mask at full size."""
    mask, cell = _enlarge(small, picture.shape), picture.size / 3 / small.size
    classify_boxes(picture, model, _outline_boxes(small, mask.shape), mask)
    return clean(mask, speck=int(SPECK_CELLS * cell), square=cell >= SQUARE_CELL)


def _enlarge(small: Bytes, shape: tuple[int, ...]) -> Bytes:
    wide = cv2.resize(small, (shape[1], len(small)), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.repeat(wide, np.diff(_starts(len(small), shape[0])), axis=0)


def _outline_boxes(small: Bytes, shape: tuple[int, ...]) -> Boxes:
    """Return the full-size boxes of the cells on a mask's outline, joined along each row."""
    rows, columns = map(_starts, small.shape, shape)
    outline = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    outline = cv2.copyMakeBorder(outline, 0, 0, 1, 1, cv2.BORDER_CONSTANT)
    y, x = np.divmod(np.flatnonzero(outline[:, 1:] != outline[:, :-1]), len(columns))
    sides = [rows[y[::2]], rows[y[::2] + 1], columns[x[::2]], columns[x[1::2]]]
    return np.stack(sides, axis=1, dtype=np.int32)


def _starts(cells: int, side: int) -> NDArray[Any]:
    return (np.arange(cells + 1) * side + cells // 2) // cells
