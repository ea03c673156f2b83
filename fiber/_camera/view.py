"""From the camera's picture to the part: the area that counts, the table's plane, the rosette."""

import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit import Picture, angles
from houghkit._support.grey import moderate_grey
from houghkit._support.pictures import check_masked
from houghkit._support.roi import Roi, check_numbers, place_roi

Points = NDArray[np.float64]

# Where the table lies this many times farther away than at the middle, it is left out: toward the
# horizon a pixel covers ever more of it.
MAX_DEPTH = 1.5
# A plane that needs this many times the picture's pixels is seen almost edge-on.
MAX_ENLARGEMENT = 8.0
MAX_WARP_SIDE = 32766  # OpenCV's warps index with 16 bits.


@dataclass(frozen=True)
class Rosette:
    """Where the part's 0° points in a picture, and which way its angles count."""

    zero: float = 0.0
    clockwise: bool = False

    def to_part(self, angle: ArrayLike) -> Any:
        """The part's angle for an angle in the picture."""
        turn = np.subtract(angle, self.zero)
        return angles.wrap(-turn if self.clockwise else turn)

    def to_picture(self, angle: ArrayLike) -> Any:
        """The angle in the picture for an angle of the part."""
        return angles.wrap(np.add(self.zero, np.negative(angle) if self.clockwise else angle))


@dataclass(frozen=True)
class Camera:
    """How the camera sees the part. `frame` is the corners in pixels, `frame_size` the sides."""

    rosette: Rosette = field(default_factory=Rosette)
    frame: tuple[float, ...] | None = None
    frame_size: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Plane:
    """The geometry of a `View`."""

    shape: tuple[int, ...]
    rosette: Rosette  # in the view
    to_camera: Points  # the homography from the view to the camera's pixels
    unit: str = "px"  # of `place`
    pitch: float = 1.0  # a pixel of the view, in that unit

    def place(self, x: ArrayLike, y: ArrayLike) -> Points:
        """Where points of the view are, (..., 2), as users are told."""
        return self.locate(x, y)

    def locate(self, x: ArrayLike, y: ArrayLike) -> Points:
        """The camera's pixel coordinates, (..., 2), of points in the view."""
        return _project(self.to_camera, np.stack(np.broadcast_arrays(x, y), axis=-1))

    def stroke(self, x: ArrayLike, y: ArrayLike, angle: ArrayLike, length: float) -> Points:
        """The camera's pixels, (..., 2, 2), at the ends of lines at the part's angles."""
        radians = np.radians(self.rosette.to_picture(angle))
        dx, dy = np.cos(radians) * length / 2, -np.sin(radians) * length / 2
        return np.stack([self.locate(x - dx, y - dy), self.locate(x + dx, y + dy)], axis=-2)


@dataclass(frozen=True, eq=False)
class View:
    """The area of a picture that counts, as seen square-on, in finite grey."""

    picture: NDArray[np.float32]
    mask: NDArray[np.bool_] | None
    plane: Plane


def check_camera(
    zero: float, clockwise: bool, frame: ArrayLike | None, frame_size: ArrayLike | None
) -> Camera:
    """Check the arguments that place the camera."""
    if not isinstance(zero, Real) or not math.isfinite(zero):
        raise ValueError(f"zero must be an angle in degrees, got {zero!r}")
    rosette = Rosette(float(zero), bool(clockwise))
    if frame is None and frame_size is None:
        return Camera(rosette)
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


def make_view(
    image: ArrayLike | Picture, mask: ArrayLike | None, roi: Roi | None, camera: Camera
) -> View:
    """Cut out the area that counts, and undo a frame's perspective or else oblong pixels."""
    picture, counts = check_masked(image.pixels if isinstance(image, Picture) else image, mask)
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
    view = View(grey, counts, Plane((h, w), camera.rosette, _shift(x, y)))
    if camera.frame is not None:
        return _square_on(view, camera)
    return _on_square_pixels(view, image) if isinstance(image, Picture) else view


def _on_square_pixels(view: View, source: Picture) -> View:
    if source.aspect == 1:
        return view
    grey = source.to_square(view.picture)
    mask = None if view.mask is None else source.to_square(view.mask)
    # The picture's corner, which stays in place, is half a pixel from the first centre.
    shrink = _shift(-0.5, -0.5) @ np.diag([*np.reciprocal(source.stretch), 1]) @ _shift(0.5, 0.5)
    return View(grey, mask, Plane(grey.shape, view.plane.rosette, view.plane.to_camera @ shrink))


def _square_on(view: View, camera: Camera) -> View:
    """Resample in the frame's plane, turned and scaled so that the picture changes least."""
    assert camera.frame and camera.frame_size
    height, width = view.picture.shape[:2]
    corners = np.reshape(camera.frame, (4, 2)) - view.plane.to_camera[:2, 2]
    aspect = camera.frame_size[1] / camera.frame_size[0]
    rectangle = np.array([[0, 0], [1, 0], [1, aspect], [0, aspect]], np.float32)
    to_table = cv2.getPerspectiveTransform(corners.astype(np.float32), rectangle)
    middle = np.array([width - 1, height - 1]) / 2
    nearness = to_table[2] @ [*middle, 1]
    if not nearness * (to_table[2] @ [*corners.mean(axis=0), 1]) > 0:
        raise ValueError("the picture's middle lies beyond the frame's horizon: check the corners")
    to_table = to_table / nearness

    # The similarity nearest to the mapping at the middle, by the polar decomposition.
    jacobian = to_table[:2, :2] - np.outer(_project(to_table, middle), to_table[2, :2])
    u, stretch, v = np.linalg.svd(jacobian)
    table_axes = np.eye(3)
    table_axes[:2, :2] = (u @ v).T / np.sqrt(stretch.prod())
    forward = table_axes @ to_table
    outline = _project(forward, _near_part(width, height, to_table[2]))
    size = np.ceil(np.ptp(outline, axis=0)) + 1
    if not size.prod() <= MAX_ENLARGEMENT * (width + 2) * (height + 2):
        raise ValueError("the frame shows the table almost edge-on: check its corners and size")
    if max(*size, width, height) > MAX_WARP_SIDE:
        raise ValueError(f"a frame works on pictures of up to {MAX_WARP_SIDE} pixels a side")
    forward = _shift(*-outline.min(axis=0)) @ forward

    grey, mask = view.picture, view.mask
    inside = np.full(grey.shape, 255, np.uint8) if mask is None else mask * np.uint8(255)
    shape = int(size[0]), int(size[1])
    warped: NDArray[Any] = cv2.warpPerspective(
        grey, forward, shape, borderMode=cv2.BORDER_REPLICATE
    )
    mask = cv2.warpPerspective(inside, forward, shape) == 255

    zero = math.degrees(math.atan2(-table_axes[1, 0], table_axes[0, 0]))
    # With y down, an unmirrored mapping takes the table's 90° clockwise from its 0°.
    axes = Rosette(zero, clockwise=bool(np.linalg.det(jacobian) > 0))
    rosette = Rosette(
        float(axes.to_picture(camera.rosette.zero)), axes.clockwise != camera.rosette.clockwise
    )
    return View(
        warped, mask, Plane(warped.shape, rosette, view.plane.to_camera @ np.linalg.inv(forward))
    )


def _near_part(width: int, height: int, nearness: Points) -> Points:
    """The corners of the picture, cut off along the line where the table lies `MAX_DEPTH` away."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * [width - 1.0, height - 1.0]
    margin = corners @ nearness[:2] + nearness[2] - 1 / MAX_DEPTH
    points = list(corners[margin >= 0])
    for i in range(4):
        if margin[i] * margin[i - 1] < 0:
            share = margin[i] / (margin[i] - margin[i - 1])
            points.append(corners[i] + share * (corners[i - 1] - corners[i]))
    return np.array(points)


def _shift(x: float, y: float) -> Points:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _project(homography: Points, points: Points) -> Points:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]
