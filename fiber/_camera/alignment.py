"""Laying an earlier hand-held picture over a later one, on the table's plane.

The board places each of them, but less precisely the farther from it. What the two have in common
takes up the rest.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .lens import Points
from .plane import View
from .table import Table, project
from .warp import resampled

_PIXELS = 1_000_000  # at most, of the copies that are compared
_TILE, _TILES = 64, 14  # pixels a side in which a shift is measured, and tiles a side
_MATCH = 0.25  # the response of phase correlation from which two tiles show one surface
_LEAST_TILES = 6
_AGREEMENT = 1.0  # pixels by which a tile may miss the correction


def aligned(earlier: View, table: Table, later: View) -> View | None:
    """Resample a whole picture, with its table, as `later`; None if they have nothing in common."""
    assert later.mask is not None and table.sheet is not None
    to_camera = np.linalg.inv(table.homography) @ later.plane.to_table
    plane = replace(later.plane, to_camera=to_camera, table=table)
    step = int(np.ceil(np.sqrt(later.picture.size / _PIXELS)))
    # A small pixel's centre lies in the middle of the large ones that it covers.
    enlarge = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2], [0, 0, 1]])
    small = _shrunk(later.picture, step)
    try:
        coarse = replace(
            plane,
            shape=small.shape,
            to_camera=to_camera @ enlarge,
            reduction=step * plane.reduction,
        )
        rough = resampled(earlier, coarse)
        assert rough.mask is not None
        both = rough.mask & later.mask[::step, ::step][: len(small), : small.shape[1]]
        board = project(np.linalg.inv(later.plane.to_table @ enlarge), table.sheet)
        correction = (
            enlarge @ _correction(small, rough.picture, both, board) @ np.linalg.inv(enlarge)
        )
        view = resampled(earlier, replace(plane, to_camera=to_camera @ correction))
    except ValueError:
        return None
    assert view.mask is not None
    mask = view.mask & later.mask
    return replace(view, mask=mask) if mask.any() else None


def _shrunk(grey: NDArray[Any], step: int) -> NDArray[Any]:
    height, width = (max(side // step, 1) for side in grey.shape)
    whole = grey[: height * step, : width * step]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def _correction(new: NDArray[Any], old: NDArray[Any], both: NDArray[Any], board: Points) -> Points:
    """The homography from `new` to `old` that most tiles agree on. The board stays in place."""
    if min(new.shape) < _TILE:
        return np.eye(3)
    window = cv2.createHanningWindow((_TILE, _TILE), cv2.CV_32F)
    tops, lefts = (np.unique(np.linspace(0, n - _TILE, _TILES).astype(int)) for n in new.shape)
    places, moved = list(board), list(board)
    for top in tops:
        for left in lefts:
            tile = np.s_[top : top + _TILE, left : left + _TILE]
            if both[tile].all():
                pair = ((own[tile] - own[tile].mean()) * window for own in (new, old))
                offset, response = cv2.phaseCorrelate(next(pair), next(pair))
                if response > _MATCH:
                    places.append(np.array([left, top]) + (_TILE - 1) / 2)
                    moved.append(places[-1] + offset)
    if len(places) < len(board) + _LEAST_TILES:
        return np.eye(3)
    found, agree = cv2.findHomography(np.array(places), np.array(moved), cv2.RANSAC, _AGREEMENT)
    if found is None or agree[len(board) :].sum() < max(_LEAST_TILES, len(places) / 3):
        return np.eye(3)
    return np.asarray(found, np.float64)
