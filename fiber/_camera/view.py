"""From the camera's picture to the part: the area that counts, the table's plane, the rosette."""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from houghkit import Picture
from houghkit._support.grey import moderate_grey
from houghkit._support.inputs import StrPath
from houghkit._support.pictures import check_masked, check_picture
from houghkit._support.roi import Roi, check_numbers, place_roi

from .alignment import aligned
from .board import find_corners, table_of_board
from .calibration import Calibration, load_camera
from .plane import Plane, Rosette, View
from .table import Table, shift, table_of_frame
from .warp import square_on


@dataclass(frozen=True)
class Camera:
    """How the camera sees the part. `frame` is the corners in pixels, `frame_size` the sides."""

    rosette: Rosette = field(default_factory=Rosette)
    frame: tuple[float, ...] | None = None
    frame_size: tuple[float, ...] | None = None
    calibration: Calibration | None = None
    board: bool = False  # a board lies in each picture
    file: Path | None = None  # of the calibration, for the report

    @property
    def fixes_rotation(self) -> bool:
        """Whether the rosette holds however the pictures are tagged."""
        return self.board or self.calibration is not None

    def table(self, image: ArrayLike | Picture) -> Table | None:
        """Where the table lies in a picture; None if the camera looks straight down."""
        if self.frame and self.frame_size:
            return table_of_frame(self.frame, self.frame_size)
        known = self.calibration
        if known is None:
            return (
                table_of_board(find_corners(pixels_of(image)), None, None) if self.board else None
            )
        if not isinstance(image, Picture):  # An array has no tag, so it is taken to be upright.
            image = Picture(check_picture(image), orientation=known.orientation)
        if not self.board:
            return known.table_of(image)
        lens = known.lens_of(image)
        return table_of_board(find_corners(image.pixels), lens, known.square)


class Shot:
    """A picture, in which the table has been found."""

    def __init__(self, image: ArrayLike | Picture, camera: Camera) -> None:
        self.image, self.camera, self.table = image, camera, camera.table(image)
        self._latest: tuple[ArrayLike | None, Roi | None, View] | None = None

    def view(self, mask: ArrayLike | None, roi: Roi | None) -> View:
        """Cut out the area that counts, and undo the perspective or else oblong pixels."""
        if self._latest and self._latest[0] is mask and self._latest[1] == roi:
            return self._latest[2]
        view = _cut_out(self.image, mask, roi, self.camera.rosette)
        if self.table:
            view = square_on(view, self.table)
        elif isinstance(self.image, Picture):
            view = _on_square_pixels(view, self.image)
        self._latest = mask, roi, view
        return view

    def seen_as(self, later: "Shot", mask: ArrayLike | None, roi: Roi | None) -> View | None:
        """What this picture shows of a later one's view; None if they cannot be compared."""
        if self.camera.board and self.table:
            whole = _cut_out(self.image, None, None, self.camera.rosette)
            return aligned(whole, self.table, later.view(mask, roi))
        sizes = {check_picture(pixels_of(shot.image)).shape[:2] for shot in (self, later)}
        return self.view(mask, roi) if len(sizes) == 1 else None


def pixels_of(image: ArrayLike | Picture) -> ArrayLike:
    """The array of a picture that is given either way."""
    return image.pixels if isinstance(image, Picture) else image


def check_camera(
    zero: float,
    clockwise: bool,
    frame: ArrayLike | None,
    frame_size: ArrayLike | None,
    camera: StrPath | Calibration | None,
    board: bool,
) -> Camera:
    """Check the arguments that place the camera."""
    if not isinstance(zero, Real) or not math.isfinite(zero):
        raise ValueError(f"zero must be an angle in degrees, got {zero!r}")
    rosette = Rosette(float(zero), bool(clockwise))
    if frame is None and frame_size is None:
        placed = Camera(rosette, board=bool(board))
        if camera is None or isinstance(camera, Calibration):
            return replace(placed, calibration=camera)
        return replace(placed, calibration=load_camera(camera), file=Path(camera))
    if camera is not None or board:
        raise ValueError("--camera and --board say where the table lies: leave out --frame")
    if frame is None or frame_size is None:
        raise ValueError("a frame needs both its corners and its size (--frame and --frame-size)")
    corners = check_numbers(frame, 8, "the frame is eight numbers, x1,y1,…,x4,y4").reshape(4, 2)
    size = check_numbers(frame_size, 2, "the frame's size is two numbers, WxH")
    if not (size > 0).all():
        raise ValueError(f"the frame's width and height must be positive, got {frame_size!s}")
    dx, dy = (np.roll(corners, -1, axis=0) - corners).T
    turns = dx * np.roll(dy, -1) - dy * np.roll(dx, -1)
    if not ((turns > 1).all() or (turns < -1).all()):
        raise ValueError(
            "the frame's corners must go around the rectangle:"
            " the origin, the corner along 0°, the opposite one, the corner along 90°"
        )
    return Camera(rosette, tuple(corners.ravel().tolist()), tuple(size.tolist()))


def _cut_out(
    image: ArrayLike | Picture, mask: ArrayLike | None, roi: Roi | None, rosette: Rosette
) -> View:
    picture, counts = check_masked(pixels_of(image), mask)
    if isinstance(image, Picture) and image.opaque is not None:
        counts = image.opaque if counts is None else counts & image.opaque
    x, y, w, h = place_roi(roi, picture.shape)
    if counts is not None:
        left, top, w, h = cv2.boundingRect(counts[y : y + h, x : x + w].astype(np.uint8))
        if not w:
            raise ValueError(
                "the mask leaves nothing to measure: pixels count where it is white"
                " and the picture is not transparent"
            )
        x, y = x + left, y + top
        counts = counts[y : y + h, x : x + w]
    picture = picture[y : y + h, x : x + w]
    grey, counts, _ = moderate_grey(picture, counts)
    return View(grey, counts, Plane((h, w), rosette, shift(x, y)))


def _on_square_pixels(view: View, source: Picture) -> View:
    if source.aspect == 1:
        return view
    grey = source.to_square(view.picture)
    mask = None if view.mask is None else source.to_square(view.mask)
    # The picture's corner, which stays in place, is half a pixel from the first centre.
    shrink = shift(-0.5, -0.5) @ np.diag([*np.reciprocal(source.stretch), 1]) @ shift(0.5, 0.5)
    return View(grey, mask, Plane(grey.shape, view.plane.rosette, view.plane.to_camera @ shrink))
