"""The colour of a tuber's skin, and how much of it is green or dark."""

import math

import cv2
import numpy as np

from .._paper.colour import Bytes
from .solid import Solid

SAMPLES = 2000  # at the least
RIM = 0.1  # of the radius: there the skin turns from the light, and mixes with the belt
GREEN_HUES = (100.0, 200.0)  # degrees in CIELAB; yellow skin lies below 95
LEAST_CHROMA = 8.0  # below it, hue is noise
DARK = 0.6  # of the lightness that a quarter of the skin exceeds; shading stays above it


def skin_of(rgb: Bytes, inside: Bytes, solid: Solid) -> tuple[float, ...]:
    """Return the mean L*, a* and b* of a mask's pixels, and the green and the dark share."""
    stride = max(math.isqrt(np.count_nonzero(solid.depth) // SAMPLES), 1)
    step = stride * solid.step
    if not inside[::step, ::step].any():
        stride, step = 1, solid.step
    lab = cv2.cvtColor(rgb[::step, ::step] * np.float32(1 / 255), cv2.COLOR_RGB2Lab)
    mean = cv2.mean(lab, np.ascontiguousarray(inside[::step, ::step]))[:3]
    depth = solid.depth[::stride, ::stride]
    lightness, a, b = lab.reshape(-1, 3).take(np.flatnonzero(depth > RIM * depth.max()), axis=0).T
    hue = np.degrees(np.arctan2(-b, -a)) + 180
    green = (hue > GREEN_HUES[0]) & (hue < GREEN_HUES[1]) & (a * a + b * b > LEAST_CHROMA**2)
    dark = lightness < DARK * np.sort(lightness)[3 * len(lightness) // 4]
    return *mean, float(green.mean()), float(dark.mean())
