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


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()
