"""What a finder makes of a thumbnail. Tracing, measuring and reporting start from this alone."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ._finding.thumbnail import SQUARE
from ._paper.colour import Bytes

SMALLEST_OBJECT = 24  # cells, or 2 % of the picture's width; less is dirt
DIRT, TUBER_SIZED = 0.01, 0.25  # of the median tuber's area: less is always dirt, and more never
FRINGE = 0.25  # of an object's area: less that hangs on it is a sprout, a tip or a strip of shadow
WHOLE_SIDE = 0.9  # of a side of the frame: what runs along more is a rail or a margin


class Guess(NamedTuple):
    """Masks of 0 and 1, of the thumbnail's size."""

    tubers: Bytes
    objects: Bytes  #: all that is not background, tubers included
    unsure: Bytes | None = None  #: those of the tubers that may be none
    refusal: str | None = None  #: why none of this can be trusted

    def doubts(self) -> tuple[Bytes, Bytes]:
        """Return the masks of the objects that are left out, and of the tubers that may be none."""
        near: Bytes = cv2.dilate(self.tubers, SQUARE)
        labels, areas = _label(cv2.morphologyEx(self.objects & (1 - near), cv2.MORPH_OPEN, SQUARE))
        owners, sizes = _label(near)
        least = float(SMALLEST_OBJECT)
        if len(sizes) > 1:
            typical = np.median(sizes[1:])
            least = np.clip(least, DIRT * typical, TUBER_SIZED * typical)
        areas[areas < np.maximum(least, FRINGE * _largest_beside(labels, sizes[owners]))] = 0
        for side in (labels[0], labels[-1], labels[:, 0], labels[:, -1]):
            areas[np.bincount(side, minlength=len(areas)) > WHOLE_SIDE * len(side)] = 0
        tips = self.tubers & (sizes < FRINGE * _largest_beside(owners, areas[labels]))[owners]
        unsure = tips if self.unsure is None else tips | self.unsure
        return (areas > 0)[labels].view(np.uint8), unsure


def _label(mask: Bytes) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Number a mask's objects, and return their areas too; the background's is 0."""
    labels = np.asarray(cv2.connectedComponents(mask)[1], np.intp)
    return labels, np.bincount(labels.ravel(), mask.ravel()).astype(np.float32)


def _largest_beside(labels: NDArray[np.intp], values: NDArray[np.float32]) -> NDArray[np.float32]:
    largest = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(largest, labels.ravel(), cv2.dilate(values, SQUARE).ravel())
    return largest
