"""Which back end serves a device."""

import warnings
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from .._grid import Grid
from . import _cpu, _plain

BackEnd = Callable[[Tensor, Grid, bool, bool, bool], Tensor]


@cache
def _cuda_fault(device: torch.device) -> str | None:
    """Return why the kernels cannot run on a CUDA device, or None. Only a launch can tell."""
    try:
        from . import _cuda

        pixel = torch.ones(1, 1, 1, 1, dtype=torch.float32, device=device)
        _cuda.transform(pixel, Grid((1, 1)), False, False, False)
    except torch.OutOfMemoryError:  # that passes, and must not be remembered
        raise
    except Exception as error:  # the driver, NVVM and numba-cuda's imports each raise their own
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def has_kernels(device: torch.device | str) -> bool:
    """Tell whether the op's own kernels run on a device. Elsewhere it runs in plain torch, slowly.

    For a CUDA device the first call compiles and launches a kernel.

    Examples
    --------
    >>> has_kernels("cpu"), has_kernels("mps")
    (True, False)
    """
    device = torch.device(device)
    if device.type == "cuda":
        return torch.cuda.is_available() and _cuda_fault(device) is None
    return device.type == "cpu"


@cache
def back_end(device: torch.device) -> BackEnd:
    """Return the `transform` of the fastest back end that runs on a device."""
    if device.type != "cuda":
        return _cpu.transform if device.type == "cpu" else _plain.transform
    if fault := _cuda_fault(device):
        warnings.warn(
            f"the deep Hough kernels cannot run on {device} ({fault}), so the op runs in plain "
            'torch, which is slower: pip install ".[cuda]" in a clone',
            RuntimeWarning,
            stacklevel=2,
        )
        return _plain.transform
    from . import _cuda

    return _cuda.transform
