"""From scores at every whole angle to a direction, its uncertainty and its confidence."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from .._orientation import Orientation, Within, is_within
from .scales import pool

_HARMONICS = 2 * np.pi / 180 * np.arange(91)  # of a profile, in radians a degree
_WIDTHS = np.array([1.0, 2.0, 4.0, 8.0, 14.0])  # degrees, of the filters that look for a peak
_FILTERS = np.exp(-0.5 * np.outer(_WIDTHS, _HARMONICS) ** 2)
# Noise falls with the root of a filter's width, so a power of ½ would pick the filter that fits
# the peak. A lower one leans toward narrow peaks, which long fibres give.
_MATCH = 0.35
_MIN_SIGMAS = 5.2  # the highest of some sixty noisy scores stays under this
_MIN_CONTRAST = 0.15  # the pixel lattice alone can raise a peak by nearly this share
_MAX_NOISE = 0.6  # beside the median; parts that vary more do so by structure
_SHIFT = 0.025  # of a peak's width
_MANY = 32  # what so many parts have in common is other fibres, not noise
_OVERLAP = 1.3  # neighbouring parts share pixels, so they scatter less than their sum errs


def bands(position: NDArray[Any], count: int) -> NDArray[np.float32]:
    """Return (count, N) overlapping weights that share out positions from 0 to 1 among parts."""
    distance = np.abs(position * (count - 1) - np.arange(count)[:, None])
    return np.maximum(1 - distance, 0).astype(np.float32)


def conclude_from_profiles(within: Within, parts: NDArray[Any]) -> Orientation:
    """Return the peak of the sum of (N, 180) energies, each from its own part of the evidence.

    How the parts vary over the angles tells whether the peak could be chance, and how they pull on
    it tells its uncertainty.
    """
    spectra = np.fft.rfft(pool(parts))
    candidates = np.fft.irfft(spectra.sum(axis=0) * _FILTERS)
    floors = _median(candidates)
    allowed = is_within(np.arange(180), within, margin=0.5)
    chosen = int(np.argmax((candidates[:, allowed].max(axis=1) - floors) * _WIDTHS**_MATCH))
    total = candidates[chosen]
    peak = int(np.where(allowed, total, -np.inf).argmax())
    if not total[peak] > 0 or total[peak] < max(total[peak - 1], total[peak - 179]):
        return Orientation.none()
    profile = np.maximum(total / total[peak], 0)
    floor = max(floors[chosen] / total[peak], 1e-6)
    above = np.roll(profile > (1 + floor) / 2, -peak)
    width = int(above.argmin() + above[::-1].argmin())
    away = np.abs(angles.difference(np.arange(180), peak)) > min(width + 1, 45)
    # Few independent values are left under a wide filter; the narrowest gives a lower bound.
    noise = max(
        _scatter(spectra * _FILTERS[chosen]),
        _scatter(spectra * _FILTERS[0]) / math.sqrt(_WIDTHS[chosen]),
    )
    # Few parts and a wide peak leave the noise itself uncertain.
    noise = min(max(noise, 1e-6), _MAX_NOISE) * min(
        max(math.sqrt(1 + width / len(parts)), _OVERLAP), 2
    )
    # The cube root makes an energy nearly normal (Wilson and Hilferty).
    sigmas = 3 * (floor ** (-1 / 3) - 1) / noise
    if sigmas < _MIN_SIGMAS or 1 - floor < _MIN_CONTRAST:
        return Orientation.none(profile)
    angle, error = _refine(spectra * _FILTERS[chosen], peak)
    rival = max(profile[away & allowed].max(initial=0) - floor, 0) / (1 - floor)
    confidence = (1 - floor) * (1 - rival**2) * min(sigmas / (1.5 * _MIN_SIGMAS), 1)
    # Windows, and fibres so long that all parts see them, shift a peak without any scatter.
    uncertainty = min(math.hypot(_OVERLAP * error, _SHIFT * width), width)
    return Orientation(angle, uncertainty, float(confidence), profile)


def _scatter(spectra: NDArray[np.complex128]) -> float:
    """Return the noise of the parts' sum beside its level, by medians, which ignore peaks."""
    parts = np.fft.irfft(spectra)
    whole = parts.sum(axis=0)
    if len(parts) >= _MANY:
        parts -= np.outer(parts.sum(axis=1) / whole.sum(), whole)
    deviations = 1.48 * _median(np.abs(parts - _median(parts)[:, None]))
    return math.sqrt((deviations**2).sum()) / max(float(_median(whole)), 1e-300)


def _median(profiles: NDArray[Any]) -> NDArray[Any]:
    return np.sort(profiles)[..., 90]


def _refine(spectra: NDArray[np.complex128], peak: int) -> tuple[float, float]:
    """Return the top of the parts' summed Fourier series near `peak`, and its standard error."""
    angle = float(peak)
    for _ in range(4):  # Newton's method
        terms = spectra * np.exp(1j * _HARMONICS * angle)
        slopes = -(terms.imag * _HARMONICS).sum(axis=1)
        bends = (terms.real * _HARMONICS**2).sum(axis=1)
        bend = max(bends.sum(), 1e-300)
        angle = min(max(angle + slopes.sum() / bend, peak - 1), peak + 1)
    # How far the top would move without each part: the jackknife, to first order.
    moves = slopes / np.maximum(bend - bends, bend / 4)
    return float(angles.wrap(angle)), math.sqrt((moves**2).sum())
