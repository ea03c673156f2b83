"""Where the bins' boundaries cross a picture's rows, columns and diagonals.

Along whichever of those four directions lies nearest to an angle's lines, neighbouring pixels
mostly share a bin: there are four to six times fewer boundaries than pixels. The CPU kernels
do work only at the boundaries, and the tables built here tell them where those are.

A *fan* is a run of angles that share a direction. A *segment* is a straight piece of a row,
column or diagonal: its first pixel ``y, x``, its step ``dy, dx`` and its length.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._grid import SHIFT, Grid
from .._jit import kernel
from ._cache import kept
from ._cpu_kernels import LANES, READS, SPARE

Integers = NDArray[np.int64]

DIRECTIONS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])  # dy, dx
# These sizes keep what the kernels read at random within a 32 KiB level 1 cache.
FAN_ANGLES = 64
TILE_LENGTH = 100
STRIP_HEIGHT = 34


class VotingTables(NamedTuple):
    """For the transform. A *tile* is `READS` segments side by side."""

    fans: Integers  # (F + 1, 2): each fan's first angle and first tile
    tiles: Integers  # (T, READS, 3): each segment's first pixel, stride and length
    spans: NDArray[np.int32]  # a row a tile and angle: first bin, step to the next, count
    reads: NDArray[np.uint16]  # a row a bin of a span: where it ends in the tile's prefix sums
    starts: Integers  # (F, 2): each fan's first span and first read


class SpreadingTables(NamedTuple):
    """For the adjoint. A *strip* is a run of whole rows, which no segment leaves."""

    fans: Integers  # (F + 1,): each fan's first angle
    rising: NDArray[np.bool_]  # (Θ,): whether the bins go up along the angle's direction
    strips: Integers  # (S + 1,): each strip's first pixel
    segments: Integers  # (F, S + 1): the first segment of each fan and strip
    starts: Integers  # each segment's first step
    steps: NDArray[np.uint32]  # a row a step: READS terms of the running sum, then its pixel


def _cuts(length: int, longest: int) -> Integers:
    """Return the ends of the fewest equal pieces that are no longer than `longest`."""
    pieces = -(-length // longest)
    return np.arange(pieces + 1) * length // pieces


def _fans(rule: Integers) -> tuple[Integers, Integers]:
    """Return the first angle of each fan (and Θ), and the direction of each fan."""
    cos, sin, _ = rule
    nearest = np.abs(DIRECTIONS @ np.stack([sin, cos])).argmin(axis=0)
    turns = [0, *np.flatnonzero(np.diff(nearest)) + 1, len(nearest)]
    firsts = np.concatenate([a + _cuts(b - a, FAN_ANGLES)[:-1] for a, b in pairwise(turns)])
    return np.append(firsts, len(nearest)), DIRECTIONS[nearest[firsts]]


def _segments(direction: Integers, top: int, bottom: int, left: int, right: int) -> Integers:
    """Return the (N, 5) segments that cover a rectangle, each beside the one before."""
    dy, dx = direction
    height, width = bottom - top, right - left
    if dy == 0:
        y, x, length = np.arange(height), 0, width
    elif dx == 0:
        y, x, length = 0, np.arange(width), height
    else:
        line = np.arange(1 - height, width)
        y, x = np.maximum(-line, 0), np.maximum(line, 0)
        length = np.minimum(height - y, width - x)
        x = x if dx > 0 else width - 1 - x
    return np.stack(np.broadcast_arrays(top + y, left + x, dy, dx, length), axis=1)


def _tiles(direction: Integers, height: int, width: int, longest: int) -> Integers:
    """Return the (T, READS, 5) tiles that cover a picture."""

    def piece(start: int, stop: int, backwards: bool) -> Integers:
        box = (start, stop, 0, width) if direction[0] else (0, height, start, stop)
        segments = _segments(direction, *box)
        if backwards:
            segments[:, :2] += (segments[:, 4:] - 1) * direction
            segments[:, 2:4] *= -1
        filler = segments[[-1] * (-len(segments) % READS)] * [1, 1, 1, 1, 0]
        return np.concatenate([segments, filler]).reshape(-1, READS, 5)

    # A prefix sum's rounding grows along it, and would swamp the short bins in the picture's
    # corners. So segments run from the nearer border inwards, and the outer tiles meet halfway.
    length = height if direction[0] else width
    pieces = [piece(a, b, a + b > length) for a, b in pairwise(_cuts(length, longest))]
    if len(pieces) == 1 and length > 1 and not direction.all():
        halves = piece(0, length // 2, False), piece(length // 2, length, True)
        outer = np.ones(len(pieces[0]), bool)
        outer[1:-2] = False
        pieces = [halves[0][outer], pieces[0][~outer], halves[1][outer]]
    return np.concatenate(pieces)


def _rule_from(grid: Grid, top: int) -> Integers:
    """Return the binning rule for rows counted from `top`."""
    cos, sin, offset = grid._rule
    return np.stack([cos, sin, offset + top * sin])


def _scaled(length: int, grid: Grid) -> int:
    """Shorten segments for bins under a pixel wide, so that they cross no more boundaries."""
    return max(round(length * min(grid.rho_step, 1)), 4)


@kept
def voting_tables(grid: Grid, top: int, bottom: int) -> VotingTables:
    """Return the transform's tables for the rows from `top` to `bottom`."""
    rule, width = _rule_from(grid, top), grid.shape[1]
    firsts, directions = _fans(rule)
    tiles = [_tiles(d, bottom - top, width, _scaled(TILE_LENGTH, grid)) for d in directions]
    spans, reads = zip(
        *(
            _list_reads(rule[:, a:b].copy(), SHIFT, grid.n_rho, fan, LANES)
            for (a, b), fan in zip(pairwise(firsts), tiles, strict=True)
        ),
        strict=True,
    )
    y, x, dy, dx, length = np.moveaxis(np.concatenate(tiles), -1, 0)
    return VotingTables(
        fans=np.stack([firsts, _starts(tiles)], axis=1),
        tiles=np.stack([y * width + x, dy * width + dx, length], axis=-1),
        spans=np.concatenate(spans),
        reads=np.concatenate(reads),
        starts=np.stack([_starts(spans), _starts(reads)], axis=1),
    )


@kept
def spreading_tables(grid: Grid, top: int, bottom: int) -> SpreadingTables:
    """Return the adjoint's tables for the rows from `top` to `bottom`."""
    rule, width = _rule_from(grid, top), grid.shape[1]
    firsts, directions = _fans(rule)
    longest = _scaled(STRIP_HEIGHT, grid)
    rows = _cuts(bottom - top, longest)
    rising, counts, steps = [], [], []
    for (a, b), direction in zip(pairwise(firsts), directions, strict=True):
        fan = rule[:, a:b].copy()
        rising.append(direction @ fan[1::-1] >= 0)
        columns = _cuts(width, width if direction[0] else longest)
        for strip in pairwise(rows):
            segments = np.concatenate([_segments(direction, *strip, *c) for c in pairwise(columns)])
            count, step = _list_steps(
                fan, SHIFT, grid.n_rho, segments, strip[0], width, READS, SPARE, LANES
            )
            counts.append(count)
            steps.append(step)
    n_strips = len(rows) - 1
    return SpreadingTables(
        fans=firsts,
        rising=np.concatenate(rising),
        strips=rows * width,
        segments=_starts(counts)[
            np.add.outer(np.arange(len(directions)) * n_strips, np.arange(n_strips + 1))
        ],
        starts=np.append(0, np.cumsum(np.concatenate(counts))),
        steps=np.concatenate(steps),
    )


def _starts(parts) -> Integers:
    return np.cumsum([0, *map(len, parts)])


@kernel(inline="always")
def _along(rule: Integers, k: int, segment: Integers) -> tuple[int, int, int]:
    """Return the rule's value at a segment's start, its slope, and a mask that undoes mirroring.

    Where the bins fall along the segment they are mirrored, bin to ~bin, so that they rise.
    """
    value = segment[1] * rule[0, k] + segment[0] * rule[1, k] + rule[2, k]
    slope = segment[3] * rule[0, k] + segment[2] * rule[1, k]
    mirror = -1 if slope < 0 else 0
    return value ^ mirror, abs(slope), mirror


@kernel(inline="always")
def _pixels_below(limit: int, value: int, slope: int, length: int) -> int:
    """Count a segment's pixels at which the rule's value is below `limit`."""
    if value >= limit:
        return 0
    if value + (length - 1) * slope < limit:
        return length
    return np.int64(np.uint64(limit - value - 1) // np.uint64(slope)) + 1


@kernel
def _list_reads(
    rule: Integers, shift: int, n_rho: int, tiles: Integers, lanes: int
) -> tuple[NDArray[np.int32], NDArray[np.uint16]]:
    n_tiles, n_lines, _ = tiles.shape
    n_angles = rule.shape[1]
    spans = np.empty((n_tiles * n_angles, 3), np.int32)
    total = 0
    for t in range(n_tiles):
        for k in range(n_angles):
            low, high, mirror = n_rho, -n_rho, 0
            for i in range(n_lines):
                if tiles[t, i, 4]:
                    value, slope, mirror = _along(rule, k, tiles[t, i])
                    low = min(low, value >> shift)
                    high = max(high, value + (tiles[t, i, 4] - 1) * slope >> shift)
            span = spans[t * n_angles + k]
            span[0], span[1], span[2] = k * n_rho + (low ^ mirror), mirror | 1, high - low + 1
            total += span[2]

    reads = np.empty((total, n_lines), np.uint16)
    row = 0
    for t in range(n_tiles):
        for k in range(n_angles):
            first, count = spans[t * n_angles + k, 0] - k * n_rho, spans[t * n_angles + k, 2]
            start = 0  # of this segment's prefix sums; sum 0 is the empty one, which all share
            for i in range(n_lines):
                value, slope, mirror = _along(rule, k, tiles[t, i])
                length = tiles[t, i, 4]
                for j in range(count):
                    below = _pixels_below((first ^ mirror) + j + 1 << shift, value, slope, length)
                    reads[row + j, i] = (start + below) * lanes if below else 0
                start += length
            row += count
    return spans, reads


@kernel
def _list_steps(
    rule: Integers,
    shift: int,
    n_rho: int,
    segments: Integers,
    top: int,
    width: int,
    n_terms: int,
    spare: int,
    lanes: int,
) -> tuple[Integers, NDArray[np.uint32]]:
    n_angles = rule.shape[1]
    longest = most_steps = 0
    most_terms = n_terms
    for k in range(n_angles):
        most_terms += (_along(rule, k, segments[0])[1] >> shift) + 1
    for s in range(len(segments)):
        length, n_listed = segments[s, 4], 0
        for k in range(n_angles):
            n_listed += ((length - 1) * _along(rule, k, segments[s])[1] >> shift) + 2
        longest = max(longest, length)
        most_steps += n_listed // n_terms + length

    # Terms index a fan's scratch: a zero, then its votes, then their differences along ρ.
    terms = np.empty((longest, most_terms), np.uint32)
    listed = np.empty(longest, np.int64)
    counts = np.empty(len(segments), np.int64)
    steps = np.empty((most_steps, n_terms + 1), np.uint32)
    row = 0
    for s in range(len(segments)):
        y, x, dy, dx, length = segments[s]
        for j in range(length):
            listed[j] = 0 if j else n_angles
        for k in range(n_angles):
            value, slope, mirror = _along(rule, k, segments[s])
            terms[0, k] = 1 + k * n_rho + (value >> shift ^ mirror)
            for r in range((value >> shift) + 1, (value + (length - 1) * slope >> shift) + 1):
                j = _pixels_below(r << shift, value, slope, length)
                terms[j, listed[j]] = 1 + (n_angles + k) * n_rho + (r ^ mirror)
                listed[j] += 1
        first_row = row
        for j in range(length):
            for i in range(n_terms):
                terms[j, listed[j] + i] = 0
            for first in range(0, max(listed[j], 1), n_terms):
                for i in range(n_terms):
                    steps[row, i] = terms[j, first + i] * lanes
                steps[row, n_terms] = row % spare * lanes  # an unfinished sum goes to a spare pixel
                row += 1
            steps[row - 1, n_terms] = (spare + (y + j * dy - top) * width + x + j * dx) * lanes
        counts[s] = row - first_row
    return counts, steps[:row]
