"""Where the bins' boundaries cross a picture's rows, columns and diagonals.

Along whichever of those four directions lies nearest to an angle's lines, neighbouring pixels
mostly share a bin: there are four to six times fewer boundaries than pixels. The CPU kernels
do work only at the boundaries, and the tables built here tell them where those are.

A *fan* is a run of angles that share a direction. A *segment* is a straight piece of a row,
column or diagonal: its first pixel ``y, x``, its step ``dy, dx`` and its length.
"""

from collections.abc import Callable, Iterable, Sequence, Sized
from itertools import chain, pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._grid import SHIFT, Grid
from .._support.jit import kernel
from .._support.threads import parallel
from ._cache import kept
from ._cpu_kernels import READS, SPARE, Integers, SpreadingTables, VotingTables, helper

DIRECTIONS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])  # dy, dx
FAN_ANGLES = 64  # so that the bins which a segment touches stay in the caches
TILE_LENGTH = 120  # a tile's prefix sums then fit a level 1 cache of 32 KiB
STRIP_HEIGHT = 80  # longer segments save a little work; more strips can occupy more threads
SLAB_VOTES = 12_000_000  # pixels × angles ÷ Δρ in one set of tables, which then takes 25 MB


def _cuts(length: int, longest: int, *, even: bool = False) -> list[int]:
    """Return the ends of the fewest equal pieces that are no longer than `longest`."""
    pieces = -(-length // longest)
    if even and pieces > 1:
        pieces += pieces % 2
    return [piece * length // pieces for piece in range(pieces + 1)]


def _starts(parts: Iterable[Sized]) -> Integers:
    """Return where each part begins once they are joined, and where the last ends."""
    return np.cumsum([0, *map(len, parts)])


def slabs(grid: Grid) -> Iterable[tuple[int, int]]:
    """Return the (top, bottom) of the runs of rows that get tables, and scratch, of their own."""
    height, width = grid.shape
    pixels = SLAB_VOTES * min(grid.rho_step, 2) / max(grid.n_angles, FAN_ANGLES)
    return pairwise(_cuts(height, max(int(pixels / width), 1)))


def _fans(grid: Grid, top: int) -> tuple[Integers, list[tuple[Integers, Integers]]]:
    """Return the fans' first angles, and each fan's direction and rule for rows from `top` on."""
    cos, sin, offset = grid._rule
    nearest = np.abs(DIRECTIONS @ np.stack([sin, cos])).argmin(axis=0)
    # The last fan goes on past θ = π, where the direction is that of θ = 0 again.
    turns = np.flatnonzero(nearest != np.roll(nearest, 1)).tolist() or [0]
    turns.append(turns[0] + grid.n_angles)
    firsts = [a + cut for a, b in pairwise(turns) for cut in _cuts(b - a, FAN_ANGLES)[:-1]]
    firsts.append(turns[-1])
    rule = np.stack([cos, sin, offset + top * sin])
    return np.array(firsts), [
        (DIRECTIONS[nearest[a % grid.n_angles]], rule.take(range(a, b), axis=1, mode="wrap"))
        for a, b in pairwise(firsts)
    ]


def _segments(direction: Integers, top: int, bottom: int, left: int, right: int) -> Integers:
    """Return the (N, 5) segments that cover a rectangle, each beside the one before."""
    dy, dx = direction
    height, width = bottom - top, right - left
    y: ArrayLike
    x: ArrayLike
    length: ArrayLike
    if dy == 0:
        y, x, length = np.arange(height), 0, width
    elif dx == 0:
        y, x, length = 0, np.arange(width), height
    else:
        line = np.arange(1 - height, width)
        y, along = np.maximum(-line, 0), np.maximum(line, 0)
        length = np.minimum(height - y, width - along)
        x = along if dx > 0 else width - 1 - along
    return np.stack(np.broadcast_arrays(y, x, dy, dx, length), axis=1) + np.array(
        [top, left, 0, 0, 0]
    )


def _tiles(direction: Integers, height: int, width: int, longest: int) -> Integers:
    """Return the (T, READS, 5) tiles that cover a picture."""

    def piece(start: int, stop: int, backwards: bool) -> Integers:
        box = (start, stop, 0, width) if direction[0] else (0, height, start, stop)
        segments = _segments(direction, *box)
        if backwards:
            segments[:, :2] += (segments[:, 4:] - 1) * direction
            segments[:, 2:4] *= -1
        filler = segments[[-1] * (-len(segments) % READS)] * [1, 1, 1, 1, 0]
        return np.concatenate([segments, filler], dtype=np.int64).reshape(-1, READS, 5)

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


def _scaled(length: int, grid: Grid) -> int:
    """Shorten segments for bins under a pixel wide, so that they cross no more boundaries."""
    return max(round(length * min(grid.rho_step, 1)), 4)


def _build_all(build: Callable[..., tuple[Any, ...]], jobs: Sequence[Any]) -> Iterable[Any]:
    """Run the jobs side by side; return all their first results, all their second, and so on."""
    parts = parallel(lambda start, stop: list(starmap(build, jobs[start:stop])), len(jobs))
    return zip(*chain(*parts), strict=True)


@kept
def voting_tables(grid: Grid, top: int, bottom: int, lanes: int) -> VotingTables:
    """Return the transform's tables for one slab, and vectors of so many lanes."""
    width = grid.shape[1]
    firsts, fans = _fans(grid, top)
    # In a thin map all bins are short, and long prefix sums would drown them in rounding.
    longest = _scaled(min(TILE_LENGTH, 32 + 2 * min(grid.shape)), grid)

    def build(direction: Integers, rule: Integers) -> tuple[Any, ...]:
        tiles = _tiles(direction, bottom - top, width, longest)
        return tiles, *_list_reads(rule, SHIFT, grid.n_rho, tiles.reshape(-1, 5), READS, lanes)

    tiles, spans, reads = _build_all(build, fans)
    y, x, dy, dx, length = np.moveaxis(np.concatenate(tiles), -1, 0)
    return VotingTables(
        n_rho=grid.n_rho,
        widest=int(np.diff(firsts).max()),
        longest=READS * longest,
        first_pixel=top * width,
        n_pixels=(bottom - top) * width,
        fans=firsts,
        starts=np.stack([_starts(tiles), _starts(spans), _starts(reads)], axis=1),
        tiles=np.stack([y * width + x, dy * width + dx, length], axis=-1),
        spans=np.concatenate(spans),
        reads=np.concatenate(reads),
    )


@kept
def spreading_tables(grid: Grid, top: int, bottom: int, lanes: int) -> SpreadingTables:
    """Return the adjoint's tables for one slab, and vectors of so many lanes."""
    width = grid.shape[1]
    firsts, fans = _fans(grid, top)
    rows = _cuts(bottom - top, _scaled(STRIP_HEIGHT, grid), even=True)  # for two threads

    def build(direction: Integers, rule: Integers, strip: tuple[int, int]) -> tuple[Any, ...]:
        columns = _cuts(width, width if direction[0] else _scaled(TILE_LENGTH, grid))
        segments = np.concatenate([_segments(direction, *strip, *c) for c in pairwise(columns)])
        return _list_steps(rule, SHIFT, grid.n_rho, segments, width, READS, SPARE, lanes)

    counts, steps = _build_all(build, [(*fan, strip) for fan in fans for strip in pairwise(rows)])
    pieces = np.add.outer(np.arange(len(fans)) * (len(rows) - 1), np.arange(len(rows)))
    return SpreadingTables(
        n_rho=grid.n_rho,
        widest=int(np.diff(firsts).max()),
        fans=firsts,
        rising=np.concatenate([direction @ rule[1::-1] >= 0 for direction, rule in fans]),
        strips=(top + np.array(rows)) * width,
        segments=_starts(counts)[pieces],
        starts=np.append(0, np.cumsum(np.concatenate(counts))),
        steps=np.concatenate(steps),
    )


@helper
def _along(rule: Integers, shift: int, k: int, segments: Integers, s: int) -> tuple[int, ...]:
    """Return the rule at a segment's first pixel, its slope, the first and last bin, and a mirror.

    Where the bins fall along the segment they are mirrored so that they rise: the true bin is
    ``bin ^ mirror``. The slope is always positive.
    """
    value = segments[s, 1] * rule[0, k] + segments[s, 0] * rule[1, k] + rule[2, k]
    slope = segments[s, 3] * rule[0, k] + segments[s, 2] * rule[1, k]
    mirror = slope >> 63
    value, slope = value ^ mirror, abs(slope)
    if slope == 0:
        value, slope = value >> shift << shift, 1
    return value, slope, value >> shift, (value + (segments[s, 4] - 1) * slope) >> shift, mirror


@helper
def _crossings(value: int, slope: int, shift: int, low: int, count: int, pixels: Integers) -> None:
    """Write after how many pixels an endless segment leaves each of `count` bins from `low` on."""
    whole, rest = divmod(1 << shift, slope)
    before, excess = divmod(((low + 1) << shift) - 1 - value, slope)
    for j in range(count):
        pixels[j] = before + 1
        excess += rest
        carry = excess >= slope
        before += whole + carry
        excess -= slope if carry else 0


@kernel
def _list_reads(
    rule: Integers, shift: int, n_rho: int, segments: Integers, n_lines: int, lanes: int
) -> tuple[NDArray[np.int32], NDArray[np.uint16]]:
    """Return a fan's spans and reads, for tiles of `n_lines` consecutive segments."""
    n_angles = rule.shape[1]
    spans = np.empty((len(segments) // n_lines * n_angles, 3), np.int32)
    total = 0
    for span in range(len(spans)):
        tile, k = divmod(span, n_angles)
        low, high, mirror = n_rho, -n_rho, 0
        for s in range(tile * n_lines, (tile + 1) * n_lines):
            if segments[s, 4]:
                _, _, first, last, mirror = _along(rule, shift, k, segments, s)
                low, high = min(low, first), max(high, last)
        spans[span, 0] = k * n_rho + (low ^ mirror)
        spans[span, 1] = mirror | 1
        spans[span, 2] = high - low + 1
        total += high - low + 1

    reads = np.empty((total, n_lines), np.uint16)
    pixels = np.empty(n_rho, np.int64)
    row = 0
    for span in range(len(spans)):
        tile, k = divmod(span, n_angles)
        start = 0  # of this segment's prefix sums; sum 0 is the empty one, which all share
        for i in range(n_lines):
            value, slope, _, _, mirror = _along(rule, shift, k, segments, tile * n_lines + i)
            low, count = (spans[span, 0] - k * n_rho) ^ mirror, spans[span, 2]
            length = segments[tile * n_lines + i, 4]
            _crossings(value, slope, shift, low, count, pixels)
            for j in range(count):
                end = min(pixels[j], length)
                reads[np.uint64(row + j), i] = (start + end) * lanes if end > 0 else 0
            start += length
        row += spans[span, 2]
    return spans, reads


@kernel
def _list_steps(
    rule: Integers,
    shift: int,
    n_rho: int,
    segments: Integers,
    width: int,
    n_terms: int,
    spare: int,
    lanes: int,
) -> tuple[Integers, NDArray[np.uint32]]:
    """Return how many steps each of a fan's segments takes, and the steps."""
    n_angles = rule.shape[1]
    longest = most_steps = 0
    for s in range(len(segments)):
        n_listed = 0
        for k in range(n_angles):
            _, _, first, last, _ = _along(rule, shift, k, segments, s)
            n_listed += last - first + 1
        longest = max(longest, segments[s, 4])
        most_steps += n_listed // n_terms + segments[s, 4]
    most_terms = n_terms
    for k in range(n_angles):
        most_terms += (_along(rule, shift, k, segments, np.int64(0))[1] >> shift) + 1

    # Terms index a fan's scratch: a zero, then its votes, then their differences along ρ.
    terms = np.empty((longest, most_terms), np.uint32)
    listed = np.empty(longest, np.int64)
    pixels = np.empty(n_rho, np.int64)
    counts = np.empty(len(segments), np.int64)
    steps = np.empty((most_steps, n_terms + 1), np.uint32)
    row = 0
    for s in range(len(segments)):
        for j in range(segments[s, 4]):
            listed[j] = 0 if j else n_angles
        for k in range(n_angles):
            value, slope, first, last, mirror = _along(rule, shift, k, segments, s)
            terms[0, k] = 1 + k * n_rho + (first ^ mirror)
            _crossings(value, slope, shift, first, last - first, pixels)
            for i in range(last - first):
                at = np.uint64(pixels[i])
                entered = (first + i + 1) ^ mirror
                terms[at, np.uint64(listed[at])] = 1 + (n_angles + k) * n_rho + entered
                listed[at] += 1
        first_row = row
        for j in range(segments[s, 4]):
            for term in range(0, max(listed[j], 1), n_terms):
                for i in range(n_terms):
                    steps[row, i] = terms[j, term + i] * lanes if term + i < listed[j] else 0
                steps[row, n_terms] = row % spare * lanes  # an unfinished sum goes to a spare pixel
                row += 1
            y, x = segments[s, 0] + j * segments[s, 2], segments[s, 1] + j * segments[s, 3]
            steps[row - 1, n_terms] = (spare + y * width + x) * lanes
        counts[s] = row - first_row
    return counts, steps[:row]
