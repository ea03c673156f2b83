"""What speaks for and against each cell showing given directions: the sorter's inputs."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles
from houghkit._support.jit import kernel
from houghkit._support.layers import BINS, ONE, Fixed, Floats
from houghkit._support.threads import parallel

from .cells import CELL, Cells
from .pyramid import Band, Pyramid
from .sorter import framed

CUES = 32
# Where each group of cues starts.
_PEAKS, _KINDS, _LOOKS, _TENSORS, _RAYS = 0, 9, 15, 17, 25
_OCTAVES = 3
SINES = [_TENSORS + 1 + 3 * octave for octave in range(_OCTAVES)]  # a flip changes their sign

_NEAR, _WIDE = 4.0, 12.0  # degrees at which a peak counts half for a direction
_OWN_RAYS = 12.0  # degrees within which a ray of the Hough layer belongs to a direction
_AROUND = 9  # cells a side, with which a cell's brightness is compared
_GRAIN = 8000  # cells that are worth a thread


def find_cues(pyramid: Pyramid, cells: Cells, directions: Sequence[float]) -> Fixed:
    """Return `CUES` values a cell, for one direction or two, framed for the sorter.

    All are relative to the directions, so turning the picture only moves them.
    """
    level, both = (cells.cell // CELL).bit_length() - 1, np.array(directions, np.float32)
    kinds = cells.oriented, cells.cloth, cells.printed, cells.line, cells.shaken, cells.cover
    planes = np.stack([*kinds, *_looks(pyramid, cells, level)])
    bands = [pyramid.band(k) for k in range(level, min(level + _OCTAVES, len(pyramid)))]
    off = np.abs(angles.difference(np.arange(BINS) * (180 / BINS), both[:, None]))
    rays, barred = off.argmin(axis=1), np.where(off.min(axis=0) > _OWN_RAYS, 0, 2**14).astype("i2")
    out, turn = framed(cells.cover.shape, CUES), math.radians(both[0])

    def work(start: int, stop: int) -> None:
        _from_map(cells.angle, cells.strength, planes, both, ONE, out, start, stop)
        _from_rays(cells.hough, rays, barred, cells.cover, out, start, stop)
        for octave, band in enumerate(bands):
            first = _TENSORS + 3 * octave
            _from_band(band, CELL >> octave, first, turn, cells.cover, ONE, out, start, stop)

    parallel(work, len(cells.cover), 1 + _GRAIN // cells.cover.shape[1])
    return out


def _looks(pyramid: Pyramid, cells: Cells, level: int) -> tuple[Floats, Floats]:
    """Each cell's brightness beside its neighbours', and its contrast beside the usual one."""
    contrast = pyramid.contrast(level)
    contrast = contrast + np.float32(0.02 * contrast.mean() + 1e-20)
    grey: NDArray[Any] = pyramid.grey(min(level + 3, len(pyramid)))
    grey = cv2.resize(grey, cells.cover.shape[::-1], interpolation=cv2.INTER_AREA)
    step = (grey - cv2.blur(grey, (_AROUND, _AROUND))) / cv2.blur(contrast, (_AROUND, _AROUND))
    logarithm = np.log(contrast)
    usual = np.vdot(logarithm, cells.cover) / cells.cover.sum()
    return 2 * step / (np.abs(step) + 30), (logarithm - usual).clip(-3, 3)


@kernel(fastmath=True)
def _from_map(
    angle: Floats,
    strength: Floats,
    planes: Floats,
    both: Floats,
    one: int,
    out: Fixed,
    start: int,
    stop: int,
) -> None:
    """How near the cell's two peaks are to the directions; and the planes as they are."""
    is_two = len(both) > 1
    for y in range(start, stop):
        for x in range(angle.shape[2]):
            if planes[_LOOKS - _KINDS - 1, y, x] <= 0:
                continue
            cell = out[y + 1, x + 1]
            for peak in range(2):
                height, own = one * math.sqrt(strength[peak, y, x]), angle[peak, y, x]
                first, last = 90 - abs(abs(own - both[0]) - 90), 90 - abs(abs(own - both[-1]) - 90)
                cell[_PEAKS + 4 * peak] = height
                cell[_PEAKS + 4 * peak + 1] = height / (1 + (first / _NEAR) ** 2)
                cell[_PEAKS + 4 * peak + 2] = height / (1 + (last / _NEAR) ** 2) * is_two
                cell[_PEAKS + 4 * peak + 3] = height / (1 + (min(first, last) / _WIDE) ** 2)
            cell[_KINDS - 1] = one * is_two
            for k in range(len(planes)):
                value = planes[k, y, x]
                cell[_KINDS + k] = one * (math.sqrt(value) if k < _LOOKS - _KINDS else value)


@kernel(fastmath=True)
def _from_rays(
    hough: Fixed,
    rays: NDArray[np.intp],
    barred: Fixed,
    cover: Floats,
    out: Fixed,
    start: int,
    stop: int,
) -> None:
    """At each scale, how far the first direction's ray and the strongest other one stand out.

    The last direction's ray comes after them, for all scales together.
    """
    cues, bins = np.empty(CUES - _RAYS, np.int16), barred.size
    for i in range(start // 2, (stop + 1) // 2):
        for j in range((cover.shape[1] + 1) // 2):
            cues[-1] = 0
            for scale in range(len(cues) // 2):
                ring = hough[i, j, scale * bins :]
                total, rival = np.int32(0), np.int16(-(2**14))
                for k in range(bins):
                    total = np.int32(total + ring[k])
                    rival = max(rival, np.int16(ring[k] - barred[k]))
                mean = total // bins
                cues[2 * scale], cues[2 * scale + 1] = ring[rays[0]] - mean, rival - mean
                cues[-1] += (ring[rays[-1]] - mean) // 2
            for y in range(max(2 * i, start), min(2 * i + 2, stop)):
                for x in range(2 * j, min(2 * j + 2, cover.shape[1])):
                    for k in range(len(cues)):
                        out[y + 1, x + 1, _RAYS + k] = cues[k] * (cover[y, x] > 0)


@kernel(fastmath=True)
def _from_band(
    band: Band,
    side: int,
    first: int,
    turn: float,
    cover: Floats,
    one: int,
    out: Fixed,
    start: int,
    stop: int,
) -> None:
    """The cell's structure tensor, from Roberts' cross, as the cosine and sine of twice its angle
    from `turn`, times its coherence; and on the two finer octaves its trace."""
    height, width = band.shape
    cosine, sine = math.sin(2 * turn), math.cos(2 * turn)  # the cross is turned by 45°
    sums = np.empty((3, side * cover.shape[1] + 1), np.int32)
    falling, rising, mixed = sums[0], sums[1], sums[2]
    for i in range(start, stop):
        sums[:] = 0
        for y in range(side * i, min(side * i + side, height - 1)):
            upper, lower = band[y], band[y + 1]
            for x in range(width - 1):
                u, v = np.int32(lower[x + 1] - upper[x]), np.int32(lower[x] - upper[x + 1])
                falling[x] += u * u
                rising[x] += v * v
                mixed[x] += u * v
        for j in range(cover.shape[1]):
            if cover[i, j] <= 0:
                continue
            uu = vv = uv = 0
            for x in range(np.uint64(side * j), np.uint64(side * j + side)):
                uu, vv, uv = uu + falling[x], vv + rising[x], uv + mixed[x]
            cell, scale = out[i + 1, j + 1], 2 * one / (uu + vv + 100 * side * side)
            cell[first] = scale * (cosine * (uu - vv) + sine * 2 * uv)
            cell[first + 1] = scale * (sine * (uu - vv) - cosine * 2 * uv)
            if first + 2 < _RAYS:
                cell[first + 2] = one * (math.sqrt(uu + vv) / (30 * side) - 1)
