"""One scene from one seed, with its exact truth."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit._support.checks import check_choice, check_range
from houghkit.angles import wrap

from ._anomalies import add_anomalies
from ._camera import Light, Picture, draw_blur, expose, photograph, sparkle
from ._canvas import Canvas, Layer, Size, Streams, blend, log_uniform, soft_step
from ._kinds import ALL_KINDS, WITH_MOLD
from ._mold import mold, ply_depth
from ._ply import Material, unidirectional, woven

# The contrast of machining marks over the fibres': were they as strong, either could be the ply.
MAX_MARKS = 0.4

# For each option: its range, and the kinds that have it.
_OPTIONS = {
    "fiber_width": (1.0, 64.0, ALL_KINDS),
    "share": (0.01, 0.99, (*WITH_MOLD, "ply_on_ply")),
    "mold_brightness": (0.05, 20.0, WITH_MOLD),
    "amplitude": (0.0, 30.0, ("wavy",)),
    "wavelength": (16.0, 1e5, ("wavy",)),
    "shear": (-60.0, 60.0, ("woven",)),
    "second_angle": (-1e6, 1e6, ("ply_on_ply",)),
}


@dataclass(frozen=True, eq=False)
class Scene:
    """A generated picture and what is true of it. Angles are fibre angles: degrees in [0, 180).

    Attributes
    ----------
    picture : (H, W) or (H, W, 3) uint8 array
    mask : (H, W) bool array
        True on the ply, with its gaps and laser lines; in "ply_on_ply", on the upper one.
    angle : float
        Of the ply: the axis of a wave, the warp of a cloth, the upper of two plies.
    second_angle : float
        Of the weft or of the ply below; NaN in other scenes.
    local_angle : (H, W) float32 array
        The angle at each pixel; NaN on mould. On cloth it is the warp's.
    """

    picture: Picture
    mask: NDArray[np.bool_]
    angle: float
    second_angle: float
    local_angle: Layer


def make_scene(
    kind: str, angle: float, *, size: Size = 200, seed: int = 0, **options: Any
) -> tuple[Picture, NDArray[np.bool_]]:
    """Generate a picture of a ply whose fibres run at `angle`, and the ply's mask.

    The arguments are those of `render_scene`, which also returns local and second angles.

    Examples
    --------
    >>> picture, mask = make_scene("background", 30.25, seed=1)
    >>> picture.shape, picture.dtype.name, bool(0.2 <= mask.mean() <= 0.4)
    ((200, 200), 'uint8', True)
    """
    scene = render_scene(kind, angle, size=size, seed=seed, **options)
    return scene.picture, scene.mask


def render_scene(
    kind: str,
    angle: float,
    *,
    size: Size = 200,
    seed: int = 0,
    color: bool = False,
    light: int | None = None,
    fiber_width: float | None = None,
    stitched: bool | None = None,
    share: float | None = None,
    mold_brightness: float | None = None,
    amplitude: float | None = None,
    wavelength: float | None = None,
    shear: float | None = None,
    second_angle: float | None = None,
) -> Scene:
    """Generate a scene with all of its truth. Whatever is left at None is drawn from the seed.

    Parameters
    ----------
    kind : str
        "normal", "longline" (gaps and laser lines), "background" (a piece of ply on mould),
        "both", "wavy", "woven", "ply_on_ply" or "glass".
    angle : float
        Degrees along the fibres, counter-clockwise from +x as the picture is seen.
    size : int or (int, int)
        Side, or height and width: 16 to 8192 pixels. A larger picture shows more fibres.
    seed : int
        One seed gives the same material and camera at every angle.
    color : bool
        Return RGB, in which lasers are red or green, instead of grey.
    light : int, optional
        A seed for the lighting alone, to show many plies under one light.
    fiber_width : float, optional
        Width of the finest streaks, 1 to 64 pixels; drawn from 1 to 4.
    stitched : bool, optional
        Whether the ply is a non-crimp fabric with zigzag stitching; one in five is. Cloth never is.
    share : float, optional
        How much of the picture the ply covers; drawn from 0.2 to 0.4 on mould, and from 0.4 to
        0.7 on another ply.
    mold_brightness : float, optional
        The mould's mean brightness over the ply's; 1 by default.
    amplitude, wavelength : float, optional
        For "wavy": the largest deviation from `angle` in degrees, drawn from 3 to 5, and the
        length of the sine wave in pixels, drawn from 300 to 600.
    shear : float, optional
        For "woven": the weft runs at ``angle + 90 + shear``; drawn from −20 to 20.
    second_angle : float, optional
        For "ply_on_ply": the angle of the ply below; drawn 45, 90 or 135 degrees further.

    Returns
    -------
    Scene

    Examples
    --------
    >>> render_scene("woven", 10, shear=5).second_angle
    105.0
    """
    check_choice("kind of scene", kind, ALL_KINDS)
    if not isinstance(angle, Real) or not math.isfinite(angle):
        raise ValueError(f"angle must be a finite number of degrees; got {angle!r}")
    options = _given(
        kind,
        fiber_width=fiber_width,
        share=share,
        mold_brightness=mold_brightness,
        amplitude=amplitude,
        wavelength=wavelength,
        shear=shear,
        second_angle=second_angle,
    )
    angle = float(wrap(float(angle)))
    canvas = Canvas(size)
    rng = Streams.seeded(seed, light)

    material = Material.draw(
        rng.ply, fiber_width=options.get("fiber_width"), stitched=stitched, faint=kind == "glass"
    )
    ply, on_top, second, local = _lay(kind, rng, canvas, material, angle, options)
    lamp = Light.draw(rng.light, canvas, angle)
    ply = (ply + material.contrast * sparkle(rng.ply, canvas)) * lamp.shading * lamp.glare
    bare = None
    if kind in WITH_MOLD:
        bare = mold(rng.mold, canvas, max_marks=MAX_MARKS * material.contrast) * lamp.shading
    radiance, covered, laser = add_anomalies(
        kind, rng, canvas, ply, angle, bare, options.get("share"), options.get("mold_brightness", 1)
    )
    mask = covered & on_top
    local[~covered] = np.nan

    blur = draw_blur(rng.camera)
    # What the blur leaves of the streaks, whose spectrum is about Gaussian.
    detail = material.contrast / math.sqrt(1 + 2.4 * (blur / material.fiber_width) ** 2)
    detail *= float(ply.mean(where=mask))
    level = lamp.level_for(detail)
    picture = photograph(rng.camera, expose(level * radiance, laser, color), blur, level * detail)
    return Scene(picture, mask, angle, second, local)


def _given(kind: str, **options: float | None) -> dict[str, float]:
    """Return the options that were set, after checking them."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        low, high, kinds = _OPTIONS[name]
        if kind not in kinds:
            raise ValueError(f"{name} applies to {' and '.join(kinds)} scenes, not to {kind}")
        check_range(name, value, low, high)
    return {name: float(value) for name, value in given.items()}


def _lay(
    kind: str,
    rng: Streams,
    canvas: Canvas,
    material: Material,
    angle: float,
    options: dict[str, float],
) -> tuple[Layer, NDArray[np.bool_], float, Layer]:
    """Return fibres that fill the picture, with their mask, second angle and local angles."""
    mask = np.ones(canvas.shape, bool)
    local: Layer = np.full(canvas.shape, angle, np.float32)
    second = math.nan
    if kind == "woven":
        second = float(wrap(angle + 90 + options.get("shear", rng.shape.uniform(-20, 20))))
        return woven(rng.ply, canvas, material, angle, second), mask, second, local

    along, across = canvas.along(angle), canvas.across(angle)
    if kind == "wavy":
        slope = math.tan(math.radians(options.get("amplitude", rng.shape.uniform(3, 5))))
        wavenumber = 2 * math.pi / options.get("wavelength", log_uniform(rng.shape, 300, 600))
        phase = along * wavenumber + rng.shape.uniform(0, 2 * math.pi)
        across -= slope / wavenumber * np.sin(phase)
        local = np.asarray(wrap(local + np.degrees(np.arctan(slope * np.cos(phase)))), np.float32)
    ply = unidirectional(rng.ply, canvas, material, along, across)
    if kind == "ply_on_ply":
        second = float(wrap(options.get("second_angle", angle + 45 * rng.shape.integers(1, 4))))
        below = unidirectional(
            rng.ply, canvas, material, canvas.along(second), canvas.across(second)
        )
        # Fibres at another angle catch the light differently.
        below *= log_uniform(rng.shape, 0.7, 1.4)
        depth = ply_depth(rng.shape, canvas, options.get("share", rng.shape.uniform(0.4, 0.7)))
        ply, mask = blend(below, ply, soft_step(depth, 0.7)), depth >= 0
        local[~mask] = second
    return ply, mask, second, local
