"""Tracing a thumbnail's outlines on the whole picture.

Each point of an outline slides along its normal to where the pixels change from tuber to
background. So the work grows with the outlines' length, and hardly with the picture's size.
"""

from typing import Any

import cv2
import numpy as np
from numba import int64, uint64
from numpy import float32
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .._paper.colour import Bytes, frozen
from .colours import votes_of
from .thumbnail import CELLS

Floats = NDArray[np.float32]
Ends = NDArray[np.int64]  # where each outline's points end

SAMPLES = 12  # along each normal,
REACH = (2.4, 3.6)  # to so many cells of a full thumbnail on each side: more for large tubers,
REACH_SHARE = 0.012  # by this share of their outline, since the network saw them more coarsely
MARGIN = 5  # cells by which an object that the frame cuts goes on
SHORTEST = 7  # cells of an outline; a smaller island or hole is noise
FAINT_EDGE = 20.0  # grey levels of contrast at which an edge's own colours have half a vote
GUESS_VOTE = 1.0  # of the farthest sample, for the side that the guess puts it on
FINE_SAMPLES = 4  # between two of the others
EDGE_VOTE = 2.0  # for a step of 1 in the root of a channel, which counts an edge in the shade too

_ROOTS = (EDGE_VOTE * np.sqrt(np.arange(256) + 4)).astype(np.float32)


def trace(picture: Bytes, small: Bytes, table: Floats | None) -> NDArray[np.bool_]:
    """Return a thumbnail's mask at full size. `table` holds the perceptron's votes."""
    mask = np.zeros(picture.shape[:2], np.uint8)
    framed = cv2.copyMakeBorder(small, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE)
    lines, _ = cv2.findContours(framed, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=(-MARGIN,) * 2)
    lines = [line for line in lines if len(line) >= SHORTEST]
    if not lines:
        return mask.view(bool)
    ends, rgb = np.cumsum([len(line) for line in lines]), frozen(picture)
    reach = min(max(REACH_SHARE * ends[-1] / len(ends), REACH[0]), REACH[1])
    step = max(2 * reach / SAMPLES * (mask.size / CELLS) ** 0.5, 0.4)  # pixels
    rays = _rays(np.concatenate(lines)[:, 0], ends, *np.divide(mask.shape, small.shape), step)
    colours, spans = _sample(rgb, small, rays)
    votes = np.zeros(colours.shape[:2], np.float32) if table is None else votes_of(colours, table)
    shifts = _slide(rgb, rays, colours, spans, votes, step > 1)
    _fill(rays, _smooth(shifts, ends), ends, mask)
    return mask.view(bool)


@kernel(fastmath=True)
def _rays(cells: NDArray[Any], ends: Ends, tall: float, wide: float, step: float) -> Floats:
    """Return x and y of each point on the smoothed outlines, and of a step outwards from it."""
    rays, start = np.empty((len(cells), 4), np.float32), 0
    for end in ends:
        count = end - start
        far, near = start + -2 % count, start + -1 % count
        after = start + 1 % count
        for i in range(start, end):
            beyond = after + 1 if after + 1 < end else start
            dx = cells[beyond, 0] + cells[after, 0] - cells[near, 0] - cells[far, 0]
            dy = cells[beyond, 1] + cells[after, 1] - cells[near, 1] - cells[far, 1]
            norm = 1 / np.sqrt(dx * dx + dy * dy + 1e-9)
            # An outline runs on an object's last cells, so its edge lies half a cell further out.
            x = (cells[near, 0] + cells[i, 0] + cells[after, 0]) / 3 + 0.5 - dy * norm / 2
            y = (cells[near, 1] + cells[i, 1] + cells[after, 1]) / 3 + 0.5 + dx * norm / 2
            rays[i, 0], rays[i, 1] = x * wide, y * tall
            rays[i, 2], rays[i, 3] = -dy * norm * step, dx * norm * step
            far, near, after = near, i, beyond
        start = end
    return rays


@kernel(inline="always")
def _index(place: float32, size: int) -> int:
    return uint64(min(max(int64(place), 0), size - 1))


@kernel(fastmath=True)
def _sample(rgb: Bytes, small: Bytes, rays: Floats) -> tuple[Bytes, Bytes]:
    """Return the colours along each normal, from the inside out, and the span of those that count.

    That ends where the normal leaves a thin object, or meets the next one.
    """
    height, width, _ = rgb.shape
    colours, spans = np.empty((len(rays), SAMPLES, 3), np.uint8), np.empty((len(rays), 2), np.uint8)
    down, across = float32(small.shape[0] / height), float32(small.shape[1] / width)
    for i in range(len(rays)):
        x, y, dx, dy = rays[i, 0], rays[i, 1], rays[i, 2], rays[i, 3]
        for k in range(SAMPLES):
            t = float32(k - (SAMPLES - 1) / 2)
            row, column = _index(y + t * dy, height), _index(x + t * dx, width)
            for c in range(3):
                colours[i, k, c] = rgb[row, column, c]
        for side in range(2):
            reach = SAMPLES // 2
            while reach > 2:
                t = float32((2 * side - 1) * (reach + 0.5))
                row = _index((y + t * dy) * down, small.shape[0])
                if small[row, _index((x + t * dx) * across, small.shape[1])] != side:
                    break
                reach -= 1
            spans[i, side] = SAMPLES // 2 + (2 * side - 1) * reach
    return colours, spans


@kernel(fastmath=True)
def _slide(
    rgb: Bytes, rays: Floats, colours: Bytes, spans: Bytes, votes: Floats, is_coarse: bool
) -> Floats:
    """Return the steps outwards to the place that has the most votes for a tuber inside it."""
    height, width, _ = rgb.shape
    shifts = np.zeros(len(rays), np.float32)
    for i in range(len(rays)):
        x, y, dx, dy = rays[i, 0], rays[i, 1], rays[i, 2], rays[i, 3]
        if not (0 <= x < width and 0 <= y < height):
            continue
        first, last = int64(spans[i, 0]), int64(spans[i, 1])
        total, most, best = float32(0), float32(-1e9), first
        for k in range(first, last - 1):
            total += votes[i, k]
            total -= float32(GUESS_VOTE) * float32(2 * k / (SAMPLES - 1) - 1)
            jump = float32(0)
            for c in range(3):
                jump += abs(_ROOTS[colours[i, k, c]] - _ROOTS[colours[i, k + 1, c]])
            if total + jump > most:
                most, best = total + jump, k
        edge = _edge(colours, i, max(best - 1, first), min(best + 2, last - 1))
        shift = float32(best + 1 - SAMPLES // 2)
        if is_coarse:  # the pixels between those two samples settle it
            for k in range(FINE_SAMPLES):
                t = float32(best + 1 - SAMPLES // 2 + (k + 0.5) / FINE_SAMPLES - 0.5)
                row, column = _index(y + t * dy, height), _index(x + t * dx, width)
                shift += _side(edge, rgb, row, column) * float32(0.5 / FINE_SAMPLES)
        shifts[i] = shift
    return shifts


@kernel(inline="always")
def _edge(colours: Bytes, i: int, inner: int, outer: int) -> tuple[float32, ...]:
    """Return the linear function of a colour that is 1 for one sample's and -1 for another's."""
    red = float32(colours[i, inner, 0]) - float32(colours[i, outer, 0])
    green = float32(colours[i, inner, 1]) - float32(colours[i, outer, 1])
    blue = float32(colours[i, inner, 2]) - float32(colours[i, outer, 2])
    square = red * red + green * green + blue * blue
    base = red * float32(colours[i, outer, 0]) + green * float32(colours[i, outer, 1])
    base += blue * float32(colours[i, outer, 2]) + square * float32(0.5)
    gain = float32(2) / (square + float32(FAINT_EDGE**2))
    return gain * red, gain * green, gain * blue, -gain * base


@kernel(inline="always")
def _side(edge: tuple[float32, ...], rgb: Bytes, y: int, x: int) -> float32:
    value = edge[0] * float32(rgb[y, x, 0]) + edge[1] * float32(rgb[y, x, 1])
    return min(max(value + edge[2] * float32(rgb[y, x, 2]) + edge[3], float32(-1)), float32(1))


@kernel
def _smooth(shifts: Floats, ends: Ends) -> Floats:
    """Return what lies midway between the median and the mean of each three shifts in a row."""
    result, start = np.empty_like(shifts), 0
    for end in ends:
        for i in range(start, end):
            a, b = shifts[i - 1 if i > start else end - 1], shifts[i + 1 if i + 1 < end else start]
            result[i] = max(min(a, b), min(max(a, b), shifts[i])) / 2 + (a + b + shifts[i]) / 6
        start = end
    return result


@kernel
def _fill(rays: Floats, shifts: Floats, ends: Ends, mask: Bytes) -> None:
    """Set the pixels whose centres the shifted outlines wind around.

    OpenCV's polygons take their whole rim, and leave holes where they overlap.
    """
    height, width = mask.shape
    xs, ys = rays[:, 0] + shifts * rays[:, 2], rays[:, 1] + shifts * rays[:, 3]
    firsts = np.zeros(height + 2, np.int64)
    crossings = np.empty(0, np.int64)  # twice the column, plus 1 where an object begins
    for is_counting in (True, False):
        start = 0
        for end in ends:
            for i in range(start, end):
                j = i - 1 if i > start else end - 1
                top, bottom = min(ys[i], ys[j]), max(ys[i], ys[j])
                slope = (xs[i] - xs[j]) / (ys[i] - ys[j])
                for y in range(
                    max(int(np.ceil(top - 0.5)), 0), min(int(np.ceil(bottom - 0.5)), height)
                ):
                    if is_counting:
                        firsts[y + 2] += 1
                        continue
                    x = min(max(int(xs[j] + (y + 0.5 - ys[j]) * slope + 0.5), 0), width)
                    crossings[firsts[y + 1]] = 2 * x + (ys[i] > ys[j])
                    firsts[y + 1] += 1
            start = end
        if is_counting:
            firsts = np.cumsum(firsts)
            crossings = np.empty(firsts[-1], np.int64)
    for y in range(height):
        for i in range(firsts[y] + 1, firsts[y + 1]):  # an insertion sort, for so few
            crossing, j = crossings[i], i
            while j > firsts[y] and crossings[j - 1] > crossing:
                crossings[j], j = crossings[j - 1], j - 1
            crossings[j] = crossing
        winding = 0
        for i in range(firsts[y], firsts[y + 1] - 1):
            winding += 2 * (crossings[i] & 1) - 1
            if winding > 0:
                for x in range(uint64(crossings[i] >> 1), uint64(crossings[i + 1] >> 1)):
                    mask[y, x] = 1
