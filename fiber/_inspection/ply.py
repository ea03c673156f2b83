"""Finding the ply in a picture, without a network."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

import baselines
from houghkit._support.pictures import check_picture

_BRIDGE = 5  # cells across which the ply is joined: what a laser line or a gap takes out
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
    picture = check_picture(image)
    height, width = picture.shape[:2]
    region = baselines.estimate(image).region
    if region is None or not region.any():
        return np.zeros((height, width), bool)
    cells = _without_specks(region)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_BRIDGE, _BRIDGE))
    closed = cv2.morphologyEx(cells.astype(np.uint8), cv2.MORPH_CLOSE, disc)
    smooth = cv2.GaussianBlur(255 * closed, (3, 3), 0)
    stretched: NDArray[Any] = cv2.resize(smooth, (width, height), interpolation=cv2.INTER_LINEAR)
    return stretched > 127


def _without_specks(region: NDArray[np.bool_]) -> NDArray[np.bool_]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(region.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA].copy()
    areas[0] = 0
    kept: NDArray[np.bool_] = (areas >= _LEAST_SHARE * areas.max())[labels]
    return kept
