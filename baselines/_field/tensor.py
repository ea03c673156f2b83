"""The filters of the structure tensor, which work through a picture or a volume in tiles.

A tile and its halo lie in flat, cache-sized buffers, so that filtering along any axis is the same
long loop with another stride. Indices are unsigned, as numba's wrapping of negative ones stops
vectorisation.
"""

import math
from typing import Any

import cv2
import numpy as np
from numba import float32, uint64

from houghkit._support.jit import kernel

# The eighth-order compact difference. Smoothing across and differencing along an axis keep a
# wave's direction within 0.01° down to a period of 4 pixels, where Sobel's errs by 3°.
SMOOTH = np.array([1, 16, 36, 16, 1], np.float32) / 70
DIFFERENCE = np.array([-25 / 6, -80 / 3, 0, 80 / 3, 25 / 6], np.float32) / 70
REACH = 2  # of those filters
CLEAR = 2  # marks a pixel whose gradient sees nothing outside the mask
PAIRS = 4  # of taps that one pass of the window's filter takes
# arctan(t) / t in degrees, as a polynomial in t² on [0, 1]; it errs by under 0.0001°.
_ARCTAN = tuple(
    np.polynomial.Chebyshev.interpolate(
        lambda square: np.degrees(np.arctan(square**0.5)) / square**0.5, 6, [0, 1]
    )
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)
_FAST = {"contract", "nsz", "arcp"}  # not the flags that assume there is no NaN
_FAINTEST = 1e-35  # energy that float32 still holds in full
# What a node of a volume holds, as products of gz, gy, gx and the gradient's weight.
PRODUCTS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2), (3, 3))


def gradient(grey: Any) -> tuple[Any, Any]:
    """Return the slopes along x and y of a float32 picture, by the kernels' own filters."""
    return cv2.sepFilter2D(grey, -1, DIFFERENCE, SMOOTH), cv2.sepFilter2D(
        grey, -1, SMOOTH, DIFFERENCE
    )


def half_window(sigma: float, radius: int) -> Any:
    """Return the middle and one side of the Gaussian window."""
    window = cv2.getGaussianKernel(2 * radius + 1, max(sigma, 0.01)).ravel()[radius:]
    window[window < 1e-12] = 0  # denormal products are slow
    return window


@kernel
def strided(taps: Any, stride: int) -> tuple[Any, Any]:
    """Return the `steps` and `taps` of `correlate`, filled up with taps that change nothing."""
    length = 1 + PAIRS * max(-((1 - len(taps)) // PAIRS), 1)
    steps, filled = np.zeros(length, np.int64), np.zeros(length, np.float32)
    for tap in range(len(taps)):
        steps[tap], filled[tap] = tap * stride, taps[tap]
    return steps, filled


@kernel(fastmath=_FAST)
def _products(
    grey: Any, valid: Any, top: int, left: int, pitch: int, planes: Any, lines: Any
) -> None:
    """Write gx² − gy², 2·gx·gy, gx² + gy² and the weight of a tile whose corner is (top, left)."""
    height, width = grey.shape
    first, last = max(left, REACH), min(left + pitch, width - REACH)
    n = max(last - first, 0)
    s0, s1, s2, d0, d1 = SMOOTH[2], SMOOTH[3], SMOOTH[4], DIFFERENCE[3], DIFFERENCE[4]
    smooth, slope = lines[0], lines[1]
    stretch, shear, total, weight = planes[0], planes[1], planes[2], planes[3]
    pixels, step = grey.ravel(), uint64(width)
    for row in range(planes.shape[1] // pitch):
        y = top + row
        inside = n > 0 and REACH <= y < height - REACH
        if n < pitch or not inside:
            for plane in range(4):
                for x in range(pitch):
                    planes[plane, uint64(row * pitch + x)] = 0
        if not inside:
            continue
        for x in range(n + 2 * REACH):
            at = uint64((y - REACH) * width + first - REACH + x)
            a, b, c = pixels[at], pixels[at + step], pixels[at + step + step]
            d, e = pixels[at + uint64(3) * step], pixels[at + uint64(4) * step]
            smooth[x] = s0 * c + s1 * (b + d) + s2 * (a + e)
            slope[x] = d0 * (d - b) + d1 * (e - a)
        start = row * pitch + first - left
        for x in range(n):
            gx = d0 * (smooth[x + 3] - smooth[x + 1]) + d1 * (smooth[x + 4] - smooth[x])
            gy = s0 * slope[x + 2] + s1 * (slope[x + 1] + slope[x + 3])
            gy += s2 * (slope[x] + slope[x + 4])
            at = uint64(start + x)
            stretch[at], shear[at], total[at] = gx * gx - gy * gy, (gx + gx) * gy, gx * gx + gy * gy
        if valid.size:
            for x in range(n):
                weight[uint64(start + x)] = valid[y, uint64(first + x)] == CLEAR
            for plane in range(3):
                for x in range(n):
                    at = uint64(start + x)
                    planes[plane, at] *= weight[at]


@kernel(fastmath=_FAST)
def correlate(
    source: Any, centre: int, steps: Any, taps: Any, sign: int, target: Any, first: int, n: int
) -> None:
    """Filter `n` values from `centre` on, by the middle and one side of a filter.

    The other side is this one times `sign`. `steps` holds each tap's distance: given a stride
    instead, the compiler does not vectorise.
    """
    middle, mirror = taps[0], float32(sign)
    for base in range(1, len(taps), PAIRS):
        t = (taps[base], taps[base + 1], taps[base + 2], taps[base + 3])
        s = (steps[base], steps[base + 1], steps[base + 2], steps[base + 3])
        for x in range(n):
            total = middle * source[uint64(centre + x)] if base == 1 else target[uint64(first + x)]
            for pair in range(PAIRS):
                behind = mirror * source[uint64(centre - s[pair] + x)]
                total += t[pair] * (source[uint64(centre + s[pair] + x)] + behind)
            target[uint64(first + x)] = total


@kernel(fastmath=_FAST)
def _describe(tensor: Any, n: int, scale: float, angle: Any, coherence: Any, energy: Any) -> None:
    """Turn a row of smoothed tensors into the three maps."""
    zero, one = float32(0), float32(1)
    for x in range(n):
        stretch, shear, total = tensor[0, x], tensor[1, x], tensor[2, x]
        inverse = one / total
        # Fibres lie across the gradient and y points down: twice their angle is atan2(sin, cos).
        cos, sin = -stretch * inverse, shear * inverse
        small, large = min(abs(cos), abs(sin)), max(abs(cos), abs(sin))
        ratio = small / large
        doubled = zero
        for index in range(len(_ARCTAN)):
            doubled = doubled * (ratio * ratio) + _ARCTAN[index]
        doubled *= ratio
        doubled = float32(90) - doubled if abs(sin) > abs(cos) else doubled
        doubled = float32(180) - doubled if cos < zero else doubled
        doubled = float32(360) - doubled if sin < zero else doubled
        doubled = zero if doubled >= float32(360) else doubled
        lit = (total > float32(_FAINTEST)) & (tensor[3, x] > zero)
        angle[x] = float32(0.5) * doubled if lit else float32(math.nan)
        coherence[x] = min(math.sqrt(cos * cos + sin * sin), one) if lit else zero
        energy[x] = total / tensor[3, x] * float32(scale) * float32(scale) if lit else zero


@kernel
def fill_tiles(
    grey: Any,
    valid: Any,
    unit: float,
    taps: Any,
    cover: tuple[Any, Any],
    tile: tuple[int, int],
    maps: Any,
    start: int,
    stop: int,
) -> None:
    """Write angle, coherence and energy into the (3, H, W) `maps`, for a range of tiles.

    `taps` is half the window down and half the window across. `valid` is 0 outside the mask, and
    `CLEAR` where the gradient counts. If it is empty, `cover` gives the window's weight inside the
    picture for each row and each column. Energy is multiplied by `unit` squared.
    """
    height, width = grey.shape
    (down, across), (rows, columns) = taps, tile
    above, beside = len(down) - 1, len(across) - 1
    pitch = columns + 2 * beside
    planes = np.empty((4, (rows + 2 * above) * pitch), np.float32)
    lines = np.empty((2, pitch + 2 * REACH), np.float32)
    tensor = np.empty((4, columns), np.float32)
    half = np.empty((4, rows * pitch), np.float32)
    flat_half, flat_tensor = half.ravel(), tensor.ravel()
    steps_down, steps_across = np.arange(len(down)) * pitch, np.arange(len(across))
    n_planes = 4 if valid.size else 3
    for index in range(start, stop):
        top, left = divmod(index, -(-width // columns))
        top, left = top * rows, left * columns
        n_rows, n = min(rows, height - top), min(columns, width - left)
        _products(grey, valid, top - above, left - beside, pitch, planes, lines)
        for plane in range(n_planes):
            source, target = planes[plane], half[plane]
            for row in range(n_rows):
                centre = (row + above) * pitch
                correlate(source, centre, steps_down, down, 1, target, row * pitch, pitch)
        for row in range(n_rows):
            y = top + row
            for plane in range(n_planes):
                centre = (plane * rows + row) * pitch + beside
                first = plane * columns
                correlate(flat_half, centre, steps_across, across, 1, flat_tensor, first, columns)
            if valid.size:
                for x in range(n):
                    tensor[3, x] *= float32(valid[y, uint64(left + x)] != 0)
            else:
                for x in range(n):
                    tensor[3, x] = cover[0][y] * cover[1][uint64(left + x)]
            _describe(tensor, n, unit, maps[0, y, left:], maps[1, y, left:], maps[2, y, left:])


@kernel(fastmath=_FAST)
def _pool_plane(slopes: Any, share: float, sums: Any, is_first: bool) -> None:
    """Add a `share` of the products of one plane's gradients to `sums`."""
    weight = float32(share)
    for channel in range(len(PRODUCTS)):
        one, other = slopes[PRODUCTS[channel][0]], slopes[PRODUCTS[channel][1]]
        total = sums[channel]
        for x in range(len(total)):
            total[x] = (float32(0) if is_first else total[x]) + weight * one[x] * other[x]


@kernel(fastmath=_FAST)
def pool_tile(tile: Any, smooth: Any, difference: Any, tent: Any, nodes: Any, corner: Any) -> None:
    """Pool the products of a tile's gradients at the nodes of a coarser grid.

    `smooth`, `difference` and `tent` hold half a filter for each axis. The tile begins and ends as
    far beyond its outer nodes as those reach, and a tent's length is the distance between nodes.
    Gradients that see a NaN are left out. `nodes` is (Z, Y, product, X), written from `corner` on.
    """
    depth, height, pitch = tile.shape
    rz, ry, rx = len(smooth[0]) - 1, len(smooth[1]) - 1, len(smooth[2]) - 1
    kz, ky, kx = len(tent[0]), len(tent[1]), len(tent[2])
    rows, width = height - 2 * ry, pitch - 2 * rx
    area, n = height * pitch, rows * pitch
    (along_z, sz), (_, dz) = strided(smooth[0], area), strided(difference[0], area)
    (along_y, sy), (_, dy) = strided(smooth[1], pitch), strided(difference[1], pitch)
    (along_x, sx), (_, dx) = strided(smooth[2], 1), strided(difference[2], 1)
    (tent_y, ty), (tent_x, tx) = strided(tent[1], pitch), strided(tent[2], 1)
    voxels = tile.ravel()
    plane, lines = np.empty(area, np.float32), np.empty(n, np.float32)
    slopes = np.zeros((4, n), np.float32)
    gz, gy, gx, weight = slopes[0], slopes[1], slopes[2], slopes[3]
    sums = np.empty((2, len(PRODUCTS), n), np.float32)
    flat_sums, channels = sums.ravel(), len(PRODUCTS)
    pooled = np.empty(channels * pitch, np.float32)
    spread = np.empty(channels * pitch, np.float32)
    for z in range(depth - 2 * rz):
        correlate(voxels, (z + rz) * area, along_z, dz, -1, plane, 0, area)
        correlate(plane, ry * pitch, along_y, sy, 1, lines, 0, n)
        correlate(lines, rx, along_x, sx, 1, gz, 0, n - 2 * rx)
        correlate(voxels, (z + rz) * area, along_z, sz, 1, plane, 0, area)
        correlate(plane, ry * pitch, along_y, dy, -1, lines, 0, n)
        correlate(lines, rx, along_x, sx, 1, gy, 0, n - 2 * rx)
        correlate(plane, ry * pitch, along_y, sy, 1, lines, 0, n)
        correlate(lines, rx, along_x, dx, -1, gx, 0, n - 2 * rx)
        for x in range(n):
            weight[x] = float32(gx[x] == gx[x])  # all three see the same box of voxels
        for axis in range(3):
            slope = slopes[axis]
            for x in range(n):
                slope[x] = slope[x] if weight[x] else float32(0)
        # The plane lies `before` voxels before one node, and so `kz - before` behind the last.
        node, before = z // kz, kz - 1 - z % kz
        if before and node:
            _pool_plane(slopes, tent[0][kz - before], sums[(node - 1) % 2], False)
        _pool_plane(slopes, tent[0][before], sums[node % 2], before == kz - 1)
        last, surplus = divmod(z - 2 * (kz - 1), kz)  # the node whose tent ends here
        if last < 0 or surplus:
            continue
        for row in range((rows + 1) // ky - 1):
            for channel in range(channels):
                centre = (last % 2 * channels + channel) * n + (row * ky + ky - 1) * pitch
                correlate(flat_sums, centre, tent_y, ty, 1, pooled, channel * pitch, pitch)
            correlate(pooled, kx - 1, tent_x, tx, 1, spread, 0, len(pooled) - 2 * (kx - 1))
            for channel in range(channels):
                target = nodes[corner[0] + last, corner[1] + row, channel]
                for x in range((width + 1) // kx - 1):
                    target[uint64(corner[2] + x)] = spread[uint64(channel * pitch + x * kx)]
