"""The CPU back end: lays out the tensors and shares the kernels' work among threads."""

import math
import os
import threading
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._grid import Grid
from ._cache import kept
from ._cpu_kernels import (
    LANES,
    READS,
    SPARE,
    Channels,
    Floats,
    SpreadingTables,
    VotingTables,
    spread,
    vote,
)
from ._layout import bin_lengths, is_channels_last
from ._tables import TILE_LENGTH, slabs, spreading_tables, voting_tables
from ._team import share

CACHE_LINE = 64  # bytes
KEPT_SCRATCH = 8 << 20  # bytes a thread; larger needs are allocated for the call
THREAD_ROWS = 20_000  # rows of a table that take some 80 µs, and so are worth a thread


def _empty(size: int, dtype: np.dtype[Any]) -> Floats:
    """Allocate on a cache line. NumPy asks for huge pages, where torch would fault page by page."""
    raw = np.empty(size + CACHE_LINE // dtype.itemsize, dtype)
    skip = -raw.ctypes.data % CACHE_LINE // dtype.itemsize
    return raw[skip : skip + size]


@lru_cache(maxsize=os.cpu_count() or 1)
def _own_memory(thread: int) -> Any:
    """Return a thread's scratch, which stays in its core's cache from call to call.

    It goes by number because OpenMP's threads lose their ``threading.local`` between calls.
    """
    return _empty(KEPT_SCRATCH, np.dtype(np.uint8))


def _scratch(dtype: np.dtype[Any], *counts: int) -> tuple[Floats, ...]:
    """Return arrays of so many vectors each, for the calling thread until it next asks."""
    ends = [LANES * end for end in accumulate(counts, initial=0)]
    if ends[-1] * dtype.itemsize <= KEPT_SCRATCH:
        whole = _own_memory(threading.get_ident()).view(dtype)
    else:
        whole = _empty(ends[-1], dtype)
    return tuple(whole[a:b] for a, b in pairwise(ends))


@lru_cache(maxsize=32)
def _starts(batch: int, channels: int, size: int, channels_last: bool) -> Any:
    # The last block is filled up with the last channel, whose result is then written repeatedly.
    count = batch * channels
    lanes = np.minimum(np.arange(count + -count % LANES), count - 1).reshape(-1, LANES)
    if channels_last:
        return lanes // channels * (size * channels) + lanes % channels
    return lanes * size


def _channels(values: Floats, shape: tuple[int, ...], channels_last: bool) -> Channels:
    batch, channels, height, width = shape
    starts = _starts(batch, channels, height * width, channels_last)
    return Channels(values, starts, channels if channels_last else 1)


def _read(tensor: Tensor) -> Channels:
    last = is_channels_last(tensor)
    dense = (tensor.permute(0, 2, 3, 1) if last else tensor).contiguous()
    return _channels(dense.numpy(force=True).reshape(-1), tensor.shape, last)


def _tensor(values: Floats, shape: tuple[int, ...], channels_last: bool) -> Tensor:
    # NumPy arranges the axes: autograd would forbid changing one of torch's views in place.
    batch, channels, height, width = shape
    if channels_last:
        return torch.from_numpy(
            values.reshape(batch, height, width, channels).transpose(0, 3, 1, 2)
        )
    return torch.from_numpy(values.reshape(shape))


@kept
def _lengths(grid: Grid, normalize: bool, dtype: np.dtype[Any]) -> tuple[Floats]:
    return (bin_lengths(grid, dtype) if normalize else np.empty(0, dtype),)


def _vote(
    maps: Channels, votes: Channels, lengths: Floats, tables: VotingTables, n_pixels: int
) -> None:
    def work(start: int, stop: int) -> None:
        sizes = n_pixels, READS * TILE_LENGTH + 1, tables.widest * tables.n_rho
        vote(maps, votes, lengths, tables, _scratch(lengths.dtype, *sizes), start, stop)

    n_fans = len(tables.fans) - 1
    share(work, len(maps.starts) * n_fans, 1 + THREAD_ROWS * n_fans // len(tables.reads))


def _spread(
    votes: Channels, maps: Channels, lengths: Floats, tables: SpreadingTables, n_pixels: int
) -> None:
    def work(start: int, stop: int) -> None:
        sizes = SPARE + n_pixels, 1 + 2 * tables.widest * tables.n_rho
        spread(votes, maps, lengths, tables, _scratch(lengths.dtype, *sizes), start, stop)

    n_strips = len(tables.strips) - 1
    share(work, len(maps.starts) * n_strips, 1 + THREAD_ROWS * n_strips // len(tables.steps))


def hough(x: Tensor, grid: Grid, normalize: bool, channels_last: bool) -> Tensor:
    """Return the transform of a float32 or float64 tensor that is not empty."""
    maps = _read(x)
    dtype = maps.values.dtype
    shape = (*x.shape[:2], grid.n_angles, grid.n_rho)
    (lengths,) = _lengths(grid, normalize, dtype)
    total = _empty(math.prod(shape), dtype)
    for top, bottom in slabs(grid):
        values = _empty(len(total), dtype) if top else total
        votes = _channels(values, shape, channels_last)
        _vote(maps, votes, lengths, voting_tables(grid, top, bottom), (bottom - top) * x.shape[3])
        if top:
            torch.from_numpy(total).add_(torch.from_numpy(values))
    return _tensor(total, shape, channels_last)


def backproject(y: Tensor, grid: Grid, normalize: bool, channels_last: bool) -> Tensor:
    """Return the adjoint of `hough`."""
    votes = _read(y)
    dtype = votes.values.dtype
    shape = (*y.shape[:2], *grid.shape)
    (lengths,) = _lengths(grid, normalize, dtype)
    maps = _channels(_empty(math.prod(shape), dtype), shape, channels_last)
    for top, bottom in slabs(grid):
        _spread(
            votes, maps, lengths, spreading_tables(grid, top, bottom), (bottom - top) * shape[3]
        )
    return _tensor(maps.values, shape, channels_last)
