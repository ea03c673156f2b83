"""The CPU kernels, and the explicit vectors that they are written in.

A kernel takes 4, 8 or 16 channels at a time, a *block*, and packs them so that each pixel or bin is
one vector. LLVM maps such a vector to whatever registers the processor has, and no sum is ever
reordered, so every width, and AVX-512, AVX2 and NEON, give the same bits. The width comes as the
length of the tuple `lanes`, which makes it a constant of the compiled kernel.

The vector operations stay in this file because numba's cache watches only a kernel's own file.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from .._support.jit import kernel

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Lanes = tuple[int, ...]

LINE = 16  # items of float32 in a cache line
QUAD = (0, 0, 0, 0)  # channels are packed four at a time, which suits every processor
READS = 4  # vectors gathered for each one written
AHEAD = 32  # items prefetched, enough to hide the way to main memory
SPARE = 8  # pixels that take unfinished sums, in turn so that no store waits for the last

# Only kernels call a helper, so it compiles sooner without entry points for Python and C.
helper = kernel(cache=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class VotingTables(NamedTuple):
    """For the transform. A *tile* is `READS` segments side by side."""

    n_rho: int
    widest: int  # the most angles in a fan
    longest: int  # the most pixels in a tile
    first_pixel: int
    n_pixels: int
    fans: Integers  # (F + 1,): each fan's first angle, counted on past Θ
    starts: Integers  # (F + 1, 3): each fan's first tile, span and read
    tiles: Integers  # (T, READS, 3): each segment's first pixel, stride and length
    spans: NDArray[np.int32]  # a row a tile and angle: first bin in the fan, ±1, number of bins
    reads: NDArray[np.uint16]  # a row a bin of a span: where it ends in the tile's prefix sums

    @property
    def needs(self) -> tuple[int, int, int]:
        """The units of work in a block, its rows of the table, and the vectors of scratch."""
        scratch = self.n_pixels + 1 + self.longest + self.widest * self.n_rho
        return len(self.fans) - 1, len(self.reads), scratch


class SpreadingTables(NamedTuple):
    """For the adjoint. A *strip* is a run of whole rows, which no segment leaves."""

    n_rho: int
    widest: int  # the most angles in a fan
    fans: Integers  # (F + 1,): each fan's first angle, counted on past Θ
    rising: NDArray[np.bool_]  # (Θ,) in the fans' order: whether the bins go up along a segment
    strips: Integers  # (S + 1,): each strip's first pixel
    segments: Integers  # (F, S + 1): the first segment of each fan and strip
    starts: Integers  # each segment's first step
    steps: NDArray[np.uint32]  # a row a step: `READS` terms of the running sum, then its pixel

    @property
    def needs(self) -> tuple[int, int, int]:
        """As for `VotingTables`."""
        scratch = (
            SPARE + self.strips.item(-1) - self.strips.item(0) + 1 + 2 * self.widest * self.n_rho
        )
        return len(self.strips) - 1, len(self.steps), scratch


class Channels(NamedTuple):
    """A tensor's values: item i of a channel is ``values[starts[block, lane] + i * stride]``."""

    values: Floats
    starts: Integers
    stride: int


class Vector(types.Type):
    """A fixed number of floats, held in registers."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    """Point at the vector that starts at ``array[index]``, the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for element in (index, builder.add(index, index.type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, element, array.nitems)
    pointer = builder.gep(array.data, [index], inbounds=True)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@intrinsic
def _load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    vector = Vector(array.dtype, lanes.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, vector), align=1)

    return vector(array, index, lanes), generate


@intrinsic
def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, vector)
        builder.store(arguments[2], address, align=1)

    return types.none(array, index, vector), generate


@intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for ``array[index]`` to be cached. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        element = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, into level 1, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(element, cgutils.voidptr_t), *flags])

    return types.none(array, index), generate


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


@intrinsic
def _repeat(typing: Any, value: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, arguments[0], ir.IntType(32)(0))
        return _shuffle(builder, first, blank, [0] * lanes.count)

    return Vector(value, lanes.count)(value, lanes), generate


@intrinsic
def _transpose(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, rows: Any) -> Any:
        for _ in range(2):
            rows = [
                _shuffle(builder, rows[i], rows[i + 2], picks)
                for i in range(2)
                for picks in ([0, 4, 1, 5], [2, 6, 3, 7])
            ]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(a, len(QUAD))(a, b, c, d), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, _, pair: getattr(builder, instruction)(*pair)

    @overload(operation)
    def for_vectors(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) and a == b else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.truediv, "fdiv")


@helper
def _order(in_tensor: Any, in_packed: Any, pack: bool) -> tuple[Any, Any]:
    """Return the two as source and target."""
    return (in_tensor, in_packed) if pack else (in_packed, in_tensor)


@helper
def _side_by_side(starts: Integers, low: int, high: int) -> bool:
    """Tell whether lanes are adjacent in memory. Starts rise, except that the last may repeat."""
    return starts[high] - starts[low] == high - low and starts[high] != starts[high - 1]


@helper
def _copy(
    channels: Channels, block: int, first: int, count: int, packed: Floats, lanes: Lanes, pack: bool
) -> None:
    """Pack a block's `count` items from `first` on into vectors, or else unpack them."""
    starts, stride, n = channels.starts[block], channels.stride, len(lanes)
    source, target = _order(channels.values, packed, pack)
    source_step, target_step = _order(stride, n, pack)
    whole = count - count % LINE
    for item in range(0, whole, LINE):  # a cache line of each channel at a time
        outer, inner = (first + item) * stride, item * n
        # A block is too many streams, or too sparse a one, for the processor to foresee.
        for i in range(n if stride == 1 else LINE):
            line = starts[i] if stride == 1 else starts[0] + i * stride
            _prefetch(channels.values, line + outer + AHEAD * stride)
        if stride > 1 and _side_by_side(starts, 0, n - 1):
            at, to = _order(starts[0] + outer, inner, pack)
            for i in range(LINE):
                _store(target, to + i * target_step, _load(source, at + i * source_step, lanes))
            continue
        for q in range(0, n, len(QUAD)):
            a, b, c, d = starts[q], starts[q + 1], starts[q + 2], starts[q + 3]
            if stride == 1:  # contiguous channels: transpose
                for i in range(0, LINE, len(QUAD)):
                    o, p = outer + i, inner + i * n + q
                    rows, columns = _order(
                        (a + o, b + o, c + o, d + o), (p, p + n, p + 2 * n, p + 3 * n), pack
                    )
                    quads = _transpose(
                        _load(source, rows[0], QUAD),
                        _load(source, rows[1], QUAD),
                        _load(source, rows[2], QUAD),
                        _load(source, rows[3], QUAD),
                    )
                    for j in range(len(QUAD)):
                        _store(target, columns[j], quads[j])
            elif _side_by_side(starts, q, q + len(QUAD) - 1):
                at, to = _order(a + outer, inner + q, pack)
                for i in range(LINE):
                    _store(target, to + i * target_step, _load(source, at + i * source_step, QUAD))
            else:
                for lane in range(q, q + len(QUAD)):
                    at, to = _order(starts[lane] + outer, inner + lane, pack)
                    for i in range(LINE):
                        value = source[np.uint64(at + i * source_step)]
                        target[np.uint64(to + i * target_step)] = value
    for item in range(whole, count):
        for lane in range(n):
            at, to = _order(starts[lane] + (first + item) * stride, item * n + lane, pack)
            target[np.uint64(to)] = source[np.uint64(at)]


@helper
def _divide(packed: Floats, lengths: Floats, lanes: Lanes) -> None:
    for i in range(len(lengths)):
        at = i * len(lanes)
        _store(packed, at, _load(packed, at, lanes) / _repeat(lengths[i], lanes))


@helper
def _clear(packed: Floats, count: int) -> None:
    for i in range(count):
        packed[i] = 0


@helper
def _fan_bins(fans: Integers, fan: int, n_rho: int) -> tuple[tuple[Any, ...], ...]:
    """Return a fan's bins as two runs, either side of θ = π: first bin, count, place in the fan."""
    n_bins = (fans[-1] - fans[0]) * n_rho
    first, count = fans[fan] * n_rho % n_bins, (fans[fan + 1] - fans[fan]) * n_rho
    before = min(count, n_bins - first)
    return (first, before, np.int64(0)), (np.int64(0), count - before, before)


@kernel(inline="always")
def _gather(packed: Floats, table: NDArray[Any], row: int, lanes: Lanes) -> Any:
    """Sum the `READS` vectors that a row of a table points at."""
    first = _load(packed, table[row, 0], lanes) + _load(packed, table[row, 1], lanes)
    return first + (_load(packed, table[row, 2], lanes) + _load(packed, table[row, 3], lanes))


@helper
def _vote_fan(
    pixels: Floats, tables: VotingTables, fan: int, sums: Floats, bins: Floats, lanes: Lanes
) -> None:
    """Add a fan's votes to `bins`: each is the difference of a tile's prefix sums at two ends."""
    tiles, spans, reads, n = tables.tiles, tables.spans, tables.reads, len(lanes)
    zero = _repeat(pixels.dtype.type(0), lanes)
    _store(sums, 0, zero)
    span, row = np.uint64(tables.starts[fan, 1]), np.uint64(tables.starts[fan, 2])
    for tile in range(tables.starts[fan, 0], tables.starts[fan + 1, 0]):
        to = 0
        for line in range(READS):
            at, step = tiles[tile, line, 0] * n, tiles[tile, line, 1] * n
            total = zero
            for _ in range(tiles[tile, line, 2]):
                total = total + _load(pixels, at, lanes)
                at += step
                to += n
                _store(sums, to, total)
        for _ in range(tables.fans[fan], tables.fans[fan + 1]):
            at, step = spans[span, 0] * n, spans[span, 1] * n
            before = zero
            for _ in range(spans[span, 2]):
                total = _gather(sums, reads, row, lanes)
                _store(bins, at, _load(bins, at, lanes) + (total - before))
                before = total
                at += step
                row += np.uint64(1)
            span += np.uint64(1)


@kernel
def vote(
    maps: Channels,
    votes: Channels,
    lengths: Floats,
    tables: VotingTables,
    lanes: Lanes,
    scratch: Floats,
    start: int,
    stop: int,
) -> None:
    """Transform the (block, fan) pairs from `start` to `stop`. Without `lengths`, plainly."""
    fans, n_rho, n = tables.fans, tables.n_rho, len(lanes)
    pixels, sums = scratch, scratch[tables.n_pixels * n :]
    bins = sums[(1 + tables.longest) * n :]
    for unit in range(start, stop):
        block, fan = divmod(unit, len(fans) - 1)
        if unit == start or fan == 0:
            _copy(maps, block, tables.first_pixel, tables.n_pixels, pixels, lanes, pack=True)
        _clear(bins, (fans[fan + 1] - fans[fan]) * n_rho * n)
        _vote_fan(pixels, tables, fan, sums, bins, lanes)
        for first, count, place in _fan_bins(fans, fan, n_rho):
            _divide(bins[place * n :], lengths[first : first + count], lanes)
            _copy(votes, block, first, count, bins[place * n :], lanes, pack=False)


@helper
def _differentiate(terms: Floats, rising: NDArray[np.bool_], n_rho: int, lanes: Lanes) -> None:
    """After a zero and a fan's votes, write what a pixel gains by stepping into each bin."""
    _store(terms, 0, _repeat(terms.dtype.type(0), lanes))
    at, size = len(lanes), len(rising) * n_rho * len(lanes)
    for k in range(len(rising)):
        back = -len(lanes) if rising[k] else len(lanes)
        for _ in range(n_rho):  # the first bin on the way is never stepped into, nor read
            _store(terms, at + size, _load(terms, at, lanes) - _load(terms, at + back, lanes))
            at += len(lanes)


@helper
def _spread_segments(
    terms: Floats, steps: NDArray[np.uint32], starts: Integers, pixels: Floats, lanes: Lanes
) -> None:
    """Add to each segment's pixels the running sum of its terms."""
    for segment in range(len(starts) - 1):
        total = _repeat(terms.dtype.type(0), lanes)
        # Every row stores: a branch on whether a pixel is finished could not be predicted.
        for row in range(np.uint64(starts[segment]), np.uint64(starts[segment + 1])):
            total = total + _gather(terms, steps, row, lanes)
            to = steps[row, READS]
            _store(pixels, to, _load(pixels, to, lanes) + total)


@kernel
def spread(
    votes: Channels,
    maps: Channels,
    lengths: Floats,
    tables: SpreadingTables,
    lanes: Lanes,
    scratch: Floats,
    start: int,
    stop: int,
) -> None:
    """Back-project the (block, strip) pairs from `start` to `stop`. Without `lengths`, plainly."""
    fans, n_rho, strips, n = tables.fans, tables.n_rho, tables.strips, len(lanes)
    pixels, terms = scratch, scratch[(SPARE + strips[-1] - strips[0]) * n :]
    n_strips = len(strips) - 1
    for block in range(start // n_strips, -(-stop // n_strips)):
        low, high = max(start - block * n_strips, 0), min(stop - block * n_strips, n_strips)
        own = pixels[(SPARE + strips[low] - strips[0]) * n :]
        _clear(pixels, np.int64(SPARE * n))
        _clear(own, (strips[high] - strips[low]) * n)
        for fan in range(len(fans) - 1):
            for first, count, place in _fan_bins(fans, fan, n_rho):
                _copy(votes, block, first, count, terms[(1 + place) * n :], lanes, pack=True)
                _divide(terms[(1 + place) * n :], lengths[first : first + count], lanes)
            rising = tables.rising[fans[fan] - fans[0] : fans[fan + 1] - fans[0]]
            _differentiate(terms, rising, n_rho, lanes)
            starts = tables.starts[tables.segments[fan, low] : tables.segments[fan, high] + 1]
            _spread_segments(terms, tables.steps, starts, pixels, lanes)
        _copy(maps, block, strips[low], strips[high] - strips[low], own, lanes, pack=False)
