"""What is new in a picture of which the one before, from a hand-held camera, shows only a part."""

import cv2
import numpy as np

from baselines import DirectionMap

from .._camera.view import View
from .change import changed_cells
from .regions import Cells, opened

RIM = 0.01  # of the picture's side: so near to where the earlier picture ends, it matches badly


def new_cells(now: DirectionMap, before: View) -> Cells | None:
    """As `changed_cells`. A cell that was out of sight is new if the nearest one in sight is."""
    changed = changed_cells(now, before)
    if changed is None or before.mask is None:
        return changed
    inside = now.cover > 0
    unseen = (now.cover == 1) & ~before.mask[:: now.cell, :: now.cell]
    if not unseen.any():
        return changed
    side = 2 * round(RIM * max(unseen.shape)) + 5
    near = cv2.dilate(unseen.view(np.uint8), np.ones((side, side), np.uint8)) > 0
    known = inside & ~(near & changed)
    if not known.any():
        return None
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return opened(changed & changed[known][nearest.astype(int) - 1], 3)
