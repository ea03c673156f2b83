"""A Laplacian pyramid with local contrast normalisation: the picture's streaks at every octave."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from .inpainting import inpainted

Floats = NDArray[np.float32]
Band = NDArray[np.int8]

MIN_SIDE = 20  # pixels of the coarsest level
MAX_LEVELS = 5  # as many as the network was fitted on: the last shows tows of 500 pixels
GRAIN = 100_000  # pixels that are worth a thread

_BLOCK = 4  # pixels a side in which contrast is measured
_CHUNK = 32  # rows of blocks that are normalised together, in the cache
_UNIT = 38.0  # what a band's usual magnitude becomes; with `_KNEE`, every value fits an int8
_KNEE = 0.3  # outliers, such as lasers and threads, level off at the usual magnitude over this
# A strong edge must not drown the streaks beside it. So a block takes its neighbours' contrast only
# up to so many times its own, or else this share of it.
_QUIET, _QUIETEST = 1.3, 0.12
# Halving folds up to a sixth of a level's finest waves into the next. Normalising would raise
# them to full contrast, so this share of the finer level's roughness counts as contrast too.
_ALIASING = 0.15
_ROUNDING = 2e-6  # float32's error, as a share of the brightness


class Pyramid:
    """The octaves of a grey picture. Pixel (0, 0) of each covers the first 2 × 2 of the one before.

    A level's band is made when it is first asked for.
    """

    def __init__(self, grey: Floats, mask: NDArray[np.bool_] | None) -> None:
        self.shape = grey.shape
        self._covers: list[NDArray[Any]] = []
        if mask is not None:
            grey, self._covers = inpainted(grey, mask)
        self._greys, self._floors = [grey], [np.zeros(_blocks(grey.shape), np.float32)]
        while not len(self) or (len(self) < MAX_LEVELS and min(self._greys[-1].shape) >= MIN_SIDE):
            self._add_level()
        self._bands: dict[int, Band] = {}

    def __len__(self) -> int:
        return len(self._greys) - 1  # the last serves as a local mean only

    def grey(self, level: int) -> Floats:
        """Return the picture, shrunk by ``2**level``."""
        return self._greys[level]

    def band(self, level: int) -> Band:
        """Return a level less its local mean, over its local contrast; 0 outside the mask."""
        if level not in self._bands:
            grey, half, floor = self._greys[level], self._greys[level + 1], self._floors[level]
            band = np.empty(grey.shape, np.int8)
            grain = 1 + GRAIN // (_BLOCK * grey.shape[1])
            parallel(lambda a, b: _normalise(grey, half, floor, band, a, b), len(floor), grain)
            if self._covers:
                band *= self.cover(level) > 0.5
            self._bands[level] = band
        return self._bands[level]

    def cover(self, level: int) -> Floats:
        """Return the share of each pixel of any octave that lies in the picture and its mask."""
        size = 2**level
        down, across = (np.minimum(n - np.arange(0, n, size), size) / size for n in self.shape)
        if self._covers:
            return self._covers[min(level, len(self._covers) - 1)]
        return np.outer(down, across).astype(np.float32)

    def contrast(self, level: int) -> Floats:
        """Return the size of a level's finest steps, in cells of 8 of its pixels."""
        return self._floors[level + 1]

    def roughness(self) -> tuple[float, float]:
        """Return two measures that are both small for mere shading, and for no texture.

        They are the finest octave's steps over the coarsest one's, and a middle band's usual size.
        """
        finest, coarsest = (float(self._floors[i].mean()) + 1e-20 for i in (1, -1))
        band = self.band(min(2, len(self) - 1))
        sample = band[:: 1 + len(band) // 64, :: 1 + band.shape[1] // 16]
        return finest / coarsest * 2 ** (len(self) - 1), float(np.median(np.abs(sample))) + 0.5

    def _add_level(self) -> None:
        grey, finer = self._greys[-1], self._floors[-1]
        half = np.empty([-(-side // 2) for side in grey.shape], np.float32)
        floor = np.empty(_blocks(half.shape), np.float32)
        grain = 1 + GRAIN // (_BLOCK * half.shape[1])
        parallel(lambda a, b: _halve(grey, finer, half, floor, a, b), len(floor), grain)
        self._greys.append(half)
        self._floors.append(floor)


def _blocks(shape: tuple[int, ...]) -> list[int]:
    return [-(-side // _BLOCK) for side in shape]


@kernel(fastmath=True)
def _halve(grey: Floats, finer: Floats, half: Floats, floor: Floats, start: int, stop: int) -> None:
    """Blur by the binomial of six taps and keep every second pixel, in these rows of blocks.

    `floor` gets the contrast that may be an alias: of this level's roughness, and of `finer`.
    """
    height, width = grey.shape
    five, ten = np.float32(5), np.float32(10)
    row = np.empty(width + 6, np.float32)
    rough = np.empty(2 * _BLOCK * floor.shape[1], np.float32)
    for block in range(start, stop):
        rough[:] = 0
        for y in range(_BLOCK * block, min(_BLOCK * (block + 1), len(half))):
            a, b, c = grey[max(2 * y - 2, 0)], grey[max(2 * y - 1, 0)], grey[2 * y]
            d, e = grey[min(2 * y + 1, height - 1)], grey[min(2 * y + 2, height - 1)]
            f = grey[min(2 * y + 3, height - 1)]
            for x in range(width):
                row[x + 2] = a[x] + f[x] + five * (b[x] + e[x]) + ten * (c[x] + d[x])
            for x in range(width - 1):
                rough[x] += abs(c[x] - d[x + 1]) + abs(c[x + 1] - d[x])
            row[:2], row[width + 2 :] = row[2], row[width + 1]
            out = half[y]
            for x in range(out.size):
                ends, sides = row[2 * x] + row[2 * x + 5], row[2 * x + 1] + row[2 * x + 4]
                middle = row[2 * x + 2] + row[2 * x + 3]
                out[x] = (ends + five * sides + ten * middle) * np.float32(1 / 1024)
        for x in range(floor.shape[1]):
            total = np.float32(0)
            for u in range(2 * _BLOCK):
                total += rough[2 * _BLOCK * x + u]
            floor[block, x] = total * (_ALIASING / (4 * _BLOCK**2)) + finer[2 * block, 2 * x] / 2


@kernel(fastmath=True)
def _normalise(
    grey: Floats, half: Floats, floor: Floats, band: Band, start: int, stop: int
) -> None:
    """Make these rows of blocks of a band. Blocks beyond the border repeat the last one."""
    height, width = grey.shape
    rows, columns = floor.shape
    detail = np.zeros((_CHUNK + 4, _BLOCK, _BLOCK * columns), np.float32)
    contrast = np.empty((_CHUNK + 4, columns + 4), np.float32)
    means, sizes = np.empty(half.shape[1] + 4, np.float32), np.empty(_BLOCK * columns, np.float32)
    scales = np.empty((_CHUNK + 2, _BLOCK * columns), np.float32)
    scratch = np.empty((2, columns + 4), np.float32)
    for first in range(start, stop, _CHUNK):
        count = min(_CHUNK, stop - first)
        for i in range(count + 4):
            block = min(max(first - 2 + i, 0), rows - 1)
            lines = min(_BLOCK, height - _BLOCK * block)
            sizes[:] = 0
            for j in range(lines):
                _subtract_mean(grey, half, _BLOCK * block + j, means, detail[i, j], sizes)
            out, floors = contrast[i], floor[block]
            for x in range(columns):
                total = sizes[4 * x] + sizes[4 * x + 1] + sizes[4 * x + 2] + sizes[4 * x + 3]
                out[x + 2] = total / np.float32(_BLOCK * lines) + floors[x] + np.float32(1e-20)
            out[:2], out[columns + 2 :] = out[2], out[columns + 1]
        for i in range(count + 2):
            _spread(contrast[i], contrast[i + 1], contrast[i + 2], scratch, scales[i])
        for y in range(_BLOCK * first, min(_BLOCK * (first + count), height)):
            i, j = divmod(y - _BLOCK * first, _BLOCK)
            own, other = scales[i + 1], scales[i if j < 2 else i + 2]
            share, values, result = np.float32(abs(j - 1.5) / _BLOCK), detail[i + 2, j], band[y]
            for x in range(width):
                scale = own[x] + share * (other[x] - own[x]) + np.float32(_KNEE) * abs(values[x])
                result[x] = np.int32(np.rint(np.float32(_UNIT) * values[x] / scale))


@kernel(fastmath=True)
def _subtract_mean(
    grey: Floats, half: Floats, y: int, means: Floats, detail: Floats, sizes: Floats
) -> None:
    """Take the next level, blurred by 1 2 1 and enlarged, from a row; add |detail| to `sizes`."""
    three, five, seven = np.float32(3), np.float32(5), np.float32(7)
    last, toward = len(half) - 1, 2 * (y % 2) - 1
    a, b = half[min(max(y // 2 - toward, 0), last)], half[y // 2]
    c, d = half[min(max(y // 2 + toward, 0), last)], half[min(max(y // 2 + 2 * toward, 0), last)]
    n = half.shape[1]
    for x in range(n):
        means[x + 2] = (three * a[x] + seven * b[x] + five * c[x] + d[x]) * np.float32(1 / 256)
    means[:2], means[n + 2 :] = means[2], means[n + 1]
    for x in range(n):
        middle = seven * means[x + 2]
        detail[2 * x] = means[x] + five * means[x + 1] + middle + three * means[x + 3]
        detail[2 * x + 1] = three * means[x + 1] + middle + five * means[x + 3] + means[x + 4]
    row = grey[y]
    for x in range(row.size):
        value = row[x] - detail[x]
        # What float32's rounding leaves of an even area must not be raised to full contrast.
        value = value if abs(value) > np.float32(_ROUNDING) * abs(row[x]) else np.float32(0)
        detail[x] = value
        sizes[x] += abs(value)


@kernel(fastmath=True)
def _spread(above: Floats, own: Floats, below: Floats, scratch: Floats, out: Floats) -> None:
    """Blur a row of blocks by 1 2 1 both ways, and interpolate it between the blocks' centres."""
    down, smooth = scratch[0], scratch[1]
    for x in range(own.size):
        down[x] = above[x] + own[x] + own[x] + below[x]
    for x in range(own.size - 2):
        mean = (down[x] + down[x + 1] + down[x + 1] + down[x + 2]) * np.float32(1 / 16)
        alone = max(np.float32(_QUIET) * own[x + 1], np.float32(_QUIETEST) * mean)
        smooth[x] = min(mean, alone)
    for x in range(own.size - 4):
        centre = smooth[x + 1]
        left, right = smooth[x] - centre, smooth[x + 2] - centre
        out[4 * x] = centre + np.float32(0.375) * left
        out[4 * x + 1] = centre + np.float32(0.125) * left
        out[4 * x + 2] = centre + np.float32(0.125) * right
        out[4 * x + 3] = centre + np.float32(0.375) * right
