"""What the back ends share: memory formats, and the lengths for the normalized transform."""

from copy import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from .._grid import Grid


def is_channels_last(tensor: Tensor) -> bool:
    """Tell whether a (B, C, H, W) tensor is channels-last, or a slice of one that is."""
    return not tensor.is_contiguous() and 0 < tensor.stride(1) < tensor.stride(3)


def empty(like: Tensor, plane: tuple[int, int], channels_last: bool) -> Tensor:
    """Return an unfilled tensor with the batch, channels, dtype and device of `like`."""
    layout = torch.channels_last if channels_last else torch.contiguous_format
    shape = (*like.shape[:2], *plane)
    return torch.empty(shape, dtype=like.dtype, device=like.device, memory_format=layout)


def bin_lengths(grid: Grid, dtype: DTypeLike) -> NDArray[Any]:
    """Return (Θ·R,) what each bin is divided by: its length, or infinity if it is empty."""
    # A copy of the grid counts, so that nothing is kept outside the cache's limit.
    lengths = copy(grid).lengths.ravel()
    return np.where(lengths > 0, lengths, np.inf).astype(dtype)
