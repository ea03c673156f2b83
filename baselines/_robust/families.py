"""From the cells to families of fibres: which directions there are, and how far to trust each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from houghkit import angles
from houghkit._support.layers import ONE, ZERO

from .cells import Cells
from .fine_angle import fine_angle
from .network import BINS
from .pyramid import Floats, Pyramid

_LEAST_STRENGTH = 0.15  # of a cell's peak; the weaker ones only cost time
_LEAST_AREA, _LEAST_SHARE = 1.0, 0.02  # of a family: in sure cells, and against the largest
_AMPLE = 3000.0  # cells; the judge has seen few larger families, and more tell it nothing
_BANDWIDTH = 4.0  # degrees by which the histogram is smoothed
_VALLEY = 0.5  # two modes are one family unless it falls to this share of the lower between them
_TUKEY = 7.0  # median deviations at which a cell ceases to pull on its family's mean
_LINE = 0.03  # the probability of a laser line or a gap at which a cell's weight falls by e
_SURE_YARN = 0.9  # the strength from which a family of cloth needs no look at the spectrum
_MEDIAN_SAMPLES = 2048
_DEGREES = np.arange(180)
_DOUBLED = np.exp(2j * np.pi * np.arange(BINS) / BINS)
_SMOOTHING = np.exp(-0.5 * (angles.difference(_DEGREES[:, None], _DEGREES) / _BANDWIDTH) ** 2)


@dataclass(frozen=True, eq=False)
class Cluster:
    """The peaks of the cells that belong to one mode of the histogram."""

    places: NDArray[np.intp]  # in the flattened (2, rows, columns)
    angle: Floats
    weight: Floats
    area: float
    mode: int


class Measurement(NamedTuple):
    """A family's angle by its cells, by the strips and by the Hough layer, and the evidence."""

    angles: tuple[float, float, float]
    units: tuple[float, float, float]  # degrees, in which the judge gives each one's error
    evidence: NDArray[np.float64]


class Judgement(NamedTuple):
    """What the fitted judge makes of a `Measurement`."""

    angle: float
    uncertainty: float
    exists: float  # the probability that there is such a family,
    is_right: float  # and that `angle` is within 5° of it


def find_clusters(cells: Cells, counts: Floats) -> tuple[list[Cluster], NDArray[np.float64]]:
    """Return the clusters, strongest first, and the histogram of the cells that count."""
    places = np.flatnonzero((cells.strength > _LEAST_STRENGTH) & (counts > 0))
    angle = cells.angle.take(places)
    weight = cells.strength.take(places) ** 2 * counts.take(places, mode="wrap")
    degree = (angle + 0.5).astype(np.intp) % 180
    raw = np.bincount(degree, weight, 180)
    histogram = _SMOOTHING @ raw
    least = max(_LEAST_AREA, _LEAST_SHARE * histogram.max())
    clusters = []
    for mode, basin in _basins(histogram, least):
        own = basin[degree]
        clusters.append(Cluster(places[own], angle[own], weight[own], raw[basin].sum(), mode))
    if len(clusters) > 1:
        # Families that lie over each other have the same area; there the contrast decides.
        contrast = cells.hough.reshape(-1, BINS).mean(axis=0) + 2 * ONE
        clusters.sort(key=lambda c: -c.area * contrast[round(c.mode * BINS / 180) % BINS] ** 0.5)
    return clusters, histogram


def _basins(
    histogram: NDArray[np.float64], least: float
) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Yield each prominent mode and the degrees that belong to it, by a watershed on the circle."""
    start = int(histogram.argmin())
    values = histogram[_DEGREES + start - 180]
    is_top = (
        (values > values[_DEGREES - 1]) & (values >= values[_DEGREES - 179]) & (values >= least)
    )
    tops: list[int] = []
    cuts = [0]
    for top in np.flatnonzero(is_top).tolist():
        if tops:
            valley = tops[-1] + int(values[tops[-1] : top].argmin())
            if values[valley] > _VALLEY * min(values[top], values[tops[-1]]):
                tops[-1] = max(top, tops[-1], key=values.__getitem__)
                continue
            cuts.append(valley)
        tops.append(top)
    turned = (_DEGREES - start) % 180
    for top, low, high in zip(tops, cuts, [*cuts[1:], 180], strict=False):
        yield (top + start) % 180, (turned >= low) & (turned < high)


def measure(
    pyramid: Pyramid, cells: Cells, counts: Floats, cluster: Cluster, total: float
) -> Measurement:
    """Measure a cluster, of which all together have the area `total`."""
    places = cluster.places % counts.size
    weight, off = cluster.weight, angles.difference(cluster.angle, cluster.mode)
    weight = weight * np.exp(cells.line.take(places) / -_LINE)
    step = 1 + len(off) // _MEDIAN_SAMPLES
    quartiles = np.quantile(
        off[::step], (0.25, 0.5, 0.75), weights=weight[::step], method="inverted_cdf"
    )
    deviation = float(quartiles[2] - quartiles[0]) / 2
    # Tukey's biweight, so that a wrong patch does not pull.
    distance = (off - float(quartiles[1])) / (_TUKEY * deviation + 0.5)
    weight = weight * np.maximum(1 - distance**2, 0) ** 2
    doubled = np.radians(2 * off)
    cosine, sine = float(weight @ np.cos(doubled)), float(weight @ np.sin(doubled))
    mean = cluster.mode + math.degrees(math.atan2(sine, cosine)) / 2
    order = math.hypot(cosine, sine) / weight.sum()

    chosen = np.zeros(counts.shape, np.float32)
    np.maximum.at(chosen.reshape(-1), places, np.sqrt(weight, dtype=np.float32) + 1e-20)
    is_cloth = bool(np.average(cells.cloth.take(places), weights=cluster.weight) > 0.5)
    share, strength = cluster.weight / cluster.weight.sum(), cells.strength.take(cluster.places)
    is_sure = bool(share @ strength > _SURE_YARN)
    fine = fine_angle(pyramid, mean, chosen / chosen.max(), cells.cell, is_cloth, is_sure)

    rows, columns = np.divmod(places, counts.shape[1])
    height = cells.probability[rows, columns, round(mean * BINS / 180) % BINS]
    # Yarns mostly cross at right angles, which tells them from a twill's diagonal.
    ring = cells.probability[rows[::step], columns[::step]].mean(axis=0)
    crossing = np.minimum(ring, np.roll(ring, BINS // 2))
    crosses = crossing[round(mean * BINS / 180) % BINS], crossing.max()
    # The map leans toward the axes where fibres scatter widely; their spectrum's mean does not.
    windows = cells.hough[rows[::step] // 2, columns[::step] // 2].astype(np.float32)
    power = np.square(np.square(windows / ONE + ZERO)).mean(axis=0).reshape(-1, BINS).sum(axis=0)
    resultant = complex(power @ _DOUBLED / power.sum())
    spectral = math.degrees(math.atan2(resultant.imag, resultant.real)) / 2

    gaps = np.abs(angles.difference([fine.angle, spectral], mean)).clip(0.1, 10)
    sizes = min(cluster.area, _AMPLE), cluster.area / counts.sum(), cluster.area / total, cells.cell
    doubts = 1.01 - np.array([share @ strength, strength.max(), share @ height])
    scatter = deviation + 0.1, 1.0001 - order, abs(resultant) + 0.01, *pyramid.roughness()
    strips = fine.error, fine.sigmas + 1, max(fine.peak, 0) + 1, fine.baseline + 0.01
    logarithms = np.log(np.maximum([*gaps, *sizes, *doubts, *scatter, *strips], 1e-9))
    kinds = [share @ k.take(places) for k in (cells.cloth, cells.printed, cells.line, cells.shaken)]
    evidence = np.concatenate([logarithms, kinds, crosses, [fine.coherence]])
    return Measurement((mean, fine.angle, spectral), (1.0, fine.error, 1.0), evidence)


def judge(weights: Mapping[str, Floats], found: Measurement) -> Judgement:
    """Let the fitted perceptron choose the best of the angles, and say how far to trust it."""
    hidden = np.tanh(weights["judge.0.weight"] @ found.evidence + weights["judge.0.bias"])
    out = weights["judge.2.weight"] @ hidden + weights["judge.2.bias"]
    odds, (errors, usual) = out[1:4], np.exp(out[4:]).reshape(2, 3) * found.units
    errors[1] = max(errors[1], found.units[1])  # never finer than the strips themselves claim
    best = int(usual.argmin())
    angle = float(angles.wrap(found.angles[best]))
    return Judgement(angle, float(errors[best]), _sigmoid(out[0]), _sigmoid(odds[best]))


def _sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
