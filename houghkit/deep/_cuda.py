"""The CUDA back end: packs the tensors and launches the kernels on torch's stream."""

import math
from typing import Any

import numpy as np
import torch
from numba import cuda
from torch import Tensor

from .._grid import Grid
from ._cache import kept
from ._cuda_kernels import THREAD_PIXELS, WARP, WARP_LANES, spread, vote, walks
from ._layout import bin_lengths, empty

VOTE_BLOCK = 4, 4  # warps along θ and along ρ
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


def launch(kernel: Any, blocks: int, threads: tuple[int, ...], *arguments: Any) -> None:
    """Queue a kernel on the current stream of its first argument's device."""
    device = arguments[0].device
    stream = torch.cuda.current_stream(device)
    with cuda.gpus[device.index]:
        kernel[max(blocks, MIN_BLOCKS), threads, cuda.external_stream(stream.cuda_stream)](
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


def _run(
    kernel: Any,
    block: tuple[int, int],
    warps: tuple[int, int],
    packed: Tensor,
    result: Tensor,
    *arguments: Any,
) -> Tensor:
    """Fill `result` by a grid of `warps` for every `WARP_LANES` lanes."""
    n_lanes = result.shape[0] * result.shape[1]
    channels = 1 if result.is_contiguous() else result.shape[1]
    counts = zip((*warps, n_lanes), (*block, WARP_LANES), strict=True)
    blocks = math.prod(-(-count // each) for count, each in counts)
    if max(blocks, n_lanes) > MAX_INDEX:
        raise ValueError(f"a result of shape {tuple(result.shape)} is too large: split the batch")
    flat = packed, result.as_strided([result.numel()], [1])
    launch(kernel, blocks, (WARP, *block[::-1]), *flat, n_lanes, channels, *arguments)
    return result


def hough(x: Tensor, grid: Grid, normalize: bool, channels_last: bool) -> Tensor:
    """Return the transform of a float32 or float64 tensor that is not empty."""
    _, walk, lengths = _tables(grid, normalize, x.dtype, x.device)
    plane = grid.n_angles, grid.n_rho
    votes = empty(x, plane, channels_last)
    return _run(vote, VOTE_BLOCK, plane, _pack(x), votes, walk, lengths, grid.n_rho)


def backproject(y: Tensor, grid: Grid, normalize: bool, channels_last: bool) -> Tensor:
    """Return the adjoint of `hough`."""
    rule, _, lengths = _tables(grid, normalize, y.dtype, y.device)
    packed = _pack(y, lengths if normalize else None)
    height, width = grid.shape
    warps = height, -(-width // THREAD_PIXELS)
    maps = empty(y, grid.shape, channels_last)
    return _run(spread, SPREAD_BLOCK, warps, packed, maps, rule, grid.n_rho, height, width)
