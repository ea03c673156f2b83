"""What is new in a picture of which the one before, from a hand-held camera, shows only a part."""

import cv2
import numpy as np

from baselines import DirectionMap

from .._camera.view import View
from .areas import Cells
from .change import changed_cells

RIM = 0.02  # of the picture's side: so near to where either picture ends, the two match badly


def new_cells(now: DirectionMap, before: View) -> Cells | None:
    """As `changed_cells`. A cell that was out of sight is new if the nearest one in sight is."""
    changed = changed_cells(now, before)
    if changed is None or before.mask is None:
        return changed
    inside, seen = now.cover > 0, before.mask[:: now.cell, :: now.cell]
    if (seen | (now.cover < 1)).all():
        return changed
    side = 2 * round(RIM * max(seen.shape)) + 5
    sure = cv2.erode(seen.astype(np.uint8), np.ones((side, side), np.uint8), borderValue=0) > 0
    if not sure.any():
        return None
    _, nearest = cv2.distanceTransformWithLabels(
        (~sure).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return inside & changed[sure][nearest.astype(int) - 1]
