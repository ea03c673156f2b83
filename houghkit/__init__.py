"""Hough transforms, line finding and picture reading, on numba."""

import lazy_loader

__version__ = "0.1.0"

# Names load on first use, so that a command's --help need not import numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
