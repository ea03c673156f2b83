"""A picture as it is measured, and the way back to the camera's pixels and to the part."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit import angles

from .lens import Points
from .table import Table, project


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


@dataclass(frozen=True, eq=False)
class Plane:
    """The geometry of a `View`."""

    shape: tuple[int, ...]
    rosette: Rosette  # in the view
    to_camera: Points  # the homography from the view to the camera's undistorted pixels
    table: Table | None = None
    reduction: float = 1.0  # the camera's pixels to one of the view, at its middle

    @property
    def unit(self) -> str:
        """Of `place`: "mm" on the table, or "px" in the camera's picture."""
        return "mm" if self.table and self.table.is_metric else "px"

    @property
    def pitch(self) -> float:
        """A pixel of the view, in that unit."""
        if self.unit == "px":
            return self.reduction
        return float(np.linalg.norm(self.place(1, 0) - self.place(0, 0)))

    @property
    def to_table(self) -> Points:
        """The homography from the view to the table."""
        assert self.table
        return self.table.homography @ self.to_camera

    def place(self, x: ArrayLike, y: ArrayLike) -> Points:
        """Where points of the view are, (..., 2), as users are told."""
        return project(self.to_table, _points(x, y)) if self.unit == "mm" else self.locate(x, y)

    def locate(self, x: ArrayLike, y: ArrayLike) -> Points:
        """The camera's pixel coordinates, (..., 2), of points in the view."""
        ideal = project(self.to_camera, _points(x, y))
        return self.table.lens.distort(ideal) if self.table and self.table.lens else ideal

    def find(self, pixels: Points) -> Points:
        """The inverse of `locate`."""
        ideal = self.table.ideal(pixels) if self.table else pixels
        return project(np.linalg.inv(self.to_camera), ideal)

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


def _points(x: ArrayLike, y: ArrayLike) -> Points:
    return np.stack(np.broadcast_arrays(x, y), axis=-1)
