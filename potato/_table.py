"""Classifying pixels through a table of all 8-bit colours, filled as colours turn up.

The answer is exactly the perceptron's, and a rig shows so few of the 16 million colours that the
part in use stays in the processor's cache.
"""

from functools import lru_cache

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from houghkit._jit import kernel
from houghkit._threads import parallel

from ._colour import HUE, SKIN_HUE, Bytes, component, component_indices, frozen
from ._iwo import Floats
from ._model import Model

# The paper scales the output to 255 and asks for more than 128: this is that, before the sigmoid.
THRESHOLD = float(np.log(128 / 127))
# Not powers of two, or similar colours would all compete for the same cache sets.
GREEN_STRIDE = 256 + 64
BLUE_STRIDE = 256 * GREEN_STRIDE + 64 * 3
UNKNOWN, OTHER, POTATO = 0, 2, 3  # the lowest bit is the answer
PIXELS_A_THREAD = 200_000

Boxes = NDArray[np.int32]  # rows of top, bottom, left, right


def classify_boxes(rgb: Bytes, model: Model, boxes: Boxes, mask: Bytes) -> None:
    """Set `mask` to the model's answer, 0 or 1, within each of the equally large boxes."""
    if not len(boxes):
        return
    table, indices, neurons = _prepare(model)
    rows = frozen(rgb.reshape(len(rgb), -1))
    top, bottom, left, right = boxes[0].tolist()
    parallel(
        lambda a, b: _look_up(rows, boxes[a:b], table, indices, neurons, model.bias, mask),
        len(boxes),
        grain=PIXELS_A_THREAD // ((bottom - top) * (right - left)),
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


# After a change to `component`, touch this file too: numba's cache watches only this one.
@kernel
def _answer(
    red: int, green: int, blue: int, indices: NDArray[np.int64], neurons: Floats, bias: float
) -> int:
    inputs = len(indices)
    values = np.empty(inputs)
    for k in range(inputs):
        value = component(indices[k], red, green, blue)
        values[k] = (value - SKIN_HUE + 128) % 256 if indices[k] == HUE else value
    total = bias
    for j in range(len(neurons)):
        z = neurons[j, inputs]
        for k in range(inputs):
            z += neurons[j, k] * values[k]
        total += neurons[j, inputs + 1] / (1 + np.exp(-z))
    return POTATO if total > THRESHOLD else OTHER


@kernel
def _look_up(
    rows: Bytes,
    boxes: Boxes,
    table: Bytes,
    indices: NDArray[np.int64],
    neurons: Floats,
    bias: float,
    mask: Bytes,
) -> None:
    for box in range(len(boxes)):
        left, right = uint64(boxes[box, 2]), uint64(boxes[box, 3])
        for y in range(uint64(boxes[box, 0]), uint64(boxes[box, 1])):
            # Unsigned indices spare the test for negative ones. No call or branch in this loop.
            known = OTHER
            for x in range(left, right):
                entry = table[_place(rows, y, x)]
                known &= entry
                mask[y, x] = entry & 1
            if known:
                continue
            for x in range(left, right):
                place = _place(rows, y, x)
                if table[place] == UNKNOWN:
                    at = np.int64(x) * 3
                    red, green = np.int64(rows[y, at]), np.int64(rows[y, at + 1])
                    blue = np.int64(rows[y, at + 2])
                    table[place] = _answer(red, green, blue, indices, neurons, bias)
                mask[y, x] = table[place] & 1


@kernel(inline="always")
def _place(rows: Bytes, y: int, x: int) -> int:
    at = uint64(3) * x
    green, blue = uint64(rows[y, at + uint64(1)]), uint64(rows[y, at + uint64(2)])
    return uint64(rows[y, at]) + green * uint64(GREEN_STRIDE) + blue * uint64(BLUE_STRIDE)
