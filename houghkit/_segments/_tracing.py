"""The kernels that follow straight runs of edge pixels.

Each edge pixel that no trace has met is a *seed*. Its neighbours vote on the direction of a line
through it, and that line is followed both ways, a pixel a step, and refitted as it goes. A *hit*
adds the log odds that a line put it there, after the gap before it, rather than the clutter
around it; a segment ends where that sum is highest. An accepted segment *claims* its pixels.
Later traces may cross them, but earn nothing there. So the work grows with the edge pixels alone.

Pictures are bit planes with a blank margin. A line is v = intercept + slope · t, where t runs
along the axis that is nearer to the line and v along the other, both from the margin's corner.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from .._support.jit import kernel

MARGIN = 32  # pixels; more than any kernel looks beyond the picture
CELL = 32  # pixels; the side of the squares in which clutter is measured
DIRECTIONS = 64  # that a seed chooses from; their votes are the bytes of eight words
RADIUS = 7  # pixels; a seed's window is one block of 15 × 15, or 3 × 3 blocks if that is bare
BLOCK = 2 * RADIUS + 1
FULL_VOTE = 4  # of a neighbour right on the line; a whole window's votes then fit a byte
BARE = 10  # neighbours; fewer are a dot or a short dash, which tells no direction
TOLERANCE = 1.1  # pixels across; a nearly level line's first step comes a whole pixel off its fit
SHORT_GAP = 4  # steps; beyond a longer gap the fit is less sure, and the tolerance grows
PRIOR = 60.0  # pixels²; the voted direction weighs as much as a run of nine pixels
PATIENCE = 2.5  # log odds that a trace may lose, besides the cost of one longest gap
SHARED = 24  # claimed pixels in a row that a trace may cross; lines 5° apart share that many
REFIT = 4  # steps between fits
SOLID = 0.9  # share of hits at which a run is a segment in any clutter
MAX_HALF_WIDTH = 16  # pixels on either side of a thick line
PASSES = 5  # at most, each along the line that the last has fitted
PROMISE = 0.6  # share of the least length from which a run is worth another pass
SETTLED = 0.05  # change of slope, the step between directions, under which no pass would gain

Words = NDArray[np.uint64]
Floats = NDArray[np.float64]

# Helpers allocate nothing, and counting references to their arrays would take most of the time.
helper = kernel(
    cache=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, _nrt=False
)


class Picture(NamedTuple):
    """Bit planes, each flat, and the clutter."""

    edges: Words
    free: Words  # not claimed
    seeds: Words  # not met by any trace
    height: int  # without the margin
    width: int
    stride: int  # bits a row
    surprise: Floats  # for each cell, −log of the chance that a step hits clutter


class Rules(NamedTuple):
    """What counts as a segment."""

    min_length: float
    max_gap: int
    gap_odds: Floats  # (max_gap + 1,): log of the chance of each gap before a line's next pixel
    evidence: float  # the log odds that a run with gaps must reach
    thick: bool  # whether lines side by side are one


class Line(NamedTuple):
    steep: bool  # whether t is y
    intercept: float
    slope: float


class Moments(NamedTuple):
    """Sums over hits for a least-squares line, with t counted from the trace's start."""

    n: float
    t: float
    v: float
    tt: float
    tv: float


@helper
def _index(picture: Picture, steep: bool, t: int, v: int) -> Any:
    return uint64(t * picture.stride + v if steep else v * picture.stride + t)


@helper
def _is_set(plane: Words, index: Any) -> bool:
    return (plane[index >> uint64(6)] >> (index & uint64(63))) & uint64(1) != 0


@helper
def _clear(plane: Words, index: Any) -> None:
    plane[index >> uint64(6)] &= ~(uint64(1) << (index & uint64(63)))


@helper
def _surprise(picture: Picture, steep: bool, t: int, v: int) -> float:
    y, x = (t, v) if steep else (v, t)
    return picture.surprise[uint64(y) // uint64(CELL), uint64(x) // uint64(CELL)]


@helper
def _vote_block(picture: Picture, corner: int, ballots: Words, votes: Words) -> int:
    """Add the votes of the free pixels in the block from bit `corner` on; return their number."""
    a = b = c = d = e = f = g = h = uint64(0)
    count = 0
    for top in range(0, BLOCK, 4):  # four rows of 16 bits make a word
        word = uint64(0)
        for row in range(top, min(top + 4, BLOCK)):
            index = uint64(corner + row * picture.stride)
            at, shift = index >> uint64(6), index & uint64(63)
            low, high = picture.free[at], picture.free[at + uint64(1)]
            bits = low >> shift | high << uint64(1) << (uint64(63) - shift)
            word |= (bits & uint64(2**BLOCK - 1)) << uint64(16 * (row - top))
        while word:
            i = uint64(16 * top) + uint64(trailing_zeros(word))
            word &= word - uint64(1)
            a, b, c, d = a + ballots[i, 0], b + ballots[i, 1], c + ballots[i, 2], d + ballots[i, 3]
            e, f, g, h = e + ballots[i, 4], f + ballots[i, 5], g + ballots[i, 6], h + ballots[i, 7]
            count += 1
    for i, total in enumerate((a, b, c, d, e, f, g, h)):
        votes[i] += total
    return count


@helper
def _direction(picture: Picture, rules: Rules, seed: int, ballots: Words, votes: Any) -> Any:
    """Return the direction with the most votes around a seed, or -1 if none stands out."""
    words, tallies = votes
    for i in range(DIRECTIONS // 8):
        words[i] = 0
    corner = seed - RADIUS * (picture.stride + 1)
    count = _vote_block(picture, corner, ballots[4], words)
    if count <= BARE and rules.max_gap > SHORT_GAP:
        for block in (0, 1, 2, 3, 5, 6, 7, 8):
            shift = BLOCK * ((block // 3 - 1) * picture.stride + block % 3 - 1)
            _vote_block(picture, corner + shift, ballots[block], words)
    best = np.int32(0)
    for k in range(DIRECTIONS):
        best = max(best, np.int32(tallies[k] << 8 | (DIRECTIONS - 1 - k)))
    # Two neighbours in line, and half as much again as clutter gives; a solid line always has it.
    by_chance = FULL_VOTE * count / BLOCK
    needed = min(FULL_VOTE + 1 + 1.5 * by_chance, 0.7 * FULL_VOTE * min(BLOCK, rules.min_length))
    return DIRECTIONS - 1 - np.int64(best & 255) if best >> 8 > needed else -1


@helper
def _solve(m: Moments) -> tuple[float, float]:
    """Return v at the trace's start, and the slope."""
    slope = (m.n * m.tv - m.t * m.v) / (m.n * m.tt - m.t * m.t)
    return (m.v - slope * m.t) / m.n, slope


@helper
def _added(m: Moments, t: float, v: float) -> Moments:
    return Moments(m.n + 1, m.t + t, m.v + v, m.tt + t * t, m.tv + t * v)


@helper
def _hit(picture: Picture, steep: bool, t: int, exact: float, tolerance: float) -> int:
    """Return the v of the edge pixel that is nearest to `exact`, or 0 if none is near enough."""
    v = int(exact + 0.5)
    side = 1 if exact > v else -1
    if _is_set(picture.edges, _index(picture, steep, t, v)):
        return v
    beside = _is_set(picture.edges, _index(picture, steep, t, v + side))
    behind = _is_set(picture.edges, _index(picture, steep, t, v - side))
    v += side * (2 * beside - 1)
    return v * ((beside | behind) & (abs(v - exact) < tolerance))


@helper
def _walk(
    picture: Picture, rules: Rules, steep: bool, start: int, step: int, m: Moments, path: Any
) -> tuple[int, float, Moments]:
    """Follow a line one way, and write to `path` the v of each hit and 0 for each miss.

    Returns the t at which the score is highest, that score, and the moments up to there.
    """
    length, breadth = (picture.height, picture.width) if steep else (picture.width, picture.height)
    origin, slope = _solve(m)
    end, own_end, best, kept = start, start, 0.0, m
    score, gap, shared, fitted = 0.0, 0, 0, start
    patience = PATIENCE - rules.gap_odds[-1]
    t = start + step
    while MARGIN <= t < MARGIN + length and gap <= rules.max_gap:
        exact = origin + slope * (t - start)
        if not MARGIN - 1 < exact < MARGIN + breadth:
            break
        v = _hit(picture, steep, t, exact, TOLERANCE + gap / m.n if gap > SHORT_GAP else TOLERANCE)
        path[uint64(t)] = v
        if not v:
            t, gap = t + step, gap + 1
            continue
        if _is_set(picture.free, _index(picture, steep, t, v)):
            score += rules.gap_odds[uint64(gap)] + _surprise(picture, steep, t, v)
            m, shared = _added(m, t - start, v), 0
            if abs(t - fitted) >= REFIT:
                (origin, slope), fitted = _solve(m), t
            if score >= best:
                end, own_end, best, kept = t, t, score, m
        else:
            score, shared = score + (rules.gap_odds[uint64(gap)] if gap else 0.0), shared + 1
            end = t if score >= best and abs(v - exact) <= 0.5 else end
            if shared > SHARED:  # it follows the claimed line rather than crossing it
                return own_end, best, kept
        if score < best - patience:
            break
        t, gap = t + step, 0
    return end, best, kept


@helper
def _count(first: int, last: int, path: Any) -> int:
    hits = 0
    for t in range(first, last + 1):
        hits += path[uint64(t)] != 0
    return hits


@helper
def _trim(picture: Picture, steep: bool, end: int, other: int, fill: float, path: Any) -> int:
    """Move an end past one or two hits whose gap suits clutter better than a line this full."""
    step, miss = 1 if other > end else -1, math.log(1 - min(fill, SOLID))
    score, strays = 0.0, 0
    for t in range(end, other, step):
        if not path[t]:
            score += miss
            continue
        if score < 0:
            end, score, strays = t, 0.0, 0
        if strays == 2:
            break
        score += math.log(fill) + _surprise(picture, steep, t, path[t])
        score, strays = max(score, 0.0), strays + 1
    return end


@helper
def _across(picture: Picture, steep: bool, t: int, v: int) -> tuple[int, int]:
    """Return the first and last v of the run of edge pixels across the line at a hit."""
    low = high = v
    while v - low < MAX_HALF_WIDTH and _is_set(picture.edges, _index(picture, steep, t, low - 1)):
        low -= 1
    while high - v < MAX_HALF_WIDTH and _is_set(picture.edges, _index(picture, steep, t, high + 1)):
        high += 1
    return low, high


@helper
def _width(picture: Picture, steep: bool, first: int, last: int, path: Any, counts: Any) -> int:
    """Return the median width of a line, from a third of its hits."""
    counts[:] = 0
    hits = 0
    for t in range(first, last + 1, 3):
        if path[t]:
            low, high = _across(picture, steep, t, path[t])
            counts[high - low] += 1
            hits += 1
    width = below = 0
    while 2 * below < hits:
        below, width = below + counts[width], width + 1
    return width


@helper
def _fit(picture: Picture, line: Line, first: int, last: int, path: Any, width: int) -> Line:
    """Fit a line to a path's hits or, if it is thick, to its middle wherever nothing joins it."""
    m = Moments(0.0, 0.0, 0.0, 0.0, 0.0)
    for t in range(first, last + 1):
        if path[t] and width == 1:
            m = _added(m, t - first, path[t])
        elif path[t]:
            low, high = _across(picture, line.steep, t, path[t])
            if abs(high - low + 1 - width) <= 1:
                m = _added(m, t - first, (low + high) / 2)
    if m.n < 2:
        return line
    origin, slope = _solve(m)
    return Line(line.steep, origin - slope * first, slope)


@helper
def _claim(picture: Picture, steep: bool, first: int, last: int, path: Any, widest: int) -> None:
    """Claim a path's hits, and the runs across it that are no wider than `widest`."""
    for t in range(first, last + 1):
        if path[t]:
            low, high = _across(picture, steep, t, path[t])
            if high - low >= widest:
                low = high = path[t]
            for v in range(low, high + 1):
                _clear(picture.free, _index(picture, steep, t, v))
                _clear(picture.seeds, _index(picture, steep, t, v))


@helper
def _span(line: Line, first: int, last: int) -> float:
    return (last - first) * math.sqrt(1 + line.slope**2)


@helper
def _trace(
    picture: Picture, rules: Rules, line: Line, start: int, v: int, path: Any, counts: Any
) -> tuple[Line, int, int, int]:
    """Follow a line from the seed (start, v): its fit, first and last t, and votes or else 0."""
    steep, weight, spread = line.steep, 1.0, PRIOR
    first = last = start
    hits, width, is_line = 0, 1, False
    for _ in range(PASSES):
        origin = line.intercept + line.slope * start
        m = Moments(weight, 0.0, weight * origin, spread, spread * line.slope)
        path[start], before, slope = v, hits, line.slope
        last, ahead, m = _walk(picture, rules, steep, start, 1, m, path)
        first, behind, m = _walk(picture, rules, steep, start, -1, m, path)
        is_line = False
        if _span(line, first, last) < PROMISE * rules.min_length or first == last:
            break
        hits, free = _count(first, last, path), m.n - weight + 1
        if 2 * free <= hits:
            break
        is_line = ahead + behind >= rules.evidence or hits >= SOLID * (last - first + 1)
        width = _width(picture, steep, first, last, path, counts) if rules.thick else 1
        line = _fit(picture, line, first, last, path, width)
        if hits <= before or (width == 1 and abs(line.slope - slope) < SETTLED):
            break
        # The next pass starts in the middle, and the fit so far counts for a half.
        start = (first + last) // 2
        while not path[start]:
            start += 1
        v, weight = path[start], hits / 2
        spread = PRIOR + weight * (last - first) ** 2 / 12

    for t in range(first, last + 1):  # a miss points into the margin
        _clear(picture.seeds, _index(picture, steep, t, path[uint64(t)]))
    if not is_line or _span(line, first, last) < rules.min_length:
        return line, first, last, 0
    fill, untrimmed = hits / (last - first + 1), last - first
    first = _trim(picture, steep, first, last, fill, path)
    last = _trim(picture, steep, last, first, fill, path)
    if last - first < untrimmed:
        line = _fit(picture, line, first, last, path, width)
    if _span(line, first, last) < rules.min_length:
        return line, first, last, 0
    _claim(picture, steep, first, last, path, width + 1 if rules.thick else 1)
    return line, first, last, _count(first, last, path)


@kernel
def trace_all(picture: Picture, rules: Rules, ballots: Words, slopes: Floats) -> Floats:
    """Return a row for each segment: x and y of one end and of the other, and its votes."""
    words = np.empty(DIRECTIONS // 8, np.uint64)
    votes = words, words.view(np.uint8)
    path = np.empty(max(picture.height, picture.width) + MARGIN, np.int64)
    counts = np.empty(2 * MAX_HALF_WIDTH + 1, np.int64)
    found = []
    for at in range(len(picture.seeds)):
        while picture.seeds[at]:
            seed = 64 * at + np.int64(trailing_zeros(picture.seeds[at]))
            _clear(picture.seeds, uint64(seed))
            k = _direction(picture, rules, seed, ballots, votes)
            if k < 0:
                continue
            y, x = divmod(seed, picture.stride)
            steep = abs(slopes[k]) > 1
            t, v, slope = (y, x, 1 / slopes[k]) if steep else (x, y, slopes[k])
            line = Line(steep, v - slope * t, slope)
            line, first, last, hits = _trace(picture, rules, line, t, v, path, counts)
            if hits:
                a, b = float(first), line.intercept + line.slope * first
                c, d = float(last), line.intercept + line.slope * last
                found.append((b, a, d, c, float(hits)) if steep else (a, b, c, d, float(hits)))
    return np.array(found) if found else np.empty((0, 5))
