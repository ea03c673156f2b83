"""The one way in which kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a serial kernel that frees the GIL and is cached on disk.

    Use as ``@kernel`` or ``@kernel(fastmath=True)``. numba notices changes to the kernel's own
    file only, so the helpers and constants that a kernel uses belong in that file.
    """
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "error_model": "numpy", "cache": True, **options}
    try:
        return numba.njit(**options)(function)
    except RuntimeError:  # neither the package nor the home folder is writable
        return numba.njit(**{**options, "cache": False})(function)
