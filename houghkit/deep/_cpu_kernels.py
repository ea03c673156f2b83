"""The CPU kernels, and the explicit vectors that they are written in.

A kernel takes `LANES` channels at a time, a *block*, and packs them so that each pixel or bin is
one vector. LLVM maps such a vector to whatever registers the processor has, and no sum is ever
reordered, so AVX-512, AVX2 and NEON give the same bits.

The vector operations stay in this file because numba's cache watches only a kernel's own file.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from .._jit import kernel

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]

LANES = 16  # of float32, one cache line
QUAD = 4  # channels are packed four at a time, which suits every processor and most layers
READS = 4  # vectors gathered for each one written
SPARE = 8  # pixels that take unfinished sums, in turn so that no store waits for the last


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


def _loader(count: int) -> Any:
    def load(typing: Any, array: Any, index: Any) -> Any:
        vector = Vector(array.dtype, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, signature, arguments, vector), align=1)

        return vector(array, index), generate

    return intrinsic(load)


_load, _load_quad = _loader(LANES), _loader(QUAD)


@intrinsic
def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, vector)
        builder.store(arguments[2], address, align=1)

    return types.none(array, index, vector), generate


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(picks))(picks))


@intrinsic
def _repeat(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, arguments[0], ir.IntType(32)(0))
        return _shuffle(builder, first, blank, [0] * LANES)

    return Vector(value, LANES)(value), generate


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

    return types.UniTuple(a, QUAD)(a, b, c, d), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, _, pair: getattr(builder, instruction)(*pair)

    @overload(operation)
    def for_vectors(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) and a == b else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@kernel
def _pack(
    tensor: Floats, lanes: Integers, stride: int, first: int, count: int, packed: Floats
) -> None:
    """Make vector i of `packed` from ``tensor[lanes + (first + i) * stride]``."""
    whole = count - count % LANES
    for start in range(0, whole, LANES):
        for q in range(0, LANES, QUAD):
            a, b, c, d = lanes[q], lanes[q + 1], lanes[q + 2], lanes[q + 3]
            at, to = (first + start) * stride, start * LANES + q
            if stride == 1:
                for i in range(0, LANES, QUAD):
                    quads = _transpose(
                        _load_quad(tensor, a + at + i),
                        _load_quad(tensor, b + at + i),
                        _load_quad(tensor, c + at + i),
                        _load_quad(tensor, d + at + i),
                    )
                    for j in range(QUAD):
                        _store(packed, to + (i + j) * LANES, quads[j])
            elif d - a == QUAD - 1:
                for i in range(LANES):
                    _store(packed, to + i * LANES, _load_quad(tensor, a + at + i * stride))
            else:
                for i in range(LANES):
                    for j in range(QUAD):
                        packed[to + i * LANES + j] = tensor[lanes[q + j] + at + i * stride]
    for i in range(whole, count):
        for lane in range(LANES):
            packed[i * LANES + lane] = tensor[lanes[lane] + (first + i) * stride]


@kernel
def _unpack(
    tensor: Floats, lanes: Integers, stride: int, first: int, count: int, packed: Floats
) -> None:
    """Undo `_pack`."""
    whole = count - count % LANES
    for start in range(0, whole, LANES):
        for q in range(0, LANES, QUAD):
            a, b, c, d = lanes[q], lanes[q + 1], lanes[q + 2], lanes[q + 3]
            at, to = (first + start) * stride, start * LANES + q
            if stride == 1:
                for i in range(0, LANES, QUAD):
                    quads = _transpose(
                        _load_quad(packed, to + i * LANES),
                        _load_quad(packed, to + (i + 1) * LANES),
                        _load_quad(packed, to + (i + 2) * LANES),
                        _load_quad(packed, to + (i + 3) * LANES),
                    )
                    _store(tensor, a + at + i, quads[0])
                    _store(tensor, b + at + i, quads[1])
                    _store(tensor, c + at + i, quads[2])
                    _store(tensor, d + at + i, quads[3])
            elif d - a == QUAD - 1:
                for i in range(LANES):
                    _store(tensor, a + at + i * stride, _load_quad(packed, to + i * LANES))
            else:
                for i in range(LANES):
                    for j in range(QUAD):
                        tensor[lanes[q + j] + at + i * stride] = packed[to + i * LANES + j]
    for i in range(whole, count):
        for lane in range(LANES):
            tensor[lanes[lane] + (first + i) * stride] = packed[i * LANES + lane]


@kernel
def _weigh(packed: Floats, weights: Floats) -> None:
    for i in range(len(weights)):
        _store(packed, i * LANES, _load(packed, i * LANES) * _repeat(weights[i]))


@kernel
def _clear(packed: Floats, count: int) -> None:
    for i in range(count * LANES):
        packed[i] = 0


@kernel
def vote(
    maps,
    map_lanes,
    map_stride,
    votes,
    vote_lanes,
    vote_stride,
    n_pixels,
    n_rho,
    weights,
    fans,
    tiles,
    spans,
    reads,
    starts,
    pixels,
    sums,
    bins,
    start,
    stop,
):
    n_fans = len(fans) - 1
    zero = _repeat(maps.dtype.type(0))
    _store(sums, 0, zero)
    for unit in range(start, stop):
        block, fan = divmod(unit, n_fans)
        if unit == start or fan == 0:
            _pack(maps, map_lanes[block], map_stride, 0, n_pixels, pixels)
        n_angles = fans[fan + 1, 0] - fans[fan, 0]
        first, count = fans[fan, 0] * n_rho, n_angles * n_rho
        _clear(bins, count)
        span, row = np.uint64(starts[fan, 0]), np.uint64(starts[fan, 1])
        one = np.uint64(1)
        for tile in range(fans[fan, 1], fans[fan + 1, 1]):
            to = 0
            for line in range(READS):
                at, step = tiles[tile, line, 0] * LANES, tiles[tile, line, 1] * LANES
                total = zero
                for _ in range(tiles[tile, line, 2]):
                    total = total + _load(pixels, at)
                    at += step
                    to += LANES
                    _store(sums, to, total)
            for _ in range(n_angles):
                at, step = spans[span, 0] * LANES, spans[span, 1] * LANES
                end = row + np.uint64(spans[span, 2])
                span += one
                before = zero
                while row < end:
                    total = (
                        _load(sums, reads[row * np.uint64(4)])
                        + _load(sums, reads[row * np.uint64(4) + one])
                    ) + (
                        _load(sums, reads[row * np.uint64(4) + np.uint64(2)])
                        + _load(sums, reads[row * np.uint64(4) + np.uint64(3)])
                    )
                    _store(bins, at, _load(bins, at) + (total - before))
                    before = total
                    at += step
                    row += one
        _weigh(bins, weights[first : first + count])
        _unpack(votes, vote_lanes[block], vote_stride, first, count, bins)


@kernel
def spread(
    maps,
    map_lanes,
    map_stride,
    votes,
    vote_lanes,
    vote_stride,
    n_pixels,
    n_rho,
    weights,
    fans,
    rising,
    strips,
    segments,
    starts,
    steps,
    pixels,
    bins,
    start,
    stop,
):
    n_strips = len(strips) - 1
    zero = _repeat(maps.dtype.type(0))
    _store(bins, 0, zero)
    for block in range(start // n_strips, -(-stop // n_strips)):
        low, high = max(start - block * n_strips, 0), min(stop - block * n_strips, n_strips)
        _clear(pixels, strips[high] - strips[low] + (high - low) * SPARE)
        for fan in range(len(fans) - 1):
            first, count = fans[fan] * n_rho, (fans[fan + 1] - fans[fan]) * n_rho
            _pack(votes, vote_lanes[block], vote_stride, first, count, bins[LANES:])
            _weigh(bins[LANES:], weights[first : first + count])
            at = LANES
            for k in range(fans[fan], fans[fan + 1]):
                back = -LANES if rising[k] else LANES
                for _ in range(n_rho):
                    _store(bins, at + count * LANES, _load(bins, at) - _load(bins, at + back))
                    at += LANES
            for strip in range(low, high):
                own = pixels[(strips[strip] - strips[low] + (strip - low) * SPARE) * LANES :]
                for segment in range(segments[fan, strip], segments[fan, strip + 1]):
                    total = zero
                    for row in range(starts[segment], starts[segment + 1]):
                        i = np.uint64(row * 5)
                        total = total + (
                            (_load(bins, steps[i]) + _load(bins, steps[i + np.uint64(1)]))
                            + (
                                _load(bins, steps[i + np.uint64(2)])
                                + _load(bins, steps[i + np.uint64(3)])
                            )
                        )
                        to = steps[i + np.uint64(4)]
                        _store(own, to, _load(own, to) + total)
        for strip in range(low, high):
            own = pixels[(strips[strip] - strips[low] + (strip - low + 1) * SPARE) * LANES :]
            count = strips[strip + 1] - strips[strip]
            _unpack(maps, map_lanes[block], map_stride, strips[strip], count, own)
