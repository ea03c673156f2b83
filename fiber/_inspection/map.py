"""The local angle across a ply, and how wavy it is."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

import baselines
from baselines import Orientation
from houghkit import Picture, angles
from houghkit._support.files import written_whole
from houghkit._support.roi import check_roi
from houghkit._support.rows import Column, write_rows

from .._camera.view import Points, check_camera, make_view
from .groups import MIN_WINDOWS, groups, hold_fibers
from .levels import CLEAR_STRENGTH, SMALL_SIDE, Level, fiber_level
from .patches import MIN_SIDE
from .spectra import NEAR, Floats, Mask
from .waviness import Waviness, measure_waviness
from .windows import Doubles, Windows, measure_windows

# Wide enough for a fifth of a degree, and narrow enough to follow a wave of 300 pixels.
DEFAULT_WINDOW = 108
MAX_SIDE = 128  # A larger window is measured on a coarser level.
MAX_WINDOWS = 250_000
LARGE_PICTURE = 2_000_000  # Above it windows overlap by a half, not by two thirds.
MAX_STRAY_GROUPS = 64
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
        The windows' centres in the picture's pixels, y down.
    angle : array
        The part's fibre angle in degrees, in [0, 180); NaN off the ply.
    confidence : array
        From 0 to 1; 0 off the ply.
    window, step : int
        The windows' side and spacing in pixels.
    waviness : Waviness
    strokes : (rows, columns, 2, 2) array
        The ends, as x and y, of a short line along the fibres in each window.
    """

    x: Doubles = field(repr=False)
    y: Doubles = field(repr=False)
    angle: Doubles = field(repr=False)
    confidence: Doubles = field(repr=False)
    window: int
    step: int
    waviness: Waviness
    strokes: Points = field(repr=False)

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
) -> AngleMap:
    """Measure the fibre angle in windows across a ply, and its waviness.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array, or `houghkit.Picture`
    window : int, optional
        A window's side in pixels, at least 16. By default 108; less in a small picture, and more
        for very coarse fibres. Waves shorter than three windows come back flattened.
    step : int, optional
        Pixels between windows; by default a third of `window`, or a half above 2 megapixels.
    roi, mask, zero, clockwise, frame, frame_size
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
    view = make_view(image, mask, check_roi(roi), check_camera(zero, clockwise, frame, frame_size))
    height, width = view.picture.shape[:2]
    if min(height, width) < (window or MIN_SIDE):
        raise ValueError(
            f"a window of {window or MIN_SIDE} does not fit in {width} × {height} pixels"
        )

    main = baselines.estimate(view.picture, mask=view.mask)
    grey, counts = view.picture, view.mask
    window = window or _default_window(grey, counts, main)
    step = step or window // (2 if grey.size > LARGE_PICTURE else 3)
    if ((height - window) // step + 1) * ((width - window) // step + 1) > MAX_WINDOWS:
        raise ValueError(f"over the limit of {MAX_WINDOWS} windows: take a larger step")
    level = Level(grey, counts)
    while window > MAX_SIDE * level.shrink:
        level = level.halved()
    side, stride = window // level.shrink, -(-step // level.shrink)
    windows = measure_windows(level, [main.angle], side, stride)

    x, y = windows.centers()
    pitch = windows.step * windows.level.shrink
    angle = view.plane.rosette.to_part(_without_strays(windows, main.angle))
    centers = view.plane.locate(x, y)
    return AngleMap(
        centers[..., 0],
        centers[..., 1],
        angle,
        np.where(np.isnan(angle), 0, windows.strength / (windows.strength + 1)),
        windows.side * windows.level.shrink,
        pitch,
        measure_waviness(angle, centers, pitch),
        view.plane.stroke(x, y, angle, 0.8 * pitch),
    )


def _default_window(grey: Floats, mask: Mask | None, main: Orientation) -> int:
    """Wider for coarse fibres, and at most a third of a small picture."""
    shrink = 1 if math.isnan(main.angle) else fiber_level(grey, mask, [main]).shrink
    wanted = max(DEFAULT_WINDOW, SMALL_SIDE * shrink)
    return min(wanted, max(min(grey.shape) // 3 // 12 * 12, SMALL_SIDE), *grey.shape)


def _without_strays(windows: Windows, direction: float) -> Doubles:
    """The windows' angles, less those that leave the ply's direction for a line or a mark.

    Fibres that run in a circle have no `direction` (NaN); then only clear windows count.
    """
    kept = np.abs(angles.difference(windows.angle, direction)) <= NEAR
    ply = windows.firm & kept
    doubtful = windows.strength >= CLEAR_STRENGTH if math.isnan(direction) else windows.strength > 0
    for group in groups(doubtful & ~kept, MIN_WINDOWS, MAX_STRAY_GROUPS):
        across = angles.median(windows.angle[group]) + 90
        if hold_fibers(windows, group, ply, across if math.isnan(direction) else direction):
            kept |= group
    return np.where(kept, windows.angle, np.nan)
