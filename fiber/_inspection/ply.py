"""Finding the ply in a picture, without torch."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

import baselines

from .regions import components

_LEAST_SHARE = 0.15  # a piece under this share of the largest is a scratch on the mould


def find_ply(image: ArrayLike) -> NDArray[np.bool_]:
    """Return the region in which the default method measured the fibres.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array

    Returns
    -------
    (H, W) bool array
        True on the ply, with the lines and glare that lie on it. All False without fibres.
    """
    cells = baselines.direction_map(image)
    (family,), (height, width) = cells.families(), cells.pyramid.shape
    if family.reason:
        return np.zeros((height, width), bool)
    directions = [family.angle]
    if cells.cloth[family.region].mean() > 0.5:
        directions = [family.angle for family in cells.families(2) if not family.reason]
    share = cells.sort(*directions)[0]
    pieces = components(share > 0.5, 0)
    for piece in pieces:
        share[piece] *= piece.sum() >= _LEAST_SHARE * pieces[0].sum()
    levels = (255 * share).astype(np.uint8)
    stretched: NDArray[Any] = cv2.resize(levels, None, fx=cells.cell, fy=cells.cell)
    return stretched[:height, :width] > 127
