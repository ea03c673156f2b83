"""A slow, plain measure of direction that shares nothing with the generator or the estimators."""

import numpy as np
from scipy import ndimage, optimize


def strength(picture, angle, mask=None):
    """The power of the plane waves whose crests run at `angle`, by the Fourier sum itself."""
    grey = np.log1p(picture.astype(float))
    detail = grey - ndimage.gaussian_filter(grey, 3)
    if mask is None:
        detail *= np.outer(*(np.hanning(side) ** 0.5 for side in picture.shape))
    else:
        detail *= np.clip(ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1] / 8, 0, 1)
    frequencies = 2j * np.pi * np.linspace(0.04, 0.3, 80)
    powers = []
    for turn in np.radians(np.atleast_1d(angle)):
        # Rows run down the picture, so x sin + row cos is constant along the fibres.
        down = np.exp(np.outer(frequencies * np.cos(turn), np.arange(picture.shape[0])))
        right = np.exp(np.outer(frequencies * np.sin(turn), np.arange(picture.shape[1])))
        powers.append(np.sum(np.abs(np.sum(down @ detail * right, axis=1)) ** 2))
    return np.array(powers)


def error(picture, angle, mask=None, reach=3.0):
    """How far from `angle` the strongest direction within `reach` lies, in degrees."""
    offsets = np.arange(-reach, reach, 0.25) + 0.11
    best = offsets[np.argmax(strength(picture, angle + offsets, mask))]
    return optimize.minimize_scalar(
        lambda offset: -strength(picture, angle + offset, mask)[0],
        bounds=(best - 0.25, best + 0.25),
        options={"xatol": 2e-3},
    ).x
