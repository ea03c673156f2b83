"""A generated camera above a table. Its geometry shares no code with `fiber._camera`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Floats = NDArray[Any]
Box = tuple[float, float, float, float]

_FOCAL, _CENTER = 0.85, (0.51, 0.49)  # of the picture's sides; a wide lens, a little off centre
_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)


@dataclass(frozen=True)
class Rig:
    """A camera that looks at a table, to try calibration and inspection without one.

    Places are in millimetres, with x along the part's 0° and y along its 90°. The board, with
    squares of 30 mm, has its lower left corner at the origin.

    Attributes
    ----------
    aim : (x, y)
        The place on the camera's axis, which is `distance` away.
    tilt, azimuth, roll : float
        In degrees: from straight down, the direction of that tilt, and the turn about the axis.
    shape : (height, width)
    k1 : float
        The lens's radial distortion, from -0.25.

    Examples
    --------
    >>> Rig().photograph([(0, None), (45, (0, 0, 200, 150))]).shape
    (720, 960)
    """

    aim: tuple[float, float] = (135, 90)
    tilt: float = 30
    azimuth: float = 0
    roll: float = 7
    distance: float = 620
    shape: tuple[int, int] = (720, 960)
    k1: float = -0.2

    def places(self) -> tuple[Floats, Floats]:
        """Return the table's x and y at each pixel."""
        angles = [self.azimuth, self.tilt, self.roll - self.azimuth]
        turn = Rotation.from_euler("ZXZ", angles, degrees=True).as_matrix()
        axes = (turn * [1, -1, -1]).astype(np.float32)
        eye = np.array([*self.aim, 0], np.float32) - self.distance * axes[:, 2]
        x, y, z = np.tensordot(axes, _rays(self.shape, self.k1), 1)
        return eye[0] - eye[2] * x / z, eye[1] - eye[2] * y / z

    def photograph(
        self, plies: Sequence[tuple[float, Box | None]] = (), board: bool = False, seed: int = 0
    ) -> NDArray[np.uint8]:
        """Return a grey picture of the table, with or without the board.

        `plies` are in laying order, each an angle and its (left, low, right, high), or None if it
        covers the table. The `seed` is that of the sensor's noise.
        """
        x, y = self.places()
        picture = 90 + 10 * _sample(_noise(99, 2), x, y)
        for number, (angle, box) in enumerate(plies):
            left, low, right, high = box or _EVERYWHERE
            across = x * math.sin(math.radians(angle)) - y * math.cos(math.radians(angle))
            fibres = _sample(_noise(100 + number, 1, (1, 4000)), across + 2000, 0 * across)
            fibres += 0.3 * _sample(_noise(number, 1), x, y)
            is_on = (left < x) & (x < right) & (low < y) & (y < high)
            picture = np.where(is_on, 100 + 25 * fibres, picture)
        if board:
            is_on = (np.abs(x - 135) < 149) & (np.abs(y - 90) < 104)
            sheet = _sample(_sheet(), 2 * (x + 15) - 0.5, 2 * (195 - y) - 0.5)
            picture = np.where(is_on, sheet, picture)
        noise = np.random.default_rng(seed).standard_normal(self.shape, np.float32)
        return np.clip(picture + 1.5 * noise + 0.5, 0, 255).astype(np.uint8)

    def around(self) -> list["Rig"]:
        """Return a dozen poses for a calibration, this one first. They stand for a moved board."""
        poses = [self]
        for step in range(11):
            x, y = math.cos(step * math.tau / 11), math.sin(step * math.tau / 11)
            aim = (135 + 190 * x, 90 + 130 * y)
            poses.append(replace(self, aim=aim, tilt=20, azimuth=100 * step, roll=0, distance=560))
        return poses


@lru_cache(maxsize=1)
def _rays(shape: tuple[int, int], k1: float) -> Floats:
    y, x = np.indices(shape, np.float32)
    focal = _FOCAL * max(shape)
    x, y = (x - _CENTER[0] * shape[1]) / focal, (y - _CENTER[1] * shape[0]) / focal
    squared, scale = x * x + y * y, np.ones(shape, np.float32)
    for _ in range(6):  # Newton's method on scale * (1 + k1 * r²) = 1, where r² = scale² * squared
        scale -= (scale + k1 * squared * scale**3 - 1) / (1 + 3 * k1 * squared * scale**2)
    return np.array([x * scale, y * scale, np.ones_like(x)])


@lru_cache(maxsize=16)
def _noise(seed: int, blur: float, shape: tuple[int, int] = (600, 600)) -> Floats:
    white = np.random.default_rng(seed).standard_normal(shape, np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), blur)
    return smooth / smooth.std()


@lru_cache(maxsize=1)
def _sheet() -> Floats:
    """The board with a margin of 15 mm, at two pixels a millimetre."""
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    sharp = cv2.aruco.CharucoBoard((9, 6), 4, 3, markers).generateImage((9 * 240, 6 * 240))
    sheet = np.pad(30 + 0.75 * sharp.astype(np.float32), 120, constant_values=221)
    small = cv2.resize(sheet, (600, 420), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), 0.9)


def _sample(texture: Floats, x: Floats, y: Floats) -> Floats:
    x, y = x.astype(np.float32), y.astype(np.float32)
    return cv2.remap(texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
