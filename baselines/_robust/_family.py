"""One direction, followed through the levels: how well it is attested, and its fine angle."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from ._ladder import climb
from ._pyramid import Level
from ._strips import Strips, cut_strips
from ._survey import Cluster, Survey

# Bare mould with scratches reaches this coherent area: so many tiles, and one in so many pixels.
_CHANCE_TILES = 1.2
_PIXELS_A_CHANCE_TILE = 64_000
_CHANCE_SIGMAS = 1.5
_REGION = 0.35  # the ply is where the coherence is above this share of what is typical of it
_REMAINS_POWER, _NOISELESS = 200, 0.185
_STEPS_POWER, _STEPS_SKEW = 600, 0.3
_SMALL_PICTURE = 200 * 200
_IDLE = 0.07  # a level is skipped where its support is under this share of the best one's
_OVERLAP = 1.1  # levels and rungs share their noise, which widens the error by this much
_LEAST_ERROR = 0.003  # degrees that interpolation and rounding leave
_CELL_BIAS, _LONE_CELL_BIAS = 0.1, 0.5  # degrees by which many cells, or a few faint ones, mislead
_CELL_NOISE, _FANNING = 0.3, 0.3  # the cells' spread on straight fibres; what the rest adds


@dataclass(frozen=True)
class Family:
    """A direction that the survey found, and the strips along it by level."""

    levels: list[Level]
    cluster: Cluster
    steep: bool
    slope: float
    strips: dict[int, Strips]
    support: NDArray[np.float64]  # the survey's, by level
    presence: float  # above 1, more than chance, a line or an edge can give

    @property
    def area(self) -> float:
        """Its coherent area, in the tiles of all levels."""
        return sum(strips.area for strips in self.strips.values())

    @property
    def power(self) -> float:
        """How strong its streaks are in the level that shows them best."""
        return max(strips.power for strips in self.strips.values())

    @property
    def breadth(self) -> float:
        """Its coherent area, counting many short streaks above a few long ones."""
        return sum(strips.breadth + strips.sigmas / 10 for strips in self.strips.values())

    def cut(self, level: int) -> Strips:
        """Return a level's strips, even where the survey saw nothing."""
        return self.strips.get(level) or cut_strips(
            self.levels[level], self.steep, self.slope, True
        )

    def measure(self) -> tuple[float, float]:
        """Return the angle and one sigma of it, in degrees."""
        _, mean, spread, cells = self.cluster
        least = max(strips.sigmas for strips in self.strips.values()) / 5
        usable = (s for s in self.strips.values() if s.sigmas > least or s.area > 0.3)
        is_curved = self.cluster.is_curved
        drifts = [] if is_curved else [drift for drift in map(climb, usable) if drift]
        if not drifts:
            scatter = 1.5 * max(spread, 0.5) / math.sqrt(cells + 1)
            return float(angles.wrap(mean)), math.hypot(
                _CELL_BIAS if is_curved else _LONE_CELL_BIAS, scatter
            )
        slopes, variances = np.array(drifts).T
        weights = 1 / variances
        slope = float(weights @ slopes / weights.sum())
        discord = max(weights @ (slopes - slope) ** 2 - (len(drifts) - 1), 0)
        sigma = _OVERLAP * math.sqrt((1 + discord / 4) / weights.sum()) / (1 + slope**2)
        tilt = math.degrees(math.atan(slope))
        angle = float(angles.wrap(90 + tilt if self.steep else -tilt))
        # Where fibres fan out, the answer depends on which part of the picture is weighted most.
        fanning = _FANNING * max(spread - _CELL_NOISE, 0) * min(cells / 100, 1)
        return angle, math.hypot(_LEAST_ERROR, math.degrees(sigma), fanning)

    def region(self) -> NDArray[np.bool_]:
        """Return the cells in which the streaks carry on."""
        level = max(self.strips, key=lambda level: self.strips[level].area * 2**level)
        strips = self.strips[level]
        if strips.share < 1:
            strips = cut_strips(self.levels[level], self.steep, self.slope, False)
        coherence: NDArray[Any] = cv2.GaussianBlur(strips.coherence_map(), (3, 3), 0)
        positive = np.maximum(coherence, 0)
        typical = np.vdot(positive, positive) / max(positive.sum(), 1e-9)
        found: NDArray[np.bool_] = coherence > _REGION * typical
        return found if self.steep else found.T


def _is_shading(strips: Strips) -> bool:
    """Say if the streaks are what JPEG makes of shading.

    Those are steps that all rise the same way, or the feeble yet noiseless remains of them.
    """
    if strips.power < _REMAINS_POWER and strips.broadband() > _NOISELESS:
        return True
    return strips.power < _STEPS_POWER and abs(strips.skew()) > _STEPS_SKEW


def follow(levels: list[Level], cells: Survey, cluster: Cluster, sampled: bool) -> Family:
    """Cut the levels into strips along a cluster's direction; of large ones a sample, if asked."""
    steep = 45 <= cluster.angle % 180 < 135
    slope = math.tan(math.radians(cluster.angle - 90 if steep else -cluster.angle))
    support = np.maximum(cells.profiles[:, round(cluster.angle) % 180], 0)
    least = _IDLE * support.max()
    strips = {
        i: cut_strips(level, steep, slope, sampled)
        for i, level in enumerate(levels)
        if support[i] >= least
    }
    area = sum(
        s.area / (_CHANCE_TILES + levels[i].pixels / _PIXELS_A_CHANCE_TILE)
        for i, s in strips.items()
    )
    sigmas = math.hypot(*(max(s.sigmas, 0) for s in strips.values()))
    agreement = min((cluster.cells + 0.3) / 2, 1) * cluster.straightness
    # A large picture gives chance more tries, and a true ply far more evidence.
    tries = max(levels[0].pixels / _SMALL_PICTURE, 1) ** 0.4
    presence = (area + 0.1) * agreement * sigmas / _CHANCE_SIGMAS / tries
    if presence > 1 and _is_shading(max(strips.values(), key=lambda s: s.power)):
        presence, support = 0.0, np.zeros_like(support)
    return Family(levels, cluster, steep, slope, strips, support, presence)
