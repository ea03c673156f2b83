"""The kernels of the Radon transform and of back-projection, in float64.

Both work on a square *canvas* of odd side, centred on the axis of rotation. A quarter turn maps
its pixels to pixels, so one position and one set of weights serve four *lanes*, a quarter turn
apart, which lie side by side in memory and are summed as one vector. Square tiles keep what
neighbouring angles read in the caches. Unsigned indices spare numba's test for negative ones.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from .._support.jit import kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

LANES = 4
TILE = 32  # samples or pixels a side
GROUP = 4  # angles that are back-projected in one pass over a tile
BORDER = 2  # zeros around the samples' disc, for interpolation to read


@intrinsic
def _add_lanes(typing: Any, target: Any, tos: Any, source: Any, ats: Any, weights: Any) -> Any:
    """Add the weighted sum of the lanes from each of `ats` on to the lanes at each of `tos`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def pointers(which: int) -> Any:
            array = context.make_array(signature.args[which])(context, builder, arguments[which])
            for index in cgutils.unpack_tuple(builder, arguments[which + 1]):
                if context.enable_boundscheck:
                    for element in index, builder.add(index, index.type(LANES - 1)):
                        cgutils.do_boundscheck(context, builder, element, array.nitems)
                yield builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())

        total = vector([-0.0] * LANES)
        for at, weight in zip(
            pointers(2), cgutils.unpack_tuple(builder, arguments[4]), strict=True
        ):
            factor = vector(ir.Undefined)
            for lane in range(LANES):
                factor = builder.insert_element(factor, weight, ir.IntType(32)(lane))
            term = builder.fmul(builder.load(at, align=8), factor, flags=["contract"])
            total = builder.fadd(total, term, flags=["contract"])
        for to in pointers(0):
            builder.store(builder.fadd(builder.load(to, align=8), total), to, align=8)

    return types.none(target, tos, source, ats, weights), generate


@kernel(inline="always")
def _half_chord(squared_radius: int, offset: int) -> int:
    """Return the last whole position within a disc on the row at `offset`, or -1."""
    rest = squared_radius - offset * offset
    return int(math.sqrt(rest)) if rest >= 0 else -1


@kernel(inline="always")
def _bilinear(x: float, y: float) -> tuple[int, int, Any]:
    """Return the column and row before a point, and the weights of the four pixels from there."""
    left, top = np.floor(x), np.floor(y)
    a, b = x - left, y - top
    both = a * b
    return int(left), int(top), (1 - a - (b - both), a - both, b - both, both)


@kernel(fastmath={"contract"})
def project_halves(turned: Floats, cos: Floats, sin: Floats, halves: Floats) -> None:
    """Write to (Θ, E + 1, 4) zeros the projections from the axis outwards, for angles to 90°.

    `turned` is the canvas's right half, with each quarter turn in a lane. The samples lie at
    x = u cos + v sin, y = v cos − u sin, for |u|, |v| ≤ E. Lane j sums them over v for u ≥ 0, at
    the angle less j quarter turns. Only the quadrant u > 0, v ≥ 0 is visited.
    """
    radius, down = len(turned) // 2, turned.shape[1] * LANES
    reach, count = radius - BORDER, halves.shape[1]
    last = min(count - 1, reach)
    # A tile's sums along v, then along u. Of those there are two, so that no sum waits for a store.
    sums = np.empty((3, TILE, LANES))
    for top in range(0, last + 1, TILE):
        stops = [min(last, _half_chord(reach * reach, v)) + 1 for v in range(top, top + TILE)]
        rows = min(TILE, last + 1 - top)
        for left in range(1, stops[0], TILE):
            for k in range(len(cos)):
                sums[:] = 0
                c, s = cos[k], sin[k]
                for row in range(rows):
                    v, u = top + row, float(left)
                    for i in range(min(TILE, stops[row] - left)):
                        x, y, weights = _bilinear(u * c + v * s, v * c - u * s)
                        at = (radius + y) * down + x * LANES
                        ats = at, at + LANES, at + down, at + down + LANES
                        tos = i * LANES, ((1 + (i & 1)) * TILE + row) * LANES
                        _add_lanes(sums, tos, turned, ats, weights)
                        u += 1
                for i in range(min(TILE, count - left)):
                    _add_lanes(
                        halves, ((k * count + left + i) * LANES,), sums, (i * LANES,), (1.0,)
                    )
                for row in range(rows):
                    for j in range(LANES):  # a row of one quadrant continues a column of the next
                        total = sums[1, row, j] + sums[2, row, j]
                        halves[k, uint64(top + row), (j + 1) % LANES] += total
    for k in range(len(cos)):
        for j in range(2):
            through_axis = halves[k, 0, j] + halves[k, 0, j + 2] + turned[radius, 0, 0]
            halves[k, 0, j] = halves[k, 0, j + 2] = through_axis


@kernel
def project_rim(canvas: Floats, cos: Floats, sin: Floats, projections: Floats) -> None:
    """Add the samples at u or v = −N/2 to (Θ, N) projections of even N: they have no mirror."""
    radius, half = len(canvas) // 2, projections.shape[1] // 2
    reach = _half_chord((radius - BORDER) ** 2, half)
    for k in range(len(cos)):
        for i in range(-min(reach, half), min(reach + 1, half)):
            for u, v in ((i, -half), (-half, i)):
                x, y, weights = _bilinear(u * cos[k] + v * sin[k], v * cos[k] - u * sin[k])
                for j in range(4):
                    pixel = canvas[uint64(radius + y + j // 2), uint64(radius + x + j % 2)]
                    projections[k, uint64(half + u)] += weights[j] * pixel
                if u == v:
                    break


@kernel
def tabulate(projections: Floats, which: Integers, turns: Integers, lines: Floats) -> None:
    """Add each step of (Θ, N) projections to (…, N − 1, 2, 4) `lines`, as intercept and slope.

    A projection goes to the lane of its quarter turns, and its mirror image to the opposite lane.
    """
    last = projections.shape[1] - 1
    for k in range(len(projections)):
        values, table, lane = projections[k], lines[which[k]], uint64(turns[k])
        for i in range(last):
            slope, value = values[i + 1] - values[i], values[i]
            table[i, 0, lane] += value - i * slope
            table[i, 1, lane] += slope
            table[uint64(last - 1 - i), 0, lane ^ uint64(2)] += value + (last - i) * slope
            table[uint64(last - 1 - i), 1, lane ^ uint64(2)] -= slope


@kernel(fastmath={"contract"})
def smear_disc(
    lines: Floats, cos: Floats, sin: Floats, disc: int, canvases: Floats, first: int, every: int
) -> None:
    """Back-project linearly into the pixels with x² + y² ≤ `disc`, which no projection ends in.

    `lines` is from `tabulate`, for a multiple of `GROUP` angles. The even lanes go to one canvas
    and the odd lanes to another, which is still to be turned. Of the rows of tiles, this call
    takes the `first` and `every` so many.
    """
    radius, middle = canvases.shape[1] // 2, lines.shape[1] / 2
    step, size = 2 * LANES, lines.shape[1] * 2 * LANES
    sums = np.empty((TILE, TILE, LANES))
    for top in range(first * TILE, radius + 1, every * TILE):
        rows = min(TILE, radius + 1 - top)
        chords = [min(_half_chord(disc, top + row), radius) for row in range(rows)]
        for left in range(-chords[0], chords[0] + 1, TILE):
            sums[:] = 0
            for k in range(0, len(cos), GROUP):
                c0, c1, c2, c3 = cos[k], cos[k + 1], cos[k + 2], cos[k + 3]
                s0, s1, s2, s3 = sin[k], sin[k + 1], sin[k + 2], sin[k + 3]
                for row in range(rows):
                    start, stop = max(left, -chords[row]), min(left + TILE, chords[row] + 1)
                    y = top + row
                    t0, t1 = middle + start * c0 - y * s0, middle + start * c1 - y * s1
                    t2, t3 = middle + start * c2 - y * s2, middle + start * c3 - y * s3
                    for x in range(start - left, stop - left):
                        a, b = k * size + int(t0) * step, (k + 1) * size + int(t1) * step
                        c, d = (k + 2) * size + int(t2) * step, (k + 3) * size + int(t3) * step
                        ats = a, a + LANES, b, b + LANES, c, c + LANES, d, d + LANES
                        weights = 1.0, t0, 1.0, t1, 1.0, t2, 1.0, t3
                        _add_lanes(sums, ((row * TILE + x) * LANES,), lines, ats, weights)
                        t0, t1, t2, t3 = t0 + c0, t1 + c1, t2 + c2, t3 + c3
            for row in range(rows):
                y = top + row
                for x in range(max(left, -chords[row]), min(left + TILE, chords[row] + 1)):
                    for j in range(2):
                        canvases[j, radius - y, radius - x] = sums[row, x - left, j + 2]
                        canvases[j, radius + y, radius + x] = sums[row, x - left, j]


@kernel
def smear_ring(
    pieces: Floats,
    low: int,
    cos: Floats,
    sin: Floats,
    ring: tuple[int, int],
    canvas: Floats,
    first: int,
    every: int,
) -> None:
    """Back-project piecewise polynomials into the pixels with ring[0] < x² + y² ≤ ring[1].

    `pieces` is (Θ, N, order + 1): the coefficients from each sample on, highest first, the first
    sample lying at `low`. Constant pieces surround their sample instead. Positions are rounded as
    NumPy rounds them, which decides ties and whether a pixel is past a projection's end.
    """
    radius, high, terms = len(canvas) // 2, low + pieces.shape[1] - 1, pieces.shape[2]
    for top in range(first * TILE, len(canvas), every * TILE):
        for k in range(len(cos)):
            for row in range(top, min(top + TILE, len(canvas))):
                y = row - radius
                inner, outer = _half_chord(ring[0], y), min(_half_chord(ring[1], y), radius)
                c, across = cos[k], y * sin[k]
                for start, stop in ((-outer, -max(inner, 0)), (inner + 1, outer + 1)):
                    for x in range(start, stop):
                        t = x * c - across
                        if not low <= t <= high:
                            continue
                        if terms == 1:  # a tie goes to the lower sample
                            value = pieces[k, uint64((math.ceil(2 * t) >> 1) - low), 0]
                        else:
                            before, value = np.floor(t), 0.0
                            for term in range(terms):
                                value *= t - before
                                value += pieces[k, uint64(int(before) - low), term]
                        canvas[row, uint64(radius + x)] += value
