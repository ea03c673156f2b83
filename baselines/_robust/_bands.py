"""The kernels that turn one octave into a streak map. `start` and `stop` count rows of blocks."""

import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel

Floats = NDArray[np.float32]

BLOCK = 4  # contrast is measured in blocks of this many pixels a side
LEVEL = 32.0  # the mean magnitude of a streak map, which leaves int8 room for four times that

_ALIASING = 0.1  # share of a band's contrast that is discounted in the next; up to 0.06 folds in
_ROUNDING = 2e-6  # share of the brightness that is float32's rounding
# The contours of 8-bit shading and JPEG's bands are straight lines too, but they only ever rise.
# Texture has more contrast than this share of the slope, or more up and down than it explains.
_SHADING = 0.6
# Pixels this far above the usual contrast are cut out as a laser line or a gap. A fainter line is
# faded, from where the local contrast is so many times the usual one.
_LINE_PIXELS = 5.0
_LINE_CONTRAST = 1.5


@kernel
def fill_rim(grey: Floats, mask: NDArray[np.bool_], near: NDArray[np.uint8]) -> None:
    """Give the masked-out pixels that the filters reach the mean of the valid ones nearby."""
    height, width = grey.shape
    for y in range(height):
        for x in range(width):
            if near[y, x] and not mask[y, x]:
                total, weights = 0.0, 0.0
                for v in range(max(y - 2, 0), min(y + 3, height)):
                    for u in range(max(x - 2, 0), min(x + 3, width)):
                        weight = mask[v, u] * (9 - (v - y) ** 2 - (u - x) ** 2) ** 2
                        total += weight * grey[v, u]
                        weights += weight
                grey[y, x] = total / weights


@kernel(fastmath=True)
def split(
    grey: Floats,
    mask: NDArray[np.bool_],
    band: Floats,
    lower: Floats,
    sums: Floats,
    start: int,
    stop: int,
) -> None:
    """Band-pass and halve the picture; sum each block's pixels, |band|, brightness and steps.

    The band is the 3 × 3 binomial blur less the 5 × 5 one, and 0 where that leaves the picture.
    The loops are short because LLVM vectorises only those that touch few arrays.
    """
    height, width = grey.shape
    two, four, six = np.float32(2), np.float32(4), np.float32(6)
    narrow, wide = np.zeros(width + 4, np.float32), np.zeros(width + 4, np.float32)
    low, counts = np.zeros(width, np.float32), np.zeros(width, np.float32)
    totals = np.zeros((4, BLOCK * sums.shape[2]), np.float32)
    pixels, contrast, brightness, steps = totals[0], totals[1], totals[2], totals[3]
    for block in range(start, stop):
        totals[:] = 0
        for y in range(BLOCK * block, min(BLOCK * (block + 1), height)):
            a, b, c = grey[max(y - 2, 0)], grey[max(y - 1, 0)], grey[y]
            d, e = grey[min(y + 1, height - 1)], grey[min(y + 2, height - 1)]
            for x in range(width):
                near = b[x] + d[x]
                narrow[x + 2] = (near + two * c[x]) * np.float32(1 / 16)
                wide[x + 2] = (a[x] + e[x] + four * near + six * c[x]) * np.float32(1 / 256)
            wide[0] = wide[1] = wide[2]
            wide[width + 3] = wide[width + 2] = wide[width + 1]
            if not 2 <= y < height - 2:
                counts[:] = 0
            elif mask.size:
                valid = mask[y]
                for x in range(width - 4):
                    counts[x + 2] = valid[x + 2]
            elif counts[2] == 0:
                counts[2 : width - 2] = 1
            out = band[y]
            for x in range(width):
                sides = wide[x] + wide[x + 4] + four * (wide[x + 1] + wide[x + 3])
                low[x] = sides + six * wide[x + 2]
                out[x] = (narrow[x + 1] + narrow[x + 3] + two * narrow[x + 2] - low[x]) * counts[x]
            for x in range(width):
                pixels[x] += counts[x]
                contrast[x] += abs(out[x])
                brightness[x] += low[x] * counts[x]
            for x in range(width - 1):
                steps[x] += (abs(c[x + 1] - c[x]) + abs(d[x] - c[x])) * counts[x]
            if y % 2 == 0:
                half = lower[y // 2]
                for x in range(half.size):
                    half[x] = low[2 * x]
        for plane in range(4):
            row, out = totals[plane], sums[plane, block]
            for x in range(out.size):
                out[x] = row[4 * x] + row[4 * x + 1] + row[4 * x + 2] + row[4 * x + 3]


@kernel(fastmath=True)
def flag(band: Floats, usual: Floats, flags: NDArray[np.uint8], start: int, stop: int) -> None:
    """Flag the pixels that are far stronger than is usual around their block."""
    height, width = band.shape
    limits = np.empty(BLOCK * usual.shape[1], np.float32)
    for block in range(start, stop):
        row = usual[block]
        for x in range(row.size):
            limit = row[x] * np.float32(_LINE_PIXELS)
            limits[4 * x] = limits[4 * x + 1] = limits[4 * x + 2] = limits[4 * x + 3] = limit
        for y in range(BLOCK * block, min(BLOCK * (block + 1), height)):
            values, out = band[y], flags[y]
            for x in range(width):
                out[x] = abs(values[x]) > limits[x]


@kernel(fastmath=True)
def cut(band: Floats, flags: NDArray[np.uint8], sums: Floats, start: int, stop: int) -> None:
    """Clear the flagged pixels, and sum each block's remaining pixels and |band| anew."""
    height, width = band.shape
    totals = np.zeros((2, BLOCK * sums.shape[2]), np.float32)
    pixels, contrast = totals[0], totals[1]
    for block in range(start, stop):
        totals[:] = 0
        for y in range(BLOCK * block, min(BLOCK * (block + 1), height)):
            values, flagged = band[y], flags[y]
            for x in range(width):
                value = values[x] * np.float32(flagged[x] == 0)
                values[x] = value
                pixels[x] += np.float32(value != 0)
                contrast[x] += abs(value)
        for plane in range(2):
            row, out = totals[plane], sums[plane, block]
            for x in range(out.size):
                out[x] = row[4 * x] + row[4 * x + 1] + row[4 * x + 2] + row[4 * x + 3]


@kernel
def slopes(brightness: Floats) -> Floats:
    """Return |d/dx| + |d/dy| of the brightness a pixel, over four blocks; NaN counts as level."""
    rows, columns = brightness.shape
    result = np.empty_like(brightness)
    row, across = np.empty(columns + 4, np.float32), np.empty(columns, np.float32)
    for x in range(columns):
        across[x] = 1 / (BLOCK * (min(x, 2) + min(columns - 1 - x, 2)))
    zero = np.float32(0)
    for y in range(rows):
        top, bottom = max(y - 2, 0), min(y + 2, rows - 1)
        above, below, out = brightness[top], brightness[bottom], result[y]
        down = np.float32(1 / (BLOCK * (bottom - top)))
        for x in range(columns):
            row[x + 2] = brightness[y, x]
        row[0] = row[1] = row[2]
        row[columns + 3] = row[columns + 2] = row[columns + 1]
        for x in range(columns):
            dx, dy = abs(row[x + 4] - row[x]) * across[x], abs(below[x] - above[x]) * down
            out[x] = (dx if dx == dx else zero) + (dy if dy == dy else zero)
    return result


@kernel
def gains(
    means: Floats, kept: Floats, usual: Floats, slope: Floats, leak: Floats, monotone: float
) -> Floats:
    """Return the gain that evens each block's contrast, or 0 where it holds no texture of its own.

    `means` are the blocks' contrast, brightness and steps, and `kept` their contrast without the
    lines. Steps of `monotone` times the slope rule out shading. `leak` becomes the contrast that
    may fold into the next level.
    """
    result = np.empty_like(kept)
    zero, one = np.float32(0), np.float32(1)
    for y in range(kept.shape[0]):
        contrast, brightness, steps, out = means[0, y], means[1, y], means[2, y], result[y]
        for x in range(out.size):
            scale = one / kept[y, x]
            stairs = min(np.float32(_SHADING) / contrast[x], np.float32(monotone) / steps[x])
            foreign = leak[y, x] + np.float32(_ROUNDING) * abs(brightness[x])
            doubt = max(stairs * slope[y, x], foreign * scale)
            line = min(np.float32(_LINE_CONTRAST) * usual[y, x] * scale, one)
            gain = np.float32(LEVEL) * scale * (one - doubt * doubt * doubt * doubt) * line * line
            out[x] = gain if gain > 0 else zero  # NaN, from a block without pixels, gives 0 too
        for x in range(out.size):
            own = kept[y, x] if kept[y, x] > 0 else zero
            leak[y, x] = np.float32(_ALIASING) * own + np.float32(0.5) * leak[y, x]
    return result


@kernel(fastmath=True)
def amplify(band: Floats, gain: Floats, streaks: NDArray[np.int8], start: int, stop: int) -> None:
    """Multiply the band by the gain, interpolated between the blocks' centres."""
    height, width = band.shape
    rows, columns = gain.shape
    padded = np.empty(columns + 2, np.float32)
    spread = np.empty((3, BLOCK * columns), np.float32)  # three rows of gains at full width
    for block in range(start - 2, stop):
        coarse = gain[min(max(block + 1, 0), rows - 1)]
        for x in range(columns):
            padded[x + 1] = coarse[x]
        padded[0], padded[columns + 1] = coarse[0], coarse[columns - 1]
        fine = spread[(block + 4) % 3]
        for x in range(columns):
            centre = padded[x + 1]
            left, right = padded[x] - centre, padded[x + 2] - centre
            fine[4 * x] = centre + np.float32(0.375) * left
            fine[4 * x + 1] = centre + np.float32(0.125) * left
            fine[4 * x + 2] = centre + np.float32(0.125) * right
            fine[4 * x + 3] = centre + np.float32(0.375) * right
        if block < start:
            continue
        own = spread[block % 3]
        for y in range(BLOCK * block, min(BLOCK * (block + 1), height)):
            offset = (y - BLOCK * block - 1.5) / BLOCK
            other, share = spread[(block + (2 if offset < 0 else 1)) % 3], np.float32(abs(offset))
            values, out = band[y], streaks[y]
            for x in range(width):
                value = values[x] * (own[x] + share * (other[x] - own[x]))
                out[x] = np.int32(min(max(value, np.float32(-127)), np.float32(127)))
