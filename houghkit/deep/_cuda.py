"""The CUDA back end: packs the tensors and launches the kernels on torch's stream."""

import math
from typing import Any

import numpy as np
import torch
from numba import cuda
from torch import Tensor

from .._grid import Grid
from ._cache import kept
from ._cuda_kernels import THREAD_PIXELS, WARP, WARP_LANES, kernel
from ._layout import bin_lengths, empty, walks

VOTE_BLOCK = 3, 4  # warps along θ and along ρ
SPREAD_BLOCK = 8, 2  # warps along y and along x: 8 × 8 pixels
MAX_INDEX = 2**31 - 1
MIN_BLOCKS = 128  # numba warns of smaller launches; the blocks that are left over end at once


@kept
def _tables(grid: Grid, normalize: bool, dtype: torch.dtype, device: Any) -> tuple[Tensor, ...]:
    """Return the rule, the walks and the lengths. This upload is the only wait for the device."""
    lengths = bin_lengths(grid, np.float64) if normalize else np.ones(1)
    return (
        torch.tensor(grid._rule, device=device).contiguous(),
        torch.tensor(walks(grid), device=device).contiguous(),
        torch.tensor(lengths, dtype=dtype, device=device),
    )


def launch(function: Any, blocks: int, threads: tuple[int, ...], *arguments: Any) -> None:
    """Queue a kernel on the current stream of its first argument's device."""
    device = arguments[0].device
    stream = torch.cuda.current_stream(device)
    # numba pops its context afterwards, which on its own would leave a thread without one.
    with torch.cuda.device(device), cuda.gpus[device.index]:
        function[max(blocks, MIN_BLOCKS), threads, cuda.external_stream(stream.cuda_stream)](
            *(_lend(a, stream) if isinstance(a, Tensor) else a for a in arguments)
        )


def _lend(tensor: Tensor, stream: Any) -> Any:
    tensor.record_stream(stream)  # a table may leave the cache while this stream still reads it
    return cuda.as_cuda_array(tensor.detach(), sync=False)


def _pack(tensor: Tensor, lengths: Tensor | None = None) -> Tensor:
    """Return the values item by item, each divided by its length, and then the padding."""
    source, size = tensor.detach().permute(2, 3, 0, 1), tensor.numel()
    packed = tensor.new_empty(size + tensor.shape[0] * tensor.shape[1] + WARP_LANES)
    packed[size:].zero_()
    items = packed[:size].view(source.shape)
    if lengths is None:
        items.copy_(source)
    else:
        torch.div(source, lengths.view(*tensor.shape[2:], 1, 1), out=items)
    return packed


def _geometry(
    n_lanes: int, warps: tuple[int, int], rows: tuple[int, int]
) -> tuple[int, int, tuple[int, int, int]]:
    """Return the lanes of a thread, the number of blocks and their shape, for a grid of `rows`."""
    lanes = min(1 << (n_lanes - 1).bit_length(), WARP_LANES)  # of a row of threads
    width = min(lanes, WARP)
    threads = width, warps[1] * WARP // width, warps[0]
    counts = zip((n_lanes, rows[1], rows[0]), (lanes, *threads[1:]), strict=True)
    return lanes // width, math.prod(-(-count // each) for count, each in counts), threads


def transform(
    tensor: Tensor, grid: Grid, adjoint: bool, normalize: bool, channels_last: bool
) -> Tensor:
    """Return the transform, or its adjoint, of a float32 or float64 tensor that is not empty."""
    rule, walk, lengths = _tables(grid, normalize, tensor.dtype, tensor.device)
    (batch, channels), (height, width) = tensor.shape[:2], grid.shape
    plane, n_lanes = grid.shape if adjoint else (grid.n_angles, grid.n_rho), batch * channels
    rows = (height, -(-width // THREAD_PIXELS)) if adjoint else plane
    thread_lanes, blocks, threads = _geometry(
        n_lanes, SPREAD_BLOCK if adjoint else VOTE_BLOCK, rows
    )
    if max(blocks, n_lanes) > MAX_INDEX:
        raise ValueError(
            f"a result of shape {(batch, channels, *plane)} is too large: split the batch"
        )

    result = empty(tensor, plane, channels_last)
    # A warp's stores into separate channels would be scattered, so those are packed first.
    is_direct = channels_last or n_lanes == 1
    target = (
        result.as_strided([result.numel()], [1]) if is_direct else result.new_empty(result.numel())
    )
    launch(
        kernel(adjoint, thread_lanes, tensor.element_size()),
        blocks,
        threads,
        _pack(tensor, lengths if adjoint and normalize else None),
        target,
        n_lanes,
        channels if is_direct else n_lanes,
        *((rule, grid.n_rho, height, width) if adjoint else (walk, lengths, grid.n_rho)),
    )
    return (
        result
        if is_direct
        else result.copy_(target.view(*plane, batch, channels).permute(2, 3, 0, 1))
    )
