"""A generated camera above a table, whose geometry shares no code with the product's."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from tests.fiber.plies import across

SQUARE = 30.0


@dataclass(frozen=True)
class Rig:
    """Looks at the table's point `aim`, in millimetres; x runs along 0° and y along 90°."""

    aim: tuple = (135, 90)
    tilt: float = 30
    azimuth: float = 0
    roll: float = 0
    distance: float = 620
    shape: tuple = (720, 960)
    k1: float = -0.2

    def places(self):
        """The table's x and y at each pixel."""
        turn = Rotation.from_euler(
            "ZXZ", [self.azimuth, self.tilt, self.roll - self.azimuth], degrees=True
        )
        axes = (turn.as_matrix() * [1, -1, -1]).astype(np.float32)
        eye = np.float32([*self.aim, 0]) - self.distance * axes[:, 2]
        x, y, z = np.tensordot(axes, _rays(self.shape, self.k1), 1)
        return eye[0] - eye[2] * x / z, eye[1] - eye[2] * y / z

    def photograph(self, plies=(), board=False, seed=0):
        """`plies` are (angle, (left, low, right, high) or None), in laying order."""
        x, y = self.places()
        picture = 90 + 10 * _sample(_noise(99, 2), x + 900, y + 900)
        for number, (angle, box) in enumerate(plies):
            left, low, right, high = box or (-np.inf, -np.inf, np.inf, np.inf)
            off = across(angle, x, -y)
            fibres = _sample(_streaks(number), off + 2000, 0 * off)
            fibres += 0.3 * _sample(_noise(number, 1), x + 900, y + 900)
            is_on = (left < x) & (x < right) & (low < y) & (y < high)
            picture = np.where(is_on, 100 + 25 * fibres, picture)
        if board:
            u, v = ((own + 15) * 2 - 0.5 for own in (x, 180 - y))
            is_on = (np.abs(x - 135) < 149) & (np.abs(y - 90) < 104)
            picture = np.where(is_on, _sample(_board(), u, v), picture)
        noise = np.random.default_rng(seed).standard_normal(self.shape, np.float32)
        return np.clip(picture + 1.5 * noise + 0.5, 0, 255).astype(np.uint8)

    def around(self):
        """A dozen poses for a calibration. A moved camera sees what a moved board would show."""
        poses = [self]
        for step in range(11):
            x, y = np.cos(step * 2 * np.pi / 11), np.sin(step * 2 * np.pi / 11)
            aim = (135 + 190 * x, 90 + 130 * y)
            poses.append(replace(self, aim=aim, tilt=20, azimuth=100 * step, roll=0, distance=560))
        return poses


RIG = Rig(roll=7)


def save(path, picture, tag=1, taken=None):
    """Write the sensor's pixels as they are, with an EXIF orientation and a capture time."""
    exif = Image.Exif()
    exif[274] = tag
    if taken:
        exif.get_ifd(34665)[36867] = taken
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, exif=exif, quality=95, compress_level=1)
    return path


@cache
def _rays(shape, k1):
    y, x = np.indices(shape, np.float32)
    focal = 0.85 * shape[1]
    x, y = (x - 0.51 * shape[1]) / focal, (y - 0.49 * shape[0]) / focal
    squared, scale = x * x + y * y, np.ones(shape, np.float32)
    for _ in range(6):  # Newton's method on scale * (1 + k1 * r²) = 1, where r² = scale² * squared
        scale -= (scale + k1 * squared * scale**3 - 1) / (1 + 3 * k1 * squared * scale**2)
    return np.array([x * scale, y * scale, np.ones_like(x)])


@cache
def _noise(seed, blur, shape=(600, 600)):
    white = np.random.default_rng(seed).standard_normal(shape, np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), blur)
    return smooth / smooth.std()


def _streaks(seed):
    return _noise(100 + seed, 1, (1, 4000))


@cache
def _board():
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    sharp = cv2.aruco.CharucoBoard((9, 6), 4, 3, markers).generateImage((9 * 240, 6 * 240))
    sheet = np.pad(30 + 0.75 * sharp.astype(np.float32), 120, constant_values=221)
    return cv2.GaussianBlur(
        cv2.resize(sheet, (600, 420), interpolation=cv2.INTER_AREA), (0, 0), 0.9
    )


def _sample(texture, x, y):
    x, y = np.float32(x), np.float32(y)
    return cv2.remap(texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
