"""Drop-ins for the Hough and Radon transforms of ``skimage.transform``.

Unlike the rest of houghkit, they keep scikit-image's arguments, origins, axes and rounding.
"""

from ._hough import hough_line, hough_line_peaks, probabilistic_hough_line
from ._radon import iradon, radon

__all__ = ["hough_line", "hough_line_peaks", "iradon", "probabilistic_hough_line", "radon"]
