"""The kernels that turn a volume's structure tensors into directions, and sum those up."""

import math
from typing import Any

import numpy as np
from numba import float32, uint64

from houghkit._support.jit import kernel

_FAST = {"contract", "nsz"}  # not the flags that assume there is no NaN
_CHANNELS = 7  # zz, yy, xx, zy, zx, yx and the window's weight
_RUN = 256  # voxels solved at a time: at fixed distances in one buffer, the loop vectorises
_BUFFER = 10 * _RUN
_ZZ, _YY, _XX, _ZY, _ZX, _YX, _WEIGHT, _TRACE, _SIZE, _COHERENCE = range(0, _BUFFER, _RUN)
_FAINTEST = 1e-35  # energy that float32 still holds in full
_SHIFT = 1e-4  # below the least root, so that a double root still leaves a vector
# Share of the trace under which λ₂ + λ₃ is taken for the rounding on a flat sheet.
_SHEET = 0.02
# cos(arccos(s² − 1) / 3) as a polynomial in s on [0, √2], where it is smooth; it errs by 10⁻⁶.
_LEAST_ROOT = tuple(
    np.polynomial.Chebyshev.interpolate(lambda s: np.cos(np.arccos(s * s - 1) / 3), 6, [0, 2**0.5])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)


# The eigenproblem takes three loops: in one, each voxel's chain of roots and quotients would be
# too long for the processor to overlap with the next.


@kernel(fastmath=_FAST)
def _normalize(run: Any, n: int) -> None:
    """Replace each tensor by its deviator at a squared norm of 6; note the trace and that size."""
    one, third = float32(1), float32(1 / 3)
    for x in range(n):
        trace = run[_ZZ + x] + run[_YY + x] + run[_XX + x]
        scale = one / trace
        a, b = run[_ZZ + x] * scale - third, run[_YY + x] * scale - third
        d, e, f = run[_ZY + x] * scale, run[_ZX + x] * scale, run[_YX + x] * scale
        size = math.sqrt((a * a + a * b + b * b + d * d + e * e + f * f) * third + float32(1e-20))
        scale = one / size
        run[_ZZ + x], run[_YY + x] = a * scale, b * scale
        run[_ZY + x], run[_ZX + x], run[_YX + x] = d * scale, e * scale, f * scale
        run[_TRACE + x], run[_SIZE + x] = trace, size


@kernel(fastmath=_FAST)
def _eigenvalues(run: Any, n: int) -> None:
    """Solve each deviator's x³ − 3x = det; note coherence and weight; take off the least root."""
    zero, one, two = float32(0), float32(1), float32(2)
    for x in range(n):
        a, b, c = run[_ZZ + x], run[_YY + x], -run[_ZZ + x] - run[_YY + x]
        d, e, f = run[_ZY + x], run[_ZX + x], run[_YX + x]
        det = a * (b * c - f * f) + d * (two * e * f - d * c) - b * e * e
        s = math.sqrt(max(one - float32(0.5) * det, zero))
        half = zero
        for index in range(len(_LEAST_ROOT)):
            half = half * s + _LEAST_ROOT[index]
        # The roots are −2·half and half ± √(3 − 3·half²).
        middle = half - math.sqrt(max(float32(3) * (one - half * half), zero))
        trace, size = run[_TRACE + x], run[_SIZE + x]
        gap = max(middle + two * half, zero) * size
        lesser = float32(2 / 3) + (middle - two * half) * size
        coherence = min(gap / max(lesser, float32(_SHEET)), one)
        weight = gap * trace / run[_WEIGHT + x] * coherence * coherence
        lit = trace > float32(_FAINTEST)
        run[_COHERENCE + x], run[_WEIGHT + x] = coherence if lit else zero, weight if lit else zero
        shift = two * half + float32(_SHIFT) if lit else float32(math.nan)
        run[_ZZ + x], run[_YY + x], run[_XX + x] = a + shift, b + shift, c + shift


@kernel(fastmath=_FAST)
def _null_vectors(run: Any, n: int) -> None:
    """Replace each singular matrix's diagonal by the unit vector along its adjugate's columns."""
    for x in range(n):
        a, b, c = run[_ZZ + x], run[_YY + x], run[_XX + x]
        d, e, f = run[_ZY + x], run[_ZX + x], run[_YX + x]
        zz, yy, xx = b * c - f * f, a * c - e * e, a * b - d * d
        zy, zx, yx = e * f - d * c, d * f - e * b, d * e - a * f
        # The longest column, and a step of the power method for what the root is off by.
        is_y = abs(yy) > abs(zz)
        u, v, w = (zy if is_y else zz), (yy if is_y else zy), (yx if is_y else zx)
        is_x = abs(xx) > max(abs(yy), abs(zz))
        u, v, w = (zx if is_x else u), (yx if is_x else v), (xx if is_x else w)
        u, v, w = zz * u + zy * v + zx * w, zy * u + yy * v + yx * w, zx * u + yx * v + xx * w
        scale = float32(1) / math.sqrt(u * u + v * v + w * w)
        run[_ZZ + x], run[_YY + x], run[_XX + x] = u * scale, v * scale, w * scale


@kernel(fastmath=_FAST)
def widen(nodes: Any, step: int, wide: Any) -> None:
    """Interpolate rows of nodes, `step` voxels apart, into rows of voxels."""
    for row in range(len(wide)):
        source, target = nodes[row], wide[row]
        for phase in range(step):
            share = float32(phase / step)
            for node in range((len(target) - phase + step - 1) // step):
                low, high = source[uint64(node)], source[uint64(node + 1)]
                target[uint64(node * step + phase)] = low + share * (high - low)


@kernel(fastmath=_FAST)
def fill_plane(
    near: Any,
    far: Any,
    share: float,
    top: int,
    step: int,
    direction: Any,
    coherence: Any,
    weight: Any,
) -> None:
    """Solve a plane of voxels that lies `share` of the way between two widened planes of nodes.

    Its first row lies `top` voxels below the nodes' first, and those are `step` voxels apart.
    """
    height, width = coherence.shape
    run = np.empty(_BUFFER, np.float32)
    vectors, below = direction.ravel(), uint64(_CHANNELS * width)
    ones, others = near.ravel(), far.ravel()
    for y in range(height):
        row, phase = divmod(top + y, step)
        down = phase / step
        w00, w01 = float32((1 - share) * (1 - down)), float32((1 - share) * down)
        w10, w11 = float32(share * (1 - down)), float32(share * down)
        for left in range(0, width, _RUN):
            n = min(_RUN, width - left)
            for channel in range(_CHANNELS):
                for x in range(n):
                    at = uint64((row * _CHANNELS + channel) * width + left + x)
                    total = w00 * ones[at] + w01 * ones[at + below]
                    total += w10 * others[at] + w11 * others[at + below]
                    run[uint64(channel * _RUN + x)] = total
            _normalize(run, n)
            _eigenvalues(run, n)
            _null_vectors(run, n)
            for x in range(n):
                for axis in range(3):
                    vectors[uint64(3 * (y * width + left + x) + axis)] = run[axis * _RUN + x]
            for x in range(n):
                coherence[y, uint64(left + x)] = run[_COHERENCE + x]
            for x in range(n):
                weight[y, uint64(left + x)] = run[_WEIGHT + x]


@kernel(fastmath=_FAST | {"reassoc"})
def sum_moments(direction: Any, weight: Any, along_x: bool, sums: Any) -> None:
    """Add a plane's weighted zz, yy, xx, zy, zx and yx to (6, n) `sums`, by column or by row."""
    height, width = weight.shape
    vectors = direction.ravel()
    parts = np.empty((3, width), np.float32)
    for y in range(height):
        for x in range(width):
            at, counts = uint64(3 * (y * width + x)), weight[y, x] > 0
            for axis in range(3):
                value = vectors[at + uint64(axis)]
                parts[axis, x] = value if counts else float32(0)
        for moment, (one, other) in enumerate(((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))):
            if along_x:
                for x in range(width):
                    sums[moment, x] += weight[y, x] * parts[one, x] * parts[other, x]
            else:
                total = 0.0
                for x in range(width):
                    total += weight[y, x] * parts[one, x] * parts[other, x]
                sums[moment, y] += total
