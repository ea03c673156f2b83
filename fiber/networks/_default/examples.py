"""Training examples: a collage's bands, and what each of its cells should be found to show."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from baselines.fitting import (
    BINS,
    CELL,
    CLOTH,
    LABEL_SIGMA,
    LINE,
    ORIENTED,
    OUTPUTS,
    PRINT,
    SHAKEN,
    Pyramid,
    hough_features,
)
from houghkit import angles

from ...scenes._canvas import Canvas, Layer, bell
from ...scenes._collage.compose import Collage, make_collage, make_drill
from ...scenes._collage.surface import Surface
from ...scenes._mold import ply_depth

MASKED_SHARE = 0.1


class Example(NamedTuple):
    """`labels` are (rows, columns, OUTPUTS) shares of 255."""

    bands: list[NDArray[np.int8]]
    hough: list[NDArray[np.int16]]
    labels: NDArray[np.uint8]
    knows_lines: bool


def make_example(seed: int, index: int, side: int, drills: float = 0.0) -> Example:
    """Return one example, the same for the same arguments; a drill with the chance `drills`."""
    rng = np.random.default_rng([seed, index, side])
    collage = (make_drill if drills and rng.random() < drills else make_collage)(rng, side)
    # Most pictures end within a window, and the kernels fill the rest with zeros.
    height, width = np.minimum(side * rng.uniform(0.65, 1.3, 2), side).astype(int).tolist()
    mask = draw_mask(rng, (height, width))
    pyramid = Pyramid(collage.picture[:height, :width].astype(np.float32), mask)
    labels = (
        cell_truth(collage) * _filled(pyramid.cover(CELL.bit_length() - 1), side // CELL)[..., None]
    )
    bands = [_filled(pyramid.band(level), side >> level) for level in range(len(pyramid))]
    return Example(
        bands,
        [hough_features(band) for band in bands],
        np.rint(255 * labels.clip(0, 1)).astype(np.uint8),
        collage.lines is not None,
    )


def draw_mask(rng: np.random.Generator, shape: tuple[int, int]) -> NDArray[np.bool_] | None:
    """Return, for some pictures, a region that counts."""
    if rng.random() >= MASKED_SHARE:
        return None
    return ply_depth(rng, Canvas(shape), rng.uniform(0.3, 0.9)) >= 0


def cell_truth(collage: Collage) -> NDArray[np.float32]:
    """Return (rows, columns, OUTPUTS): the map that a perfect network would give."""
    truth = np.zeros((*_grid(collage), OUTPUTS), np.float32)
    for surface, share, families in cell_parts(collage):
        for local in families:
            off = angles.difference(local[..., None], np.arange(BINS, dtype="f4") * (180 / BINS))
            truth[..., :BINS] += share[..., None] * bell(off, LABEL_SIGMA)
        truth[..., ORIENTED] += share * bool(families)
        truth[..., CLOTH] += share * (len(families) > 1)
        truth[..., PRINT] += share * surface.is_print
    truth[..., SHAKEN] = collage.shaken
    if collage.lines is not None:
        truth[..., LINE] = 1.5 * _shrunk(collage.lines, collage)
    return truth


def cell_parts(collage: Collage) -> Iterator[tuple[Surface, Layer, list[Layer]]]:
    """Yield each surface, its clear share of each cell, and each of its families' angles there."""
    for surface, cover in collage.parts:
        families = []
        for family in surface.families:
            doubled = np.radians(2 * family)
            sine, cosine = (_shrunk(part(doubled), collage) for part in (np.sin, np.cos))
            families.append(np.degrees(np.arctan2(sine, cosine)) / 2)
        shares = [_shrunk(plane, collage) for plane in (cover, surface.clarity, collage.visible)]
        yield surface, np.prod(shares, axis=0), families


def _grid(collage: Collage) -> list[int]:
    return [-(-side // CELL) for side in collage.picture.shape]


def _shrunk(field: Layer | float, collage: Collage) -> NDArray[Any]:
    size = _grid(collage)[::-1]
    return np.asarray(
        cv2.resize(np.atleast_2d(field).astype(np.float32), size, interpolation=cv2.INTER_AREA)
    )


def _filled(plane: NDArray[Any], side: int) -> NDArray[Any]:
    return np.pad(plane, [(0, side - length) for length in plane.shape])
