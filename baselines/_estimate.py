"""The entry to every estimator: checks the picture, and hands it to the chosen method."""

from importlib import import_module
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._grey import moderate_grey
from ._orientation import Orientation

# A method's module is imported on first use, so that none pays for another's dependencies.
_MODULES = {
    "canny_hough": "._canny_hough",
    "hough": "._hough",
    "normalized_hough": "._hough",
    "structure_tensor": "._structure_tensor",
    "fft": "._fft",
    "robust_hough": "._robust",
}
METHODS = tuple(_MODULES)
MIN_SIDE = 8
MAX_FAMILIES = 6


def estimate(
    image: ArrayLike, method: str = "robust_hough", *, mask: ArrayLike | None = None
) -> Orientation:
    """Measure which way the fibres run in a picture.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        Grey or RGB, of any real dtype and scale.
    method : str
        One of `METHODS`.
    mask : (H, W) bool array, optional
        True where pixels count. Pixels outside it may hold anything, NaN included.

    Returns
    -------
    Orientation
        Its angle is NaN when the picture shows no direction.

    Examples
    --------
    >>> y, x = np.mgrid[:128, :128]
    >>> round(estimate(np.cos((x + y) / 2)).angle)
    45
    """
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    grey, mask = standard_grey(image, mask)
    if grey is None:
        return Orientation.none()
    measure = getattr(import_module(_MODULES[method], __package__), method)
    result: Orientation = measure(grey, mask)
    return result


def estimate_families(
    image: ArrayLike, n: int = 2, *, mask: ArrayLike | None = None
) -> list[Orientation]:
    """Measure the `n` strongest directions of woven or cross-stitched cloth, strongest first.

    `image` and `mask` are as in `estimate`. The list always has `n` entries: a family that the
    picture does not show has the angle NaN.
    """
    if not isinstance(n, Integral) or not 1 <= n <= MAX_FAMILIES:
        raise ValueError(f"n must be an integer from 1 to {MAX_FAMILIES}, got {n!r}")
    from ._robust import robust_families

    grey, mask = standard_grey(image, mask)
    return [Orientation.none()] * n if grey is None else robust_families(grey, mask, n)


def standard_grey(
    image: ArrayLike, mask: ArrayLike | None
) -> tuple[NDArray[np.float32] | None, NDArray[np.bool_] | None]:
    """Check a picture and its mask; return finite float32 grey of a moderate scale, and the mask.

    The grey picture is None if it is too small, or constant under the mask.
    """
    grey, mask, unit = moderate_grey(image, mask)
    return (grey if unit and min(grey.shape) >= MIN_SIDE else None), mask
