"""The CPU back end: lays out the tensors and shares the kernels' work among threads."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._grid import Grid
from .._threads import parallel
from ._cache import kept
from ._cpu_kernels import LANES, READS, SPARE, Floats, Integers, spread, vote
from ._tables import TILE_LENGTH, _cuts, spreading_tables, voting_tables

CACHE_LINE = 64
SLAB_VOTES = 12_000_000


def _empty(size: int, dtype: np.dtype[Any]) -> Floats:
    """Allocate on a cache line. NumPy asks for huge pages; torch would fault page by page."""
    raw = np.empty(size + CACHE_LINE // dtype.itemsize, dtype)
    skip = -raw.ctypes.data % CACHE_LINE // dtype.itemsize
    return raw[skip : skip + size]


def _flat(tensor: Tensor) -> tuple[Floats, bool]:
    last = not tensor.is_contiguous() and 0 < tensor.stride(1) < tensor.stride(3)
    dense = (tensor.permute(0, 2, 3, 1) if last else tensor).contiguous()
    return dense.numpy(force=True).reshape(-1), last


def _lanes(batch: int, channels: int, size: int, last: bool) -> tuple[Integers, int]:
    lane = np.minimum(np.arange(-(-batch * channels // LANES) * LANES), batch * channels - 1)
    if last:
        return (lane // channels * (size * channels) + lane % channels).reshape(-1, LANES), channels
    return (lane * size).reshape(-1, LANES), 1


def _tensor(flat: Floats, shape: tuple[int, ...], last: bool) -> Tensor:
    b, c, h, w = shape
    return torch.from_numpy(
        flat.reshape(b, h, w, c).transpose(0, 3, 1, 2) if last else flat.reshape(shape)
    )


@kept
def _weights(grid: Grid, dtype: Any) -> tuple[Floats]:
    lengths = grid.lengths.ravel()
    return (((lengths > 0) / np.maximum(lengths, 1)).astype(dtype),)


def _slabs(grid: Grid) -> Any:
    return pairwise(
        _cuts(
            grid.shape[0], max(int(SLAB_VOTES * grid.rho_step / grid.n_angles / grid.shape[1]), 1)
        ).tolist()
    )


def hough(x: Tensor, grid: Grid, normalize: bool, channels_last: bool) -> Tensor:
    batch, channels, height, width = x.shape
    maps, last = _flat(x)
    dtype = maps.dtype
    n_bins = grid.n_angles * grid.n_rho
    map_lanes, map_stride = _lanes(batch, channels, height * width, last)
    vote_lanes, vote_stride = _lanes(batch, channels, n_bins, channels_last)
    weights = _weights(grid, dtype)[0] if normalize else np.empty(0, dtype)
    total = None
    for top, bottom in _slabs(grid):
        votes = _empty(batch * channels * n_bins, dtype)
        t = voting_tables(grid, top, bottom)
        n_pixels = (bottom - top) * width

        def work(start, stop):
            vote(
                maps[top * width * map_stride :],
                map_lanes,
                map_stride,
                votes,
                vote_lanes,
                vote_stride,
                n_pixels,
                grid.n_rho,
                weights,
                t.fans,
                t.tiles,
                t.spans,
                t.reads.reshape(-1),
                t.starts,
                _empty(n_pixels * LANES, dtype),
                _empty((READS * TILE_LENGTH + 1) * LANES, dtype),
                _empty(64 * grid.n_rho * LANES, dtype),
                start,
                stop,
            )

        parallel(work, len(map_lanes) * (len(t.fans) - 1))
        total = votes if total is None else np.add(total, votes, out=total)
    return _tensor(total, (batch, channels, grid.n_angles, grid.n_rho), channels_last)


def backproject(y: Tensor, grid: Grid, normalize: bool, channels_last: bool) -> Tensor:
    batch, channels = y.shape[:2]
    height, width = grid.shape
    votes, last = _flat(y)
    dtype = votes.dtype
    n_bins = grid.n_angles * grid.n_rho
    map_lanes, map_stride = _lanes(batch, channels, height * width, channels_last)
    vote_lanes, vote_stride = _lanes(batch, channels, n_bins, last)
    weights = _weights(grid, dtype)[0] if normalize else np.empty(0, dtype)
    maps = _empty(batch * channels * height * width, dtype)
    for top, bottom in _slabs(grid):
        t = spreading_tables(grid, top, bottom)
        n_pixels = (bottom - top) * width

        def work(start, stop):
            spread(
                maps[top * width * map_stride :],
                map_lanes,
                map_stride,
                votes,
                vote_lanes,
                vote_stride,
                n_pixels,
                grid.n_rho,
                weights,
                t.fans,
                t.rising,
                t.strips,
                t.segments,
                t.starts,
                t.steps.reshape(-1),
                _empty((n_pixels + SPARE * len(t.strips)) * LANES, dtype),
                _empty((128 * grid.n_rho + 1) * LANES, dtype),
                start,
                stop,
            )

        parallel(work, len(map_lanes) * (len(t.strips) - 1))
    return _tensor(maps, (batch, channels, height, width), channels_last)
