"""A band summed along one direction in short strips: a Hough transform at a single angle."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from .pyramid import GRAIN, Band, Floats

LANE = 8  # neighbouring lines are pooled in lanes this wide

_SECTION = 256  # rows at most that are sheared together, so that a tall band stays narrow
_FAINT = 300.0  # a pixel's share of a strip's square, at half the contrast of noise
_RIM = 3.5  # pixels at a band's sides in which the filters distort the streaks


@dataclass(frozen=True)
class Strips:
    """Sums along lines that run down a band, weighted by how far they belong to the ply.

    Each line and its right neighbour get the same weight, in the two planes of `pairs`. Were
    neighbours taken from one weighted plane, the edges of the weights would count as streaks.
    """

    pairs: Floats  # (2, sections, strips, lines)
    length: int  # of a strip, in pixels
    slope: float  # pixels across for each pixel along
    width: int  # of the band
    coherence: float  # the correlation of strips that share no noise
    sigmas: float  # its significance
    power: float  # the mean product of such strips, a pixel


def cut_strips(band: Band, slope: float, weights: Floats, cell: float) -> Strips:
    """Sum `band` along a slope. `weights` select the ply, in cells of `cell` pixels."""
    height, width = band.shape
    length = 8 if height >= 48 else 4
    sections = -(-height // _SECTION)
    count = height // length // sections
    lanes = math.ceil((width + abs(slope) * count * length) / LANE) + 1
    first, left = (height - sections * count * length) // 2, (width - lanes * LANE) / 2
    pairs = np.zeros((2, sections, count, lanes * LANE), np.float32)
    coherence, chosen = np.empty((2, sections, count, lanes), np.float32)
    totals = np.empty((sections, 4))

    def work(start: int, stop: int) -> None:
        for i in range(start, stop):
            top = first + i * count * length
            shear(band[top:], slope, length, left, pairs[0, i])
            _band_pass(pairs[0, i])
            _look_up(weights, cell, top, left, slope, length, width, chosen[i])
            _correlate(pairs[0, i], chosen[i], _FAINT * length * LANE, coherence[i], totals[i])

    parallel(work, sections, grain=1 + GRAIN // (count * length * width))
    room = (width - 1 - abs(slope) * length) / 2 - _RIM
    _weigh(pairs, coherence, chosen, slope * length, room)
    product, square, variance, area = (totals.sum(axis=0) + 1e-9).tolist()
    power = product / (area * LANE * length**2)
    return Strips(pairs, length, slope, width, product / square, product / variance**0.5, power)


@kernel(fastmath=True)
def shear(rows: NDArray[Any], slope: float, length: int, left: float, sums: Floats) -> None:
    """Add up each `length` rows along lines of `slope`, into a row of `sums`.

    Line u is at column ``left + u`` half way down. Cubic interpolation, since the phase error of
    linear interpolation would pull small slopes toward 0.
    """
    strips, lines = sums.shape
    width = rows.shape[1]
    padded = np.zeros(width + 6, np.float32)
    sums[:] = 0
    for y in range(min(strips * length, len(rows))):
        source = rows[y]
        for x in range(width):
            padded[x + 3] = source[x]
        position = left + slope * (y - (strips * length - 1) / 2)
        whole = math.floor(position)
        f = position - whole
        a, b = np.float32(-f * (f - 1) * (f - 2) / 6), np.float32((f + 1) * (f - 1) * (f - 2) / 2)
        c, d = np.float32(-(f + 1) * f * (f - 2) / 2), np.float32((f + 1) * f * (f - 1) / 6)
        begin = min(max(-2 - whole, 0), lines)
        end = max(min(width + 1 - whole, lines), begin)
        taps, out = padded[begin + whole + 2 :], sums[y // length, begin:end]
        for u in range(out.size):
            out[u] += a * taps[u] + b * taps[u + 1] + c * taps[u + 2] + d * taps[u + 3]


@kernel
def join(pairs: Floats, step: float) -> Floats:
    """Add the strips two by two, each `step` lines further across than the one before."""
    sides, sections, count, lines = pairs.shape
    joined = np.empty((sides, sections, (count + 1) // 2, lines), np.float32)
    for side in range(sides):
        for section in range(sections):
            shear(pairs[side, section], step, 2, 0.0, joined[side, section])
    return joined


@kernel(fastmath=True)
def _band_pass(sums: Floats) -> None:
    """Blur across the lines by 1 2 1, and take away the mean of the nine lines around."""
    strips, lines = sums.shape
    padded, threes = np.zeros(lines + 8, np.float32), np.empty(lines + 6, np.float32)
    for j in range(strips):
        row = sums[j]
        for u in range(lines):
            padded[u + 4] = row[u]
        for u in range(lines + 6):
            threes[u] = padded[u] + padded[u + 1] + padded[u + 2]
        for u in range(lines):
            mean = (threes[u] + threes[u + 3] + threes[u + 6]) * np.float32(1 / 9)
            row[u] = (threes[u + 3] + padded[u + 4]) * np.float32(1 / 4) - mean


@kernel(fastmath=True)
def _look_up(
    weights: Floats,
    cell: float,
    top: int,
    left: float,
    slope: float,
    length: int,
    width: int,
    chosen: Floats,
) -> None:
    """Give each lane of each strip the weight of the cell at its middle."""
    strips, lanes = chosen.shape
    for j in range(strips):
        row = weights[min(int((top + (j + 0.5) * length) / cell), len(weights) - 1)]
        first = left + LANE / 2 + slope * length * (j - (strips - 1) / 2)
        for lane in range(lanes):
            x = first + LANE * lane
            chosen[j, lane] = row[min(int(x / cell), row.size - 1)] if 0 <= x < width else 0


@kernel(fastmath=True)
def _correlate(
    sums: Floats, chosen: Floats, faint: float, coherence: Floats, totals: NDArray[np.float64]
) -> None:
    """Multiply each strip by those 2 and 3 away, with which it shares no noise.

    `coherence` gets the local correlation. `totals` gets, over the chosen lanes, the sums of the
    products and of the squares, the first one's variance under chance, and the lanes' number.
    """
    strips, lanes = coherence.shape
    around = np.empty(lanes * LANE, np.float32)
    tiles = np.zeros((2, strips, lanes + 4), np.float32)
    products = squares = variance = area = 0.0
    for j in range(strips):
        own, others = sums[j], 0
        around[:] = 0
        for k in range(max(j - 3, 0), min(j + 4, strips)):
            if abs(k - j) > 1:
                other, others = sums[k], others + 1
                for u in range(around.size):
                    around[u] += other[u]
        for lane in range(lanes):
            product = square = np.float32(0)
            for u in range(LANE):
                value = own[np.uint64(LANE * lane + u)]
                product += value * around[np.uint64(LANE * lane + u)]
                square += value * value
            product /= np.float32(max(others, 1))
            tiles[0, j, lane + 2], tiles[1, j, lane + 2] = product, square
            weight = chosen[j, lane]
            products, squares = products + weight * product, squares + weight * square
            variance, area = variance + 2 * (weight * product) ** 2, area + weight
    totals[0], totals[1], totals[2], totals[3] = products, squares, variance, area

    smooth = np.empty((2, lanes + 4), np.float32)
    for j in range(strips):
        a, b, c, d = max(j - 2, 0), max(j - 1, 0), min(j + 1, strips - 1), min(j + 2, strips - 1)
        for plane in range(2):
            for lane in range(lanes + 4):
                near = tiles[plane, b, lane] + tiles[plane, c, lane]
                far = tiles[plane, a, lane] + tiles[plane, d, lane]
                smooth[plane, lane] = far + 4 * near + 6 * tiles[plane, j, lane]
        for lane in range(lanes):
            square = _binomial(smooth, 1, lane) + 256 * faint
            coherence[j, lane] = _binomial(smooth, 0, lane) / square


@kernel(fastmath=True)
def _binomial(rows: Floats, row: int, at: int) -> float:
    near, far = rows[row, at + 1] + rows[row, at + 3], rows[row, at] + rows[row, at + 4]
    return far + 4 * near + 6 * rows[row, at + 2]


@kernel(fastmath=True)
def _weigh(pairs: Floats, coherence: Floats, chosen: Floats, step: float, room: float) -> None:
    """Keep the lines that are chosen, coherent and within `room` of the middle; pair them."""
    _, sections, strips, lines = pairs.shape
    squares = cubes = 1e-12
    for cell in (coherence * chosen).ravel():
        value = max(float(cell), 0.0)
        squares += value * value
        cubes += value * value * value
    scale = np.float32(2 * squares / cubes)  # 2 over the coherence that is typical of the ply
    weights = np.empty(lines, np.float32)
    for section in range(sections):
        for j in range(strips):
            for lane in range(lines // LANE):
                weight = coherence[section, j, lane] * scale - np.float32(0.3)
                weight = min(max(weight, np.float32(0)), np.float32(1)) * chosen[section, j, lane]
                for u in range(LANE):
                    weights[np.uint64(LANE * lane + u)] = weight
            middle = lines / 2 - 1 - step * (j - (strips - 1) / 2)
            weights[: max(math.ceil(middle - room), 0)] = 0
            weights[max(min(math.floor(middle + room) + 1, lines - 1), 0) :] = 0
            left, right = pairs[0, section, j], pairs[1, section, j]
            for u in range(lines - 1):
                right[u] = left[u + 1] * weights[u]
            for u in range(lines):
                left[u] *= weights[u]
