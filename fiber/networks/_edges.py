"""Moving a coarse mask's edge onto the step in brightness beside it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ._tiles import Grey

REACH = 21  # pixels; the side of the boxes, some five cells of the attention
NOISE_SIGMA = 1.0  # pixels
LEAST_VARIANCE = 0.02  # of the picture's; fainter steps leave the edge where it is
SURE = 2.0  # log odds; larger ones would pull the edge toward the side that is less sure


def guided(logits: Grey, picture: Grey) -> Grey:
    """Fit log odds in every box as a linear function of the grey level: He's guided filter."""

    def mean(values: NDArray[np.floating]) -> Grey:
        return np.asarray(cv2.blur(values, (REACH, REACH)))

    guide = np.asarray(cv2.GaussianBlur(picture, (0, 0), NOISE_SIGMA))
    guide, logits = (guide - guide.mean()) / picture.std(), logits.clip(-SURE, SURE)
    level, odds = mean(guide), mean(logits)
    variance = mean(guide * guide) - level * level
    slope = (mean(guide * logits) - level * odds) / (variance + LEAST_VARIANCE)
    return mean(slope) * guide + mean(odds - slope * level)
