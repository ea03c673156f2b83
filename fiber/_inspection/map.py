"""The local angle across a ply, and how wavy it is."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

import baselines
from houghkit import Picture
from houghkit._support.files import written_whole
from houghkit._support.inputs import StrPath
from houghkit._support.roi import check_roi
from houghkit._support.rows import Column, write_rows

from .._camera.calibration import Calibration
from .._camera.lens import Points
from .._camera.view import Shot, check_camera
from .waviness import Doubles, Waviness, measure_waviness

# Wide enough for a fifth of a degree, and narrow enough to follow a wave of 300 pixels.
DEFAULT_WINDOW = 108
MAX_WINDOWS = 250_000
LARGE_PICTURE = 2_000_000  # Above it windows overlap by a half, not by two thirds.
MIN_SIDE, SMALL_WINDOW = 16, 32
LEAST_ORDER = 0.8  # of the directions in a window; less, and it lies on two plies
COLUMNS = (
    Column("x", 1, 7),
    Column("y", 1, 7),
    Column("angle", 2, 6, axial=True),
    Column("confidence", 2),
)


@dataclass(frozen=True, eq=False)
class AngleMap:
    """Local angles in a grid of windows. Each array has the grid's shape.

    Attributes
    ----------
    x, y : array
        The windows' centres in the picture's pixels, y down; with a camera file, in the table's
        millimetres. `waviness.unit` says which.
    angle : array
        The part's fibre angle in degrees, in [0, 180); NaN off the ply.
    confidence : array
        From 0 to 1; 0 off the ply.
    window, step : int
        The windows' side and spacing in pixels.
    waviness : Waviness
    strokes : (rows, columns, 2, 2) array
        The ends, as x and y in pixels, of a short line along the fibres in each window.
    """

    x: Doubles = field(repr=False)
    y: Doubles = field(repr=False)
    angle: Doubles = field(repr=False)
    confidence: Doubles = field(repr=False)
    window: int
    step: int
    waviness: Waviness
    strokes: Points = field(repr=False)

    @property
    def coverage(self) -> float:
        """The share of the picture, or of its mask or region, that shows fibres."""
        return self.waviness.coverage

    def rows(self) -> Iterator[dict[str, float]]:
        """Yield ``x``, ``y``, ``angle`` and ``confidence`` of each window, row by row."""
        names = [column.name for column in COLUMNS]
        for values in zip(*(getattr(self, name).ravel().tolist() for name in names), strict=True):
            yield dict(zip(names, values, strict=True))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `rows` as CSV. The angle is empty off the ply."""
        with written_whole(path) as draft, draft.open("w", encoding="utf-8") as file:
            write_rows(self.rows(), COLUMNS, "csv", file)


def angle_map(
    image: ArrayLike | Picture,
    *,
    window: int | None = None,
    step: int | None = None,
    roi: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    zero: float = 0.0,
    clockwise: bool = False,
    frame: ArrayLike | None = None,
    frame_size: ArrayLike | None = None,
    camera: StrPath | Calibration | None = None,
    board: bool = False,
) -> AngleMap:
    """Measure the fibre angle in windows across a ply, and its waviness.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array, or `houghkit.Picture`
    window : int, optional
        A window's side in pixels, at least 16. By default 108; less in a small picture.
        Waves shorter than three windows come back flattened.
    step : int, optional
        Pixels between windows; by default a third of `window`, or a half above 2 megapixels.
    roi, mask, zero, clockwise, frame, frame_size, camera, board
        As in `inspect`.

    Returns
    -------
    AngleMap

    Examples
    --------
    >>> import fiber
    >>> picture, _ = fiber.make_scene("wavy", 20, size=640, amplitude=4, wavelength=400)
    >>> round(angle_map(picture).waviness.wavelength, -2)
    400.0
    """
    for name, value, least in ("window", window, MIN_SIDE), ("step", step, 1):
        if value is not None and not (isinstance(value, Integral) and least <= value < 2**31):
            raise ValueError(f"{name} must be a whole number of pixels from {least}, got {value!r}")
    placed, region = check_camera(zero, clockwise, frame, frame_size, camera, board), check_roi(roi)
    view = Shot(image, placed).view(mask, region)
    height, width = view.picture.shape[:2]
    if min(height, width) < (window or MIN_SIDE):
        raise ValueError(
            f"a window of {window or MIN_SIDE} does not fit in {width} × {height} pixels"
        )

    third = max(min(height, width) // 3 // 12 * 12, SMALL_WINDOW)
    window = window or min(DEFAULT_WINDOW, third, height, width)
    step = step or window // (2 if view.picture.size > LARGE_PICTURE else 3)
    counts = [(side - window) // step + 1 for side in (height, width)]
    if math.prod(counts) > MAX_WINDOWS:
        raise ValueError(f"over the limit of {MAX_WINDOWS} windows: take a larger step")
    down, across = (
        (side - 1) / 2 + step * (np.arange(count) - (count - 1) / 2)
        for side, count in zip((height, width), counts, strict=True)
    )

    cells = baselines.direction_map(view.picture, mask=view.mask)
    coarse, strength = cells.nearest(cells.families()[0].angle)
    is_fibre = (strength > 0.5) & (cells.printed < 0.5)
    weight = is_fibre * cells.cover
    fine, directions = cells.refine(coarse, is_fibre), weight * np.exp(2j * np.radians(coarse))
    planes = [fine.real, fine.imag, directions.real, directions.imag, weight, weight * strength]
    sums = _in_windows(np.dstack(planes), cells.cell, window, down, across)
    cosine, sine, *resultant, share, sureness = np.moveaxis(sums, 2, 0)
    on_ply = (share > 0.5) & (np.hypot(*resultant) > LEAST_ORDER * share)
    angle = view.plane.rosette.to_part(
        np.where(on_ply, np.degrees(np.arctan2(sine, cosine)) / 2, np.nan)
    )

    x, y = np.meshgrid(across, down)
    centers, coverage = view.plane.place(x, y), float(weight.sum() / cells.cover.sum())
    waviness = measure_waviness(angle, centers, step * view.plane.pitch, coverage)
    return AngleMap(
        centers[..., 0],
        centers[..., 1],
        angle,
        np.where(on_ply, np.minimum(sureness, 1), 0),
        window,
        step,
        replace(waviness, unit=view.plane.unit),
        view.plane.stroke(x, y, angle, 0.8 * step),
    )


def _in_windows(
    planes: NDArray[Any], cell: int, window: int, down: Doubles, across: Doubles
) -> Doubles:
    """The means of the cells' planes in tapered windows, whose centres are given in pixels."""
    reach = window // (2 * cell)
    taper = np.cos(np.pi * cell / window * np.arange(-reach, reach + 1)) ** 4
    means: NDArray[Any] = cv2.sepFilter2D(planes, -1, taper / taper.sum(), taper / taper.sum())
    for centres in down, across:
        place = np.clip((centres + 0.5) / cell - 0.5, 0, len(means) - 1)
        first, share = place.astype(int), place[:, None, None] % 1
        second = np.minimum(first + 1, len(means) - 1)
        means = (means[first] * (1 - share) + means[second] * share).swapaxes(0, 1)
    return means
