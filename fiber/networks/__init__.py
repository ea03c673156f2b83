"""The deep Hough networks and the U-Net: loading, measuring and training. They need torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
