"""A distribution of axial angles: its moments, and the families of fibres in it."""

import math
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from houghkit import angles
from houghkit._support.checks import check_range
from houghkit._support.jit import kernel

MAX_BINS = 3600
MAX_PEAKS = 8
_FIT_BINS = 360
_STARTS = 6  # places at which each further family is tried
_FIRST_ORDER = 0.94  # of a family at its start: a spread of 10°
_MOST_ORDER = 0.9998  # a spread of 0.6°, about a bin; a narrower curve would cling to one bin
# Near ends and crossings a tenth of a family is measured some 7° off. It is no floor.
_HALO_SHARE, _HALO_ORDER = 0.1, 0.97
_TOLERANCE, _MOST_ROUNDS = 1e-5, 200  # of the mean log-likelihood
_LEAST_SHARE = 0.01
_LEAST_GAIN = 0.01  # of the mean log-likelihood; less comes of refining one family's shape
# Curves closer than this share of their summed spreads make one hump, and so one family.
_LEAST_DISTANCE = 0.8


class Peak(NamedTuple):
    """A family of fibres: its mean angle and spread in degrees, and its share of all weight."""

    angle: float
    spread: float
    share: float


@dataclass(frozen=True, eq=False)
class AngleHistogram:
    """How local angles are distributed.

    Attributes
    ----------
    angles : (bins,) array
        The bins' centres in degrees; the first is 0.
    weights : (bins,) array
        The summed weight in each bin.
    mean : float
        The mean direction in degrees.
    spread : float
        The circular standard deviation in degrees, √(−2 ln order) / 2.
    order : float
        The order parameter ⟨cos 2(angle − mean)⟩: 1 for parallel fibres, 0 for no preference.

    The last three are NaN if no pixel counts.
    """

    angles: NDArray[np.float64] = field(repr=False)
    weights: NDArray[np.float64] = field(repr=False)
    mean: float
    spread: float
    order: float
    _fine: NDArray[np.float64] | None = field(default=None, repr=False)

    @property
    def tensor(self) -> NDArray[np.float64]:
        """The 2 × 2 orientation tensor ⟨d dᵀ⟩ of d = (cos angle, sin angle): x first, and y up."""
        doubled = math.radians(2 * self.mean)
        cos, sin = self.order * math.cos(doubled), self.order * math.sin(doubled)
        return np.array([[1 + cos, sin], [sin, 1 - cos]]) / 2

    def peaks(self, n: int = 2) -> list[Peak]:
        """Fit up to `n` families of fibres, and return them with the strongest first.

        The model is a mixture of von Mises curves over an even floor, so the shares add up to 1
        less the floor's. There are fewer than `n` where two curves would make one hump, or one
        would add next to nothing, and none if no pixel counts.
        """
        n = check_range("n", n, 1, MAX_PEAKS)
        weights = self.weights if self._fine is None else self._fine
        if not weights.sum() > 0:
            return []
        best: list[Peak] = []
        moments, to_beat = np.empty(0, complex), -math.inf
        for _ in range(n):
            moments, shares, likelihood = _add_family(weights / weights.sum(), moments)
            found = [
                Peak(_direction(moment), spread_of(abs(moment)), float(share))
                for moment, share in zip(moments, shares, strict=True)
            ]
            if not best or (likelihood > to_beat and _are_distinct(found)):
                best, to_beat = found, likelihood + _LEAST_GAIN
        return sorted(best, key=lambda peak: -peak.share)


def make_histogram(degrees: NDArray[Any], weights: NDArray[Any], bins: int) -> AngleHistogram:
    """Bin angles from 0 to 180 degrees, and take their statistics before they are binned."""
    degrees, weights = (np.require(each, np.float32, ["C", "W"]) for each in (degrees, weights))
    mean, order = mean_and_order(degrees, weights)
    coarse, fine = (_binned(degrees, weights, count) for count in (bins, _FIT_BINS))
    return AngleHistogram(np.arange(bins) * 180 / bins, coarse, mean, spread_of(order), order, fine)


def mean_and_order(degrees: NDArray[Any], weights: NDArray[Any]) -> tuple[float, float]:
    """Return the mean direction and the order parameter, or NaN if nothing has weight."""
    total = float(weights.sum(dtype=np.float64))
    if not total > 0:
        return math.nan, math.nan
    doubled = degrees * np.float32(np.pi / 90)
    moment = complex(*((weights * f(doubled)).sum(dtype=np.float64) for f in (np.cos, np.sin)))
    return _direction(moment), min(abs(moment) / total, 1.0)


def spread_of(order: float) -> float:
    """Return the circular standard deviation in degrees."""
    return math.degrees(math.sqrt(2 * math.log(1 / min(order, 1.0)))) / 2 if order else math.inf


def _direction(moment: complex) -> float:
    return float(angles.wrap(np.degrees(np.angle(moment)) / 2))


@kernel
def _binned(degrees: Any, weights: Any, bins: int) -> Any:
    sums = np.zeros(bins)
    for index in range(len(degrees)):
        nearest = math.floor(degrees[index] * np.float32(bins / 180) + np.float32(0.5))
        sums[nearest if 0 <= nearest < bins else nearest % bins] += weights[index]
    return sums


def _are_distinct(peaks: list[Peak]) -> bool:
    return min(peak.share for peak in peaks) >= _LEAST_SHARE and all(
        abs(angles.difference(a.angle, b.angle)) >= _LEAST_DISTANCE * (a.spread + b.spread)
        for a, b in combinations(peaks, 2)
    )


def _add_family(masses: NDArray[Any], moments: NDArray[Any]) -> Any:
    """Fit one family more by expectation–maximisation, from several starts at once.

    Return the families' moments, order × exp(2i angle), their shares, and the mean log-likelihood.
    """
    bins, count = len(masses), len(moments) + 1
    waves = np.exp(2j * np.pi * np.arange(bins) / bins)
    basis = np.stack([waves.real, waves.imag])
    # The new family starts at the highest bin of each sector, and the others start wide again.
    sectors = np.array_split(np.arange(bins), min(_STARTS, bins))
    starts = waves[[sector[masses[sector].argmax()] for sector in sectors]]
    moments = np.column_stack([np.tile(moments, (len(starts), 1)), starts])
    moments = np.exp(1j * np.angle(moments)) * _FIRST_ORDER
    shares = np.full(moments.shape, 0.95 / count)
    likelihood = np.full(len(starts), -np.inf)
    for _ in range(_MOST_ROUNDS):
        order = np.clip(np.abs(moments), 1e-9, _MOST_ORDER)
        turn = np.angle(moments)
        cosines = np.stack([np.cos(turn), np.sin(turn)], axis=-1) @ basis
        cores = _von_mises(cosines, order, shares * (1 - _HALO_SHARE))
        curves = cores + _von_mises(cosines, order * _HALO_ORDER, shares * _HALO_SHARE)
        floor = np.maximum(1 - shares.sum(axis=1, keepdims=True), 1e-9) / bins
        mixture = curves.sum(axis=1) + floor
        ratios = (masses / mixture)[:, None]
        shares = (curves * ratios).sum(axis=2)
        cores *= ratios
        moments = (cores @ basis.T @ [1, 1j]) / (cores.sum(axis=2) + 1e-300)
        before, likelihood = likelihood, np.log(mixture) @ masses
        if np.abs(likelihood - before).max() < _TOLERANCE:
            break
    return moments[likelihood.argmax()], shares[likelihood.argmax()], likelihood.max()


def _von_mises(cosines: NDArray[Any], order: NDArray[Any], area: NDArray[Any]) -> NDArray[Any]:
    concentration = order * (2 - order**2) / (1 - order**2)  # Banerjee's approximation
    curves = np.exp(np.maximum(concentration[..., None] * (cosines - 1), -50))
    return np.asarray(curves * (area / curves.sum(axis=2))[..., None])
