"""Pictures without fibres, in which an honest estimator finds no angle."""

import numpy as np
from numpy.random import Generator

from houghkit._support.checks import check_choice

from ._camera import Light, Picture, compress, draw_blur, expose, photograph, quantize
from ._canvas import Canvas, Layer, Size, Streams, blend, log_uniform, soft_step
from ._kinds import DIRECTIONLESS_KINDS
from ._lines import project
from ._mold import mold, ply_depth


def make_directionless(
    kind: str, *, size: Size = 200, seed: int = 0, color: bool = False
) -> Picture:
    """Generate a picture that shows no fibres.

    Parameters
    ----------
    kind : str
        "mold" (bare, with spots and a few scratches), "noise" (of any grain), "blank" (black,
        grey or saturated), "shading" (smooth), "jpeg" (blocks of a heavily compressed smooth
        picture), "laser" (one line on mould) or "edge" (one step in brightness on mould).
    size, seed, color
        As in `render_scene`.

    Returns
    -------
    (H, W) or (H, W, 3) uint8 array

    Examples
    --------
    >>> make_directionless("laser", size=(120, 160), seed=3).shape
    (120, 160)
    """
    check_choice("kind of scene", kind, DIRECTIONLESS_KINDS)
    canvas = Canvas(size)
    rng = Streams.seeded(seed).ply
    lamp = Light.draw(rng, canvas, rng.uniform(0, 180))
    if kind in ("mold", "laser", "edge"):
        surface = mold(rng, canvas, max_scratches=3 if kind == "mold" else 0)
        line = canvas.across(rng.uniform(0, 360), canvas.point(rng, 0.7))
        if kind == "edge":
            depth = line if rng.random() < 0.6 else ply_depth(rng, canvas, rng.uniform(0.1, 0.5))
            surface = blend(surface, surface * rng.uniform(0.15, 0.75), soft_step(depth, 0.7))
        laser = project(rng, canvas, np.abs(line)) if kind == "laser" else None
        exposure = expose(lamp.level * lamp.shading * surface, laser, color)
        return photograph(rng, exposure, draw_blur(rng), log_uniform(rng, 2, 15))
    picture = quantize(expose(_featureless(kind, rng, canvas, lamp), None, color))
    return compress(picture, int(rng.integers(5, 60))) if kind == "jpeg" else picture


def _featureless(kind: str, rng: Generator, canvas: Canvas, lamp: Light) -> Layer:
    """Return the grey levels of a picture of nothing."""
    white = rng.standard_normal(canvas.shape, dtype=np.float32)
    if kind == "noise":
        grain = log_uniform(rng, 0.3, 16)
        return rng.uniform(80, 170) + log_uniform(rng, 2, 45) * canvas.noise(rng, grain)
    if kind == "blank":
        level = (0.0, 255.0, 258.0, rng.uniform(0, 255))[rng.integers(4)]
        return level + max(0.0, rng.uniform(-2, 2)) * white
    smooth = lamp.level * lamp.shading
    if kind == "shading":
        return smooth * lamp.glare + max(0.0, rng.uniform(-2, 3)) * white
    clouds = rng.uniform(0, 10) * canvas.noise(rng, log_uniform(rng, 4, 30))
    return smooth + clouds + rng.uniform(0, 5) * white
