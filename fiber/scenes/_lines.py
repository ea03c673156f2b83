"""Long lines that are not fibres: gaps in the ply, and what a laser projector draws on it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._canvas import Canvas, Layer, bell, blend, log_uniform, soft_step

# The fibre paper's anomalies: degrees off the fibres, and pixels.
MAX_TILT = 10.0
GAP_WIDTHS = (2.0, 10.0)
OUTLINE_SHARE = 0.3
RED = (1.0, 0.14, 0.1)
GREEN = (0.16, 1.0, 0.24)


@dataclass(frozen=True)
class Laser:
    """Projected light in grey levels, and how strongly it excites red, green and blue."""

    glow: Layer
    color: tuple[float, float, float]


def add_lines(
    rng: Generator, canvas: Canvas, ply: Layer, mask: NDArray[np.bool_], angle: float
) -> tuple[Layer, Laser | None]:
    """Cross the ply with one to four gaps and laser lines; at times add a projected outline."""
    beams = []
    inside = np.flatnonzero(mask)
    for _ in range(rng.choice([1, 1, 2, 2, 3, 4])):
        row, column = divmod(int(rng.choice(inside)), canvas.shape[1])
        through = float(canvas.x[0, column]) + rng.random(), float(canvas.y[row, 0]) + rng.random()
        distance = np.abs(canvas.across(angle + rng.uniform(-MAX_TILT, MAX_TILT), through))
        if rng.random() < 0.5:
            beams.append(distance)
        else:
            # A gap shows a bright backing, a mould as bright as the ply, or a shadow.
            floor = float(ply.mean()) * log_uniform(rng, 0.25, 3.0)
            ply = blend(ply, floor, soft_step(rng.uniform(*GAP_WIDTHS) / 2 - distance, 0.7))
    if rng.random() < OUTLINE_SHARE:
        beams.append(_outline(rng, canvas))
    return ply, project(rng, canvas, np.minimum.reduce(beams)) if beams else None


def project(rng: Generator, canvas: Canvas, distance: Layer) -> Laser:
    """Return a red or green beam, with bloom and speckle, where `distance` is zero."""
    core = bell(distance, log_uniform(rng, 0.6, 2.0))
    core *= np.maximum(1 + rng.uniform(0, 0.3) * canvas.noise(rng, 0.8), 0)
    bloom = rng.uniform(0.03, 0.25) / (1 + (distance / log_uniform(rng, 2.5, 10)) ** 2)
    return Laser(log_uniform(rng, 60, 400) * (core + bloom), RED if rng.random() < 0.5 else GREEN)


def _outline(rng: Generator, canvas: Canvas) -> Layer:
    """Return the distance to a convex outline of three to five sides, at any angle."""
    middle = canvas.point(rng, 0.7)
    sides = int(rng.integers(3, 6))
    heading, skew = rng.uniform(0, 360), rng.choice([0.0, 20.0])
    depth = np.full(canvas.shape, math.inf, np.float32)
    for side in range(sides):
        outward = canvas.along(heading + 360 * side / sides + skew * rng.uniform(-1, 1), middle)
        depth = np.minimum(depth, rng.uniform(0.2, 0.55) * canvas.side - outward)
    return np.abs(depth)
