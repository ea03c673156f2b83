"""From surfaces to an 8-bit picture: lamps, glare, lens, sensor and compression."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._canvas import Canvas, Layer, bell, log_uniform
from ._lines import Laser

Picture = NDArray[np.uint8]

GLARE_SHARE = 0.4
SPARKLE_SHARE = 0.3
BLURRED_SHARE = 0.4
JPEG_SHARE = 0.35
# Grey levels. A camera is set so that the streaks are not rounded away, nor glare far beyond white.
MIN_DETAIL = 2.0
MAX_HIGHLIGHT = 270.0


@dataclass(frozen=True)
class Light:
    """The mean grey level, its unevenness (near 1), and the glare that only fibres reflect."""

    level: float
    shading: Layer
    glare: Layer | float

    @classmethod
    def draw(cls, rng: Generator, canvas: Canvas, angle: float) -> "Light":
        """Draw a light for fibres at `angle`."""
        level = log_uniform(rng, 30, 180)
        slope = canvas.along(rng.uniform(0, 360)) * (rng.uniform(0, 1.0) / max(canvas.shape))
        falloff = (canvas.radius(canvas.point(rng, 0.6)) / canvas.diagonal) ** 2
        patches = canvas.noise(rng, rng.uniform(0.1, 0.3) * canvas.side)
        shading = np.exp(slope - rng.uniform(0, 1.6) * falloff + rng.uniform(0, 0.15) * patches)
        glare: Layer | float = 1.0
        if rng.random() < GLARE_SHARE:
            # A lamp's reflection in round fibres is a band that runs more or less across them.
            heading = angle + 90 + rng.normal(0, 30)
            for _ in range(rng.integers(1, 3)):
                distance = canvas.across(heading, canvas.point(rng, 0.8))
                band = bell(distance, log_uniform(rng, 0.03, 0.2) * canvas.side)
                glare = glare + rng.uniform(0.3, 1.3) * band
        return cls(level, shading / shading.mean(), glare)

    def level_for(self, contrast: float) -> float:
        """Return the mean grey level at which to show streaks of this relative contrast."""
        brightest = float(np.max(self.shading * self.glare))
        return min(max(self.level, MIN_DETAIL / contrast), MAX_HIGHLIGHT / brightest)


def sparkle(rng: Generator, canvas: Canvas) -> Layer | float:
    """Return, for some plies, the glints of resin and broken fibres."""
    if rng.random() >= SPARKLE_SHARE:
        return 0.0
    glints = canvas.noise(rng, rng.uniform(0.6, 1.1)) - rng.uniform(2.1, 2.9)
    return rng.uniform(10, 40) * np.maximum(glints, 0)


def draw_blur(rng: Generator) -> float:
    """Draw the sigma of the lens's blur; a sampled Gaussian below 0.6 pixels would not be round."""
    return log_uniform(rng, 0.6, 1.3) if rng.random() < BLURRED_SHARE else 0.0


def expose(radiance: Layer, laser: Laser | None, color: bool) -> Layer:
    """Return what falls on a colour sensor, or on a grey one, which takes a laser's full power."""
    if not color:
        return radiance if laser is None else radiance + laser.glow
    channels = np.repeat(radiance[..., None], 3, axis=2)
    if laser is not None:
        channels += laser.glow[..., None] * np.array(laser.color, np.float32)
    return channels


def photograph(rng: Generator, exposure: Layer, blur: float, detail: float) -> Picture:
    """Blur, add noise, round and at times compress, sparing a texture of `detail` grey levels."""
    noise = min(log_uniform(rng, 0.08, 0.8) * detail, 14.0)
    # Below this quality JPEG would round the texture away and leave its own blocks.
    lowest_quality = min(max(100 - 4 * detail, 35), 94)
    quality = round(rng.uniform(lowest_quality, 95)) if rng.random() < JPEG_SHARE else None
    if blur:
        side = 2 * math.ceil(3.5 * blur) + 1
        exposure = np.asarray(cv2.GaussianBlur(exposure, (side, side), blur), dtype=np.float32)
    # Half of the variance is read noise, and half shot noise, which grows with the light.
    spread = np.sqrt(0.5 + exposure * (0.5 / max(float(exposure.mean()), 1.0)))
    grain = noise * rng.standard_normal(exposure.shape[:2], dtype=np.float32)
    picture = quantize(exposure + spread * (grain if exposure.ndim == 2 else grain[..., None]))
    return picture if quality is None else compress(picture, quality)


def quantize(exposure: Layer) -> Picture:
    """Round to eight bits, saturating at black and white."""
    return np.clip(exposure + 0.5, 0, 255).astype(np.uint8)


def compress(picture: Picture, quality: int) -> Picture:
    """Return a grey or RGB picture as it comes back from a JPEG file."""
    order = np.s_[..., ::-1] if picture.ndim == 3 else np.s_[...]
    _, data = cv2.imencode(".jpg", picture[order], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.ascontiguousarray(np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))[order])
