"""Hole filling, opening and closing, on masks packed 64 pixels to the word."""

import numpy as np
from numba import int64, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from ._paper.colour import Bytes

Words = NDArray[np.uint64]  # the lowest bit is the leftmost pixel; bits past the width are 0

# Each byte's bits as eight bytes.
_SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


def clean(mask: Bytes, *, speck: int | None = None, square: bool = True) -> NDArray[np.bool_]:
    """Fill the holes in a mask, then open and close it with a 5 × 5 square, as the paper does.

    With `speck`, only holes of up to that many pixels are filled, and such islands go too.
    Without `square`, there is no opening or closing. The frame wears nothing away.
    The result takes the place of `mask`.
    """
    height, width = mask.shape
    words = np.zeros((height, (width + 63) // 64), np.uint64)
    words.view(np.uint8)[:, : (width + 7) // 8] = np.packbits(mask, axis=1, bitorder="little")
    _fill(words, width, mask.size if speck is None else speck)
    _invert(words, width)
    if speck is not None:
        _fill(words, width, speck)
    # Eroding is dilating the inverse. So this is: erode, dilate twice, erode.
    for dilations in (1, 2, 1):
        for _ in range(dilations * square):
            _dilate(words)
        _invert(words, width)
    _unpack(words.view(np.uint8), mask)
    return mask.view(bool)


@kernel
def _unpack(packed: Bytes, mask: Bytes) -> None:
    """Unlike NumPy's, it needs no new array, whose pages would cost more than the work."""
    whole = mask.shape[1] // 8
    for y in range(len(mask)):
        eights = mask[y, : 8 * whole].view(np.uint64)
        for i in range(whole):
            eights[i] = _SPREAD[packed[y, i]]
        for x in range(8 * whole, mask.shape[1]):
            mask[y, x] = packed[y, whole] >> (x & 7) & 1


@kernel
def _invert(words: Words, width: int) -> None:
    for y in range(len(words)):
        for i in range(words.shape[1]):
            words[y, i] = ~words[y, i]
        words[y, -1] &= ~uint64(0) >> uint64(-width % 64)


@kernel
def _dilate(words: Words) -> None:
    """Dilate by 5 × 5. Bits may spill past the width, where `_invert` clears them."""
    height, count = words.shape
    across = np.empty((height, count), np.uint64)
    for y in range(height):
        for i in range(count):
            word = words[y, i]
            before = words[y, i - 1] if i > 0 else uint64(0)
            after = words[y, i + 1] if i + 1 < count else uint64(0)
            wide = word | word << 1 | word << 2 | word >> 1 | word >> 2
            across[y, i] = wide | before >> 63 | before >> 62 | after << 63 | after << 62
    for y in range(height):
        for other in range(max(y - 2, 0), min(y + 3, height)):
            for i in range(count):
                words[y, i] |= across[other, i]


@kernel
def _root(parents: NDArray[np.int32], item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = int64(parents[item])
    return item


@kernel
def _fill(words: Words, width: int, largest: int) -> None:
    """Set each 4-connected clear region of at most `largest` pixels that the frame does not cut.

    It joins runs of clear pixels, so the time is linear whatever the regions' shapes.
    """
    height, count = words.shape
    room = height * (count + 1)  # a run may start at each word, and up to 32 more in a mixed one
    for y in range(height):
        for i in range(count):
            room += 32 * (words[y, i] != 0 and ~words[y, i] != 0)
    ends = np.empty(2 * room, np.int32)  # start and stop of each run
    parents, areas = np.empty(room, np.int32), np.empty(room, np.int32)
    firsts = np.zeros(height + 1, np.int64)
    n = 0
    for y in range(height):
        previous = uint64(1)
        for i in range(count):
            word = words[y, i]
            changes = word ^ (word << 1 | previous)
            previous = word >> 63
            while changes:
                x = 64 * i + int64(trailing_zeros(changes))
                changes &= changes - uint64(1)
                if x < width:
                    ends[n] = x
                    n += 1
        if n % 2:
            ends[n] = width
            n += 1
        firsts[y + 1] = n // 2
        above = firsts[max(y - 1, 0)]
        for run in range(firsts[y], n // 2):
            start, stop = ends[2 * run], ends[2 * run + 1]
            framed = y == 0 or y == height - 1 or start == 0 or stop == width
            parents[run], areas[run] = run, largest + 1 if framed else stop - start
            while above < firsts[y] and ends[2 * above] < stop:
                if ends[2 * above + 1] > start:
                    one, other = _root(parents, above), _root(parents, run)
                    if one != other:
                        parents[other] = one
                        areas[one] = min(areas[one] + areas[other], largest + 1)
                if ends[2 * above + 1] > stop:
                    break
                above += 1
    for y in range(height):
        for run in range(firsts[y], firsts[y + 1]):
            if areas[_root(parents, run)] <= largest:
                for x in range(ends[2 * run], ends[2 * run + 1]):
                    words[y, x >> 6] |= uint64(1) << uint64(x & 63)
