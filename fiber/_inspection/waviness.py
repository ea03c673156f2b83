"""How far, where and with what wavelength a grid of local angles leaves its mean."""

import math
from dataclasses import dataclass

import numpy as np

from houghkit import angles

from .._camera.lens import Points

Doubles = Points

MIN_COVERAGE = 0.1  # a sliver says nothing of a ply's waviness
# Windows farther than this from the median are another ply, and no part of a wave.
MAX_AMPLITUDE = 30.0
# A wave is reported if it explains this share of the variance, and is larger than the noise.
MIN_EXPLAINED = 0.5
MIN_AMPLITUDE = 0.3
MIN_WINDOWS = 36  # They overlap, and a wave would fit the noise of fewer.
MIN_CYCLES = 0.6  # across the ply; with fewer it is a bend, whose length cannot be told


@dataclass(frozen=True)
class Waviness:
    """A summary of an `AngleMap`, in degrees and in `unit`. NaN where there is none.

    Attributes
    ----------
    mean : float
        The ply's mean direction, in [0, 180).
    spread : float
        The root mean square of the windows' deviations from it.
    largest : float
        The largest deviation, with its sign, found at `x`, `y`.
    amplitude, wavelength : float
        Of the sine wave that fits best; NaN unless it explains half of the variance.
    coverage : float
        The share of the picture that shows fibres. Under a tenth, the rest is NaN.
    unit : str
        Of `x`, `y` and `wavelength`: "px" in the picture, or with a camera file "mm" on the table.
    """

    mean: float = math.nan
    spread: float = math.nan
    largest: float = math.nan
    x: float = math.nan
    y: float = math.nan
    amplitude: float = math.nan
    wavelength: float = math.nan
    coverage: float = 0.0
    unit: str = "px"


def measure_waviness(angle: Doubles, centers: Points, step: float, coverage: float) -> Waviness:
    """Summarize a grid of angles, NaN off the ply, whose windows lie `step` apart."""
    on_ply = np.isfinite(angle)
    if not on_ply.any() or coverage < MIN_COVERAGE:
        return Waviness(coverage=coverage)
    in_wave = np.abs(angles.difference(angle, angles.median(angle[on_ply]))) <= MAX_AMPLITUDE
    in_wave = in_wave if in_wave.any() else on_ply
    mean = angles.mean(angle[in_wave])
    deviation = np.where(on_ply, angles.difference(angle, np.nan_to_num(mean)), 0)
    worst = np.unravel_index(np.argmax(np.abs(deviation) + on_ply), angle.shape)
    amplitude, period = _fit_wave(deviation * in_wave, in_wave.astype(np.float64))
    spread = math.sqrt(np.mean(deviation[on_ply] ** 2))
    x, y = centers[worst].tolist()
    return Waviness(mean, spread, float(deviation[worst]), x, y, amplitude, period * step, coverage)


def _fit_wave(values: Doubles, weights: Doubles) -> tuple[float, float]:
    """The amplitude and the period in cells of the plane wave that fits `values` best."""
    if weights.sum() < MIN_WINDOWS:
        return math.nan, math.nan
    weights = weights / weights.sum()
    values = values - np.sum(values * weights)
    shape = 2 * np.array(values.shape)
    spectrum = np.abs(np.fft.fft2(values * weights, tuple(shape)))
    frequency = (np.unravel_index(spectrum.argmax(), spectrum.shape) / shape + 0.5) % 1 - 0.5
    # The spectrum's peak is biased where the ply holds few waves; least squares is not.
    for reach in 1.5, 0.15:
        down, right = frequency[:, None] + np.outer(reach / shape, np.linspace(-1, 1, 21))
        explained, amplitude = _least_squares(values, weights, down, right)
        best = np.unravel_index(explained.argmax(), explained.shape)
        frequency = np.array([down[best[0]], right[best[1]]])
    cycles = np.ptp(np.argwhere(weights) @ frequency)
    is_clear = explained[best] >= MIN_EXPLAINED * np.sum(weights * values**2)
    if not (is_clear and amplitude[best] >= MIN_AMPLITUDE and cycles >= MIN_CYCLES):
        return math.nan, math.nan
    return float(amplitude[best]), 1 / math.hypot(*frequency)


def _least_squares(
    values: Doubles, weights: Doubles, down: Doubles, right: Doubles
) -> tuple[Doubles, Doubles]:
    """Fit a wave at each pair of frequencies; return the variance explained and the amplitude."""
    rows = np.exp(2j * np.pi * np.outer(down, np.arange(values.shape[0])))
    columns = np.exp(2j * np.pi * np.outer(np.arange(values.shape[1]), right))
    match, mean = rows @ (weights * values) @ columns, rows @ weights @ columns
    # The normal equations of the complex wave z, with its variance and pseudo-variance.
    variance, skew = 1 - np.abs(mean) ** 2, rows**2 @ weights @ columns**2 - mean**2
    determinant = variance**2 - np.abs(skew) ** 2 + 1e-9
    coefficient = 2 * (variance * match - skew * match.conj()) / determinant
    return (coefficient * match.conj()).real, np.abs(coefficient)
