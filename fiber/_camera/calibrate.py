"""Finding a camera's lens and the table from pictures of the board."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from houghkit import read_picture
from houghkit._support.batch import map_in_order
from houghkit._support.errors import describe
from houghkit._support.inputs import StrPath, list_pictures

from .board import Corners, check_square, find_corners
from .calibration import Calibration
from .lens import Lens, Points
from .table import LEAST_JITTER, Table, Unplaced, fit_table, project
from .warp import visible_outline

MIN_PICTURES, MAX_PICTURES = 6, 100  # the fit's time grows with the cube of their number
SAME_POSE = 0.02  # of the diagonal: a board whose corners move less has not moved
MIN_TILT = 10.0  # degrees between two of the board's poses; less leaves the focal length open
MIN_SPREAD = 0.3  # of the picture, which the corners of all poses must span
MAX_ERROR = 5e-4  # of the diagonal, or one pixel if that is more
MAX_ANGLE_ERROR = 0.5  # degrees
TRIALS = 8  # refits on jittered corners, from which the angles' error is told
# From the plainest model to the fullest. A term that the corners do not call for would only bend
# the picture where the board has not been, so a fuller model must cut the error to this share.
_MODELS = (
    cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST,
    cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST,
    cv2.CALIB_FIX_K3,
    0,
)
_BETTER = 0.98
_ADVICE = (
    "take a dozen, with the board in the middle, in each corner and at each edge of the picture,"
    " and tilted by 20° to 40° in different directions"
)


class _Sighting(NamedTuple):
    """The board in one picture. Corners and size are the sensor's, whatever the picture's tag."""

    file: Path
    corners: Corners
    size: tuple[int, ...]
    orientation: int
    turn: tuple[bool, int, int]
    upright: Points  # the corners' pixels in the upright picture


class _Fit(NamedTuple):
    lens: Lens
    error: float
    errors: Points  # of each picture
    normals: Points  # of the board in each picture
    model: int


def calibrate(pictures: StrPath | Iterable[StrPath], *, square: float) -> Calibration:
    """Find a camera's lens from about a dozen pictures of the board, and the table from the first.

    Parameters
    ----------
    pictures : path or iterable of paths
        Pictures and folders. In the first picture the board lies on the table, with its arrow
        along the part's 0°. In the others it is held in different places, at different tilts.
    square : float
        The side of the board's squares as printed, in millimetres.

    Returns
    -------
    Calibration
        Too few or too similar pictures raise ValueError, which says what to do.

    Examples
    --------
    >>> calibrate("board/", square=30).save("camera.json")  # doctest: +SKIP
    """
    square, files = check_square(square), list_pictures(pictures)
    if not MIN_PICTURES <= len(files) <= MAX_PICTURES:
        limit = (
            f"at least {MIN_PICTURES}" if len(files) < MIN_PICTURES else f"at most {MAX_PICTURES}"
        )
        raise ValueError(f"a calibration needs {limit} pictures, got {len(files)}: {_ADVICE}")
    found = list(map_in_order(_sight, files))
    first = found[0]
    if isinstance(first, str):
        raise ValueError(f"the first picture must show the board lying on the table; {first}")
    sightings = [own for own in found if isinstance(own, _Sighting)]
    _check_sightings(sightings, len(files))

    views = [own.corners for own in sightings]
    fit = _fit_lens(views, first.size, _MODELS[0])
    for model in _MODELS[1:]:
        fuller = _fit_lens(views, first.size, model)
        fit = fuller if fuller.error < _BETTER * fit.error else fit
    _check_fit(fit, sightings)

    table = fit_table(first.upright, first.corners.places * square, fit.lens.turned(first.turn))
    angle_error = _angle_error(fit, views)
    if not angle_error <= MAX_ANGLE_ERROR:
        raise ValueError(
            f"these pictures leave angles uncertain by {angle_error:.1f}°: let the board fill"
            f" more of the first, and {_ADVICE}"
        )
    homography = tuple((table.homography / np.abs(table.homography).max()).ravel().tolist())
    skipped = tuple(own for own in found if isinstance(own, str))
    return Calibration(
        fit.lens, first.orientation, homography, square, fit.error, angle_error, len(views), skipped
    )


def _sight(file: Path) -> _Sighting | str:
    """The board in a file, or why there is none. A missing file is an error."""
    file.stat()
    try:
        picture = read_picture(file)
        corners = find_corners(picture.pixels)
    except (ValueError, OSError) as error:
        return f"{file}: {error}" if isinstance(error, Unplaced) else describe(error)
    (transposed, down, across), size = picture.turn, picture.pixels.shape[1::-1]
    pixels = np.where([across > 0, down > 0], corners.pixels, np.subtract(size, 1) - corners.pixels)
    order = slice(None, None, -1 if transposed else 1)
    stored = corners._replace(pixels=np.ascontiguousarray(pixels[:, order]))
    return _Sighting(file, stored, size[order], picture.orientation, picture.turn, corners.pixels)


def _check_sightings(sightings: Sequence[_Sighting], given: int) -> None:
    first = sightings[0]
    for own in sightings:
        if own.size != first.size:
            sizes = ["{} has {} × {} pixels".format(s.file, *s.size) for s in (own, first)]
            raise ValueError(f"{' and '.join(sizes)}: take all with one camera, at one size")
    if len(sightings) < MIN_PICTURES:
        raise ValueError(
            f"the board was found in only {len(sightings)} of {given} pictures, and"
            f" {MIN_PICTURES} are needed: keep it sharp and free of glare, and {_ADVICE}"
        )
    poses: list[Points] = []
    for own in sightings:
        to_pixels = np.asarray(cv2.findHomography(own.corners.places, own.corners.pixels)[0], float)
        pose = project(to_pixels, first.corners.places)
        if all(np.abs(pose - other).max() > SAME_POSE * math.hypot(*first.size) for other in poses):
            poses.append(pose)
    if len(poses) < MIN_PICTURES:
        raise ValueError(
            f"the pictures are too similar: of the {MIN_PICTURES} different poses that are needed,"
            f" they show {len(poses)}; {_ADVICE}"
        )
    pixels = np.vstack([own.corners.pixels for own in sightings]).astype(np.float32)
    spread = cv2.contourArea(cv2.convexHull(pixels)) / math.prod(first.size)
    if spread < MIN_SPREAD:
        raise ValueError(
            f"the pictures are too similar: the board stays in {spread:.0%} of the frame; {_ADVICE}"
        )


def _check_fit(fit: _Fit, sightings: Sequence[_Sighting]) -> None:
    if not fit.error <= max(MAX_ERROR * math.hypot(*fit.lens.size), 1):
        worst = sightings[int(fit.errors.argmax())].file
        raise ValueError(
            f"no lens fits these pictures: the error is {fit.error:.1f} pixels, and largest in"
            f" {worst}; glue the board to something flat, keep zoom"
            " and focus fixed, and take them again"
        )
    tilt = math.degrees(math.acos(min(np.abs(fit.normals @ fit.normals.T).min(), 1)))
    if tilt < MIN_TILT:
        raise ValueError(
            f"the pictures are too similar: the board's tilt varies by only {tilt:.0f}°; {_ADVICE}"
        )


def _fit_lens(views: Sequence[Corners], size: tuple[int, ...], model: int) -> _Fit:
    places = [np.pad(view.places, [(0, 0), (0, 1)]).astype(np.float32) for view in views]
    pixels = [view.pixels.astype(np.float32) for view in views]
    # OpenCV's own first guess fails on boards that face the camera; any plausible lens does not.
    guess = Lens(size, (max(size),) * 2, tuple((side - 1) / 2 for side in size), (0.0,) * 5)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)
    found: Any = cv2.calibrateCameraExtended(
        places, pixels, size, guess.matrix, np.zeros(5),
        flags=model | cv2.CALIB_USE_INTRINSIC_GUESS, criteria=until,
    )  # fmt: skip
    error, matrix, distortion, turns, *_, errors = found
    numbers = (
        tuple(own.ravel().tolist()) for own in (matrix.diagonal()[:2], matrix[:2, 2], distortion)
    )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    return _Fit(Lens(size, *numbers), error, errors.ravel(), normals, model)


def _angle_error(fit: _Fit, views: Sequence[Corners]) -> float:
    """Calibrate again on jittered corners, and see how far angles turn at the picture's rim."""
    table = fit_table(*views[0], fit.lens)
    rim = visible_outline(table, (0, 0, *fit.lens.size))
    places = project(table.homography, rim)
    inward = places + 1e-3 * (places.mean(axis=0) - places)
    pixels = fit.lens.distort(project(np.linalg.inv(table.homography), np.array([places, inward])))

    def directions(own: Table) -> Any:
        return np.diff(project(own.homography, own.ideal(pixels)), axis=0)[0] @ [1, 1j]

    rng, jitter, turns = np.random.default_rng(0), max(fit.error / math.sqrt(2), LEAST_JITTER), []
    for _ in range(TRIALS):
        jittered = [v._replace(pixels=rng.normal(v.pixels, jitter)) for v in views]
        lens = _fit_lens(jittered, fit.lens.size, fit.model).lens
        trial = fit_table(*jittered[0], lens)
        turns.append(np.angle(directions(trial) / directions(table), deg=True))
    return float(np.sqrt(np.mean(np.square(turns), axis=0)).max())
