"""The fine angle: how far the streaks drift sideways over ever longer distances.

Each pass compares strips 2 and 3 apart, and then joins them in pairs along the slope known so far.
Long straight fibres allow many passes and give a precise slope; short or wavy ones stop early.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .pyramid import Floats
from .strips import Strips, join

_GROUP = 8  # lines that count as one observation of the drift: a lane of the strips
_LEAST_SIGMAS = 2.0  # of a pass's correlation
_FADED = 0.15  # a pass's correlation, against the one before, under which the passes end
_OUTLIER = 2.0  # sigmas at which a group's weight is halved
_PRIOR_GROUPS = 4  # how many groups the model's variance is worth beside their scatter
# The filters distort streaks that are few, or coarse for their level: near this frequency.
_FILTER_BIAS, _OFF_BAND = 0.12, 0.5
_FEW_GROUPS = 6.5  # so few may agree by chance, and their variance is doubled
_LEFT, _RIGHT, _LEVEL, _SQUARES, _SIZES = range(5)


class Drift(NamedTuple):
    """A level's slope."""

    slope: float
    variance: float
    baseline: int  # the length of the longest strips that were still alike


def fit_drift(strips: Strips) -> Drift | None:
    """Refine the strips' slope; None if not even the first pass holds."""
    pairs, slope, length = strips.pairs, strips.slope, strips.length
    _, sections, count, lines = pairs.shape
    moments = np.empty((2, 5, sections * lines // _GROUP))
    pulls = np.zeros(moments.shape[2])  # each group's pull on the slope, times `weight`
    weight = first = before = groups = leverage = power = 0.0
    while count > 2:
        _sum_moments(pairs, moments)
        total, sigmas, frequency, precision = _correlation(moments)
        power = total / (2 * count - 5) / length**2
        first = first or power
        if sigmas < _LEAST_SIGMAS or power < _FADED * before:
            break
        drift, precision, used = _fit(moments, length, frequency, precision, pulls)
        if not 0 < precision < math.inf:  # the squares of all but weightless lines underflow
            break
        weight += precision
        longest, leverage = length, (frequency**2 - _OFF_BAND**2) ** 2 * length
        turn = drift * precision / weight
        slope, before, groups = slope + turn, power, max(groups, used)
        count = (count + 1) // 2
        if count > 2:
            pairs, length = join(pairs, turn * length), 2 * length
    if not weight:
        return None
    scatter = float(pulls @ pulls) / weight**2 * groups / max(groups - 1, 0.5)
    variance = (groups * scatter + _PRIOR_GROUPS / weight) / (groups + _PRIOR_GROUPS)
    variance *= 2 - min(power / first, 1)  # streaks that die away are not quite parallel
    variance *= 1 + (_FEW_GROUPS / groups) ** 2
    return Drift(slope, variance + (_FILTER_BIAS / (leverage * strips.width)) ** 2, longest)


@kernel(fastmath=True)
def _sum_moments(pairs: Floats, moments: NDArray[np.float64]) -> None:
    """For lags 2 and 3 and each group of lines, sum the products of a strip a and a later one b.

    In order: a·b with b one line to the left, to the right, and in line; then a²·b² and |a·b|.
    """
    _, sections, strips, lines = pairs.shape
    groups = lines // _GROUP
    totals = np.empty((5, lines), np.float32)
    left, right, level, squares, sizes = totals[0], totals[1], totals[2], totals[3], totals[4]
    for section in range(sections):
        for lag in range(2, 4):
            totals[:] = 0
            for j in range(strips - lag):
                a, next_a = pairs[0, section, j], pairs[1, section, j]
                b, next_b = pairs[0, section, j + lag], pairs[1, section, j + lag]
                for u in range(lines):
                    left[u] += next_a[u] * b[u]
                    right[u] += a[u] * next_b[u]
                for u in range(lines):
                    product = a[u] * b[u]
                    level[u] += product
                    squares[u] += product * product
                    sizes[u] += abs(product)
            for plane in range(5):
                for group in range(groups):
                    total = 0.0
                    for u in range(_GROUP * group, _GROUP * group + _GROUP):
                        total += totals[plane, u]
                    moments[lag - 2, plane, section * groups + group] = total


@kernel
def _correlation(moments: NDArray[np.float64]) -> tuple[float, float, float, float]:
    """Return a pass's summed products and their sigmas; the streaks' frequency in radians a line;
    and the precision of their phase, were they a normal process."""
    level = sides = sizes = squares = 0.0
    for lag in range(2):
        for g in range(moments.shape[2]):
            level += moments[lag, _LEVEL, g]
            sides += (moments[lag, _LEFT, g] + moments[lag, _RIGHT, g]) / 2
            sizes += moments[lag, _SIZES, g]
            squares += moments[lag, _SQUARES, g]
    if level <= 0:
        return 0.0, 0.0, 0.0, 0.0
    # The correlation across lines is a cosine, whose frequency follows from three samples.
    frequency = math.acos(min(max(sides / level, -0.8), 0.85))
    # For normal a and b with correlation ρ, mean(ab) / mean|ab| = πρ/2 / (√(1 − ρ²) + ρ asin ρ).
    # Unlike the plain coefficient, that ratio is not diluted where only one strip is on the ply.
    agreement, rho, step = min(level / sizes, 0.999), 0.5, 0.25
    for _ in range(14):
        short = rho * math.pi / 2 < agreement * (math.sqrt(1 - rho * rho) + rho * math.asin(rho))
        rho, step = rho + step if short else rho - step, step / 2
    samples = 2.4 * sizes * sizes / squares * frequency / math.pi
    # Neighbouring lines are alike, which triples the variance of a sum.
    return level, level / math.sqrt(3 * squares), frequency, samples * rho * rho / (1 - rho * rho)


@kernel
def _fit(
    moments: NDArray[np.float64],
    length: int,
    frequency: float,
    precision: float,
    total_pulls: NDArray[np.float64],
) -> tuple[float, float, float]:
    """Fit a pass's slope to its groups of lines, giving little weight to those that disagree.

    Returns the slope, its precision and how many groups took part, and adds to `total_pulls`.
    """
    groups = moments.shape[2]
    pulls, stiffness, sizes = np.zeros(groups), np.zeros(groups), np.zeros(groups)
    total_size = total_stiffness = plain_size = square_size = 0.0
    for g in range(groups):
        for lag in range(2):
            reach = (lag + 2) * length * frequency  # the shift in phase for a slope of 1
            quadrature = (moments[lag, _RIGHT, g] - moments[lag, _LEFT, g]) / 2
            pulls[g] += quadrature / math.sin(frequency) * reach
            stiffness[g] += moments[lag, _LEVEL, g] * reach * reach
            sizes[g] += moments[lag, _SIZES, g] * reach * reach
            plain_size += moments[lag, _SIZES, g]
        total_size += sizes[g]
        square_size += sizes[g] * sizes[g]
        total_stiffness += stiffness[g]
    if total_stiffness <= 0:
        return 0.0, 0.0, 0.0
    reach = math.sqrt(total_size / plain_size)
    used = total_size * total_size / square_size
    model = 1 / (precision * reach * reach)

    slope, variance = 0.0, 2 * model
    misses = np.empty(groups)
    for _ in range(5):  # reweighted least squares, with Cauchy's weights
        pull = total = firmness = scatter = 0.0
        for g in range(groups):
            miss = pulls[g] - slope * stiffness[g]
            usual = variance * total_stiffness * total_stiffness * (sizes[g] / total_size + 1e-12)
            weight = 1 / (1 + miss * miss / (_OUTLIER * _OUTLIER * usual))
            misses[g] = weight * miss
            pull += misses[g]
            total += weight * stiffness[g]
            firmness += weight * (2 * weight - 1) * stiffness[g]
        if total <= 0:
            return 0.0, 0.0, 0.0
        slope += pull / total
        firmness = max(firmness, total / 2)
        for g in range(groups):
            misses[g] -= pull * stiffness[g] / total_stiffness
            scatter += misses[g] * misses[g]
        variance = (used * scatter / total / total + _PRIOR_GROUPS * model) / (used + _PRIOR_GROUPS)
    variance = (used * scatter / firmness / firmness + _PRIOR_GROUPS * model) / (
        used + _PRIOR_GROUPS
    )
    for g in range(groups):
        total_pulls[g] += misses[g] / firmness / variance
    return math.atan(slope * reach) / reach, 1 / variance, used
