"""A search among nearby angles for long, faint streaks, which short strips cannot see."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .pyramid import Floats, Pyramid

REACH = 8.0  # degrees to either side in which a peak is sought

_TURNS = np.arange(-14, 14.1, 0.2)  # degrees; the outer ones only tell what is usual
_SIDE, _LEAST_SIDE = 256, 40  # pixels of each octave that are transformed
_FREQUENCIES = np.linspace(0.04, 0.42, 96)  # cycles a pixel


def scan(pyramid: Pyramid, start: float, weights: Floats, cell: int) -> tuple[float, float]:
    """Return the angle near `start` along which the chosen cells' full-length line sums vary most.

    That is the strongest ray of their spectrum. Its height in sigmas comes with it.
    """
    middle = [
        np.average(np.arange(len(sums)) + 0.5, weights=sums)
        for sums in (weights.sum(1), weights.sum(0))
    ]
    theta = np.radians(start + _TURNS)[:, None]
    columns, rows = (_SIDE * np.array([np.sin(theta), np.cos(theta)]) * _FREQUENCIES).astype("f4")
    profiles = []
    for level in range(len(pyramid)):
        band, size = pyramid.band(level), cell / 2**level
        if min(band.shape) < _LEAST_SIDE and level:
            break
        places = [
            np.arange(min(n, _SIDE)) + int(np.clip(centre * size - _SIDE / 2, 0, max(n - _SIDE, 0)))
            for centre, n in zip(middle, band.shape, strict=True)
        ]
        down, across = (np.hanning(len(place)).astype(np.float32) ** 0.5 for place in places)
        chosen = weights[(places[0] / size).astype(int)][:, (places[1] / size).astype(int)]
        window = np.zeros((_SIDE, _SIDE), np.float32)
        part = band[places[0][0] :, places[1][0] :][:_SIDE, :_SIDE]
        window[: len(down), : len(across)] = part * chosen * np.outer(down, across)
        spectrum: NDArray[Any] = cv2.dft(window, flags=cv2.DFT_COMPLEX_OUTPUT)
        # The root keeps a lattice's few strong dots from outvoting a ridge.
        roots = np.sqrt(np.abs(spectrum.view(np.complex64)[..., 0]))
        profile = cv2.remap(roots, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP).sum(
            1
        )
        profile = profile - np.median(profile)
        profiles.append(profile / (1.48 * np.median(np.abs(profile)) + 1e-6))
    total = np.sum(profiles, axis=0) / len(profiles) ** 0.5
    peak = int(np.where(np.abs(_TURNS) <= REACH, total, -np.inf).argmax())
    return start + float(_TURNS[peak]), float(total[peak])
