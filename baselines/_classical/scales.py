"""What the classical estimators share: a pyramid of detail pictures, cut into windowed tiles.

Taking away the local mean removes shading. Windows keep the borders of the picture and the mask
from counting as lines. Tiles of bounded size keep a peak wider than the one-degree step between
angles, and the cost linear; structure too coarse for them is met on the pyramid's next level.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.threads import parallel

from .._orientation import Orientation

Picture = NDArray[np.float32]
# (detail, window, whether a mask has shaped the window) -> a row for each piece of evidence
Score = Callable[[Picture, Picture, bool], NDArray[Any]]

_SIGMA = 2.5  # of the local mean: detail has periods under some 16 pixels
_RADIUS = 10
_SHRINK = 4  # from one level to the next
_LEAST_SIDE = 12  # below this, noise and fibres look alike
_LEAST_COARSE_SIDE = 24
_FADE = 8  # power of the mask's cover: near its edge the local mean lags behind shading
_SAMPLES = 1000  # at most, to fit the shading
_ROOMY = 0.999  # a coarser level's mask must somewhere hold this share of the local mean
_TILE = 208  # at most; fibres 4 pixels apart then give a peak over a degree wide
TAPER = 0.25  # the share of a tile's side over which its window rises, and tiles overlap
# Detail that is a smaller share of the contrast is what shading leaves behind, or its rounding.
_FAINTEST = 0.01
_FAINTEST_COARSE = 0.1
_BORDER_ERROR = 130  # degrees × side²: what a picture's border adds despite the window
_PRECISE = 0.2  # degrees of doubt; no coarser level is tried after such an answer
_MAX_PARTS = 64


def measure(
    grey: Picture,
    mask: NDArray[np.bool_] | None,
    score: Score,
    conclude: Callable[[NDArray[Any]], Orientation],
    taper: float = TAPER,
) -> Orientation:
    """Score the tiles of each level and conclude from their stacked rows.

    The finest level with an answer wins, unless a coarser one leaves half the doubt.
    """
    weight = None
    if mask is not None:
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        grey, weight = grey[box], None if mask[box].all() else mask[box].astype(np.float32)
    best, faintest = Orientation.none(), _FAINTEST
    if min(grey.shape) < _LEAST_SIDE:
        return best
    contrast = _deviation(grey, weight)
    if weight is not None:
        grey = grey - _shading(grey, weight)
    while True:
        mean, cover = _local_mean(grey, weight)
        detail = grey - mean
        if weight is not None and cover is not None:
            detail *= weight
            weight = weight * cv2.pow(cover, _FADE)  # fades out toward the mask's edge
        if _deviation(detail, weight) > faintest * contrast:
            result = conclude(_score_tiles(detail, weight, score, taper))
            border = _BORDER_ERROR / min(grey.shape) ** 2
            result = replace(result, uncertainty=math.hypot(result.uncertainty, border))
            if _doubt(result) < _doubt(best) / 2 or not best.profile.any():
                best = result
        if _doubt(best) < _PRECISE or min(grey.shape) < _SHRINK * _LEAST_COARSE_SIDE:
            return best
        grey, faintest = _shrink(mean), _FAINTEST_COARSE
        if cover is not None:
            weight = (_shrink(cover) > 0.5).astype(np.float32)
            if _blur(weight, cv2.BORDER_CONSTANT).max() < _ROOMY:
                return best
        contrast = _deviation(grey, weight)


def pool(parts: NDArray[Any]) -> NDArray[np.float64]:
    """Add neighbouring rows until few are left, so that their scatter shows regional change."""
    starts = np.arange(0, len(parts), math.ceil(len(parts) / _MAX_PARTS))
    return np.add.reduceat(parts, starts, dtype=np.float64)


def _doubt(result: Orientation) -> float:
    return result.uncertainty / result.confidence if result.confidence > 0 else math.inf


def _blur(picture: Picture, border: int) -> Picture:
    side = 2 * _RADIUS + 1
    return np.asarray(cv2.GaussianBlur(picture, (side, side), _SIGMA, borderType=border))


def _shading(grey: Picture, weight: Picture) -> Picture:
    """Return the cubic that fits the picture under the mask.

    Near a mask's edge the local mean lags behind a slope, which would leave a ridge there.
    """
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in grey.shape)
    inside = np.flatnonzero(weight[::_SHRINK, ::_SHRINK])
    inside = inside[:: 1 + len(inside) // _SAMPLES]
    rows, columns = (_SHRINK * index for index in np.divmod(inside, len(x[::_SHRINK])))
    powers = [(i, j) for i in range(4) for j in range(4 - i)]
    if len(inside) < 4 * len(powers):
        return np.zeros_like(grey)
    terms = np.transpose([y[rows] ** i * x[columns] ** j for i, j in powers])
    factors = np.zeros((4, 4), np.float32)
    factors[*np.transpose(powers)] = np.linalg.lstsq(terms, grey[rows, columns], rcond=1e-4)[0]
    down, across = (np.vander(axis, 4, increasing=True).astype(np.float32) for axis in (y, x))
    return np.einsum("yj,jx->yx", down @ factors, np.ascontiguousarray(across.T))


def _local_mean(grey: Picture, weight: Picture | None) -> tuple[Picture, Picture | None]:
    """Return the local mean, and how well the mask covers it, up to its usual cover."""
    if weight is None:
        # Odd reflection continues a slope, where a mirror would leave a ridge along the border.
        padded = np.pad(grey, _RADIUS, "reflect", reflect_type="odd")
        return _blur(padded, cv2.BORDER_REFLECT)[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS], None
    cover = _blur(weight, cv2.BORDER_CONSTANT)
    mean = _blur(grey * weight, cv2.BORDER_CONSTANT)
    mean /= np.maximum(cover, 1e-6)
    return mean, np.minimum(cover * (weight.sum() / (cover * weight).sum()), 1)


def _deviation(picture: Picture, weight: Picture | None) -> float:
    solid = None if weight is None else (weight >= weight.max() / 4).view(np.uint8)
    return float(cv2.meanStdDev(picture, mask=solid)[1].item())


def _shrink(picture: Picture) -> Picture:
    """Take samples that lie evenly about the centre, so that flips change nothing."""
    for _ in range(2):
        spare = (len(picture) - 1) % _SHRINK
        count = (len(picture) - 1) // _SHRINK + 1
        before, after = (picture[first::_SHRINK][:count] for first in (spare // 2, -(-spare // 2)))
        picture = ((before + after) / 2).T
    return np.ascontiguousarray(picture)


def _cuts(length: int, longest: int, taper: float) -> tuple[int, list[int]]:
    """Return the side and the starts of the fewest overlapping tiles that cover `length`."""
    count = max(math.ceil((length / longest - taper) / (1 - taper)), 1)
    side = math.ceil(length / (count * (1 - taper) + taper))
    side += (length - side) % 2  # the starts can then mirror each other
    offsets = np.rint(np.linspace(-1, 1, count) * (length - side) / 2).astype(int)
    return side, (offsets + (length - side) // 2).tolist()


@lru_cache(maxsize=16)
def plain_window(shape: tuple[int, int], taper: float) -> Picture:
    """Return a tile's window, whose squares add up to 1 where tiles overlap."""
    edges = (np.minimum(np.arange(n) + 0.5, n - 0.5 - np.arange(n)) / n for n in shape)
    down, across = (np.sin(np.pi / 2 * np.minimum(edge / max(taper, 1e-9), 1)) for edge in edges)
    return np.outer(down, across).astype(np.float32)


def _score_tiles(
    detail: Picture, weight: Picture | None, score: Score, taper: float
) -> NDArray[Any]:
    # A long tile would see more of one direction than of another.
    longest = min(_TILE, max(3 * min(detail.shape) // 2, 32))
    (height, tops), (width, lefts) = (_cuts(length, longest, taper) for length in detail.shape)
    boxes = [np.s_[y : y + height, x : x + width] for y, x in product(tops, lefts)]
    if weight is not None:
        boxes = [box for box in boxes if weight[box].any()]
    window = plain_window((height, width), taper)

    def score_tile(box: tuple[slice, slice]) -> NDArray[Any]:
        if weight is None or weight[box].min() > 0.999:
            return score(detail[box], window, False)
        return score(detail[box], window * weight[box], True)

    shares = parallel(lambda start, stop: [*map(score_tile, boxes[start:stop])], len(boxes))
    return np.concatenate([rows for share in shares for rows in share])
