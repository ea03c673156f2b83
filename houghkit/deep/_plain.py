"""The back end in plain torch operators: for ONNX, and for devices without a kernel.

Both directions look up rows of an (items, lanes) matrix and sum them, so nothing is scattered and
no atomics are needed. The indices are worked out in the graph, from tables that grow with the
map's side and not with its area, in 32-bit integers and without division. That rests on

    floor((a + b) / m) = a // m + b // m + (a % m >= m − b % m),

where only the order of the remainders matters, so that their ranks can stand for them.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._grid import SHIFT, Grid
from ._cache import kept
from ._layout import FORMATS, divisors, walks

STEP_INDICES = 1 << 18  # looked up at a time: more take more memory, and fewer make a longer graph


@kept
def _lengths(grid: Grid) -> tuple[NDArray[Any]]:
    """Return `Grid.lengths` without numba, which cannot start while torch.export patches `math`."""
    y, x = np.ogrid[: grid.shape[0], : grid.shape[1]]
    bins = ((x * cos + (y * sin + offset)) >> SHIFT for cos, sin, offset in grid._rule.T)
    return (np.array([np.bincount(each.ravel(), minlength=grid.n_rho) for each in bins]),)


def _constant(array: NDArray[Any], like: Tensor) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.int32)).to(like.device)


def _quotients(a: NDArray[Any], b: NDArray[Any], divisor: Any, like: Tensor) -> Tensor:
    """Return (K, A, B) floor((a + b) / divisor), for (K, A) and (K, B) integers."""
    (whole_a, rest_a), (whole_b, rest_b) = np.divmod(a, divisor), np.divmod(b, divisor)
    rests = np.hstack([rest_a, divisor - rest_b])
    ranks = np.unique(rests.ravel(), return_inverse=True)[1].reshape(rests.shape)
    rank_a, rank_b = np.hsplit(ranks, [a.shape[1]])
    carry = _constant(rank_a[:, :, None], like) >= _constant(rank_b[:, None], like)
    return _constant(whole_a[:, :, None], like) + _constant(whole_b[:, None], like) + carry.int()


def _steps(angles: NDArray[Any], indices: int) -> list[NDArray[Any]]:
    """Cut a table, which has a row for each angle, into the parts that are taken at a time."""
    return np.array_split(angles, min(-(-len(angles) * indices // STEP_INDICES), len(angles)))


def _rows(matrix: Tensor, index: Tensor) -> Tensor:
    return matrix.index_select(0, index.flatten()).unflatten(0, index.shape)


def _votes(pixels: Tensor, grid: Grid) -> Iterator[Tensor]:
    """Yield (bins, lanes) votes, for some angles at a time. The last row of `pixels` is zero."""
    edges = np.arange(grid.n_rho + 1) << SHIFT
    for (n_u, n_v), alike in groupby(walks(grid), lambda walk: walk[6:8].tolist()):
        table = np.array(list(alike))
        most = min(int(table[:, 8].max()) + 1, n_v)  # pixels that a bin has in a row
        for part in _steps(table, grid.n_rho * n_u * most):
            value, rise, run, corner, u_stride, v_stride = part.T[:6, :, None]
            u = np.arange(n_u)
            # Where each bin begins in each row u: a quotient rounded up.
            begins = _quotients(edges - value + run - 1, -u * rise, run, pixels).clamp(0, n_v)
            v = begins[:, :-1, None] + _constant(np.arange(most)[:, None], pixels)
            first = _constant((corner + u * u_stride)[:, None, None], pixels)
            index = first + v * _constant(v_stride[:, None, None], pixels)
            index = index.masked_fill(v >= begins[:, 1:, None], n_u * n_v)
            yield _rows(pixels, index.reshape(len(part) * grid.n_rho, -1)).sum(1)


def _spread(votes: Tensor, grid: Grid) -> Iterator[Tensor]:
    """Yield what the (pixels, lanes) matrix gains from some angles at a time."""
    height, width = grid.shape
    for part in _steps(np.vstack([grid._rule, np.arange(grid.n_angles)]).T, height * width):
        cos, sin, offset, k = part.T[:, :, None]
        bins = _quotients(
            np.arange(height) * sin + offset, np.arange(width) * cos, 1 << SHIFT, votes
        )
        yield _rows(votes, bins.flatten(1) + _constant(k * grid.n_rho, votes)).sum(0)


def transform(
    tensor: Tensor, grid: Grid, adjoint: bool, normalize: bool, channels_last: bool
) -> Tensor:
    """Return the transform, or its adjoint, of a float32 or float64 tensor that is not empty."""
    items = tensor.flatten(2).flatten(0, 1).t()
    if normalize:
        dtype = np.float64 if tensor.dtype == torch.float64 else np.float32
        lengths = torch.from_numpy(divisors(*_lengths(grid), dtype)[:, None]).to(tensor.device)
    if adjoint:
        parts = _spread((items / lengths if normalize else items).contiguous(), grid)
        first = next(parts)
        result, plane = sum(parts, first), grid.shape
    else:
        result = torch.cat(
            [*_votes(torch.nn.functional.pad(items, (0, 0, 0, 1)).contiguous(), grid)]
        )
        result, plane = result / lengths if normalize else result, (grid.n_angles, grid.n_rho)
    result = result.t().reshape(tensor.shape[0], tensor.shape[1], *plane)
    return result.clone(memory_format=FORMATS[channels_last])
