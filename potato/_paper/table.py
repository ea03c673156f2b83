"""Classifying pixels through a table of all 8-bit colours, filled as colours turn up.

The answer is exactly the perceptron's, and a rig shows so few of the 16 million colours that the
part in use stays in the processor's cache.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from houghkit._support.threads import parallel

from .colour import Bytes, component_indices, frozen
from .iwo import Floats
from .kernels import BLUE_STRIDE, Boxes, look_up
from .model import Model

PIXELS_A_THREAD = 200_000


def classify_boxes(rgb: Bytes, model: Model, boxes: Boxes, mask: Bytes) -> None:
    """Set `mask` to the model's answer, 0 or 1, within each of the boxes."""
    if not len(boxes):
        return
    table, indices, neurons = _prepare(model)
    rows = frozen(rgb.reshape(len(rgb), -1))
    top, bottom, left, right = boxes[:: len(boxes) // 16 + 1].mean(axis=0).tolist()
    parallel(
        lambda a, b: look_up(rows, boxes[a:b], table, indices, neurons, model.bias, mask),
        len(boxes),
        grain=int(PIXELS_A_THREAD / ((bottom - top) * (right - left))),
    )


def classify_all(rgb: Bytes, model: Model) -> Bytes:
    """Return the model's answer, 0 or 1, for every pixel."""
    height, width = rgb.shape[:2]
    mask = np.empty((height, width), np.uint8)
    boxes = np.full((height, 4), (0, 1, 0, width), np.int32)
    boxes[:, :2] += np.arange(height, dtype=np.int32)[:, None]
    classify_boxes(rgb, model, boxes, mask)
    return mask


@lru_cache(maxsize=4)
def _prepare(model: Model) -> tuple[Bytes, NDArray[np.int64], Floats]:
    # Threads share the table without a lock: they can only write the same answer.
    table = np.zeros(256 * BLUE_STRIDE, np.uint8)
    return table, np.array(component_indices(model.components)), np.array(model.neurons)
