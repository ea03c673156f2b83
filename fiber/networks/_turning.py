"""Whether a picture's streaks turn, as rings, arcs and fans do.

Each stretch of an arc is a good line to the Hough layer, so a network may trust any tangent.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from ._config import N_ANGLES
from ._tiles import Grey, scaled

CELLS = 20  # along a tile's side
NOISE_SIGMA = 0.7  # pixels
NEAR, FAR = 2, 5  # cells over which directions are averaged
LEAST_COHERENCE = 0.22  # over the far reach; grain without a direction stays below it
# Of the coherence over the near reach. Stitches, cloth and crossing lines lose more on the way.
LEAST_KEPT = 0.92
LEAST_COVER = 0.33  # of the cells; scratches, lasers and wide stitches leave up to 0.3 smooth
SECTOR = 9  # degrees
LEAST_IN_SECTOR = 0.28  # three straight plies put a third there, and an arc of 35° a quarter


def turns(tiles: Sequence[Grey]) -> bool:
    """Tell whether the direction changes smoothly over much of a picture, and none prevails."""
    found = np.concatenate([_smooth_directions(tile) for tile in tiles])
    seen = sum(np.count_nonzero(tile) / tile.size for tile in tiles) * CELLS**2
    if len(found) <= LEAST_COVER * seen:
        return False
    counts = np.bincount(found.astype(int) % N_ANGLES, minlength=N_ANGLES)
    sectors = np.convolve(np.concatenate([counts, counts[:SECTOR]]), np.ones(SECTOR))
    return bool(sectors.max() < LEAST_IN_SECTOR * len(found))


def _smooth_directions(tile: Grey) -> NDArray[np.floating]:
    """Return the angle of each cell that runs the same way as those around it."""
    calm = cv2.GaussianBlur(tile, (0, 0), NOISE_SIGMA)
    dx, dy = (np.asarray(cv2.Scharr(calm, -1, x, 1 - x)) for x in (1, 0))
    xx, yy, xy = (scaled(product, (CELLS, CELLS)) for product in (dx * dx, dy * dy, dx * dy))
    doubled = np.dstack([xx - yy, 2 * xy]) / (xx + yy + np.float32(1e-6))[..., None]
    near, far = (np.asarray(cv2.blur(doubled, (reach, reach))) for reach in (NEAR, FAR))
    kept = LEAST_KEPT * np.asarray(cv2.blur(np.linalg.norm(near, axis=2), (FAR, FAR)))
    cosine, sine = far[np.linalg.norm(far, axis=2) > np.maximum(kept, LEAST_COHERENCE)].T
    return np.asarray(angles.angle_from_theta(np.arctan2(sine, cosine) / 2))
