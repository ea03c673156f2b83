"""Resampling a picture in the table's plane."""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.threads import parallel

from .lens import Points
from .plane import Plane, Rosette, View
from .table import Table, project, shift

# Where the table lies this many times farther away than at the middle, it is left out: toward the
# horizon a pixel covers ever more of it.
MAX_DEPTH = 2.0
# A plane that needs this many times the picture's pixels is seen almost edge-on.
MAX_ENLARGEMENT = 8.0
MAX_WARP_SIDE = 32766  # OpenCV's warps index with 16 bits.
# A view of more pixels than this, and than its picture, is reduced: most of them are interpolated.
FULL_PIXELS = 8_000_000
_RAYS, _HALVINGS = 24, 12  # to each side of the picture, and steps in the search along each
_LEAST_BLUR = 0.3  # pixels; a narrower Gaussian changes nothing
_BAND = 64  # rows that are resampled together, so that their map stays in the cache


def square_on(view: View, table: Table) -> View:
    """Resample a cut-out in the table's plane, turned and scaled so that it changes least."""
    box = _box(view)
    width, height = box[2:]
    outline, middle = visible_outline(table, box), table.ideal(_middle(box))
    to_table = table.homography / (table.homography[2] @ [*middle, 1])

    # The similarity nearest to the mapping at the middle, by the polar decomposition.
    jacobian = to_table[:2, :2] - np.outer(project(to_table, middle), to_table[2, :2])
    u, stretch, v = np.linalg.svd(jacobian)
    table_axes = np.eye(3)
    table_axes[:2, :2] = (u @ v).T / np.sqrt(stretch.prod())
    forward = table_axes @ to_table
    outline = project(forward, outline)
    size = np.ceil(np.ptp(outline, axis=0)) + 1
    if not size.prod() <= MAX_ENLARGEMENT * (width + 2) * (height + 2):
        raise ValueError(
            "the table is seen almost edge-on: check the frame, or tilt the camera less"
        )
    reduction = math.sqrt(max(size.prod() / max(width * height, FULL_PIXELS), 1))
    forward = np.diag([1 / reduction, 1 / reduction, 1]) @ shift(*-outline.min(axis=0)) @ forward
    size = np.ceil(size / reduction)

    zero = math.degrees(math.atan2(-table_axes[1, 0], table_axes[0, 0]))
    # With y down, an unmirrored mapping takes the table's 90° clockwise from its 0°.
    axes, own = Rosette(zero, clockwise=bool(np.linalg.det(jacobian) > 0)), view.plane.rosette
    rosette = Rosette(float(axes.to_picture(own.zero)), axes.clockwise != own.clockwise)
    return resampled(
        view, Plane((int(size[1]), int(size[0])), rosette, np.linalg.inv(forward), table, reduction)
    )


def resampled(view: View, plane: Plane) -> View:
    """Resample a cut-out of the camera's picture in a plane. A board in it is masked."""
    table, box = plane.table, _box(view)
    assert table
    if max(*plane.shape, *box[2:]) > MAX_WARP_SIDE:
        raise ValueError(f"the table is mapped in pictures of up to {MAX_WARP_SIDE} pixels a side")
    inside = np.zeros(plane.shape, np.uint8)
    _fill(inside, project(np.linalg.inv(plane.to_camera), visible_outline(table, box)), 1)
    if table.sheet is not None:
        _fill(inside, project(np.linalg.inv(plane.to_table), table.sheet), 0)
    mask = inside.view(bool)
    if view.mask is not None:
        mask &= _warped(view.mask * np.uint8(255), box, plane) == 255
    if not mask.any():
        raise ValueError("nothing is left to measure beside the board")
    grey: NDArray[Any] = view.picture
    if (blur := math.sqrt(plane.reduction**2 - 1) / 2) > _LEAST_BLUR:
        grey = cv2.GaussianBlur(
            grey, (0, 0), blur
        )  # Fine fibres would alias into other directions.
    return View(_warped(grey, box, plane), mask, plane)


def visible_outline(table: Table, box: tuple[int, ...]) -> Points:
    """The undistorted border of a box of pixels, drawn in where the mapping does not hold.

    It does not toward the horizon, nor where the polynomial of a lens folds back.
    """
    x, y, width, height = box
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [width - 1.0, height - 1.0] + [x, y]
    sides = np.linspace(corners, np.roll(corners, -1, axis=0), _RAYS, endpoint=False, axis=1)
    middle = _middle(box)
    rays = sides.reshape(-1, 2) - middle
    nearness = table.homography[2] @ [*table.ideal(middle), 1]
    if not nearness > 0:
        raise ValueError("the picture's middle lies beyond the table's horizon: check the frame")

    def holds(reach: Points) -> NDArray[np.bool_]:
        pixels = middle + reach[:, None] * rays
        ideal = table.ideal(pixels)
        is_near = ideal @ table.homography[2, :2] + table.homography[2, 2] >= nearness / MAX_DEPTH
        if table.lens is None:
            return is_near
        return is_near & (np.abs(table.lens.distort(ideal) - pixels).max(axis=1) < 0.1)

    reach = holds(np.ones(len(rays))).astype(np.float64)
    for step in () if reach.all() else 0.5 ** np.arange(1, _HALVINGS):
        reach += step * ((reach < 1) & holds(reach + step))
    return table.ideal(middle + reach[:, None] * rays)


def _warped(values: NDArray[Any], box: tuple[int, ...], plane: Plane) -> NDArray[Any]:
    height, width = plane.shape
    lens, cut = plane.table and plane.table.lens, shift(-box[0], -box[1])
    if not lens:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(
            values, cut @ plane.to_camera, (width, height), None, flags, cv2.BORDER_REPLICATE
        )
    warped = np.empty(plane.shape, values.dtype)
    from_rays = np.linalg.inv(plane.to_camera) @ lens.matrix
    lens = replace(lens, center=tuple(np.subtract(lens.center, box[:2])))

    def resample(start: int, stop: int) -> None:
        for top in range(_BAND * start, min(_BAND * stop, height), _BAND):
            band = warped[top : top + _BAND]
            x, y = cv2.initUndistortRectifyMap(
                lens.matrix, np.array(lens.distortion), from_rays, shift(0, -top),
                band.shape[::-1], cv2.CV_32FC1,
            )  # fmt: skip
            cv2.remap(values, x, y, cv2.INTER_LINEAR, band, cv2.BORDER_REPLICATE)

    parallel(resample, -(-height // _BAND), grain=4)
    return warped


def _fill(canvas: NDArray[np.uint8], outline: Points, value: int) -> None:
    corners = np.clip(outline, -4 * MAX_WARP_SIDE, 4 * MAX_WARP_SIDE).round().astype(np.int32)
    cv2.fillPoly(canvas, [corners], (value,))


def _box(view: View) -> tuple[int, ...]:
    """The left, top, width and height of a cut-out, in the camera's pixels."""
    return (*view.plane.to_camera[:2, 2].astype(int).tolist(), *view.picture.shape[::-1])


def _middle(box: tuple[int, ...]) -> Points:
    return np.array(box[:2]) + (np.array(box[2:]) - 1) / 2
