"""Pictures and volumes of straight fibres whose directions are known."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit, ndtri


def lines(rng, families, cover, *, side=384, length=150, noise=0.05):
    """Draw opaque fibres of contrast 1, about 3 pixels wide, that would `cover` so much if apart.

    A family is an angle, a spread and a share. Return the picture and, for each family, its
    fibres' angles and their lengths in the picture.
    """
    picture, drawn = np.zeros((side, side), np.uint8), []
    margin = length / 2
    for angle, spread, share in families:
        count = max(round(share * cover / 3 * (side + 2 * margin) ** 2 / length), 2)
        degrees = angle + spread * ndtri((np.arange(count) + 0.5) / count)
        along = np.stack([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))], axis=1)
        centres = rng.uniform(-margin, side + margin, (count, 2))
        points = centres[:, None] + np.linspace(-margin, margin, length)[:, None] * along[:, None]
        ends = np.rint(16 * points[:, [0, -1]]).astype(np.int32, order="C")
        cv2.polylines(picture, list(ends), False, 255, 2, cv2.LINE_AA, 4)
        drawn.append((degrees, ((points >= 0) & (points < side)).all(axis=2).sum(axis=1)))
    blurred = cv2.GaussianBlur(picture / 255, (0, 0), 0.7)
    return blurred + noise * rng.normal(size=blurred.shape), drawn


def moments(degrees, lengths):
    """Return the mean and the circular standard deviation of drawn fibres, by length."""
    mean = np.average(np.exp(2j * np.radians(degrees)), weights=lengths)
    return np.degrees([np.angle(mean), np.sqrt(max(-2 * np.log(abs(mean)), 0))]) / 2


def rods(rng, shape, direction, spacing=(1, 1, 1), *, noise=0.0):
    """Return parallel rods of contrast 1 and diameter 5 that fill about a fifth of a volume."""
    across = np.linalg.svd([direction])[2][1:]
    places = (np.moveaxis(np.indices(shape), 0, -1) - np.divide(shape, 2)) * spacing @ across.T
    reach = np.abs(places).max()
    axes = rng.uniform(-reach, reach, (round(reach**2 / 20), 2))
    distance = KDTree(axes).query(places)[0]
    return expit((2.5 - distance) / 0.6) + noise * rng.normal(size=shape)


def short_fibres(rng, count, side=96, length=60):
    """Return a noisy volume of scattered fibres 4 voxels thick, their share and their tensor."""
    directions = rng.normal(size=(count, 1, 3)) * [0.3, 0.6, 1]
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    steps = np.arange(-length / 2, length / 2, 0.5)[:, None]
    points = rng.uniform(-length / 2, side + length / 2, (count, 1, 3)) + steps * directions
    inside = ((points >= 0) & (points < side)).all(axis=2)
    empty = np.ones((side,) * 3, bool)
    empty[tuple(points[inside].astype(int).T)] = False
    solid = ndimage.distance_transform_edt(empty) < 1.8
    volume = ndimage.gaussian_filter(solid * 1.0, 0.8) + 0.1 * rng.normal(size=solid.shape)
    along = np.broadcast_to(directions, points.shape)[inside]
    return volume, solid.mean(), along.T @ along / len(along)


def degrees_between(directions, other):
    """Return the angle between axes; NaN where one is missing."""
    cross = np.linalg.norm(np.cross(directions, other), axis=-1)
    return np.degrees(np.arctan2(cross, np.abs(np.vecdot(directions, other))))
