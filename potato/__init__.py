"""Potato segmentation: with a trained colour model or with none, and a record for each tuber."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
