"""A calibrated camera, and its file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from houghkit import Picture
from houghkit._support.files import written_whole
from houghkit._support.inputs import StrPath

from .board import check_square
from .lens import Lens
from .table import Table, Unplaced

FORMAT, VERSION = "houghkit-camera", 1
MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Calibration:
    """A camera's lens, and where it sees the table; from `calibrate` or `load_camera`.

    Attributes
    ----------
    lens : Lens
        ``size``, ``focal`` and ``center`` in the sensor's pixels, along x and y, and OpenCV's
        ``distortion``: k₁, k₂, p₁, p₂, k₃.
    orientation : int
        The EXIF orientation of the picture that showed the table.
    homography : tuple of 9 floats
        From that picture's upright, undistorted pixels to the table's millimetres, row by row.
    square : float
        The side of the board's squares, in millimetres.
    error : float
        The root mean square, in pixels, by which the model misses the board's corners.
    angle_error : float
        One sigma, in degrees, of an angle on the table, at the worst place in the picture.
    pictures : int
        How many pictures were used.
    skipped : tuple of str
        Why each other one was not. It is not stored.
    """

    lens: Lens
    orientation: int
    homography: tuple[float, ...]
    square: float
    error: float
    angle_error: float
    pictures: int
    skipped: tuple[str, ...] = field(default=(), compare=False)

    def save(self, path: StrPath) -> None:
        """Write the camera file."""
        stored = {"format": FORMAT, "version": VERSION, **asdict(self)}
        del stored["skipped"]
        with written_whole(path) as draft:
            draft.write_text(json.dumps(stored, indent=2) + "\n", encoding="ascii")

    def lens_of(self, picture: Picture) -> Lens:
        """The lens in the upright pixels of one of this camera's pictures."""
        lens, (height, width) = self.lens.turned(picture.turn), picture.pixels.shape[:2]
        if lens.size != (width, height):
            raise Unplaced(
                f"the picture has {width} × {height} pixels, but the camera was calibrated at"
                f" {lens.size[0]} × {lens.size[1]}: take it at that size, or calibrate again",
                "wrong_camera",
            )
        return lens

    def table_of(self, picture: Picture) -> Table:
        """The table in one of this camera's pictures, if the camera has not moved."""
        if picture.orientation != self.orientation:
            raise Unplaced(
                f"the picture's EXIF rotation is {picture.orientation}, but the camera was"
                f" calibrated at {self.orientation}: lock its rotation, or use --board",
                "wrong_camera",
            )
        return Table(np.reshape(self.homography, (3, 3)), self.lens_of(picture), is_metric=True)


def load_camera(path: StrPath) -> Calibration:
    """Read a camera file, as ``fiber calibrate`` or `Calibration.save` wrote it."""
    with Path(path).open("rb") as file:
        try:
            stored = json.loads(file.read(MAX_BYTES))
        except (ValueError, RecursionError):
            stored = None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f"{path} is no camera file: make one with `fiber calibrate`")
    if stored.get("version") != VERSION:
        raise ValueError(
            f"{path} is a camera file of version {stored.get('version')!r}, and this houghkit"
            f" reads version {VERSION}: upgrade it"
        )
    try:
        return _from_json(stored)
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged ({cause}): calibrate again") from None


def _from_json(stored: dict[str, Any]) -> Calibration:
    def numbers(owner: dict[str, Any], name: str, count: int, low: float = -1e12) -> Any:
        values = np.array(owner[name], np.float64).ravel()
        if len(values) != count or not ((low <= values) & (values < 1e12)).all():
            raise ValueError(f"its {name} is {owner[name]!r:.60}")
        return tuple(values.tolist())

    own = stored["lens"]
    lens = Lens(
        tuple(map(int, numbers(own, "size", 2, 1))),
        numbers(own, "focal", 2, 1),
        numbers(own, "center", 2),
        numbers(own, "distortion", 5),
    )
    homography = numbers(stored, "homography", 9)
    if stored["orientation"] not in range(1, 9):
        raise ValueError("its orientation is not 1 to 8")
    if not np.linalg.det(np.reshape(homography, (3, 3))):
        raise ValueError("its homography is singular")
    error, angle_error, pictures = (
        numbers(stored, name, 1, 0)[0] for name in ("error", "angle_error", "pictures")
    )
    square, orientation = check_square(stored["square"]), int(stored["orientation"])
    return Calibration(lens, orientation, homography, square, error, angle_error, int(pictures))
