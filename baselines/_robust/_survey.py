"""A short Hough transform in each cell of a level: which directions are worth following."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles
from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from ._pyramid import Level

CELL = 32  # a cell's side, and the length of its lines: five doublings
MAX_CELLS = 256  # a larger level is sampled
_GOLDEN = (5**0.5 - 1) / 2
_BATCH = 4  # cells transformed side by side, so that rows are long and still fit the L1 cache
_FLANK = 12  # degrees from a direction to those that it has to stand out from
_FLOOR = 2 * CELL * 32.0  # votes of no account: a quarter of what noise gives
_FEW_CELLS = 16  # added to the count, so that a level of one or two cells has little say
_CURVED_CELLS, _CURVED_SPREAD = 25, 1.3
_STRAYING = 6.0  # a spread of the cells, in degrees, that halves the trust in their direction
_GHOST = 0.2  # side lobes and aliases stay under this share of a cell's highest votes
_REACH = 14  # degrees by which a cell may differ from a direction and still belong to it


def _digital_line(tilt: int, length: int) -> list[int]:
    """Return the columns of a line that moves `tilt` pixels sideways, as `_sum_lines` builds it."""
    if length == 1:
        return [0]
    half = _digital_line(tilt // 2, length // 2)
    return half + [column + (tilt + 1) // 2 for column in half]


# Such lines wobble, so their slopes are fitted. The steep lines come first, then the flat ones.
_ROWS = np.arange(CELL) - (CELL - 1) / 2
_SLOPES = np.array([_digital_line(tilt, CELL) for tilt in range(CELL)]) @ _ROWS / (_ROWS @ _ROWS)
_TILTS = np.degrees(np.arctan(np.concatenate([-_SLOPES[:0:-1], _SLOPES])))
_LINE_ANGLES = angles.wrap(np.concatenate([90 + _TILTS, -_TILTS]))
_LINE_ANGLES, _ORDER = np.unique(_LINE_ANGLES.round(9), return_index=True)
_POSITIONS = np.interp(np.arange(180), [*_LINE_ANGLES, 180], np.arange(len(_ORDER) + 1))
_BELOW = _ORDER[_POSITIONS.astype(int)]
_ABOVE = _ORDER[(_POSITIONS.astype(int) + 1) % len(_ORDER)]
_SHARE = (_POSITIONS % 1).astype(np.float32)


class Cluster(NamedTuple):
    """The angles of the cells that follow one direction."""

    angle: float  # of the most of them
    mean: float  # of them all. Waves linger at their steepest slopes, so this is not `angle`
    spread: float  # their median distance from their median
    cells: float  # how many they are

    @property
    def is_curved(self) -> bool:
        """Whether too many cells stray too far for noise, or a few lines, to be the cause."""
        return self.cells > _CURVED_CELLS and self.spread > _CURVED_SPREAD

    @property
    def straightness(self) -> float:
        """1 where the cells agree, falling toward 0 as they stray."""
        return 1 / (1 + (self.spread / _STRAYING) ** 2)


@dataclass(frozen=True)
class Survey:
    """How each cell of every level votes for each whole degree."""

    votes: NDArray[np.float32]  # (cells, 180)
    sharpness: NDArray[np.float32]  # (cells, 180), from −1 to 1: the votes against their flanks
    counts: NDArray[np.int64]  # (levels,) how many of the cells each has
    # (levels, 180): the sharp peaks, less those of a usual angle, scaled so that chance gives the
    # same on each level
    profiles: NDArray[np.float64]
    profile: NDArray[np.float64]  # (180,): their sum, where it is positive

    def likeness(self, angle: float, other: float) -> float:
        """Return how far the same cells show both directions, from 0 to 1."""
        a, b = np.maximum(self.sharpness[:, [round(angle) % 180, round(other) % 180]].T - 0.1, 0)
        return float(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-12))

    def cluster(self, peak: int) -> Cluster:
        """Describe the cells whose best angle is near `peak`."""
        cluster = Cluster(peak, peak, 0.0, 0.0)
        # Only the levels that show the direction have a say.
        say = np.maximum(self.profiles[:, peak], 1e-9) / np.sqrt(self.counts + _FEW_CELLS)
        say = np.repeat(np.minimum(2 * say / say.max(), 1), self.counts)
        for _ in range(2):
            middle = round(cluster.angle)
            offsets, weights = _cell_peaks(self.votes, self.sharpness, middle)
            weights *= say
            cells = float(weights.sum())
            if not cells:
                break
            median = _weighted_median(offsets, weights)
            spread = _weighted_median(abs(offsets - median), weights)
            mode = _biweight(offsets, weights, median, 3 * spread + 1)
            mean = _biweight(offsets, weights, mode, _REACH * 1.5)
            cluster = Cluster(middle + mode, middle + mean, spread, cells)
            if abs(mode) < 2:
                break
        return cluster


def survey(levels: list[Level]) -> Survey:
    """Transform the cells of all levels."""
    layouts = [_cell_corners(level) for level in levels]
    counts = [len(corners) for corners in layouts]
    votes = np.empty((sum(counts), 180), np.float32)
    sharpness = np.empty_like(votes)
    profiles = np.empty((len(levels), 180))
    first = 0
    for index, (level, corners) in enumerate(zip(levels, layouts, strict=True)):
        own = slice(first, first + len(corners))
        first = own.stop
        lines = _transform(level, corners)
        _score(lines, _BELOW, _ABOVE, _SHARE, votes[own], sharpness[own], profiles[index])
        profiles[index] /= (len(corners) + _FEW_CELLS) ** 0.5
    profiles -= np.partition(profiles, 90, axis=1)[:, 90, None]
    return Survey(votes, sharpness, np.array(counts), profiles, np.maximum(profiles.sum(0), 0))


def _cell_corners(level: Level) -> NDArray[np.int64]:
    """Return the (row, column) of the cells that hold valid pixels; of a sample, if many do."""
    height, width = level.streaks.shape
    rows, columns = -(-height // CELL), -(-width // CELL)
    if level.mask is None:
        cells = np.arange(rows * columns)
    else:
        valid = cv2.resize(
            255 * level.mask.view(np.uint8), (columns, rows), interpolation=cv2.INTER_AREA
        )
        cells = np.flatnonzero(valid >= valid.max() / 8)
    if len(cells) > MAX_CELLS:
        # One cell from each run of them, at a place that does not fall in step with a pattern.
        runs = np.arange(MAX_CELLS)
        cells = cells[((runs + runs * _GOLDEN % 1) * (len(cells) / MAX_CELLS)).astype(int)]
    corners = np.empty((len(cells), 2), np.int64)
    corners[:, 0] = (2 * (cells // columns) + 1) * height // (2 * rows)
    corners[:, 1] = (2 * (cells % columns) + 1) * width // (2 * columns)
    return corners - CELL // 2


def _transform(level: Level, corners: NDArray[np.int64]) -> NDArray[np.float32]:
    lines = np.empty((len(corners), 2, 2 * CELL - 1), np.float32)

    def work(start: int, stop: int) -> None:
        for side in range(start, stop):
            _sum_lines((level.streaks, level.transposed)[side], corners, side, lines)

    parallel(work, 2, grain=1 if len(corners) > 100 else 2)
    return lines.reshape(len(corners), -1)


@kernel(fastmath=True)
def _sum_lines(
    streaks: NDArray[np.int8], corners: NDArray[np.int64], side: int, lines: NDArray[np.float32]
) -> None:
    """For each cell and tilt, add up |sum| over the 32 lines whose midpoints cross the cell.

    Magnitudes, not squares: many faint streaks then outvote one strong line. A line is the sum
    of two half as long, so all 63 tilts cost ten additions a pixel (Götz and Druckmüller).
    """
    height, width = streaks.shape
    # Flat buffers and unsigned indices: slices cost more here than the additions.
    across = np.uint64(lines.shape[2] // 2 + 1)  # CELL; LLVM would unroll a constant, not vectorise
    pitch = 2 * CELL * (_BATCH + 1)
    patches = np.zeros(CELL * pitch, np.int16)
    even, odd = np.zeros(CELL * pitch, np.int16), np.zeros(CELL * pitch, np.int16)
    for first in range(0, len(corners), _BATCH):
        batch = min(_BATCH, len(corners) - first)
        for i in range(patches.size):
            patches[i] = 0
        for cell in range(batch):
            top, left = corners[first + cell, side], corners[first + cell, 1 - side] - CELL // 2
            begin, end = max(left, 0), min(left + 2 * CELL, width)
            for y in range(max(top, 0), min(top + CELL, height)):
                at = np.uint64((y - top) * pitch + CELL + 2 * CELL * cell + begin - left)
                for x in range(np.uint64(end - begin)):
                    patches[at + x] = streaks[y, np.uint64(begin) + x]
        for sign in range(-1, 2, 2):
            span = 2 * CELL * batch
            _join_lines(patches, even, 1, sign, pitch, span)
            _join_lines(even, odd, 2, sign, pitch, span)
            _join_lines(odd, even, 4, sign, pitch, span)
            _join_lines(even, odd, 8, sign, pitch, span)
            _join_lines(odd, even, 16, sign, pitch, span)
            for tilt in range(CELL):
                for cell in range(batch):
                    at = np.uint64(
                        tilt * pitch + 2 * CELL * cell + 3 * CELL // 2 - sign * (tilt // 2)
                    )
                    total = np.float32(0)
                    for x in range(across):
                        total += abs(np.float32(even[at + x]))
                    lines[first + cell, side, CELL - 1 + sign * tilt] = total


@kernel
def _join_lines(
    halves: NDArray[np.int16],
    wholes: NDArray[np.int16],
    length: int,
    sign: int,
    pitch: int,
    span: int,
) -> None:
    """Add lines of `length` pixels end to end. Row ``top + tilt`` holds those from row `top`."""
    for top in range(0, CELL, 2 * length):
        for tilt in range(2 * length):
            upper = (top + tilt // 2) * pitch + CELL
            lower = np.uint64(upper + length * pitch + sign * ((tilt + 1) // 2))
            whole = np.uint64((top + tilt) * pitch + CELL)
            for x in range(np.uint64(span)):
                wholes[whole + x] = halves[np.uint64(upper) + x] + halves[lower + x]


@kernel(fastmath=True)
def _score(
    lines: NDArray[np.float32],
    below: NDArray[np.int64],
    above: NDArray[np.int64],
    share: NDArray[np.float32],
    votes: NDArray[np.float32],
    sharpness: NDArray[np.float32],
    profile: NDArray[np.float64],
) -> None:
    """Resample each cell's votes to whole degrees, and add its sharp peaks to the profile."""
    ring = np.empty(180 + 2 * _FLANK, np.float32)
    profile[:] = 0
    for cell in range(len(lines)):
        for k in range(180):
            low = lines[cell, below[k]]
            ring[k + _FLANK] = votes[cell, k] = low + share[k] * (lines[cell, above[k]] - low)
        for k in range(_FLANK):
            ring[k], ring[180 + _FLANK + k] = ring[180 + k], ring[_FLANK + k]
        ghost = np.float32(0)
        for k in range(180):
            ghost = max(ghost, np.float32(_GHOST) * ring[k])
        for k in range(180):
            own, flank = ring[k + _FLANK], max(ring[k], ring[k + 2 * _FLANK], ghost)
            sharp = (own - flank) / (own + flank + np.float32(_FLOOR))
            sharpness[cell, k] = sharp
            profile[k] += max(sharp, np.float32(0)) ** 2


@kernel
def _cell_peaks(
    votes: NDArray[np.float32], sharpness: NDArray[np.float32], middle: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each cell's best angle near `middle`, as an offset, and how clear it is."""
    offsets, weights = np.zeros(len(votes)), np.zeros(len(votes))
    around = np.empty(2 * _REACH + 7, np.int64)
    for i in range(around.size):
        around[i] = (middle - _REACH - 3 + i) % 180
    for cell in range(len(votes)):
        row, best = votes[cell], 3
        for i in range(4, around.size - 3):
            if row[around[i]] > row[around[best]]:
                best = i
        left, peak, right = row[around[best - 3]], row[around[best]], row[around[best + 3]]
        if peak > max(left, right):
            offsets[cell] = best - _REACH - 3 + 1.5 * (right - left) / (2 * peak - left - right)
            weights[cell] = min(max(sharpness[cell, around[best]] - 0.1, 0.0) / 0.25, 1.0) ** 2
    return offsets, weights


def _biweight(
    values: NDArray[np.float64], weights: NDArray[np.float64], centre: float, reach: float
) -> float:
    for _ in range(3):
        near = weights * np.maximum(1 - ((values - centre) / reach) ** 2, 0) ** 2
        centre = float(near @ values / near.sum())
    return centre


def _weighted_median(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
