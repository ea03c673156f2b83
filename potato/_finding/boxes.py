"""Cutting rulers and labels off the tubers that they touch."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .._paper.colour import Bytes
from .._tubers.split import depth_of, lobes_of
from .thumbnail import SQUARE

SHORTEST_SIDE = 14  # cells
STRAIGHT = 1.3  # cells by which a straight side may waver
ARC_CHORD = 5.0  # times the root of its radius: a tuber's outline is seldom straight for longer
EVEN_SHARE = 0.4  # of a box's length is of one thickness, whatever lies against the rest
BAR = 4.0  # length over thickness that needs no square end to tell it from a fingerling
SIDES_TRIED = 2


def cut_box(filled: Bytes, outline: NDArray[Any]) -> NDArray[Any] | None:
    """Clear a box out of one object's mask and return its four corners, if there is one.

    A tuber that lay partly on the box keeps that part, as an ellipse would have it.
    """
    points = cv2.approxPolyDP(outline, STRAIGHT, True)[:, 0].tolist()
    sides = [(math.dist(a, b), a, b) for a, b in zip(points, points[1:] + points[:1], strict=True)]
    radius = 2 * cv2.contourArea(outline) / sum(side[0] for side in sides)
    for length, start, stop in sorted(sides, reverse=True)[:SIDES_TRIED]:
        if length < max(SHORTEST_SIDE, ARC_CHORD * math.sqrt(radius)):
            break
        corners = _box_on(filled, np.array(start), np.subtract(stop, start) / length, int(length))
        if corners is not None:
            box = np.zeros_like(filled)
            cv2.fillConvexPoly(box, corners, 1)
            near: Bytes = cv2.dilate(box, SQUARE)
            rest: Bytes = cv2.morphologyEx(filled & (1 - near), cv2.MORPH_OPEN, SQUARE)
            filled &= rest | (near & _ellipses(rest, cv2.dilate(near, SQUARE, iterations=2)))
            return corners
    return None


def _box_on(
    filled: Bytes, start: NDArray[Any], along: NDArray[Any], length: int
) -> NDArray[Any] | None:
    """Return the corners of the box that has this side of the outline, if it is a box's."""
    inward = np.array([along[1], -along[0]])
    margin = length // 4
    frame = np.stack([along, inward, start - margin * along], axis=1)
    size = (length + 2 * margin + 1, 3 * length // 2)
    upright = cv2.warpAffine(filled, frame, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    upright[:2], upright[-1] = 1, 0  # the side wavers
    runs = upright[:, margin : margin + length].argmin(axis=0)
    thickness = int(np.sort(runs)[length // 4])
    if thickness < 3 or np.mean(np.abs(runs - thickness) <= 1) < EVEN_SHARE:
        return None
    if length < BAR * thickness:
        beyond = max(3, math.ceil(thickness / 10))
        body = upright[2:thickness]
        square = [
            body[:, inside].mean() > 0.8 and not body[:, outside].any()
            for inside, outside in (
                (margin + 2, max(margin - beyond, 0)),
                (margin + length - 2, min(margin + length + beyond, size[0] - 1)),
            )
        ]
        if not any(square):
            return None
    across, stop = (thickness - 1) * inward, start + length * along
    return np.rint([start, stop, stop + across, start + across]).astype(np.int32)[:, None]


def _ellipses(rest: Bytes, hidden: Bytes) -> Bytes:
    """Draw the ellipse of each lobe that reaches `hidden`, from its outline elsewhere."""
    drawn = np.zeros_like(rest)
    for window, lobe, _ in lobes_of(depth_of(rest)):
        corner = (window[1].start, window[0].start)
        lines, _ = cv2.findContours(lobe, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=corner)
        points = np.asarray(max(lines, key=len)[:, 0], np.int32)
        free = points[hidden[points[:, 1], points[:, 0]] == 0]
        if max(len(points) / 2, SHORTEST_SIDE) < len(free) < len(points):
            cv2.ellipse(drawn, cv2.fitEllipseDirect(free), 1, cv2.FILLED)
    return drawn
