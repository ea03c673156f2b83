"""Generated pictures of plies whose angles and masks are known exactly, and data sets of them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
