"""The fitted networks' kernels, on arrays of (rows, columns, channels). They trust their shapes.

Nearly all of the time goes into one step of a matrix product, which is written in explicit
vectors. Its inputs are 16-bit fixed point, which processors multiply twice as fast as floats.
LLVM maps the vectors to whatever registers there are.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from .jit import kernel

Floats = NDArray[np.float32]
Fixed = NDArray[np.int16]
# Weights as (outputs / LANES, taps · inputs / 2, LANES, 2); the bias; what a product of 1 is worth.
Layer = tuple[Fixed, Floats, np.float32]

ONE = 256  # in fixed point
LANES = 16  # output channels, and
POINTS = 4  # columns, that are summed together: both counts must be multiples of these
STEP = 16  # pixels between windows,
WINDOW = 32  # and their side
BINS = 36  # directions, 5° apart
ZERO = 1.6  # what the Hough layer takes from twice the root of an amplitude

_EPSILON = 0.01  # of the layer normalisation


def pack(weights: Floats, bias: Floats) -> Layer:
    """Lay out a convolution's weights, as torch has them, for the kernels."""
    spare = -len(weights) % LANES
    taps = np.pad(weights.transpose(0, 2, 3, 1).reshape(len(weights), -1), ((0, spare), (0, 0)))
    # As fine as it can be, if no input is to overflow a sum of 32 bits.
    unit = max(np.abs(taps).sum(axis=1).max() / (2**16 - taps.shape[1]), np.abs(taps).max() / 32767)
    groups = np.rint(taps / unit).astype(np.int16).reshape(-1, LANES, taps.shape[1] // 2, 2)
    return groups.swapaxes(1, 2).copy(), np.pad(bias, (0, spare)), np.float32(unit / ONE)


@intrinsic
def _multiply_add(_: Any, *arguments: Any) -> Any:
    """Add a product of `POINTS` rows by `LANES` columns, times a factor, to an array of floats.

    The arguments are (a, a0, a1, a2), (b, b0, b1, b2), (c, c0, c1), the counts of r and k, and
    the factor. Arrays are indexed as if flat. With j being 0 and 1, ``c[c0 + p·c1 + lane]`` gains
    the sum of ``a[a0 + p·a1 + r·a2 + 2k + j] · b[b0 + k·b1 + r·b2 + 2·lane + j]``.
    """

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        *operands, rows, pairs, factor = cgutils.unpack_tuple(builder, packed[0])
        word, index = ir.IntType(32), context.get_value_type(types.intp)
        sums, floats = ir.VectorType(word, LANES), ir.VectorType(ir.FloatType(), LANES)
        shorts, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))

        def address(operand: int, kind: Any, steps: list[Any], offset: Any = None) -> Any:
            array, place, *strides = cgutils.unpack_tuple(builder, operands[operand])
            for step, stride in zip(steps, strides, strict=True):
                place = builder.add(place, builder.mul(step, stride))
            data = context.make_array(signature.args[0][operand][0])(context, builder, array).data
            place = place if offset is None else builder.add(place, offset)
            return builder.bitcast(builder.gep(data, [place]), kind.as_pointer())

        def picked(vector: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(vector, vector, sums(list(lanes)))

        def spread(value: Any, kind: Any) -> Any:
            return picked(builder.insert_element(kind(None), value, word(0)), [0] * LANES)

        totals = [cgutils.alloca_once_value(builder, sums(None)) for _ in range(POINTS)]
        with cgutils.for_range(builder, rows) as r, cgutils.for_range(builder, pairs) as k:
            b = builder.sext(builder.load(address(1, shorts, [k.index, r.index]), align=2), wide)
            for p, total in enumerate(totals):
                pair = address(0, word, [index(p), r.index], builder.add(k.index, k.index))
                a = builder.bitcast(spread(builder.load(pair, align=2), sums), shorts)
                products = builder.mul(builder.sext(a, wide), b)
                even, odd = (picked(products, range(j, 2 * LANES, 2)) for j in (0, 1))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for p, total in enumerate(totals):
            result = address(2, floats, [index(p)])
            gain = builder.fmul(builder.sitofp(builder.load(total), floats), spread(factor, floats))
            builder.store(builder.fadd(builder.load(result, align=4), gain), result, align=4)

    return types.none(types.StarArgTuple([types.unliteral(a) for a in arguments])), generate


@kernel(inline="always")
def _fixed(value: Any) -> Any:
    return np.int32(np.rint(min(value * np.float32(ONE), np.float32(32767))))


@kernel(fastmath=True)  # unless it is stated, numba takes it from whichever caller comes first
def add_convolution(
    source: Fixed, top: int, left: int, side: int, stride: int, layer: Layer, out: Floats
) -> None:
    """Add to the row `out` a convolution whose first window has its corner at `top`, `left`.

    Where the layer has fewer inputs than `source` has channels, it takes the first.
    """
    weights, bias, factor = layer
    _, width, channels = source.shape
    pairs, step = weights.shape[1] // side, out.shape[1]
    for x in range(len(out)):
        for c in range(bias.size):
            out[x, c] += bias[c]
    for group in range(len(weights)):
        taps = weights, group * side * pairs * 2 * LANES, 2 * LANES, pairs * 2 * LANES
        for x in range(0, len(out), POINTS):
            corner = (top * width + left + x * stride) * channels
            window = source, corner, stride * channels, width * channels
            _multiply_add(window, taps, (out, x * step + group * LANES, step), side, pairs, factor)


@kernel(fastmath=True)
def _normalise(row: Floats, out: Fixed) -> None:
    """Give each point's channels the mean 0 and the variance 1, and keep what is positive.

    This overwrites the first `row.size` values of `out`.
    """
    points, channels = row.shape
    share, scaled = np.float32(1 / channels), np.empty_like(row)
    for x in range(points):
        mean = square = np.float32(0)
        for c in range(channels):
            mean += row[x, c] * share
            square += row[x, c] * row[x, c] * share
        scale = np.float32(1) / np.sqrt(abs(square - mean * mean) + np.float32(_EPSILON))
        for c in range(channels):
            scaled[x, c] = (row[x, c] - mean) * scale
    _rectify(scaled, out)


@kernel(fastmath=True)
def _rectify(source: Floats, out: Fixed) -> None:
    values, result = source.reshape(-1), out.reshape(-1)
    for i in range(values.size):
        result[i] = _fixed(max(values[i], np.float32(0)))


@kernel(fastmath=True)
def convolve(
    source: Fixed, side: int, stride: int, layer: Layer, skip: Fixed, out: Fixed, phase: int
) -> None:
    """Set `out` to the positive part of a convolution plus `skip`, which may be empty.

    The arrays have a frame of one point, and a spare row below it. Where `out` has twice the rows
    of `source`, this sets the even or the odd ones, by `phase`, with two points for each window.
    """
    up, corner = 1 + (len(out) > len(source)), int(side == 1)
    columns, size = (out.shape[1] - 2) // up, (out.shape[1] - 2) * out.shape[2]
    row = np.empty((columns + -columns % POINTS, layer[1].size), np.float32)
    values = row.reshape(-1)
    for y in range((len(out) - 3) // up):
        for j in range(values.size):
            values[j] = 0
        add_convolution(source, y * stride + corner, corner, side, stride, layer, row)
        if skip.size:
            added = skip[1 + up * y + phase].reshape(-1)[out.shape[2] :]
            for j in range(size):
                values[j] += np.float32(added[j]) * np.float32(1 / ONE)
        result = out[1 + up * y + phase].reshape(-1)[out.shape[2] :]
        for j in range(size):
            result[j] = _fixed(max(values[j], np.float32(0)))


@kernel
def _load_rows(band: NDArray[np.int8], top: int, margin: int, out: Fixed) -> None:
    """Copy the band's rows from `top` on into `out`, after `margin` columns; 0 beyond the band."""
    for y in range(len(out)):
        row = out[y].reshape(-1)[margin : margin + band.shape[1]]
        if 0 <= top + y < len(band):
            source = band[top + y]
            for x in range(row.size):
                row[x] = source[x]
        else:
            row[:] = 0


@kernel(fastmath=True)
def local_hough(
    band: NDArray[np.int8],
    fourier: Fixed,
    unit: np.float32,
    rays: NDArray[np.uint32],
    shares: Floats,
    features: Fixed,
    start: int,
    stop: int,
) -> None:
    """Find, in these rows of windows, how strongly each direction's line sums vary across it.

    By the projection-slice theorem, that is the window's spectrum along a ray. `fourier` holds
    the windowed cosines and then the sines, in steps of `unit`. Each of `rays` adds a share of one
    amplitude to one feature. Neighbouring windows lie side by side in the vectors.
    """
    _, columns, count = features.shape
    half, length = WINDOW // 2, STEP * (columns + 1)
    rows = np.zeros((STEP, length, 1), np.int16)
    # (y / 2, x % STEP / 2, x / STEP, x % 2, y % 2): the upper half of the windows, and the lower.
    pixels = np.zeros((WINDOW // 2, length, 2), np.int16)
    down, packed = np.empty(WINDOW * length, np.float32), np.zeros((WINDOW + 1) * length, np.int16)
    both = np.empty((2, WINDOW * LANES), np.float32)
    amplitudes = np.empty(2 * half * half * LANES, np.float32)
    sums, scaled = np.empty(count * LANES, np.float32), np.empty(count * LANES, np.int16)
    for i in range(start - 1, stop):
        _load_rows(band, STEP * i + STEP // 2, STEP // 2, rows)
        _interleave(rows.reshape(STEP, length), pixels.reshape(-1))
        if i < start:
            continue
        down[:] = 0
        for k in range(0, WINDOW, POINTS):
            for x in range(0, length, LANES):
                waves, result = (fourier, k * WINDOW, WINDOW, 0), (down, k * length + x, length)
                _multiply_add(waves, (pixels, 2 * x, 2 * length, 0), result, 1, half, unit)
        for j in range(down.size):
            packed[j] = _fixed(down[j])
        for first in range(0, columns, LANES):
            for k in range(half):
                both[:] = 0
                for part in range(2):
                    windows = packed, (k + part * half) * length + 2 * first, 2 * (columns + 1), 2
                    for j in range(0, WINDOW, POINTS):
                        waves = fourier, j * WINDOW, WINDOW, STEP
                        target = both, (part * WINDOW + j) * LANES, LANES
                        _multiply_add(waves, windows, target, 2, STEP // 2, unit / np.float32(ONE))
                cc, cs, sc, ss = both[0], both[0, half * LANES :], both[1], both[1, half * LANES :]
                for sign in range(2):
                    own, s = (
                        amplitudes[(sign * half + k) * half * LANES :],
                        np.float32(1 - 2 * sign),
                    )
                    for j in range(half * LANES):
                        own[j] = np.sqrt((cc[j] - s * ss[j]) ** 2 + (cs[j] + s * sc[j]) ** 2)
            sums[:] = 0.01
            for n in range(len(rays)):
                _add_share(amplitudes, rays[n, 0] * LANES, shares[n], sums, rays[n, 1] * LANES)
            for j in range(sums.size):  # the root evens the noise out; the rest centres it
                scaled[j] = _fixed(np.float32(2) * np.sqrt(sums[j]) - np.float32(ZERO))
            for x in range(min(LANES, columns - first)):
                own_features = features[i, first + x]
                for c in range(count):
                    own_features[c] = scaled[np.uint64(c * LANES + x)]


@intrinsic
def _add_share(_: Any, *arguments: Any) -> Any:
    """Given a, a0, a factor, c and c0, add the factor times `LANES` of a[a0:] to c[c0:]."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        values, floats = (
            cgutils.unpack_tuple(builder, packed[0]),
            ir.VectorType(ir.FloatType(), LANES),
        )
        source, target = (
            builder.bitcast(builder.gep(data, [values[i + 1]]), floats.as_pointer())
            for i in (0, 3)
            for data in [context.make_array(signature.args[0][i])(context, builder, values[i]).data]
        )
        factor = floats(None)
        for lane in range(LANES):
            factor = builder.insert_element(factor, values[2], ir.IntType(32)(lane))
        gain = builder.fmul(builder.load(source, align=4), factor)
        builder.store(builder.fadd(builder.load(target, align=4), gain), target, align=4)

    return types.none(types.StarArgTuple([types.unliteral(a) for a in arguments])), generate


@kernel
def _interleave(rows: Fixed, pixels: Fixed) -> None:
    """Move the lower half of `pixels` up, and lay `rows` out in its place."""
    upper, lower, steps = pixels[: rows.size], pixels[rows.size :], rows.shape[1] // STEP
    for j in range(upper.size):
        upper[j] = lower[j]
    pairs = np.empty((rows.shape[1], 2), np.int16)
    quads, out = pairs.reshape(-1).view(np.int64), lower.view(np.int64)
    for y in range(0, STEP, 2):
        even, odd, flat = rows[y], rows[y + 1], pairs.reshape(-1)
        for x in range(even.size):
            flat[2 * x], flat[2 * x + 1] = even[x], odd[x]
        for phase in range(STEP // 2):
            own = out[(y // 2 * (STEP // 2) + phase) * steps :]
            for x in range(steps):
                own[x] = quads[np.uint64(x * (STEP // 2) + phase)]


@kernel(fastmath=True)
def encode(
    band: NDArray[np.int8],
    hough: Fixed,
    coarser_state: Fixed,
    coarser_map: Floats,
    layers: tuple[Layer, ...],
    sums: tuple[Floats, ...],
    fixed: tuple[Fixed, ...],
    start: int,
    stop: int,
) -> None:
    """Bring the pixels, the Hough layer and the coarser octave together in these rows."""
    filters, to_cells, down, coarser, ring_in, ring_coarser, from_rings = layers
    (deep, rings, _), (cells, positive, first, _) = sums, fixed
    columns = deep.shape[1]
    pixels = np.zeros((STEP + 4, STEP * columns + 4, 1), np.int16)
    response = np.empty((4 * columns, filters[1].size), np.float32)
    responses = np.empty((2, *response.shape), np.int16)
    row = np.empty(cells.shape[1:], np.float32)
    known = np.empty((1, *coarser_map.shape[1:]), np.int16)
    for i in range(start, stop):
        _load_rows(band, STEP * i - 2, 2, pixels)
        for j in range(4):
            response[:] = 0
            add_convolution(pixels, 4 * j, 0, 8, 4, filters, response)
            values, magnitudes = response.reshape(-1), responses[j % 2].reshape(-1)
            for n in range(values.size):
                magnitudes[n] = _fixed(abs(values[n]))
            if j % 2:
                row[:] = 0
                add_convolution(responses, 0, 0, 2, 2, to_cells, row)
                _normalise(row, cells[2 * i + j // 2])
        rings[i], deep[i] = 0, 0
        add_convolution(hough, i, 0, 1, 1, ring_in, rings[i])
        add_convolution(cells, 2 * i, 0, 2, 2, down, deep[i])
        if coarser_state.size:
            _rectify(coarser_map[i], known)
            add_convolution(known, 0, 0, 1, 1, ring_coarser, rings[i])
            add_convolution(coarser_state, i, 0, 1, 1, coarser, deep[i])
        _rectify(rings[i], positive[i + 1, 1:])
        add_convolution(positive, i + 1, 1, 1, 1, from_rings, deep[i])
        _normalise(deep[i], first[i + 1, 1:])


@kernel
def widen(
    layer: Layer, sums: tuple[Floats, ...], fixed: tuple[Fixed, ...], start: int, stop: int
) -> None:
    """Let each window see its neighbours."""
    (deep, _, _), (_, _, first, second) = sums, fixed
    for i in range(start, stop):
        add_convolution(first, i, 0, 3, 1, layer, deep[i])
        _normalise(deep[i], second[i + 1, 1:])


@kernel(fastmath=True)
def choose(
    layers: tuple[Layer, ...],
    sums: tuple[Floats, ...],
    fixed: tuple[Fixed, ...],
    start: int,
    stop: int,
) -> None:
    """Let each window see further, and weigh the directions of its rings by what it sees."""
    context, to_rings, ring_mid, ring_out = layers
    (deep, rings, directions), (_, positive, third, second) = sums, fixed
    step, hidden = rings.shape[2], np.empty((1, *rings.shape[1:]), np.int16)
    for i in range(start, stop):
        add_convolution(second, i, 0, 3, 1, context, deep[i])
        _normalise(deep[i], third[i])
        own = rings[i].reshape(-1)
        for y in range(i, i + 3):
            row = positive[y].reshape(-1)
            left, middle, right = row, row[step:], row[2 * step :]
            for j in range(own.size):
                total = np.float32(left[j]) + np.float32(middle[j]) + np.float32(right[j])
                own[j] += total * np.float32(1 / (9 * ONE))
        add_convolution(third, i, 0, 1, 1, to_rings, rings[i])
        _rectify(rings[i], hidden)
        add_convolution(hidden, 0, 0, 1, 1, ring_mid, rings[i])
        _rectify(rings[i], hidden)
        directions[i] = 0
        add_convolution(hidden, 0, 0, 1, 1, ring_out, directions[i])


@kernel(fastmath=True)
def decode(
    layers: tuple[Layer, ...],
    sums: tuple[Floats, ...],
    fixed: tuple[Fixed, ...],
    state: Fixed,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    """Give each window's four cells their probabilities, and their `state` unless that is empty."""
    skip, head = layers[2:]
    (_, _, directions), (cells, _, third, _) = sums, fixed
    rows, columns, step = directions.shape
    blend, row = np.empty(columns * step, np.float32), np.empty(state.shape[1:], np.float32)
    state = state if len(state) else np.empty((1, *row.shape), np.int16)
    for y in range(2 * start, 2 * stop):
        i = y // 2
        row[:] = 0
        add_convolution(third, i, 0, 1, 1, layers[y % 2], row.reshape(columns, -1))
        add_convolution(cells, y, 0, 1, 1, skip, row)
        _rectify(row, state[y % len(state)])
        near = directions[i].reshape(-1)
        far = directions[min(max(i + 2 * (y % 2) - 1, 0), rows - 1)].reshape(-1)
        for j in range(blend.size):
            blend[j] = near[j] + np.float32(0.25) * (far[j] - near[j])
        for x in range(2 * columns):
            own = np.uint64(x // 2 * step)
            other = np.uint64(min(max(x // 2 + 2 * (x % 2) - 1, 0), columns - 1) * step)
            for c in range(np.uint64(step)):
                out[y, x, c] = (
                    np.float32(0.75) * blend[own + c] + np.float32(0.25) * blend[other + c]
                )
        add_convolution(state, y % len(state), 0, 1, 1, head, out[y])
        logits = out[y].reshape(-1)
        for j in range(logits.size):
            # exp(z) as the 64th power of three terms of exp(z / 64): a call would not vectorise.
            z = min(max(logits[j], np.float32(-16)), np.float32(16)) * np.float32(-1 / 64)
            odds = np.float32(1) + z + z * z * np.float32(0.5)
            for _ in range(6):
                odds *= odds
            logits[j] = np.float32(1) / (np.float32(1) + odds)
