"""Plain drawings whose right answer is obvious."""

import cv2
import numpy as np

TAN, RED, PURPLE = (190, 150, 95), (150, 60, 70), (55, 40, 50)
BLUE, WHITE = (30, 70, 170), (245, 245, 245)


def ellipses(*each, shape=(240, 320)):
    """Return the mask of ellipses (x, y, half length, half width, degrees)."""
    mask = np.zeros(shape, np.uint8)
    for x, y, long, short, turn in each:
        cv2.ellipse(mask, (x, y), (long, short), turn, 0, 360, 1, cv2.FILLED)
    return mask.view(bool)


def flat_scene(belt, skins=(TAN, RED), noise=3):
    """Return flat ellipses in the lower half of a belt, and their mask."""
    picture = np.full((240, 320, 3), belt, float)
    truth = np.zeros((240, 320), bool)
    for number, skin in enumerate(skins):
        mask = ellipses((60 + 100 * number, 150, 40, 28, 30 * number))
        picture[mask] = skin
        truth |= mask
    picture += np.random.default_rng(0).normal(0, noise, picture.shape)
    return np.clip(picture, 0, 255).astype(np.uint8), truth


def bent_root(thickness=34, radius=110, sweep=120, shape=(240, 320)):
    """Return the mask of a round-ended tube along an arc of `sweep` degrees."""
    y, x = np.indices(shape)
    places = (shape[0] / 2 + 0.75 * radius - y) + 1j * (x - shape[1] / 2)
    turns = np.clip(np.angle(places), -np.radians(sweep / 2), np.radians(sweep / 2))
    return np.abs(places - radius * np.exp(1j * turns)) < thickness / 2


def painted(mask, skin=TAN, belt=BLUE):
    return np.where(mask[..., None], skin, belt).astype(np.uint8)


def with_disc(rgb, x, y, radius, colour):
    """Return the picture with a smooth-edged disc on it."""
    rows, columns = np.indices(rgb.shape[:2])
    cover = np.clip(radius + 0.5 - np.hypot(columns - x, rows - y), 0, 1)[..., None]
    return np.rint(rgb + cover * np.subtract(colour, rgb, dtype=float)).astype(np.uint8)


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()
