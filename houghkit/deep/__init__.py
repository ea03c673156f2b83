"""The deep Hough transform for torch: differentiable, with kernels for the CPU and CUDA."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'houghkit.deep needs torch: pip install ".[deep]" in a clone',
        name=error.name,
    ) from error

from ._devices import has_kernels
from ._functional import DeepHough, deep_backproject, deep_hough

__all__ = ["DeepHough", "deep_backproject", "deep_hough", "has_kernels"]
