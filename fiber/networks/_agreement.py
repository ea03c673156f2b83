"""Where a picture agrees with its labelled angle: the attention's target, made without masks.

Along a fibre a pixel resembles others some way off; on mould it does not. The region where that
holds is then fitted to the picture's own two textures by a linear discriminant.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ._config import TILE
from ._tiles import Grey, Mask, scaled

CELLS = TILE // 4  # the side of the map
# Pixels. The mould's grain is correlated over the near stretch of a line, so that is left out.
NEAR, FAR = 9, 61
SEED_SIGMA = 3.0  # cells
SEED_LEVEL = 0.35  # of the picture's best agreement
EDGE_SIGMAS = (2.0, 1.5)  # cells; the smoothing in each round of the fit
LEAST_REST = 0.12  # a smaller share of disagreeing cells is a flaw in the ply, not mould
REST_AGREES = 0.33  # the rest is ply too if it agrees this well, relative to the region
# Scores run from -0.5 on typical mould to 0.5 on typical ply.
SCORE_LIMIT = 0.3  # so that a scratch or a glint does not outvote its neighbours
EDGE_ALLOWANCE = 0.04  # the ply's own edge looks unlike fibres
STEEPNESS = 12.0
LEAST_PATCH = 0.1  # of the largest patch
COARSE_SIGMA = 1.5  # pixels; wide fibres show better once the noise is blurred away
# Cells. Anything narrower is a laser line or a scratch that happens to follow the fibres.
NARROWEST = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))


def agreement(tile: Grey, angle: float) -> Grey:
    """Return the (50, 50) probability that a tile shows fibres at `angle`; 0 if that is NaN."""
    seen = _cells(tile != 0) > 0.5
    if math.isnan(angle) or not seen.any():
        return np.zeros((CELLS, CELLS), np.float32)
    along, across = slopes(tile, angle)
    coarse = slopes(np.asarray(cv2.GaussianBlur(tile, (0, 0), COARSE_SIGMA)), angle)
    details = along, across, *coarse, cv2.Laplacian(tile, -1)
    textures = [np.sqrt(_cells(np.abs(part))) for part in details]

    predicted = _along_lines(across, np.ones_like(tile), angle)
    power = _cells(across**2) * _cells(predicted**2)
    correlation = _cells(across * predicted) / np.sqrt(power + 1e-9)
    broad = _smooth(correlation, seen, SEED_SIGMA)
    ply = seen & (broad > SEED_LEVEL * np.quantile(broad[seen], 0.9))
    for sigma in EDGE_SIGMAS:
        rest = seen & ~ply
        if (
            not ply.any()
            or rest.sum() < LEAST_REST * seen.sum()
            or correlation[rest].mean() > REST_AGREES * correlation[ply].mean()
        ):
            return seen.astype(np.float32)
        predicted = _along_lines(across, scaled(ply, (TILE, TILE)), angle)
        explained = _cells(np.abs(across) - np.abs(across - predicted))
        features = np.dstack([*textures, explained, correlation])
        score = _smooth(_discriminant(features, ply, rest), seen, sigma)
        # What a mask hides may be ply, and so makes nothing narrow.
        wide = cv2.morphologyEx(((score > 0) | ~seen).view(np.uint8), cv2.MORPH_OPEN, NARROWEST)
        ply = seen & ~_large_patches(~_large_patches(seen & (wide > 0)))
    is_edge = cv2.morphologyEx(ply.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    return np.where(seen & is_edge, 1 / (1 + np.exp(-STEEPNESS * score)), ply)


def slopes(picture: Grey, angle: float) -> tuple[Grey, Grey]:
    """Return a picture's slopes along fibres at `angle`, and across them."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    dx, dy = (np.asarray(cv2.Scharr(picture, -1, x, 1 - x, scale=1 / 16)) for x in (1, 0))
    return cos * dx - sin * dy, sin * dx + cos * dy


def _cells(values: NDArray[np.generic]) -> Grey:
    return scaled(values, (CELLS, CELLS))


def _smooth(values: NDArray[np.floating], seen: Mask, sigma: float) -> Grey:
    total, count = (
        np.asarray(cv2.GaussianBlur(part.astype(np.float32), (0, 0), sigma), np.float32)
        for part in (values * seen, seen)
    )
    return total / (count + 1e-6)


def _along_lines(values: NDArray[np.floating], weights: Grey, angle: float) -> Grey:
    """Predict each value by the weighted mean of the others on its line at `angle`."""
    side = math.ceil(TILE * math.sqrt(2))
    turn = cv2.getRotationMatrix2D(((TILE - 1) / 2, (TILE - 1) / 2), -angle, 1)
    turn = turn + np.array([0, 0, (side - TILE) / 2])

    def line_sums(layer: NDArray[np.floating]) -> Grey:
        rows = cv2.warpAffine(layer, turn, (side, side))
        far, near = (cv2.boxFilter(rows, -1, (n, 1), normalize=False) for n in (FAR, NEAR))
        return np.subtract(far, near, dtype=np.float32)

    mean = line_sums(values * weights) / (line_sums(weights) + NEAR / 2)
    back = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(mean, turn, (TILE, TILE), flags=back))


def _discriminant(features: NDArray[np.floating], ply: Mask, rest: Mask) -> Grey:
    """Score each cell by Fisher's discriminant between the two regions."""
    inside, outside = features[ply], features[rest]
    gap, middle = inside.mean(0) - outside.mean(0), (inside.mean(0) + outside.mean(0)) / 2
    scatter = np.cov(inside.T, bias=True) + np.cov(outside.T, bias=True)
    direction = np.linalg.solve(scatter + 1e-4 * np.eye(len(gap)), gap)
    score = (features - middle) @ (direction / (direction @ gap + 1e-9))
    return np.clip(score + EDGE_ALLOWANCE, -SCORE_LIMIT, SCORE_LIMIT).astype(np.float32)


def _large_patches(region: Mask) -> Mask:
    _, labels = cv2.connectedComponents(region.view(np.uint8), connectivity=4)
    areas = np.bincount(labels[region], minlength=1)
    return (areas > LEAST_PATCH * areas.max())[np.asarray(labels, np.intp)]
