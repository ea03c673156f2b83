"""scikit-image's Radon transform and filtered back-projection. Angles are in degrees."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._grid import check_bins
from .._support.checks import check_choice, check_range
from .._support.pictures import MAX_PIXELS, check_size
from .._support.threads import get_num_threads, parallel
from ._checks import check_axis, check_image
from ._projection import (
    BORDER,
    GROUP,
    LANES,
    Floats,
    Integers,
    project_halves,
    project_rim,
    smear_disc,
    smear_ring,
    tabulate,
)

FILTERS = ("ramp", "shepp-logan", "cosine", "hamming", "hann")
INTERPOLATIONS = ("linear", "nearest", "cubic")
_GRAIN_SAMPLES = 500_000  # worth waking a thread
_FFT_ROWS = 16  # projections filtered at a time, so that their spectra stay in the cache
_ANGLE_DIGITS = 10  # angles that agree this far, less whole quarter turns, share their samples


def radon(
    image: ArrayLike,
    theta: ArrayLike | None = None,
    circle: bool = True,
    *,
    preserve_range: bool = False,
) -> NDArray[np.floating[Any]]:
    """Project a picture: turn it with bilinear interpolation, and sum its columns.

    Parameters
    ----------
    image : (H, W) array
        It turns about the pixel ``(H // 2, W // 2)``.
    theta : (Θ,) array, optional
        Degrees; by default 0 to 179. At 0 columns are summed, and at 90 rows, from the bottom up.
    circle : bool
        Whether the picture is zero outside its inscribed circle; if not, there is a warning.
    preserve_range : bool
        Keep the values of an integer picture, rather than divide them by its type's maximum.

    Returns
    -------
    sinogram : (N, Θ) array
        N is min(H, W) with `circle`, and else ceil(√2 max(H, W)); the axis is at N // 2.
        float32 for a float32 or float16 picture, else float64.

    Examples
    --------
    >>> image = np.zeros((5, 5))
    >>> image[2] = 1
    >>> radon(image, [0, 90]).T.round(6).tolist()
    [[1.0, 1.0, 1.0, 1.0, 1.0], [0.0, 0.0, 5.0, 0.0, 0.0]]
    """
    picture = _as_float(image, preserve_range)
    angles = np.arange(180.0) if theta is None else check_axis("theta", theta)
    size = min(picture.shape) if circle else math.ceil(math.sqrt(2) * max(picture.shape))
    check_bins(len(angles), size)
    farthest = _farthest(picture)
    if circle and farthest > (size // 2) ** 2:
        warnings.warn("the image is not zero outside the reconstruction circle", stacklevel=2)
    if circle and picture.shape != (size, size):
        top, left = ((side - size + 1) // 2 for side in picture.shape)
        picture = picture[top : top + size, left : left + size]
        farthest = _farthest(picture)
    radius = math.ceil(math.sqrt(farthest) + math.sqrt(2)) + BORDER  # a pixel spreads by √2
    canvas = _centred(picture, radius)
    turned = np.empty((len(canvas), radius + 1, LANES))
    for lane in range(LANES):
        turned[..., lane] = np.rot90(canvas, lane)[:, radius:]

    distinct, which, turns = _fold(angles)
    extent = (size - 1) // 2
    halves = np.zeros((len(distinct), extent + 1, LANES))
    cos, sin = _cos_sin(distinct)
    parallel(
        lambda a, b: project_halves(turned, cos[a:b], sin[a:b], halves[a:b]),
        len(distinct),
        grain=1 + _GRAIN_SAMPLES // canvas.size,
    )
    projections = np.zeros((len(angles), size))
    projections[:, size // 2 :] = halves[which, :, -turns]
    projections[:, size // 2 - extent : size // 2] = halves[which, :0:-1, 2 - turns]
    if size % 2 == 0:
        project_rim(canvas, *_cos_sin(angles), projections)
    return np.ascontiguousarray(projections.T, picture.dtype)


def iradon(
    radon_image: ArrayLike,
    theta: ArrayLike | None = None,
    output_size: int | None = None,
    filter_name: str | None = "ramp",
    interpolation: str = "linear",
    circle: bool = True,
    preserve_range: bool = True,
) -> NDArray[np.floating[Any]]:
    """Reconstruct a picture from its projections, by filtered back-projection.

    Parameters
    ----------
    radon_image : (N, Θ) array
        A sinogram as from `radon`, with the axis at N // 2.
    theta : (Θ,) array, optional
        Degrees; by default evenly from 0 up to 180.
    output_size : int, optional
        The side of the result; by default N with `circle`, and else floor(N / √2).
    filter_name : {"ramp", "shepp-logan", "cosine", "hamming", "hann", None}
    interpolation : {"linear", "nearest", "cubic"}
    circle : bool
        Whether the picture is zero outside its inscribed circle.
    preserve_range : bool
        As in `radon`.

    Returns
    -------
    image : (output_size, output_size) array
        float32 for a float32 or float16 sinogram, else float64.

    Examples
    --------
    >>> disc = np.hypot(*np.ogrid[-32:33, -32:33]) < 20
    >>> round(float(iradon(radon(disc))[32, 32]), 1)
    1.0
    """
    sinogram = _as_float(radon_image, preserve_range)
    n, count = sinogram.shape
    evenly = np.linspace(0, 180, count, endpoint=False)
    angles = evenly if theta is None else check_axis("theta", theta)
    if len(angles) != count:
        raise ValueError(f"theta has {len(angles)} angles, but the sinogram {count} projections")
    check_choice("interpolation", interpolation, INTERPOLATIONS)
    if filter_name is not None:
        check_choice("filter", filter_name, FILTERS)
    if output_size is None:
        output_size = n if circle else math.isqrt(n * n // 2)
    size = check_range("output_size", output_size, 0, math.isqrt(MAX_PIXELS))

    radius = size // 2
    outer = radius**2 if circle else 2 * radius**2  # the farthest pixel's distance, squared
    length = math.ceil(math.sqrt(2) * n) if circle else n  # zeros are added up to the diagonal
    low, high = -(length // 2), (length - 1) // 2
    if interpolation != "cubic":  # a spline depends on all samples, the others on the nearest
        reach = math.isqrt(outer) + 2
        low, high = max(low, -reach), min(high, reach)
    filtered = _filtered(sinogram.T, _impulse_response(length, filter_name), low, high)

    canvas = _back_projection(filtered, low, angles, interpolation, radius, outer)
    return (canvas[:size, :size] * (np.pi / (2 * count))).astype(sinogram.dtype, copy=False)


def _back_projection(
    values: Floats, low: int, angles: Floats, interpolation: str, radius: int, outer: int
) -> Floats:
    """Sum (Θ, N) projections that start at `low` in the pixels with x² + y² ≤ `outer`."""
    canvases = np.zeros((2, 2 * radius + 1, 2 * radius + 1))
    canvas, high = canvases[0], low + values.shape[1] - 1
    # Threads take turns at the rows, which differ in length.
    parts = max(min(get_num_threads(), canvas.size * len(angles) // _GRAIN_SAMPLES), 1)

    def smear(function: Any, *arguments: Any) -> None:
        parallel(lambda a, b: [function(*arguments, i, parts) for i in range(a, b)], parts)

    inner = min(high**2 - 1, outer) if interpolation == "linear" else -1
    if inner >= 0:
        distinct, which, turns = _fold(angles)
        distinct = np.resize(distinct, len(distinct) + -len(distinct) % GROUP)
        lines = np.zeros((len(distinct), 2 * high, 2, LANES))
        tabulate(np.ascontiguousarray(values[:, -low - high :]), which, turns, lines)
        smear(smear_disc, lines, *_cos_sin(distinct), inner, canvases)
        canvas += np.rot90(canvases[1])
    if inner < outer:
        pieces = _pieces(values, interpolation)
        smear(smear_ring, pieces, low, *_cos_sin(angles), (inner, outer), canvas)
    return canvas


def _fold(angles: Floats) -> tuple[Floats, Integers, Integers]:
    """Return the distinct angles less whole quarter turns; then each angle's one, and its turns."""
    turns, rest = np.divmod(angles, 90)
    distinct, which = np.unique(rest.round(_ANGLE_DIGITS), return_inverse=True)
    return distinct, which, (turns % 4).astype(np.intp)


def _as_float(image: ArrayLike, preserve_range: bool) -> NDArray[np.floating[Any]]:
    """Return a checked picture in the type of the result, scaled as scikit-image scales it."""
    picture = check_image(image)
    if picture.size == 0:
        raise ValueError(f"the image is empty: its shape is {picture.shape}")
    if picture.dtype.kind in "ui" and not preserve_range:
        return np.maximum(picture / np.iinfo(picture.dtype).max, -1)
    if not np.isfinite(picture).all():
        raise ValueError("the image holds NaN or infinity")
    is_single = picture.dtype.kind == "f" and picture.dtype.itemsize <= 4
    return picture.astype(np.float32 if is_single else np.float64, copy=False)


def _cos_sin(degrees: Floats) -> tuple[Floats, Floats]:
    return np.cos(np.radians(degrees)), np.sin(np.radians(degrees))


def _farthest(picture: NDArray[Any]) -> int:
    """Return the greatest squared distance from the axis of a pixel that is not zero."""
    flags, (height, width) = picture != 0, picture.shape
    first, last = flags.argmax(axis=1), width - 1 - flags[:, ::-1].argmax(axis=1)
    x, y = np.maximum(width // 2 - first, last - width // 2), np.arange(height) - height // 2
    return int(np.max(x * x + y * y, where=flags.any(axis=1), initial=0))


def _centred(picture: NDArray[Any], radius: int) -> Floats:
    """Crop or pad a picture to the square that reaches `radius` pixels from its axis."""
    check_size(radius, radius, "a quarter of the square in which the image turns")
    canvas = np.zeros((2 * radius + 1, 2 * radius + 1))
    y, x = (side // 2 for side in picture.shape)
    up, back = min(y, radius), min(x, radius)
    part = picture[y - up : y + radius + 1, x - back : x + radius + 1]
    canvas[radius - up :, radius - back :][: len(part), : part.shape[1]] = part
    return canvas


def _impulse_response(length: int, name: str | None) -> Floats:
    """Return one period of the filter for projections of `length` samples, from lag 0 on."""
    period = max(64, 1 << (2 * length - 1).bit_length())
    lag = np.minimum(np.arange(period), np.arange(period, 0, -1))
    if name is None:
        return (lag == 0).astype(np.float64)
    # The band-limited ramp, sampled in space: sampling |f| instead would shift the picture's mean.
    ramp = np.where(lag == 0, 0.5, -2 * (lag % 2) / (np.pi * lag.clip(1)) ** 2)
    if name == "ramp":
        return ramp
    frequency = lag / period
    if name in ("hamming", "hann"):
        window = np.fft.fftshift((np.hamming if name == "hamming" else np.hanning)(period))
    else:
        window = np.cos(np.pi * frequency) if name == "cosine" else np.sinc(frequency)
    return np.fft.ifft(np.fft.fft(ramp) * window).real


def _filtered(projections: NDArray[Any], response: Floats, low: int, high: int) -> Floats:
    """Return (Θ, N) projections convolved with a filter, from `low` to `high` off the axis."""
    from scipy import fft  # slow to import, and the Hough transforms do without

    n = projections.shape[1]
    taps = response.take(np.arange(low - (n - 1) // 2, high + n // 2 + 1), mode="wrap")
    size = fft.next_fast_len(len(taps), real=True)
    gains, filtered = fft.rfft(taps, size), np.empty((len(projections), high - low + 1))

    def convolve(start: int, stop: int) -> None:
        for first in range(start * _FFT_ROWS, stop * _FFT_ROWS, _FFT_ROWS):
            rows = slice(first, first + _FFT_ROWS)
            spectra = fft.rfft(projections[rows].astype(np.float64, order="C"), size)
            spectra *= gains
            filtered[rows] = fft.irfft(spectra, size)[:, n - 1 : len(taps)]

    grain = 1 + _GRAIN_SAMPLES // (_FFT_ROWS * size * 2 * size.bit_length())
    parallel(convolve, -(-len(projections) // _FFT_ROWS), grain)
    return filtered


def _pieces(values: Floats, interpolation: str) -> Floats:
    """Return the (Θ, N, order + 1) coefficients that `smear_ring` takes."""
    if interpolation == "nearest":
        return values[..., None].copy()
    if interpolation == "linear":
        return np.stack([np.diff(values, append=0), values], axis=-1)
    from scipy.interpolate import CubicSpline

    if values.shape[1] < 4:
        raise ValueError("cubic interpolation needs projections of at least 4 samples")
    pieces = np.zeros((*values.shape, 4))
    pieces[:, :-1] = CubicSpline(np.arange(values.shape[1]), values, axis=1).c.T
    pieces[:, -1, -1] = values[:, -1]
    return pieces
