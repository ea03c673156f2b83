"""The dense transform and its adjoint: the grid's exact binning rule, by adding shifted rows.

Pixel (y, x) votes for bin ``(x·along + y·across + offset) >> SHIFT``. Write each row's
``y·across + offset`` as ``shift·along + phase`` with ``0 <= phase < |along|``, and let
``u = x + shift``. The bin is then ``(u·along + phase) >> SHIFT``: the whole bins of ``u·along``,
plus the whole bins of the phase (none unless Δρ < 1), plus a carry from their two fractions. So
rows are shifted and added, into a lower or an upper sum as one comparison decides, which vector
units do eight pixels at a time. The picture is transposed where that keeps |across| <= |along|.

Indices in the hot loops are unsigned, as numba's wrapping of negative ones stops vectorisation.
"""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from ._support.jit import kernel
from ._support.threads import parallel

SHIFT = 40  # fraction bits of the binning rule; with the grid's limits it stays inside int64
_ONE = 1 << SHIFT
_DROPPED = 10  # the forward transform compares fractions without these bits, in 32-bit lanes
_STRIP = 32  # rows that stay in the L2 cache while a group of angles visits them
_GROUP = 48  # angles that share one copy of a strip
_ROWS = 8  # rows added in one pass over the sums
_LANES = 8  # passes are whole vectors long
_MARGIN = _STRIP + _LANES  # zeros beside a strip's rows, which a shifted pass may read
_GRAIN_VOTES = 2_000_000  # worth waking a thread

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]


def vote(grey: Floats, rule: Integers, n_rho: int) -> Floats:
    """Return the (Θ, R) votes of a C-contiguous float picture under a grid's rule."""
    votes = np.empty((rule.shape[1], n_rho), grey.dtype)
    steep = np.abs(rule[1]) > np.abs(rule[0])

    def work(start: int, stop: int) -> None:
        for transposed in (False, True):
            angles = start + np.flatnonzero(steep[start:stop] == transposed)
            for first in range(0, len(angles), _GROUP):
                _vote(grey, transposed, rule, angles[first : first + _GROUP], votes)

    parallel(work, len(votes), grain=1 + _GRAIN_VOTES // grey.size)
    return votes


def gather(votes: Floats, rule: Integers, shape: tuple[int, int]) -> Floats:
    """Return the adjoint of `vote`: each pixel's sum of the bins that it votes for."""
    steep = np.abs(rule[1]) > np.abs(rule[0])

    def sum_over(angles: Integers, rule: Integers, height: int, width: int) -> Floats:
        picture = np.zeros((height, width), votes.dtype)

        def work(start: int, stop: int) -> None:
            for first in range(0, len(angles), _GROUP):
                _gather(votes, rule, angles[first : first + _GROUP], picture, start, stop)

        parallel(work, height, grain=1 + _GRAIN_VOTES // (2 * width * len(angles) + 1))
        return picture

    picture = sum_over(np.flatnonzero(~steep), rule[[0, 1, 2]], *shape)
    picture += sum_over(np.flatnonzero(steep), rule[[1, 0, 2]], *shape[::-1]).T
    return picture


@kernel
def _shear_rows(along: int, across: int, offset: int, shifts: Any, phases: Any) -> int:
    """Fill in each row's phase, and its shift above the least shift, which is returned."""
    size, sign = abs(along), 1 if along > 0 else -1
    steps, phase = divmod(offset, size)
    for y in range(len(shifts)):
        shifts[y], phases[y] = sign * steps, phase
        phase += across
        carry = (phase >= size) - (phase < 0)
        steps, phase = steps + carry, phase - carry * size
    least = min(shifts[0], shifts[-1])
    for y in range(len(shifts)):
        shifts[y] -= least
    return least


@kernel
def _fill_limits(along: int, least: int, phases: Any, limits: Any, seen: Any) -> bool:
    """Fill in the shortened phase from which each u carries; tell whether all are exact.

    Shortening misjudges about one vote in 10⁹: a phase just under a limit. `seen` is a hash
    table, all False, that finds the few limits with a phase that near.
    """
    slots = uint64(len(seen) - 1)
    for u in range(len(limits)):
        limits[u] = (_ONE - ((least + u) * along & _ONE - 1)) >> _DROPPED
    for y in range(len(phases)):
        seen[uint64(phases[y] >> _DROPPED) & slots] = True
    misjudged = 0
    for u in range(len(limits)):
        if seen[uint64(limits[u]) & slots]:
            limit = _ONE - ((least + u) * along & _ONE - 1)
            shortened = limit >> _DROPPED << _DROPPED
            for y in range(len(phases)):
                fraction = phases[y] & _ONE - 1
                misjudged += (shortened <= fraction) & (fraction < limit)
    for y in range(len(phases)):
        seen[uint64(phases[y] >> _DROPPED) & slots] = False
    return misjudged == 0


@kernel
def _copy_strip(grey: Any, transposed: bool, top: int, rows: int, strip: Any) -> None:
    if transposed:
        for x in range(grey.shape[0]):
            for y in range(rows):
                strip[y, x + _MARGIN] = grey[x, uint64(top + y)]
    else:
        for y in range(rows):
            for x in range(grey.shape[1]):
                strip[y, uint64(x + _MARGIN)] = grey[top + y, x]


@kernel
def _add_rows(
    pixels: Any, starts: Any, keys: Any, limits: Any, lower: Any, upper: Any, first: int, n: int
) -> None:
    """Add `_ROWS` rows to `n` sums. As tuples, starts and keys stay in registers."""
    s = (starts[0], starts[1], starts[2], starts[3], starts[4], starts[5], starts[6], starts[7])
    k = (keys[0], keys[1], keys[2], keys[3], keys[4], keys[5], keys[6], keys[7])
    zero = pixels.dtype.type(0)
    for step in range(n):
        u = uint64(first + step)
        limit, low, high = limits[u], lower[u], upper[u]
        for row in range(_ROWS):
            value = pixels[uint64(s[row] + first + step)]
            carries = k[row] >= limit
            low += zero if carries else value
            high += value if carries else zero
        lower[u], upper[u] = low, high


@kernel
def _vote(grey: Any, transposed: bool, rule: Any, angles: Any, votes: Any) -> None:
    height, width = grey.shape[::-1] if transposed else grey.shape
    along, across, offset = rule[int(transposed)], rule[1 - int(transposed)], rule[2]
    count, span = len(angles), width + height + _LANES
    shifts, phases = np.empty((count, height), np.int64), np.empty((count, height), np.int64)
    least, exact = np.empty(count, np.int64), np.empty(count, np.bool_)
    limits = np.empty((count, span), np.int32)
    slots = 64
    while slots < min(64 * height, 1 << 20):
        slots *= 2
    seen = np.zeros(slots, np.bool_)
    layers = 1  # rows whose phases differ by whole bins have sums of their own
    for i, k in enumerate(angles):
        least[i] = _shear_rows(along[k], across[k], offset[k], shifts[i], phases[i])
        used = width + max(shifts[i, 0], shifts[i, -1])
        exact[i] = _fill_limits(along[k], least[i], phases[i], limits[i, :used], seen)
        layers = max(layers, (min(abs(along[k]), votes.shape[1] << SHIFT) - 1 >> SHIFT) + 1)

    sums = np.zeros((count, layers, 2, span), grey.dtype)
    blank, pitch = min(_STRIP, height), width + 2 * _MARGIN
    strip = np.zeros((blank + 1, pitch), grey.dtype)  # the last row fills up short passes
    pixels = strip.ravel()
    starts, keys = np.empty(_STRIP + _ROWS, np.int64), np.zeros(_STRIP + _ROWS, np.int32)
    members = np.empty(_STRIP + 1, np.int64)
    for top in range(0, height, _STRIP):
        rows = min(_STRIP, height - top)
        _copy_strip(grey, transposed, top, rows, strip)
        for i in range(count):
            for layer in range(layers if exact[i] else 0):
                n = 0
                for y in range(top, top + rows):
                    members[n] = y
                    n += phases[i, y] >> SHIFT == layer
                for j in range(0, n, _ROWS):
                    last = min(j + _ROWS, n) - 1
                    ends = shifts[i, members[j]], shifts[i, members[last]]
                    first = min(ends)
                    for row in range(_ROWS):
                        y = members[min(j + row, last)]
                        line = y - top if j + row <= last else blank
                        starts[row] = line * pitch + _MARGIN - shifts[i, y]
                        keys[row] = (phases[i, y] & _ONE - 1) >> _DROPPED
                    length = (width + max(ends) - first + _LANES - 1) // _LANES * _LANES
                    lower, upper = sums[i, layer, 0], sums[i, layer, 1]
                    _add_rows(pixels, starts, keys, limits[i], lower, upper, first, length)

    n_rho = votes.shape[1]
    for i, k in enumerate(angles):
        bins = votes[k]
        bins[:] = 0
        if exact[i]:
            for layer in range(layers):
                for carry in range(2):
                    for u in range(width + max(shifts[i, 0], shifts[i, -1])):
                        index = uint64(((least[i] + u) * along[k] >> SHIFT) + layer + carry)
                        if index < uint64(n_rho):
                            bins[index] += sums[i, layer, carry, u]
        else:
            for y in range(grey.shape[0]):
                for x in range(grey.shape[1]):
                    bins[(x * rule[0, k] + y * rule[1, k] + offset[k]) >> SHIFT] += grey[y, x]


@kernel
def _gather(votes: Any, rule: Any, angles: Any, picture: Any, start: int, stop: int) -> None:
    height, width, n_rho = stop - start, picture.shape[1], votes.shape[1]
    count, span = len(angles), width + height
    shifts, phases = np.empty((count, height), np.int64), np.empty((count, height), np.int64)
    limits = np.empty((count, span), np.int64)
    layers = 1
    for k in angles:
        layers = max(layers, (min(abs(rule[0, k]), n_rho << SHIFT) - 1 >> SHIFT) + 1)
    values = np.empty((count, layers + 1, span), votes.dtype)
    for i, k in enumerate(angles):
        along, across = rule[0, k], rule[1, k]
        least = _shear_rows(along, across, rule[2, k] + start * across, shifts[i], phases[i])
        for u in range(width + max(shifts[i, 0], shifts[i, -1])):
            position = (least + u) * along
            limits[i, u] = _ONE - (position & _ONE - 1)
            for layer in range(layers + 1):
                values[i, layer, u] = votes[k, min(max((position >> SHIFT) + layer, 0), n_rho - 1)]
    for top in range(0, height, _STRIP):
        for i in range(count):
            for y in range(top, min(top + _STRIP, height)):
                layer, fraction = phases[i, y] >> SHIFT, phases[i, y] & _ONE - 1
                shift = shifts[i, y]
                for x in range(width):
                    at = uint64(x + shift)
                    low, high = values[i, layer, at], values[i, layer + 1, at]
                    picture[start + y, x] += high if fraction >= limits[i, at] else low
