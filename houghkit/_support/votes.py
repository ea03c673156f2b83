"""The Hough kernels without their checks, for estimators that call them on many small tiles."""

from .._peaks import Seam, find_peaks
from .._points import list_points, vote_points
from .._shear import SHIFT, vote

__all__ = ["SHIFT", "Seam", "find_peaks", "list_points", "vote", "vote_points"]
