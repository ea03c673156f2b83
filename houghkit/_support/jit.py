"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
    """numba's cache, as one that only ever saves time: where it fails, the kernel is compiled."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling what a crash or a full disk has left can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index again
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a serial kernel that frees the GIL and is cached on disk.

    Use as ``@kernel`` or ``@kernel(fastmath=True)``. numba notices changes to the kernel's own
    file only, so the helpers and constants that a kernel uses belong in that file.
    """
    if function is None:
        return partial(kernel, **options)
    is_cached = options.pop("cache", True)
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    if is_cached:
        with suppress(RuntimeError):  # neither the package nor the home folder is writable
            compiled._cache = _Cache(function)
    return compiled
