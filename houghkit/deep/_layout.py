"""What the back ends share: memory formats, the lines' lengths, and how lines are walked."""

from copy import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from .._grid import SHIFT, Grid

FORMATS = torch.contiguous_format, torch.channels_last  # by whether channels come last


def is_channels_last(tensor: Tensor) -> bool:
    """Tell whether a (B, C, H, W) tensor is channels-last, or a slice of one that is."""
    return not tensor.is_contiguous() and 0 < tensor.stride(1) < tensor.stride(3)


def empty(like: Tensor, plane: tuple[int, int], channels_last: bool) -> Tensor:
    """Return an unfilled tensor with the batch, channels, dtype and device of `like`."""
    shape = (*like.shape[:2], *plane)
    return torch.empty(
        shape, dtype=like.dtype, device=like.device, memory_format=FORMATS[channels_last]
    )


def divisors(lengths: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Return (Θ·R,) what each bin is divided by: its length, or infinity if it is empty."""
    return np.where(lengths > 0, lengths, np.inf).astype(dtype).ravel()


def bin_lengths(grid: Grid, dtype: DTypeLike) -> NDArray[Any]:
    """Return a grid's `divisors`."""
    # A copy of the grid counts, so that nothing is kept outside the cache's limit.
    return divisors(copy(grid).lengths, dtype)


def walks(grid: Grid) -> NDArray[np.int64]:
    """Return (Θ, 10) the binning rule in the coordinates in which an angle's lines are walked.

    The picture is turned and flipped until the rule is ``value + u * rise + v * run`` with
    0 ≤ rise ≤ run, for the pixel ``corner + u * u_stride + v * v_stride``. A bin then holds
    `pixels` or `pixels` + 1 neighbours in each row u, and they shift by at most one a row.
    The columns are value, rise, run, corner, two strides, two sizes, pixels and its remainder.
    """
    cos, sin, offset = grid._rule
    height, width = grid.shape
    slopes = np.stack([sin, cos])
    axes = np.argsort(np.abs(slopes), axis=0, kind="stable")
    slopes = np.take_along_axis(slopes, axes, axis=0)
    sizes, strides = np.array([height, width])[axes], np.array([width, 1])[axes]
    flipped = (slopes < 0) * (sizes - 1)
    value, corner = offset + (flipped * slopes).sum(axis=0), (flipped * strides).sum(axis=0)
    rise, run = np.abs(slopes[0]), np.maximum(np.abs(slopes[1]), 1)
    strides = np.where(slopes < 0, -strides, strides)
    return np.stack(
        [value, rise, run, corner, *strides, *sizes, *np.divmod(1 << SHIFT, run)], axis=1
    )
