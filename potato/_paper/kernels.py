"""The kernels on 8-bit colours: the components, and the perceptron's answer through a table.

They share a file because the answer calls `component`, and numba's cache watches one file only.
"""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .iwo import Floats

COMPONENTS = ("R", "G", "B", "Y", "Cb", "Cr", "H", "S", "V", "I")
HUE = COMPONENTS.index("H")
SKIN_HUE = 21  # orange, 30°: a network sees hue as the way round from here
# The paper scales the output to 255 and asks for more than 128: this is that, before the sigmoid.
THRESHOLD = float(np.log(128 / 127))
# Not powers of two, or similar colours would all compete for the same cache sets.
GREEN_STRIDE = 256 + 64
BLUE_STRIDE = 256 * GREEN_STRIDE + 64 * 3
UNKNOWN, OTHER, POTATO = 0, 2, 3  # the lowest bit is the answer

Boxes = NDArray[np.int32]  # rows of top, bottom, left, right
Bytes = NDArray[Any]  # uint8, which OpenCV's type hints cannot promise


@kernel
def component(index: int, red: int, green: int, blue: int) -> int:
    """Return one component of one colour. Integers throughout, so that halves always round up."""
    high, low = max(red, green, blue), min(red, green, blue)
    if index < 3:
        return red if index == 0 else green if index == 1 else blue
    luma = 299 * red + 587 * green + 114 * blue
    if index == 3:
        return (luma + 500) // 1000
    if index == 4:
        return min(128 + (1000 * blue - luma + 886) // 1772, 255)
    if index == 5:
        return min(128 + (1000 * red - luma + 701) // 1402, 255)
    if index == 8:
        return high
    if index == 9:
        return (red + green + blue + 1) // 3
    span = high - low
    if span == 0:
        return 0
    if index == 7:
        return (510 * span + high) // (2 * high)
    if high == red:
        sixths = green - blue
    else:
        sixths = 2 * span + blue - red if high == green else 4 * span + red - green
    return (256 * sixths + 3 * span) // (6 * span) % 256


@kernel
def convert(pixels: Bytes, result: Bytes) -> None:
    for i in range(len(pixels)):
        red, green, blue = np.int64(pixels[i, 0]), np.int64(pixels[i, 1]), np.int64(pixels[i, 2])
        for index in range(result.shape[1]):
            result[i, index] = component(index, red, green, blue)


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
def look_up(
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
