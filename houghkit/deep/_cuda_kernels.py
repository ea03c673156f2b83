"""The CUDA kernels.

Both read a tensor packed as (items, lanes), a *lane* being one channel of one picture. A *row* of
threads, a warp or with few lanes a part of one, owns a bin or a few pixels, and takes neighbouring
lanes: loads and stores are coalesced, and each sum is made by one thread in one order. The rows of
a block own neighbouring bins or pixels, so that they find most of their input in the level 1 cache.
The packed tensor ends in *padding*: an item of zeros, and `WARP_LANES` more.

Only what numba's built-in CUDA target, numba-cuda and the simulator all offer is used.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import config, cuda

if not hasattr(np, "row_stack"):  # gone in NumPy 2.5; numba-cuda 0.30 needs it to compile
    vars(np)["row_stack"] = np.vstack

WARP = 32
THREAD_LANES = 4  # the most lanes of a thread, a warp apart, which share its index arithmetic
WARP_LANES = WARP * THREAD_LANES
THREAD_PIXELS = 4  # pixels of a thread in the adjoint, side by side
PART = 32  # rows or angles summed apart, so that rounding does not pile up in a long sum
SHIFT = 40  # fraction bits of the binning rule: the grid's, or no value would match the CPU's
BIN = 1 << SHIFT
# For `vote` and `spread`, by the bytes of a value: the fewest with which no sum spills to memory.
# A multiprocessor then holds two blocks of float32, or one of float64.
MAX_REGISTERS = {4: (80, 64), 8: (128, 128)}

Array = Any  # a device array


@cuda.jit(device=True)
def _min(a: int, b: int) -> int:
    """The built-in target of numba 0.68 cannot compile Python's `min` and `max`."""
    return a if a < b else b


@cuda.jit(device=True)
def _max(a: int, b: int) -> int:
    return a if a > b else b


@cuda.jit(device=True)
def _place(n_rows: int, n_columns: int, thread_lanes: int) -> tuple[int, int, int]:
    """Return this thread's row, column and first lane. Blocks finish some lanes before the next."""
    across = (n_columns + cuda.blockDim.y - 1) // cuda.blockDim.y
    down = (n_rows + cuda.blockDim.z - 1) // cuda.blockDim.z
    block = cuda.blockIdx.x
    column = block % across * cuda.blockDim.y + cuda.threadIdx.y
    row = block // across % down * cuda.blockDim.z + cuda.threadIdx.z
    return row, column, block // across // down * cuda.blockDim.x * thread_lanes + cuda.threadIdx.x


@cuda.jit(device=True)
def _clear(sums: Array, count: int) -> None:
    for i in range(count):
        sums[i] = 0


@cuda.jit(device=True)
def _add_lanes(
    sums: Array, first: int, count: int, packed: Array, item: int, n_lanes: int, lane: int
) -> None:
    """Add this thread's `count` lanes of an item to `sums`.

    Lanes past the last read on into the next items or the padding: that is cheaper than asking,
    and their sums are never stored. The casts keep the product in one instruction, and spare
    numba's test for a negative index.
    """
    at = np.int64(np.int32(item)) * np.int32(n_lanes) + lane
    for i in range(count):
        sums[first + i] += packed[np.uint64(at + i * WARP)]


@cuda.jit(device=True)
def _address(lane: int, item: int, size: int, channels: int) -> Any:
    """Index a tensor in which `channels` lanes are interleaved: a picture's, or all."""
    return np.uint64((lane // channels * size + item) * channels + lane % channels)


def _make_vote(thread_lanes: int) -> Any:
    def vote(
        packed: Array,
        votes: Array,
        n_lanes: int,
        channels: int,
        walk: Array,
        lengths: Array,
        n_rho: int,
    ) -> None:
        """Sum the pixels of one bin, and divide by its one of `lengths`, or by the only one."""
        n_angles = walk.shape[0]
        k, r, lane = _place(n_angles, n_rho, thread_lanes)
        if k >= n_angles or r >= n_rho or lane >= n_lanes:
            return
        value, rise, run = walk[k, 0] - r * BIN, walk[k, 1], walk[k, 2]
        corner, u_stride, v_stride = walk[k, 3], walk[k, 4], walk[k, 5]
        n_u, n_v, pixels, extra = walk[k, 6], walk[k, 7], walk[k, 8], walk[k, 9]

        # The bin holds the pixels with 0 <= value + u * rise + v * run < BIN.
        start, stop = 0, n_u
        if rise > 0:
            start = _max(start, -((value + (n_v - 1) * run) // rise))
            stop = _min(stop, -((value - BIN) // rise))
        first = -((value + start * rise) // run)  # the row's first v, which may lie off the picture
        first_excess = value + start * rise + first * run

        total = cuda.local.array(thread_lanes, packed.dtype)
        part = cuda.local.array(thread_lanes, packed.dtype)
        _clear(total, thread_lanes)
        # A pass takes two pixels from each row, so that its loop has no branch and many loads in
        # flight. One pass is enough up to Δρ = √2.
        for skip in range(_max(-first, 0), _min(pixels + 1, n_v - first + stop - start), 2):
            v, excess, left = np.int32(first + skip), first_excess, np.int32(_min(pixels - skip, 2))
            row = corner + start * u_stride
            for u in range(start, stop, PART):
                _clear(part, thread_lanes)
                for _ in range(np.int32(_min(PART, stop - u))):
                    count = np.int32(left + 1) if excess < extra else left
                    for j in range(2):
                        inside = (count > j) & (np.uint32(v + np.int64(j)) < np.uint32(n_v))
                        pixel = row + (v + j) * v_stride if inside else n_u * n_v  # or the padding
                        _add_lanes(part, 0, thread_lanes, packed, pixel, n_lanes, lane)
                    row += u_stride
                    excess += rise
                    shift = excess >= run
                    excess -= run if shift else 0
                    v = np.int32(v - shift)
                for i in range(thread_lanes):
                    total[i] += part[i]

        item = k * n_rho + r
        length = lengths[_min(item, lengths.size - 1)]
        for i in range(thread_lanes):
            if lane + i * WARP < n_lanes:
                votes[_address(lane + i * WARP, item, n_angles * n_rho, channels)] = (
                    total[i] / length
                )

    return vote


def _make_spread(thread_lanes: int) -> Any:
    thread_sums = THREAD_PIXELS * thread_lanes

    def spread(
        packed: Array,
        maps: Array,
        n_lanes: int,
        channels: int,
        rule: Array,
        n_rho: int,
        height: int,
        width: int,
    ) -> None:
        """Sum the bins of `THREAD_PIXELS` pixels."""
        n_angles = rule.shape[1]
        y, column, lane = _place(height, (width + THREAD_PIXELS - 1) // THREAD_PIXELS, thread_lanes)
        x = column * THREAD_PIXELS
        if y >= height or x >= width or lane >= n_lanes:
            return

        total = cuda.local.array(thread_sums, packed.dtype)
        part = cuda.local.array(thread_sums, packed.dtype)
        _clear(total, thread_sums)
        for start in range(0, n_angles, PART):
            _clear(part, thread_sums)
            for k in range(start, _min(start + PART, n_angles)):
                angle = np.uint64(k)
                cos, value = rule[0, angle], y * rule[1, angle] + rule[2, angle]
                for j in range(THREAD_PIXELS):
                    r = (value + _min(x + j, width - 1) * cos) >> SHIFT
                    _add_lanes(
                        part, j * thread_lanes, thread_lanes, packed, k * n_rho + r, n_lanes, lane
                    )
            for i in range(thread_sums):
                total[i] += part[i]

        for i in range(thread_lanes):
            for j in range(THREAD_PIXELS):
                if lane + i * WARP < n_lanes and x + j < width:
                    to = _address(lane + i * WARP, y * width + x + j, height * width, channels)
                    maps[to] = total[j * thread_lanes + i]

    return spread


@cache
def kernel(adjoint: bool, thread_lanes: int, itemsize: int) -> Any:
    """Return `spread` or `vote`, for threads of so many lanes and values of so many bytes."""
    # The simulator does not know the option.
    options = {} if config.ENABLE_CUDASIM else {"max_registers": MAX_REGISTERS[itemsize][adjoint]}
    return cuda.jit(**options)((_make_spread if adjoint else _make_vote)(thread_lanes))
