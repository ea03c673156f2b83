"""A level summed along one direction in short strips, and where its streaks carry on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from ._bands import LEVEL, Floats
from ._pyramid import GRAIN, Level

LANE = 8  # neighbouring lines are pooled in lanes this wide
LINE_LANES = 2  # what one laser line, gap or edge can fill
_SECTION = 256  # rows at most that are sheared together, so that a tall level stays narrow
_CHANCE = 0.17  # a local correlation that noise seldom reaches
_FAINT = 1.25 * LEVEL**2  # a pixel's share of a strip's square, at half the contrast of noise
_GHOST = 0.5  # the least variance of a product, in the square of a strip's usual square
_SAMPLE = 1 << 18  # pixels of a level that are enough to judge a rival
_ENOUGH = 0.2  # the coherence at one frequency beyond which more counts for nothing


@dataclass(frozen=True)
class Strips:
    """Sums along lines of one slope. A steep level is cut into rows, a flat one into columns."""

    sums: Floats  # (sections, strips, lines)
    coherence: Floats  # (sections, strips, lanes): the local correlation with strips further on
    length: int  # of a strip, in pixels
    slope: float  # pixels across for each pixel along
    width: int  # of the level, across the strips
    share: float  # of the level that was cut; the figures below are scaled up to all of it
    # These leave out each section's best lanes, so that a lone line counts for nothing.
    area: float  # the coherence beyond chance, summed over tiles of 8 × 8 pixels
    breadth: float  # the same, but favouring many lanes over a few long ones
    power: float  # the mean product of two strips, on which `sigmas` rests
    sigmas: float  # the significance of the correlation over the whole level

    def broadband(self) -> float:
        """Return the strips' coherence at a typical frequency: a periodic pattern has it at few."""
        sums = self._best_section()
        lines = sums.shape[1]
        waves = np.fft.rfft(sums)[:, lines // 14 : int(lines / 2.6)]  # 2.6 to 14 pixels long
        both = (waves[2:] * waves[:-2].conj()).real.sum(axis=0)
        both += (waves[3:] * waves[:-3].conj()).real.sum(axis=0)
        power = (waves.real**2 + waves.imag**2).sum(axis=0)
        return float(np.clip(both / (2 * power + 1e3), -0.1, _ENOUGH).mean())

    def skew(self) -> float:
        """Return how far the sharp edges across the lines all rise (1) or all fall (−1)."""
        sums = self._best_section()
        edges = np.diff(sums[2:] + sums[:-2])
        squares = edges * edges
        return float((squares * edges).sum() / ((squares * abs(edges)).sum() + 1))

    def _best_section(self) -> Floats:
        section: Floats = self.sums[self.coherence.sum(axis=(1, 2)).argmax()]
        return section

    def coherence_map(self) -> Floats:
        """Return the coherence in the level's own layout, a cell for each strip and lane."""
        sections, strips, _ = self.coherence.shape
        cells = np.empty((sections * strips, -(-self.width // LANE)), np.float32)
        _unshear(self.coherence, self.slope * self.length / LANE, cells)
        return cells


def cut_strips(level: Level, steep: bool, slope: float, sampled: bool) -> Strips:
    """Sum `level` along a slope, and see where the sums repeat from strip to strip."""
    streaks = level.streaks if steep else level.transposed
    height, width = streaks.shape
    length = 8 if height >= 48 else 4
    sections = -(-height // _SECTION)
    count = height // length // sections
    lanes = math.ceil((width + abs(slope) * count * length) / LANE) + 1
    top = (height - sections * count * length) // 2
    stride = max(min(streaks.size // _SAMPLE, sections // 2), 1) if sampled else 1
    tops = range(top, top + sections * count * length, count * length)[stride // 2 :: stride]
    share, sections = len(tops) / sections, len(tops)
    sums = np.empty((sections, count, lanes * LANE), np.float32)
    coherence = np.empty((sections, count, lanes), np.float32)
    scores = np.empty((sections, 4))

    def work(start: int, stop: int) -> None:
        for i in range(start, stop):
            rows = streaks[tops[i] :]
            shear(rows, slope, length, (width - lanes * LANE) / 2, sums[i])
            _level_out(sums[i])
            _correlate(sums[i], _FAINT * length * LANE, _CHANCE, coherence[i], scores[i])

    parallel(work, sections, grain=1 + GRAIN // (count * length * width))
    area, breadth, total, variance = scores.sum(axis=0).tolist()
    # Neighbouring lines are alike, which doubles the variance.
    # The floor keeps the faint ghosts that aliasing leaves of a clean grating from counting.
    floor = (100 + _GHOST * sections * count * width) * (LEVEL**2 * length) ** 2
    sigmas = total / math.sqrt(2 * variance + floor)
    return Strips(
        sums,
        coherence,
        length,
        slope,
        width,
        share,
        area * length / LANE / share,
        breadth / share,
        total / (share * max(level.pixels, 1) * length),
        sigmas / math.sqrt(share),
    )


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


@kernel(fastmath=True)
def _level_out(sums: Floats) -> None:
    """Take away the mean of the nine lines around: cut and clipped spots leave an offset."""
    strips, lines = sums.shape
    padded, threes = np.zeros(lines + 8, np.float32), np.empty(lines + 6, np.float32)
    for j in range(strips):
        row = sums[j]
        for u in range(lines):
            padded[u + 4] = row[u]
        for u in range(lines + 6):
            threes[u] = padded[u] + padded[u + 1] + padded[u + 2]
        for u in range(lines):
            row[u] -= (threes[u] + threes[u + 3] + threes[u + 6]) * np.float32(1 / 9)


@kernel(fastmath=True)
def _correlate(
    sums: Floats, faint: float, chance: float, coherence: Floats, scores: NDArray[np.float64]
) -> None:
    """Multiply each strip by those 2 and 3 away, with which it shares no noise.

    `scores` gets the area, the breadth, the products' sum, and its variance under chance.
    """
    strips, lanes = coherence.shape
    around = np.empty(lanes * LANE, np.float32)
    tiles = np.zeros((2, strips, lanes + 4), np.float32)
    by_lane = np.zeros((3, lanes))
    for j in range(strips):
        own, others = sums[j], 0
        around[:] = 0
        for k in range(max(j - 3, 0), min(j + 4, strips)):
            if abs(k - j) > 1:
                other, others = sums[k], others + 1
                for u in range(around.size):
                    around[u] += other[u]
        for lane in range(lanes):
            product = square = spread = np.float32(0)
            for u in range(LANE * lane, LANE * lane + LANE):
                both = own[u] * around[u]
                product += both
                spread += both * both
                square += own[u] * own[u]
            tiles[0, j, lane + 2], tiles[1, j, lane + 2] = product / max(others, 1), square
            by_lane[1, lane] += product / 2
            by_lane[2, lane] += spread / 2

    counts = np.ones(lanes + 4, np.float32)
    for _ in range(LINE_LANES):
        best = by_lane[1].argmax()
        counts[best + 2] = by_lane[1, best] = by_lane[2, best] = 0

    smooth = np.zeros((3, lanes + 4), np.float32)  # products, squares, and products that count
    for j in range(strips):
        a, b, c, d = max(j - 2, 0), max(j - 1, 0), min(j + 1, strips - 1), min(j + 2, strips - 1)
        for lane in range(lanes + 4):
            for plane in range(2):
                near = tiles[plane, b, lane] + tiles[plane, c, lane]
                far = tiles[plane, a, lane] + tiles[plane, d, lane]
                smooth[plane, lane] = far + 4 * near + 6 * tiles[plane, j, lane]
            smooth[2, lane] = smooth[0, lane] * counts[lane]
        for lane in range(lanes):
            square = _binomial(smooth, 1, lane) + 256 * faint
            coherence[j, lane] = _binomial(smooth, 0, lane) / square
            by_lane[0, lane] += max(_binomial(smooth, 2, lane) / square - chance, 0.0)

    scores[:] = 0
    for lane in range(lanes):
        scores[0] += by_lane[0, lane]
        scores[1] += math.log1p(by_lane[0, lane])
        scores[2] += by_lane[1, lane]
        scores[3] += by_lane[2, lane]


@kernel(fastmath=True)
def _binomial(rows: Floats, row: int, at: int) -> float:
    near, far = rows[row, at + 1] + rows[row, at + 3], rows[row, at] + rows[row, at + 4]
    return far + 4 * near + 6 * rows[row, at + 2]


@kernel
def _unshear(coherence: Floats, step: float, cells: Floats) -> None:
    sections, strips, lanes = coherence.shape
    columns = cells.shape[1]
    for section in range(sections):
        for j in range(strips):
            first = round((lanes - columns) / 2 - step * (j - (strips - 1) / 2))
            for x in range(columns):
                lane = min(max(first + x, 0), lanes - 1)
                cells[section * strips + j, x] = coherence[section, j, lane]
