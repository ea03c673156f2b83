"""Short, curly and scattered fibres, as micrographs and non-wovens show them."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from .._canvas import Canvas, Layer, log_uniform
from .surface import Surface, blurred

# Degrees of scatter (a sigma) over which fibres lose their mean direction.
ALIGNED, RANDOM = 24.0, 42.0
_SUBPIXEL_BITS = 4
_JOINTS = 8
_FEWEST_FIBRES, _MOST_FIBRES = 50, 2500  # a few lines are scratches


def mat(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Single fibres, drawn one by one about a direction that may change from place to place."""
    scatter = rng.uniform(1, 30) if rng.random() < 0.75 else rng.uniform(30, 120)
    swirl = max(rng.uniform(-28, 40), 0)
    local = angle + swirl * canvas.noise(rng, log_uniform(rng, 0.12, 0.4) * canvas.side)
    thickness = int(rng.choice([1, 1, 2, 2, 3, 5]))
    length = min(thickness * log_uniform(rng, 9, 90), canvas.side)
    height, width = canvas.shape
    area = (height + length) * (width + length)
    count = round(log_uniform(rng, 0.08, 1.5) * area / length / (thickness + 1))
    count = min(max(count, _FEWEST_FIBRES), _MOST_FIBRES)
    x, y = (rng.uniform(-length / 2, side + length / 2, count) for side in (width, height))
    mean = local[y.clip(0, height - 1).astype(int), x.clip(0, width - 1).astype(int)]
    curl = max(rng.uniform(-8, 14), 0)
    bends = rng.normal(0, curl, (count, _JOINTS))
    bends = bends.cumsum(axis=1) / 1.5 if rng.random() < 0.6 else 1.3 * bends
    headings = (mean + rng.normal(0, scatter, count))[:, None] + bends - bends.mean(1)[:, None]
    steps = (
        np.exp(-1j * np.radians(headings)) * length / _JOINTS * rng.uniform(0.4, 1.6, (count, 1))
    )
    paths = steps.cumsum(axis=1)
    paths += (x + 1j * y - paths.mean(axis=1))[:, None]
    points = np.rint(np.dstack([paths.real, paths.imag]) * 2**_SUBPIXEL_BITS).astype(np.int32)

    picture = np.zeros(canvas.shape, np.float32)
    adds_up, variety = rng.random() < 0.5, rng.uniform(0, 0.7)
    for share in np.array_split(points, 5):
        ink = np.zeros(canvas.shape, np.uint8)
        cv2.polylines(ink, list(share), False, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        drawn = ink * np.float32((1 - variety * rng.random()) / 255)
        picture = picture + drawn if adds_up else np.maximum(picture, drawn)
    picture = blurred(picture, rng.uniform(0.4, 0.6 + thickness / 3))
    if rng.random() < 0.3:  # the dark halo of phase contrast
        picture -= rng.uniform(0.5, 1) * blurred(picture, 1.0 + thickness)
    # The truth is the mean of the fibres that were drawn, not of all that might have been.
    shown = (np.abs(paths.real / width - 0.5) < 0.5) & (np.abs(paths.imag / height - 0.5) < 0.5)
    strays = np.abs(steps) * np.exp(2j * np.radians(headings - mean[:, None]))
    local = local + math.degrees(np.angle(strays[shown].sum())) / 2
    return _lit(rng, canvas, picture, local[2::4, 2::4], math.hypot(scatter, curl))


def bundles(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Noise whose spectrum is a fan: collagen, muscle, bark and felt."""
    scatter = log_uniform(rng, 3, 60)
    height, width = (cv2.getOptimalDFTSize(side) for side in canvas.shape)
    down, right = np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)
    waves = (right - 1j * down).astype(np.complex64) * np.exp(-1j * math.radians(angle + 90))
    off = np.degrees(np.angle(waves**2)) / 2
    frequency = np.abs(waves) * log_uniform(rng, 4, 20)
    gain = np.exp(-np.minimum((off / scatter) ** 2 / 4 + frequency**2, 20))
    gain *= (frequency + 0.1) ** -rng.uniform(0, 1)
    white = rng.standard_normal((height, 2 * len(right)), dtype=np.float32).view(np.complex64)
    field = np.fft.irfft2(white * gain.astype(np.float32), (height, width))
    field = field[: canvas.shape[0], : canvas.shape[1]].astype(np.float32)
    field = (field - field.mean()) / field.std()
    return _lit(rng, canvas, np.exp(rng.uniform(0.1, 0.8) * field), angle, scatter)


def _lit(
    rng: Generator, canvas: Canvas, fibres: Layer, local: Layer | float, scatter: float
) -> Surface:
    fibres = (fibres - fibres.min()) / (fibres.std() + 1e-6)
    if rng.random() < 0.4:  # fluorescence is patchy
        fibres *= np.exp(rng.uniform(0, 0.7) * canvas.noise(rng, log_uniform(rng, 3, 40)))
    fibres += log_uniform(rng, 0.03, 0.7) * canvas.noise(rng, log_uniform(rng, 0.4, 1.5))
    picture = np.maximum(fibres + log_uniform(rng, 0.1, 8), 0)
    clarity = float(np.interp(scatter, [ALIGNED, RANDOM], [1, 0]))
    return Surface(picture / picture.mean(), (local,), clarity)
