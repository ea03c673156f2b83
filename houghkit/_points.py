"""The sparse transform: list the pixels that are set, and let each vote at every angle.

Bins are worked out for a block of points at a time, apart from the voting, so that the arithmetic
is vectorised. It needs no conversion to integers: a float64 between 2²⁰ and 2²¹ holds its whole
part in its upper 32-bit word and its fraction in the lower one. A block with a fraction that
rounding could have carried across a boundary is worked out again by the exact rule.
"""

import sys
from math import copysign
from typing import Any

import numpy as np
from numba import uint32, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from ._support.jit import kernel
from ._support.threads import parallel

_ANGLES = 4  # that vote in turn: neighbours often hit one bin, and would wait for each other
_BLOCK = 176  # points whose positions stay in the L1 cache; a power of two would alias there
_STRIP_WORDS = 4  # points are listed in strips of 256 columns, so that the bins they hit do too
_BASE = 1 << 20
_BASE_WORD = 0x41300000  # the upper word of _BASE as a float64
_UPPER = int(sys.byteorder == "little")
_DOUBT = 8  # in 2⁻³² bins: the band around a boundary that is wider than any rounding error
_GRAIN_VOTES = 200_000  # worth waking a thread


def list_points(picture: NDArray[Any]) -> NDArray[np.int32]:
    """Return the (2, N) columns and rows of a 2-D array's non-zero pixels."""
    # packbits tests single bytes against zero at vector speed, but not wider types.
    flags = picture if picture.dtype.itemsize == 1 else picture != 0
    packed = np.packbits(flags, axis=1, bitorder="little")
    words = np.zeros((len(packed), -(-packed.shape[1] // 8)), "<u8")
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    points = np.empty((2, int(np.bitwise_count(words).sum())), np.int32)
    _unpack_points(words, points)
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
        -(-len(votes) // _ANGLES),
        grain=1 + _GRAIN_VOTES // (_ANGLES * (points.shape[1] + votes.shape[1])),
    )


@kernel
def _unpack_points(words: Any, points: Any) -> None:
    n = uint64(0)
    for left in range(0, words.shape[1], _STRIP_WORDS):
        for y in range(len(words)):
            for index in range(left, min(left + _STRIP_WORDS, words.shape[1])):
                word = words[y, index]
                while word:
                    points[0, n], points[1, n] = 64 * index + np.int64(trailing_zeros(word)), y
                    word &= word - uint64(1)
                    n += uint64(1)


@kernel(fastmath={"contract"})
def _estimate_bins(xs: Any, ys: Any, base: int, n: int, lines: Any, positions: Any) -> None:
    cos = (lines[0, 0], lines[0, 1], lines[0, 2], lines[0, 3])
    sin = (lines[1, 0], lines[1, 1], lines[1, 2], lines[1, 3])
    offset = (lines[2, 0], lines[2, 1], lines[2, 2], lines[2, 3])
    for i in range(n):
        x, y = np.float64(xs[uint64(base + i)]), np.float64(ys[uint64(base + i)])
        for j in range(_ANGLES):
            positions[j * _BLOCK + i] = x * cos[j] + (y * sin[j] + offset[j])


@kernel
def _least(words: Any) -> int:
    """Return the least fraction. Upper words are large, so they need not be skipped."""
    least = uint32(_DOUBT)
    for i in range(len(words)):
        least = min(least, words[i])
    return least


@kernel
def _exact_bin(x: int, y: int, cos: Any, sin: Any, offset: Any, shift: Any) -> int:
    rho = x * cos + y * sin
    if shift is None:
        return int(rho + copysign(0.5, rho)) + int(offset)
    return (int(rho) + int(offset)) >> shift


@kernel
def _bin(words: Any, angle: int, point: int) -> int:
    return uint64(words[uint64(2 * (angle * _BLOCK + point) + _UPPER)]) - uint64(_BASE_WORD)


@kernel
def _vote_points(
    points: Any, weights: Any, rule: Any, shift: Any, votes: Any, start: int, stop: int
) -> None:
    xs, ys, n_rho = points[0], points[1], votes.shape[1]
    lines, positions = np.zeros((3, _ANGLES)), np.full(_ANGLES * _BLOCK, _BASE + 0.5)
    words = positions.view(np.uint32)
    scale, half = (1.0, 0.5) if shift is None else (0.5**shift, 0.0)
    fits = _ANGLES * n_rho < _BASE
    one = votes.dtype.type(1)
    for first in range(start * _ANGLES, stop * _ANGLES, _ANGLES):
        count = min(_ANGLES, len(votes) - first)
        rows = votes[first : first + count].reshape(-1)
        rows[:] = 0
        for j in range(count):
            for term in range(3):
                lines[term, j] = rule[term, first + j] * scale
            lines[2, j] += half + j * n_rho + _DOUBT / 2**33 + _BASE
        for base in range(0, len(xs), _BLOCK):
            n = min(_BLOCK, len(xs) - base)
            _estimate_bins(xs, ys, base, n, lines, positions)
            if not fits or _least(words) < _DOUBT:
                for j in range(count):
                    cos, sin, offset = rule[0, first + j], rule[1, first + j], rule[2, first + j]
                    for i in range(n):
                        x, y = xs[uint64(base + i)], ys[uint64(base + i)]
                        word = _BASE_WORD + j * n_rho + _exact_bin(x, y, cos, sin, offset, shift)
                        words[uint64(2 * (j * _BLOCK + i) + _UPPER)] = word
            if count == _ANGLES:
                for i in range(n):
                    weight = one if weights is None else weights[uint64(base + i)]
                    # Reading all four bins before any vote is stored lets the reads run ahead.
                    a, b = _bin(words, 0, i), _bin(words, 1, i)
                    c, d = _bin(words, 2, i), _bin(words, 3, i)
                    rows[a] += weight
                    rows[b] += weight
                    rows[c] += weight
                    rows[d] += weight
            else:
                for j in range(count):
                    for i in range(n):
                        rows[_bin(words, j, i)] += one if weights is None else weights[base + i]
