"""Orientation estimators that need no training, and the per-pixel orientation field."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
