"""From a drawn scene to its photograph, and to what a colour model would see in that."""

import cv2
import numpy as np

from .._finding.network import OTHER, TUBER
from .._paper.colour import Bytes
from .grounds import spot
from .textures import Dice, Field, axes, blur, column

LEAST_HINT = 0.5  # IoU with all objects; nobody keeps a worse model


def photograph(dice: Dice, picture: Field, drawn: bool) -> Bytes:
    """Apply uneven light, white balance, exposure, blur, sharpening, noise and JPEG."""
    shape = picture.shape[1:]
    if dice.chance(0.3 if drawn else 0.7):
        u, v = (each / max(shape) for each in axes(shape, dice.between(0, 7)))
        fall = ((u - dice.normal(0.2)) ** 2 + v * v) * dice.scale(0.1, 0.6 if drawn else 2)
        picture *= np.exp(-fall * column(1 + dice.rng.normal(0, 0.12, 3)))
    if not drawn:
        if dice.chance(0.2):
            picture *= 1 + column(dice.rng.normal(0, 0.08, 3)) * spot(dice, shape)
        warmth = dice.normal(0.08) * np.array([1, 0, -1]) + dice.rng.normal(0, 0.025, 3)
        exposure = dice.between(0.2, 0.55) if dice.chance(0.12) else dice.normal(0.18) - 0.04
        picture *= column(np.exp(warmth + exposure))
        grey = picture.mean(axis=0)
        picture = grey + (picture - grey) * dice.scale(0.7, 1.3) + dice.normal(0.025)
    image = cv2.merge(list(picture * np.float32(255)))
    if dice.chance(0.45):
        image = blur(image, dice.scale(0.35, 0.7 if drawn else 1.2))
    elif not drawn and dice.chance(0.4):
        image += dice.between(0.3, 1.2) * (image - blur(image, dice.scale(0.6, 1.6)))
    if dice.chance(0.7):
        noise = dice.rng.standard_normal((*shape, dice.pick([1, 3])), np.float32)
        image += noise * dice.scale(0.5, 7)
    rgb: Bytes = cv2.convertScaleAbs(np.maximum(image, 0))
    if not drawn and dice.chance(0.25):
        packed = cv2.imencode(
            ".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, dice.count(45, 95)]
        )[1]
        rgb = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB))
    return rgb


def colour_hint(dice: Dice, rgb: Bytes, labels: Bytes) -> Bytes | None:
    """Classify each pixel by its colour alone, with the faults that such models have.

    They take props and shadows of skin colour for tubers, and miss rot and dark rims.
    """
    tuber, other = labels[..., TUBER].ravel() / 255, labels[..., OTHER].ravel() / 255
    step = dice.count(16, 56)
    cubes = (rgb.reshape(-1, 3) + dice.rng.integers(step, size=3)) // step @ (1, 17, 17 * 17)
    liked = np.bincount(cubes, tuber + dice.pick([0, 0.3, 1]) * other)
    accepted = liked > dice.scale(0.08, 0.85) * np.bincount(cubes)
    hint = accepted[cubes]
    if hint @ (tuber + other) < LEAST_HINT * np.maximum(hint, tuber).sum():
        return None
    return cv2.GaussianBlur(
        hint.reshape(rgb.shape[:2]) * np.uint8(255), (3, 3), dice.between(0.3, 0.6)
    )


def vary(dice: Dice, rgb: Bytes) -> Bytes:
    """Return the picture as another camera would have taken it."""
    colourful = dice.scale(0.8, 1.2)
    mix = colourful * np.eye(3) + (1 - colourful) / 3
    gains = np.exp(dice.normal(0.1) + dice.rng.normal(0, 0.025, (3, 1)))
    curve = 255 * np.linspace(0, 1, 256) ** dice.scale(0.8, 1.3)
    return cv2.LUT(cv2.transform(rgb, gains * mix), np.rint(curve).astype(np.uint8))
