"""Prepares an edge map for the tracing kernels, and puts their segments in order."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._tracing import (
    BLOCK,
    CELL,
    DIRECTIONS,
    FULL_VOTE,
    MARGIN,
    RADIUS,
    TOLERANCE,
    Floats,
    Picture,
    Rules,
    Words,
    trace_all,
)

ADJACENT = 0.7  # the chance that a line's next pixel follows without a gap
MAX_CHANCE = 0.6  # of hitting clutter; under ADJACENT, so that a solid line gains in any clutter
LEAST_CLUTTER = 0.1  # pixels a cell, so that one hit in a blank picture is no proof
CROWDED = 2 * CELL  # edge pixels in a cell: more than two lines give
CROSSINGS = 4  # of the seeds' mesh by the shortest segment
MAX_SPACING = 11  # pixels; a prime, as few dashed lines have such a period

_CELL_ROW = f"<u{CELL // 8}"
_SLOPES = np.tan(np.arange(DIRECTIONS) * np.pi / DIRECTIONS)


@cache
def _ballots() -> Words:
    """Return (9, 16 · BLOCK, 8) each neighbour's votes, by block and bit, a byte a direction."""
    block_y, block_x, y, x, _ = np.ogrid[-1:2, -1:2, :BLOCK, :16, :1]
    y, x = BLOCK * block_y + y - RADIUS, BLOCK * block_x + x - RADIUS
    across = np.abs(y - _SLOPES * x) / np.maximum(np.abs(_SLOPES), 1)
    votes = np.ceil(FULL_VOTE * (1 - across) - 0.501).clip(0) * ((x != 0) | (y != 0))
    return votes.astype(np.uint8).view(np.uint64).reshape(9, 16 * BLOCK, -1)


def _picture(flags: NDArray[Any], min_length: float) -> Picture:
    height, width = flags.shape
    rows, stride = (-(-(size + 2 * MARGIN) // 64) * 64 for size in flags.shape)
    plane = np.zeros((rows, stride // 8), np.uint8)
    packed = np.packbits(flags, axis=1, bitorder="little")
    plane[MARGIN : MARGIN + height, MARGIN // 8 : MARGIN // 8 + packed.shape[1]] = packed
    cells = plane.view(_CELL_ROW).reshape(rows // CELL, CELL, -1)
    counts = np.bitwise_count(cells).sum(axis=1, dtype=np.uint16).astype(np.float64)
    seeds = _seeds(cells, counts > CROWDED, min_length)
    edges, seeds = (bits.ravel().view("<u8").astype(np.uint64) for bits in (plane, seeds))
    return Picture(
        edges, edges.copy(), seeds, height, width, stride, _surprise(counts, flags.shape)
    )


def _seeds(cells: NDArray[Any], crowded: NDArray[np.bool_], min_length: float) -> NDArray[Any]:
    """Thin out the edge pixels of crowded cells to those on a mesh that every segment crosses."""
    spacing = int(np.clip(min_length / CROSSINGS, 1, MAX_SPACING))
    columns = np.packbits(np.arange(cells.shape[2] * CELL) % spacing == 0, bitorder="little")
    rows = np.arange(len(cells) * CELL).reshape(-1, CELL, 1) % spacing == 0
    return np.where(crowded[:, None] & ~rows, cells & columns.view(_CELL_ROW), cells)


def _surprise(counts: Floats, shape: tuple[int, ...]) -> Floats:
    """Return `Picture.surprise` from the number of edge pixels in each cell."""
    # A line through a cell is not its own clutter, unless the whole picture is as full as that.
    usual = counts.sum() * CELL**2 / max(math.prod(shape), CELL**2)
    clutter = np.maximum(counts - CELL, np.minimum(counts, usual)).clip(LEAST_CLUTTER)
    inside = [
        size + MARGIN - CELL * np.arange(n) for size, n in zip(shape, counts.shape, strict=True)
    ]
    areas = np.outer(*(sides.clip(CELL / 4, CELL) for sides in inside))
    return -np.log(np.minimum(2 * TOLERANCE * clutter / areas, MAX_CHANCE))


def search(
    edges: NDArray[Any], min_length: float, max_gap: float, *, thick: bool
) -> tuple[Floats, NDArray[np.int64]]:
    """Return the (N, 2, 2) ends and the votes of a checked 2-D array's segments, most votes first.

    With `thick`, a line of several pixels' width is one segment, and else one for each pixel.
    """
    longest = int(min(max_gap, max(edges.shape)))
    odds = 1 / np.arange(1, longest + 1)  # short gaps are the common ones
    odds = np.log(np.append(ADJACENT, (1 - ADJACENT) * odds / odds.sum()))
    # About one run in a picture of pure noise would come this far, of all that could be tried.
    evidence = math.log(edges.size * DIRECTIONS)
    rules = Rules(float(min_length), longest, odds, evidence, thick)
    flags = edges if edges.dtype.itemsize == 1 else edges != 0
    found = trace_all(_picture(flags, min_length), rules, _ballots(), _SLOPES)
    found = found[np.argsort(-found[:, 4], kind="stable")]
    ends = (found[:, :4].reshape(-1, 2, 2) - MARGIN).clip(0, np.array(edges.shape[::-1]) - 1)
    return ends, found[:, 4].astype(np.int64)
