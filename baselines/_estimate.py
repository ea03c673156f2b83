"""The entry to every estimator: checks the picture, and hands it to the chosen method."""

from importlib import import_module

from numpy.typing import ArrayLike

from houghkit._support.checks import check_choice, check_range
from houghkit._support.grey import standard_grey

from ._orientation import Orientation

# A method's module is imported on first use, so that none pays for another's dependencies.
_MODULES = {
    "canny_hough": "._classical.canny_hough",
    "hough": "._classical.hough",
    "normalized_hough": "._classical.hough",
    "structure_tensor": "._classical.structure_tensor",
    "fft": "._classical.fft",
    "robust_hough": "._robust",
}
METHODS = tuple(_MODULES)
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
    >>> import numpy as np
    >>> y, x = np.mgrid[:128, :128]
    >>> round(estimate(np.cos((x + y) / 2)).angle)
    45
    """
    check_choice("method", method, METHODS)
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
    n = check_range("n", n, 1, MAX_FAMILIES)
    from ._robust import robust_families

    grey, mask = standard_grey(image, mask)
    return [Orientation.none()] * n if grey is None else robust_families(grey, mask, n)
