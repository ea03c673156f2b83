"""Objects are found on a thumbnail, and only their outlines are traced on the whole picture."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from .._paper.colour import Bytes
from .network import CORE, OTHER, STRIDE, TUBER, Floats, shipped

CELLS = 70_000  # a hundred tubers are still 20 cells across each
# In fitting, a prop weighs four times as much as a tuber. Where one is likely, this undoes that.
PROP_BIAS = math.log(4)
NEAR, LEAST_CORE = np.ones((7, 7), np.uint8), -1.0  # but only so near to such a logit of a core
LONGEST_VIEW = 1024  # pixels; a longer strip is squeezed


def shrink(picture: Bytes) -> Bytes:
    """Return the thumbnail. A cell is the mean of the four pixels at its centre."""
    height, width = picture.shape[:2]
    scale = min(np.sqrt(CELLS / (height * width)), 1)
    return cv2.resize(picture, (max(round(width * scale), 1), max(round(height * scale), 1)))


def look(
    thumbnail: Bytes, hint: Bytes | None, pixels: float, flip: int | None = None
) -> Sequence[Floats]:
    """Return the logits of each of the network's outputs, for a view of about so many pixels.

    The view is mirrored as by `cv2.flip` for the network, which so gives another opinion.
    """
    scale = math.sqrt(pixels / (thumbnail.shape[0] * thumbnail.shape[1]))
    size = [
        min(max(round(side * scale / STRIDE), 1) * STRIDE, LONGEST_VIEW)
        for side in thumbnail.shape[1::-1]
    ]

    def view(image: Bytes) -> Bytes:
        if scale < 0.45:  # or some cells would not count
            image = cv2.resize(image, [2 * side for side in size])
        return _flipped(cv2.resize(image, size), flip)

    logits = shipped()(view(thumbnail), None if hint is None else view(hint * np.uint8(255)))
    return cv2.split(_flipped(logits, flip))


def unbiased(outputs: Sequence[Floats]) -> Sequence[Floats]:
    """Give a thing that may be a tuber or a prop the odds that the scenes themselves would."""
    shift = np.clip(outputs[OTHER] * (PROP_BIAS / 3) + PROP_BIAS, 0, PROP_BIAS)
    shift *= cv2.dilate(outputs[CORE], NEAR) > LEAST_CORE
    for output, sign in (TUBER, 1), (CORE, 1), (OTHER, -1):
        outputs[output][...] += sign * shift
    return outputs


def _flipped(image: Bytes, flip: int | None) -> Bytes:
    return image if flip is None else cv2.flip(image, flip)
