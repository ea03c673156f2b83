"""The entry to every estimator: checks the picture, and hands it to the chosen method."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from houghkit._support.checks import check_choice, check_range
from houghkit._support.grey import standard_grey

from ._orientation import Orientation, Within, is_within

# A method's module is imported on first use, so that none pays for another's dependencies.
_MODULES = {
    "canny_hough": "._classical.canny_hough",
    "hough": "._classical.hough",
    "normalized_hough": "._classical.hough",
    "structure_tensor": "._classical.structure_tensor",
    "fft": "._classical.fft",
}
METHODS = (*_MODULES, "robust_hough")
MAX_FAMILIES = 6
_BLANK = "the picture is blank, or too small"


def estimate(
    image: ArrayLike,
    method: str = "robust_hough",
    *,
    mask: ArrayLike | None = None,
    within: Within = None,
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
    within : (low, high), optional
        Only angles between these, in degrees, are answers: (-45, 45) for the skew of a page.
        The angle is still given in [0, 180).

    Returns
    -------
    Orientation
        Its angle is NaN when the picture shows no direction, and its `reason` says why.

    Examples
    --------
    >>> y, x = np.mgrid[:128, :128]
    >>> round(estimate(np.cos((x + y) / 2)).angle)
    45
    """
    check_choice("method", method, METHODS)
    if method not in _MODULES:
        return estimate_families(image, 1, mask=mask, within=within)[0]
    within = _check_within(within)
    grey, mask = standard_grey(image, mask)
    if grey is None:
        return Orientation.none(reason=_BLANK)
    measure = getattr(import_module(_MODULES[method], __package__), method)
    result: Orientation = measure(grey, mask, within)
    if result.reason or is_within(result.angle, within):
        return result
    return Orientation.none(result.profile, "no direction lies within the limits")


def estimate_families(
    image: ArrayLike, n: int = 2, *, mask: ArrayLike | None = None, within: Within = None
) -> list[Orientation]:
    """Measure the `n` strongest directions of woven or cross-stitched cloth, strongest first.

    The other arguments are as in `estimate`. The list always has `n` entries: a family that the
    picture does not show has the angle NaN.
    """
    n = check_range("n", n, 1, MAX_FAMILIES)
    from ._robust.cells import CELL
    from ._robust.direction_map import map_of_grey

    within = _check_within(within)
    grey, mask = standard_grey(image, mask)
    if grey is None:
        return [Orientation.none(reason=_BLANK)] * n
    cells = map_of_grey(grey, mask, quick=True)
    found = cells.families(n, within=within)
    if found[-1].reason and not found[0].reason and cells.cell > CELL:
        # A family that is missing may be too fine for the octave that settled the first.
        finer = map_of_grey(grey, mask, quick=False).families(n, within=within)
        return min(found, finer, key=lambda families: sum(bool(f.reason) for f in families))
    return found


def _check_within(within: Any) -> Within:
    if within is None:
        return None
    if np.shape(within) != (2,):
        raise ValueError(f"within must be two angles in degrees, (low, high), got {within!r}")
    low = check_range("the lower limit of within", within[0], -360.0, 360.0)
    return low, check_range("the upper limit of within", within[1], low, low + 180)
