"""The surface of a ply: fibre streaks, tows, stitching and weave, as reflectance near 1."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ._canvas import Canvas, Layer, bell, blend, log_uniform

# Streaks are tabulated across the fibres at this many samples a pixel, and hold no frequency
# above the limit (cycles a pixel). Sampled at any angle, they then alias by about 1 % at most.
OVERSAMPLING = 4
BAND_LIMIT = 0.45
# cv2.remap indexes with 16 bits. A longer table repeats, without a seam.
MAX_TABLE_ROWS = 32000
STITCHED_SHARE = 0.2


@dataclass(frozen=True)
class Material:
    """What a ply is made of. Lengths are in pixels, contrasts relative to the mean brightness."""

    fiber_width: float
    contrast: float
    tow_pitch: float
    tow_contrast: float
    stitched: bool

    @classmethod
    def draw(
        cls,
        rng: Generator,
        *,
        fiber_width: float | None = None,
        stitched: bool | None = None,
        faint: bool = False,
    ) -> "Material":
        """Draw a material, keeping the properties that are given."""
        usual_width = 4.0 ** (rng.random() ** 3)
        usually_stitched = rng.random() < STITCHED_SHARE and not faint
        width = usual_width if fiber_width is None else fiber_width
        stitched = usually_stitched if stitched is None else stitched
        if faint:
            contrast = log_uniform(rng, 0.008, 0.02)
        else:
            contrast = log_uniform(rng, 0.03, 0.1) if stitched else log_uniform(rng, 0.035, 0.3)
        pitch = log_uniform(rng, 9, 45) * max(1.0, width / 2)
        has_tows = rng.random() < 0.5 or stitched
        return cls(width, contrast, pitch, has_tows * rng.uniform(1.5, 5) * contrast, stitched)


def unidirectional(
    rng: Generator, canvas: Canvas, material: Material, along: Layer, across: Layer
) -> Layer:
    """Return a ply whose fibres follow the lines of constant `across`."""
    across = across + rng.uniform(0, material.tow_pitch)
    surface = _fibers(rng, material, along, across)
    mottle = rng.uniform(0, 0.5) * material.contrast
    surface += mottle * canvas.noise(rng, log_uniform(rng, 0.6, 12) * material.fiber_width)
    surface = np.exp(surface)
    if material.stitched:
        surface += _stitches(rng, canvas, material, along, across)
    return surface


def woven(
    rng: Generator, canvas: Canvas, material: Material, warp_angle: float, weft_angle: float
) -> Layer:
    """Return a plain or 2/2 twill weave, one family often much darker as under a single lamp."""
    pitch = max(material.tow_pitch, 14 * math.sqrt(material.fiber_width))
    plain_tows = Material(material.fiber_width, max(material.contrast, 0.07), pitch, 0.0, False)
    families, cells, positions = [], [], []
    for angle in warp_angle, weft_angle:
        across = canvas.across(angle) + rng.uniform(0, 4 * pitch)
        position = across / pitch
        border = np.rint(position)
        offset = (position - border) * pitch
        groove = 1 - rng.uniform(0.15, 0.6) * bell(offset, max(0.8, 0.03 * pitch))
        families.append(np.exp(_fibers(rng, plain_tows, canvas.along(angle), across)) * groove)
        cells.append(border - 0.5 + 0.5 * np.tanh(offset))
        positions.append(position)
    if rng.random() < 0.5:
        floats, lift = 1, np.cos(np.pi * (cells[0] + cells[1]))
    else:
        floats, lift = 2, math.sqrt(2) * np.cos(np.pi / 2 * (cells[0] + cells[1] - 0.5))
    # A tow is darker where it dives under the crossing one.
    crimp = rng.uniform(0.1, 0.5)
    for family, cell, position in zip(families, cells, positions[::-1], strict=True):
        family *= 1 - crimp * np.cos(np.pi / floats * (cell + position)) ** 2
    families[rng.integers(2)] *= rng.uniform(0.35, 1)
    cloth = blend(families[1], families[0], np.clip(0.5 + 0.5 * lift, 0, 1))
    return cloth / cloth.mean()


def streaks(
    rng: Generator,
    along: Layer,
    across: Layer,
    width: float,
    length: float,
    material: Material | None = None,
) -> Layer:
    """Return streaks of about `width` by `length` pixels, along the lines of constant `across`.

    Their variance is 1. With a `material` they only vary its endless fibres, which fix the angle.
    """
    start, low = float(along.min()), float(across.min())
    rows = math.ceil((float(across.max()) - low + 8 * width) * OVERSAMPLING)
    rows = min(2 * cv2.getOptimalDFTSize(rows // 2 + 1), MAX_TABLE_ROWS)
    step = length / 3
    columns = math.ceil((float(along.max()) - start) / step) + 2

    frequency = np.arange(int(BAND_LIMIT * rows / OVERSAMPLING)) * (OVERSAMPLING / rows)
    sharpness = np.exp(-np.minimum((frequency * width / 0.35) ** 2, 20))
    spectrum = sharpness * (frequency * width + 0.03) ** -rng.uniform(0, 0.45)
    spectrum[0] = 0
    spectrum *= rows / (2 * np.linalg.norm(spectrum))

    taps = cv2.getGaussianKernel(7, 1.0, cv2.CV_32F)
    white = rng.standard_normal((columns + 6, 2 * len(frequency)), dtype=np.float32)
    smooth = cv2.filter2D(white, -1, taps / np.linalg.norm(taps))[3:-3]
    waves = smooth.view(np.complex64) * spectrum.astype(np.float32)
    if material is not None:
        endless = rng.standard_normal(2 * len(frequency)).view(np.complex128) * spectrum
        positions = low + np.arange(rows) / OVERSAMPLING
        features = np.fft.rfft(_tows(rng, material, positions))[: len(frequency)]
        waves *= log_uniform(rng, 0.1, 0.55) / min(width, 4.0) ** 0.75
        waves += endless + features * sharpness
    table = np.fft.irfft(waves, rows).astype(np.float32, copy=False)
    sampled = cv2.remap(
        table,
        (across - low) * OVERSAMPLING,
        (along - start) * (1 / step),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_WRAP,
    )
    return np.asarray(sampled, dtype=np.float32)


def _fibers(rng: Generator, material: Material, along: Layer, across: Layer) -> Layer:
    """Return the logarithm of the fibres' reflectance."""
    length = log_uniform(rng, 9, 50) * math.sqrt(material.fiber_width)
    return material.contrast * streaks(rng, along, across, material.fiber_width, length, material)


def _tows(rng: Generator, material: Material, positions: Layer) -> Layer:
    """Return the profile of tows and of single shiny fibres, in units of the streaks' contrast."""
    tow = np.floor(positions / material.tow_pitch).astype(int)
    border = np.rint(positions / material.tow_pitch).astype(int)
    shade, depth = rng.uniform(-1, 1, (2, border[-1] - tow[0] + 1))
    sigma = rng.uniform(0.4, 1.0) * material.fiber_width
    groove = bell(positions - border * material.tow_pitch, sigma)
    profile = rng.uniform(0, 0.4) * shade[tow - tow[0]] - groove * (1 + depth[border - tow[0]] / 2)
    profile *= material.tow_contrast / material.contrast
    samples = OVERSAMPLING * material.fiber_width
    shiny = rng.random(len(positions)) < rng.uniform(-0.03, 0.04) / samples
    profile += shiny * rng.uniform(2, 7, len(positions)) * samples
    return profile - profile.mean()


def _stitches(
    rng: Generator, canvas: Canvas, material: Material, along: Layer, across: Layer
) -> Layer:
    """Return the bright thread of a non-crimp fabric, which zigzags over each tow."""
    pitch = material.tow_pitch
    period = pitch * rng.uniform(1.0, 2.4)
    swing = pitch * rng.uniform(0.6, 0.95)
    position = across / pitch
    tow = np.floor(position)
    index = (tow - tow.min()).astype(np.intp)
    count = int(index.max()) + 1
    # Needles work in a row, so neighbouring threads are nearly in step.
    phases = rng.random() + np.cumsum(rng.normal(rng.uniform(-0.15, 0.15), 0.03, count))
    cycle = along / period + phases.astype(np.float32)[index]
    thread = swing * (2 * np.abs(cycle - np.rint(cycle)) - 0.5)
    slack = rng.uniform(0, 0.03) * pitch * canvas.noise(rng, pitch / 3)
    distance = ((position - tow - 0.5) * pitch - thread + slack) / math.hypot(1, 2 * swing / period)
    sheen = np.maximum(1 + 0.25 * canvas.noise(rng, pitch / 6), 0)
    sigma = max(0.6, pitch * rng.uniform(0.02, 0.04))
    return rng.uniform(4, 12) * material.contrast * sheen * bell(distance, sigma)
