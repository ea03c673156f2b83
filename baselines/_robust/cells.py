"""The map of directions: what each cell of a picture shows."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from .network import BINS, OUTPUTS, Network
from .pyramid import Floats, Pyramid

CELL = 8  # pixels a side, at the octave that was read
LABEL_SIGMA = 5.0  # degrees: a direction is taught as a bell of this width and of height 1

_REACH = 3  # bins to either side of a peak that belong to it
_LEAST_CELLS = 256  # of an octave at which a quick map may stop,
_SURE, _SETTLED = 0.8, 0.85  # if this probability is reached in this share of what has a direction
_GRAIN = 20_000  # cells that are worth a thread


@dataclass(frozen=True, eq=False)
class Cells:
    """A grid of square cells, the first at the picture's top left corner.

    Attributes
    ----------
    cell : int
        A cell's side in pixels.
    probability : (rows, columns, 36) array
        How likely it is that the cell shows each of the directions 0°, 5°, … 175°.
    angle, strength : (2, rows, columns) arrays
        The cell's two likeliest directions in degrees, and the probability of each.
    oriented, cloth, printed, line, shaken : (rows, columns) arrays
        The probabilities that it shows any direction; two families; print or graduations; a laser
        line or a gap; and the streaks of a camera that moved.
    cover : (rows, columns) array
        The share of the cell that lies inside the picture and its mask.
    """

    cell: int
    probability: Floats = field(repr=False)
    angle: Floats = field(repr=False)
    strength: Floats = field(repr=False)
    oriented: Floats = field(repr=False)
    cloth: Floats = field(repr=False)
    printed: Floats = field(repr=False)
    line: Floats = field(repr=False)
    shaken: Floats = field(repr=False)
    cover: Floats = field(repr=False)
    hough: NDArray[np.int16] = field(repr=False)


def read_cells(pyramid: Pyramid, network: Network, quick: bool) -> Cells:
    """Run the network down to the finest octave or, if `quick`, until no doubt is left."""
    for level, outputs, hough in network.descend(pyramid):
        size = CELL << level
        if level and not (quick and math.prod(pyramid.shape) >= _LEAST_CELLS * size**2):
            continue
        cells = _cells(outputs, hough, pyramid.cover(size.bit_length() - 1).astype("f4"), size)
        if not level or _is_settled(cells):
            break
    return cells


def _cells(outputs: Floats, hough: NDArray[np.int16], cover: NDArray[Any], size: int) -> Cells:
    rows, columns = cover.shape
    angle, strength = np.empty((2, 2, rows, columns), np.float32)
    kinds = np.empty((OUTPUTS - BINS, rows, columns), np.float32)
    bell = LABEL_SIGMA * math.sqrt(2 * math.pi) * BINS / 180
    parallel(
        lambda a, b: _find_peaks(outputs, BINS, bell, angle, strength, kinds, a, b),
        rows,
        1 + _GRAIN // columns,
    )
    # The network gives shares of the whole cell, of which a part may be masked out.
    for planes in strength, kinds:
        np.minimum(planes / np.maximum(cover, 0.5), 1, out=planes)
    oriented, cloth, printed, line, shaken = kinds
    probability = outputs[:rows, :columns, :BINS]
    return Cells(
        size, probability, angle, strength, oriented, cloth, printed, line, shaken, cover, hough
    )


def _is_settled(cells: Cells) -> bool:
    expected = (cells.oriented + cells.cloth) * cells.cover
    found = (cells.strength > _SURE) * cells.strength * cells.cover
    return bool(found.sum() > _SETTLED * expected.sum())


@kernel(fastmath=True)
def _find_peaks(
    outputs: Floats,
    bins: int,
    bell: float,
    angle: Floats,
    strength: Floats,
    kinds: Floats,
    start: int,
    stop: int,
) -> None:
    """Find the centroid, and the mass in units of `bell`, of each cell's two highest peaks."""
    ring = np.empty(bins, np.float32)
    for y in range(start, stop):
        for x in range(angle.shape[2]):
            for k in range(bins):
                ring[k] = outputs[y, x, k]
            for k in range(len(kinds)):
                kinds[k, y, x] = outputs[y, x, bins + k]
            for peak in range(2):
                top, height = 0, ring[0]
                for k in range(1, bins):
                    top, height = (k, ring[k]) if ring[k] > height else (top, height)
                mass, moment = np.float32(1e-9), np.float32(0)
                for step in range(-_REACH, _REACH + 1):
                    k = top + step
                    k = k + bins if k < 0 else k - bins if k >= bins else k
                    mass += ring[k]
                    moment += np.float32(step) * ring[k]
                    ring[k] = 0
                place = (top + moment / mass) * 180 / bins
                angle[peak, y, x] = place + 180 if place < 0 else place - 180 * (place >= 180)
                strength[peak, y, x] = mass / bell
