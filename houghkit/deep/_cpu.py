"""The CPU back end: lays out the tensors and shares the kernels' work among threads.

A small map takes less time in the kernels than in Python, so what depends on shapes alone is
worked out once, in a `_Plan`.
"""

import math
import os
import threading
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._grid import Grid
from ._cache import kept
from ._cpu_kernels import Channels, Floats, Integers, Lanes, spread, vote
from ._layout import FORMATS, bin_lengths, is_channels_last
from ._tables import slabs, spreading_tables, voting_tables
from ._team import share

CACHE_LINE = 64  # bytes
HUGE = 4 << 20  # bytes, from which NumPy asks for huge pages, where torch would fault page by page
KEPT_SCRATCH = 8 << 20  # bytes a thread; larger needs are allocated for the call
THREAD_ROWS = 20_000  # rows of a table that take some 80 µs, and so are worth a thread
BLOCK_COSTS = {4: 0.5, 8: 0.63, 16: 1.0}  # the measured time of a block of float32, by its lanes


class _Plan(NamedTuple):
    shape: tuple[int, ...]  # of the result
    strides: tuple[int, ...]
    lanes: Lanes
    source: tuple[Integers, int]  # as in `Channels`
    target: tuple[Integers, int]
    slabs: tuple[tuple[int, int], ...]
    no_lengths: Floats


def _aligned(size: int, dtype: np.dtype[Any]) -> Floats:
    """Allocate on a cache line."""
    raw = np.empty(size + CACHE_LINE // dtype.itemsize, dtype)
    skip = -raw.ctypes.data % CACHE_LINE // dtype.itemsize
    return raw[skip : skip + size]


@lru_cache(maxsize=2 * (os.cpu_count() or 1))
def _own_scratch(thread: int, dtype: np.dtype[Any]) -> Floats:
    """Return a thread's scratch, which stays in its core's cache from call to call.

    It goes by number because OpenMP's threads lose their ``threading.local`` between calls.
    """
    return _aligned(KEPT_SCRATCH // dtype.itemsize, dtype)


def _channels(shape: tuple[int, ...], width: int, channels_last: bool) -> tuple[Integers, int]:
    # The last block is filled up with the last channel, whose result is then written repeatedly.
    count, channels, size = shape[0] * shape[1], shape[1], shape[2] * shape[3]
    lanes = np.minimum(np.arange(count + -count % width), count - 1).reshape(-1, width)
    if channels_last:
        return lanes // channels * (size * channels) + lanes % channels, channels
    return lanes * size, 1


@lru_cache(maxsize=32)
def _plan(
    grid: Grid, adjoint: bool, given: torch.Size, dtype: np.dtype[Any], layouts: tuple[bool, bool]
) -> _Plan:
    shape = (*given[:2], *(grid.shape if adjoint else (grid.n_angles, grid.n_rho)))
    strides = torch.empty(shape, device="meta", memory_format=FORMATS[layouts[1]]).stride()
    # Each width is compiled apart, which is not worth the wait for float64.
    widths = BLOCK_COSTS if dtype == np.float32 else [max(BLOCK_COSTS)]
    width = min(widths, key=lambda n: -(-given[0] * given[1] // n) * BLOCK_COSTS[n])
    source, target = _channels(given, width, layouts[0]), _channels(shape, width, layouts[1])
    return _Plan(shape, strides, (0,) * width, source, target, (*slabs(grid),), np.empty(0, dtype))


@kept
def _lengths(grid: Grid, dtype: np.dtype[Any]) -> tuple[Floats]:
    return (bin_lengths(grid, dtype),)


def _result(plan: _Plan, like: Tensor) -> tuple[Tensor, Channels]:
    """Return an unfilled result, as a tensor and as the kernels see it."""
    size, dtype = math.prod(plan.shape), plan.no_lengths.dtype
    if size * dtype.itemsize < HUGE:
        tensor = like.new_empty_strided(plan.shape, plan.strides)
        return tensor, Channels(tensor.numpy().ravel("K"), *plan.target)
    # NumPy arranges the axes: autograd would forbid changing one of torch's views in place.
    values, strides = _aligned(size, dtype), [step * dtype.itemsize for step in plan.strides]
    tensor = torch.from_numpy(np.ndarray(plan.shape, dtype, values, strides=strides))
    return tensor, Channels(values, *plan.target)


def _run(
    kernel: Any, source: Channels, target: Channels, lengths: Floats, tables: Any, lanes: Lanes
) -> None:
    units, rows, vectors = tables.needs

    def work(start: int, stop: int) -> None:
        scratch = _own_scratch(threading.get_ident(), lengths.dtype)
        if len(scratch) < vectors * len(lanes):
            scratch = _aligned(vectors * len(lanes), lengths.dtype)
        kernel(source, target, lengths, tables, lanes, scratch, start, stop)

    share(
        work,
        len(source.starts) * units,
        1 + int(THREAD_ROWS / BLOCK_COSTS[len(lanes)]) * units // rows,
    )


def transform(
    tensor: Tensor, grid: Grid, adjoint: bool, normalize: bool, channels_last: bool
) -> Tensor:
    """Return the transform, or its adjoint, of a float32 or float64 tensor that is not empty."""
    last = is_channels_last(tensor)
    values = tensor.contiguous(memory_format=FORMATS[last]).numpy(force=True).ravel("K")
    plan = _plan(grid, adjoint, tensor.shape, values.dtype, (last, channels_last))
    lengths = _lengths(grid, values.dtype)[0] if normalize else plan.no_lengths
    source, (result, target) = Channels(values, *plan.source), _result(plan, tensor)
    kernel, build = (spread, spreading_tables) if adjoint else (vote, voting_tables)
    for top, bottom in plan.slabs:
        # A slab's pixels have their own place in the result, but its votes must be added.
        part, target = _result(plan, tensor) if top and not adjoint else (result, target)
        _run(kernel, source, target, lengths, build(grid, top, bottom, len(plan.lanes)), plan.lanes)
        if part is not result:
            result.add_(part)
    return result
