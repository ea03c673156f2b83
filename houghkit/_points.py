"""The sparse transform: list the pixels that are set, and let each vote at every angle."""

from math import copysign
from typing import Any

import numpy as np
from numba import uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from ._jit import kernel
from ._threads import parallel

_BLOCK = 512  # points whose bins, at four angles, stay in the L1 cache
_GRAIN_VOTES = 200_000  # worth waking a thread


def list_points(picture: NDArray[Any]) -> NDArray[np.int32]:
    """Return the (2, N) columns and rows of a 2-D array's non-zero pixels."""
    # packbits tests single bytes against zero at vector speed, but not wider types.
    flags = picture if picture.dtype.itemsize == 1 else picture != 0
    packed = np.packbits(flags, axis=None, bitorder="little")
    words = np.zeros(-(-packed.size // 8), "<u8")
    words.view(np.uint8)[: packed.size] = packed
    points = np.empty((2, int(np.bitwise_count(words).sum())), np.int32)
    _unpack_points(words, picture.shape[1], points)
    return points


def vote_points(
    points: NDArray[np.int32],
    weights: NDArray[Any] | None,
    rule: NDArray[Any],
    shift: int | None,
    votes: NDArray[Any],
) -> None:
    """Overwrite the (Θ, R) `votes` with those of `points`, which count 1 without `weights`.

    `rule` holds a cosine, a sine and an offset for each angle. With a `shift` it is a grid's
    integer rule. With None it is in floats, and rounds halves away from zero before it adds the
    offset, as scikit-image does. The caller answers for every bin lying in [0, R).
    """
    parallel(
        lambda start, stop: _vote_points(points, weights, rule, shift, votes, start, stop),
        len(votes),
        grain=1 + _GRAIN_VOTES // (points.shape[1] + votes.shape[1]),
    )


@kernel
def _unpack_points(words: Any, width: int, points: Any) -> None:
    n = y = row_start = 0
    for index in range(len(words)):
        word = words[index]
        while word:
            position = 64 * index + np.int64(trailing_zeros(word))
            word &= word - uint64(1)
            while position >= row_start + width:
                y, row_start = y + 1, row_start + width
            points[0, uint64(n)], points[1, uint64(n)] = position - row_start, y
            n += 1


@kernel
def _vote_points(
    points: Any, weights: Any, rule: Any, shift: Any, votes: Any, start: int, stop: int
) -> None:
    bins = np.empty((4, _BLOCK), np.uint32)
    xs, ys = np.empty(_BLOCK, rule.dtype), np.empty(_BLOCK, rule.dtype)
    one = votes.dtype.type(1)
    for first in range(start, stop, 4):
        count = min(4, stop - first)
        rows = votes[first : first + count].reshape(-1)
        rows[:] = 0
        for base in range(0, points.shape[1], _BLOCK):
            n = min(_BLOCK, points.shape[1] - base)
            for i in range(n):
                xs[i], ys[i] = points[0, uint64(base + i)], points[1, uint64(base + i)]
            # Bins are worked out apart from the voting, so that this loop is vectorised.
            for j in range(count):
                cos, sin, offset = rule[0, first + j], rule[1, first + j], rule[2, first + j]
                row = j * votes.shape[1]
                for i in range(n):
                    rho = xs[i] * cos + ys[i] * sin
                    if shift is None:
                        bins[j, i] = np.int32(rho + copysign(0.5, rho)) + np.int32(offset) + row
                    else:
                        bins[j, i] = ((np.int64(rho) + np.int64(offset)) >> shift) + row
            # Neighbours often hit one bin; taking four angles in turn hides that wait.
            if count == 4:
                for i in range(n):
                    weight = one if weights is None else weights[uint64(base + i)]
                    for j in range(4):
                        rows[bins[j, i]] += weight
            else:
                for j in range(count):
                    for i in range(n):
                        rows[bins[j, i]] += one if weights is None else weights[base + i]
