"""The orientation at every pixel, from the structure tensor, and its summaries."""

import math
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._support.checks import check_choice, check_range
from houghkit._support.grey import moderate_grey
from houghkit._support.pictures import check_mask
from houghkit._support.threads import parallel

from .distribution import MAX_BINS, AngleHistogram, make_histogram
from .tensor import PAIRS, REACH, fill_tiles, half_window
from .traces import trace_fibers

MAX_SIGMA = 256
_TILE = (64, 208)  # with its halo, a tile stays in the L2 cache and a window's rows in the L1
_GRAIN_PIXELS = 15_000  # worth waking a thread
_LANES = 8  # rows of whole vectors need no scalar tail
_NO_MASK = np.empty((0, 0), np.uint8)


@dataclass(frozen=True, eq=False)
class OrientationField:
    """The local orientation of a picture, as three (H, W) float32 maps.

    Attributes
    ----------
    angle : array
        Degrees in [0, 180) along the fibres, counter-clockwise from +x as the picture is seen.
        NaN where the picture is flat and outside the mask; the other maps are 0 there.
    coherence : array
        (λ₁ − λ₂) / (λ₁ + λ₂) of the tensor: 1 for parallel lines, 0 for no direction.
    energy : array
        λ₁ + λ₂, the mean squared gradient, in the picture's grey levels per pixel.
    """

    angle: NDArray[np.float32]
    coherence: NDArray[np.float32]
    energy: NDArray[np.float32]

    def histogram(
        self,
        bins: int = 180,
        *,
        weight: Literal["fibers", "coherence", "energy", "count"] = "fibers",
        min_coherence: float = 0.0,
        min_energy: float = 0.0,
        mask: ArrayLike | None = None,
    ) -> AngleHistogram:
        """Return the distribution of the fibres' angles, with its mean, spread and order.

        Parameters
        ----------
        bins : int
            How many bins share the 180 degrees. The statistics do not depend on it.
        weight : "fibers", "coherence", "energy" or "count"
            By default each fibre is followed through the picture and counts by its length and
            contrast, so that neither background nor crossings change the result. With the others
            every pixel adds that much at its `angle`.
        min_coherence, min_energy : float
            From 0 to 1; weaker pixels are left out. Energy counts as a share of its maximum.
        mask : (H, W) bool array, optional
            True where pixels count. Unlike the field's own mask, it may be as thin as a fibre.
        """
        bins = check_range("bins", bins, 1, MAX_BINS)
        check_choice("weight", weight, ("fibers", "coherence", "energy", "count"))
        chosen = ~np.isnan(self.angle)
        for name, least in (("coherence", min_coherence), ("energy", min_energy)):
            check_range(f"min_{name}", least, 0.0, 1.0)
        if min_coherence:
            chosen &= self.coherence >= min_coherence
        if min_energy:
            chosen &= self.energy >= min_energy * self.energy.max()
        if (selection := check_mask(mask, chosen.shape)) is not None:
            chosen &= selection
        if weight == "fibers":
            return make_histogram(*self._fibers(chosen), bins)
        degrees = self.angle[chosen]
        weights = np.ones_like(degrees) if weight == "count" else getattr(self, weight)[chosen]
        return make_histogram(degrees, weights, bins)

    def _fibers(self, chosen: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
        if picture := getattr(self, "_picture", None):
            return trace_fibers(picture[0], picture[1], ~np.isnan(self.angle), chosen)
        # A field that was put together from maps has no picture to follow fibres through.
        return self.angle[chosen], self.energy[chosen] * self.coherence[chosen] ** 4

    def overlay(self, image: ArrayLike | None = None) -> NDArray[np.uint8]:
        """Return an (H, W, 3) RGB picture: hue is angle, saturation coherence, brightness `image`.

        0° is red, 60° green and 120° blue. Without `image` the brightness is full.
        """
        brightness = np.full(self.angle.shape, 255, np.float32)
        if image is not None:
            grey, _, unit = moderate_grey(image, None)
            if grey.shape != self.angle.shape:
                raise ValueError(
                    f"the picture has the shape {grey.shape}, but the field {self.angle.shape}"
                )
            if unit:
                cv2.normalize(grey, brightness, 0, 255, cv2.NORM_MINMAX)
        hue = 2 * np.fmax(self.angle, 0)  # NaN becomes 0
        rgb = cv2.cvtColor(cv2.merge([hue, self.coherence, brightness]), cv2.COLOR_HSV2RGB)
        return np.asarray(cv2.convertScaleAbs(rgb), np.uint8)


class _MeasuredField(OrientationField):
    """A field that keeps, apart from its maps, the grey picture and the sigma that gave them."""

    __slots__ = ("_picture",)
    _picture: tuple[NDArray[np.float32], float]


def orientation_field(
    image: ArrayLike, sigma: float = 4.0, *, mask: ArrayLike | None = None
) -> OrientationField:
    """Measure the fibres' angle, coherence and energy at every pixel.

    This is the structure tensor: the products of an isotropic 5 × 5 gradient, averaged under a
    Gaussian window. A gradient that would reach past the border or the mask is left out, so that
    neither counts as structure.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        Grey or RGB, of any real dtype and scale.
    sigma : float
        The window's standard deviation in pixels: about the distance between fibres.
    mask : (H, W) bool array, optional
        True where pixels count. Pixels outside it may hold anything, NaN included.

    Returns
    -------
    OrientationField

    Examples
    --------
    >>> y, x = np.mgrid[:64, :64]
    >>> field = orientation_field(np.cos((x + y) / 2))
    >>> round(float(field.angle[32, 32])), round(field.histogram().order, 3)
    (45, 1.0)
    """
    if not isinstance(sigma, Real) or not 0 < sigma <= MAX_SIGMA:
        raise ValueError(f"sigma must be above 0 and at most {MAX_SIGMA} pixels, got {sigma!r}")
    grey, mask, unit = moderate_grey(image, mask)
    valid = _NO_MASK
    if mask is not None:
        inside = mask.astype(np.uint8)
        valid = inside + cv2.erode(inside, np.ones((2 * REACH + 1,) * 2, np.uint8))
    height, width = grey.shape
    taps, cover, (rows, columns) = zip(
        _plan_axis(height, float(sigma), _TILE[0]),
        _plan_axis(width, float(sigma), _TILE[1]),
        strict=True,
    )
    maps = np.empty((3, height, width), np.float32)
    parallel(
        lambda start, stop: fill_tiles(
            grey, valid, unit, taps, cover, (rows, columns), maps, start, stop
        ),
        math.ceil(height / rows) * math.ceil(width / columns),
        grain=1 + _GRAIN_PIXELS // (rows * columns),
    )
    field = _MeasuredField(*maps)
    # The caller may fill the same array with the next frame.
    field._picture = grey.copy() if np.may_share_memory(grey, image) else grey, float(sigma)
    return field


@lru_cache(maxsize=8)
def _plan_axis(
    length: int, sigma: float, tile: int
) -> tuple[NDArray[np.float32], NDArray[np.float32], int]:
    """Return half the window, its weight on valid gradients at each place, and the tile's side."""
    radius = PAIRS * math.ceil(min(3 * sigma, length) / PAIRS)
    half = half_window(sigma, radius)
    valid = np.zeros(length)
    valid[REACH:-REACH] = 1
    cover = np.convolve(valid, np.r_[half[:0:-1], half])[radius:-radius]
    side = _LANES * math.ceil(length / math.ceil(length / max(tile, 2 * radius)) / _LANES)
    return half.astype(np.float32), cover.astype(np.float32), side
