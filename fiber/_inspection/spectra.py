"""How strongly each of many small windows shows each direction.

Fibres put a window's power spectrum on one ray. Summing along rays is the Hough transform's
variance over ρ (the Fourier slice theorem), at a cost that suits hundreds of windows.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from houghkit import angles
from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

ANGLE_STEP = 2.0
N_ANGLES = 90
# A peak within this many degrees of the ply's direction is taken for the fibres' own, even beside
# a peak elsewhere, such as that of stitches, unless it is under this share of that one.
NEAR = 12.0
RIVAL_SHARE = 0.4
# The band that counts: from cycles a window, where lighting ends, to cycles a pixel.
LOWEST_CYCLES = 2.5
HIGHEST_FREQUENCY = 0.45
# Sigma of a ray's width in frequency bins. Narrower, and the bins' lattice would pull the angle.
RAY_WIDTH = 0.7
BINS_A_RING = 4.2  # Three sigma to either side.
# Rings are whitened, but one with less than this share of the mean power holds only artefacts.
RING_FLOOR = 0.02
# What a ring counts beside its unevenness. With less, noise would make peaks of its own.
BASE_GAIN = 0.7
# Spots with this many times the usual energy count half: stitches, laser lines, edges, scratches.
OUTLIER_ENERGY = 2.0
# Threads and lasers are bright, while dark lines are mostly the gaps between tows.
DARK_WEIGHT = 0.5
TAPER_POWER = 1.3
# Turns a peak's height and bend into one sigma of its angle; fitted on generated scenes.
SIGMA_SCALE = 0.14
REACH = 2  # Of the 5 × 5 box that takes away the lighting.
BLOCK = 32  # Windows at a time: their spectra stay in the L2 cache.


class Spectra(NamedTuple):
    """A row for each window."""

    profile: Floats  # (n, N_ANGLES); 1 where no direction stands out
    brightness: Floats
    contrast: Floats  # of the usual texture, without outliers


class _Rays(NamedTuple):
    """The sparse matrix from a spectrum's bins to angles, and each bin's ring."""

    bins: NDArray[np.uint32]
    rings: NDArray[np.uint32]
    ring_shares: Floats
    members: NDArray[np.uint32]  # (N_ANGLES, a multiple of 4)
    weights: Floats


def window_spectra(
    grey: Floats, mask: Mask | None, tops: Indices, lefts: Indices, side: int
) -> Spectra:
    """Measure the square windows with the given corners, which must overlap `grey`."""
    import scipy.fft  # An inspection without targets starts sooner without it.

    count = len(tops)
    result = Spectra(np.empty((count, N_ANGLES), np.float32), *np.empty((2, count), np.float32))
    grey, mask = _arrays(grey, mask)
    taper, rays = _taper(side), _rays(side)

    def measure(first_block: int, end_block: int) -> None:
        buffer = np.empty((BLOCK, side * side), np.float32)
        for start in range(first_block * BLOCK, end_block * BLOCK, BLOCK):
            block = slice(start, start + BLOCK)
            profile, brightness, contrast = (array[block] for array in result)
            windows = buffer[: len(profile)]
            _cut(grey, mask, tops[block], lefts[block], side, taper, windows, brightness, contrast)
            spectra = scipy.fft.rfft2(windows.reshape(-1, side, side))
            _sum_rays(spectra.reshape(len(windows), -1), *rays, profile)

    parallel(measure, -(-count // BLOCK), grain=3)
    return result


def angles_near(directions: Sequence[float]) -> Mask:
    """Which of a profile's angles lie near any of the directions."""
    turns = angles.difference(np.arange(N_ANGLES)[:, None] * ANGLE_STEP, directions)
    return (np.abs(turns) <= NEAR).any(axis=1)


@kernel
def find_peaks(profiles: Floats, near: Mask) -> NDArray[np.float64]:
    """Each profile's peak: its angle, its relative height above the mean, and its bend."""
    peaks = np.zeros((3, *profiles.shape[:2]))
    for row, column in np.ndindex(profiles.shape[:2]):
        profile = profiles[row, column]
        mean = profile.mean()
        best, index = 0.0, -1
        for i in range(N_ANGLES):
            score = (profile[i] - mean) * (1.0 if near[i] else RIVAL_SHARE)
            if score > best and profile[i - 1] <= profile[i] > profile[i + 1 - N_ANGLES]:
                best, index = score, i
        if index < 0:
            peaks[2, row, column] = 1
            continue
        before, top, after = profile[index - 1], profile[index], profile[index + 1 - N_ANGLES]
        bend = (top - before) + (top - after)
        peaks[0, row, column] = ANGLE_STEP * (index + (after - before) / (2 * bend))
        peaks[1, row, column], peaks[2, row, column] = top / mean - 1, bend / mean
    return peaks


def peak_sigma(height: NDArray[np.float64], bend: NDArray[np.float64]) -> NDArray[np.float64]:
    """One sigma, in degrees, of the angles that `find_peaks` gives."""
    return SIGMA_SCALE * np.sqrt(height + 1) / bend


def usual_streak(
    grey: Floats, mask: Mask | None, tops: Indices, lefts: Indices, side: int, directions: Any
) -> NDArray[np.float64]:
    """The median size of the sums along lines, for each row of `directions`: an angle a window.

    Fibres raise it, since they fill a window. A lone line, however strong, does not.
    """
    windows = np.empty((len(tops), side * side), np.float32)
    unused = np.empty(len(tops), np.float32)
    _cut(*_arrays(grey, mask), tops, lefts, side, _taper(side), windows, unused, unused)
    sums = np.abs(_project(windows, side, np.radians(directions)))
    lines = slice(side - side // 3, side + side // 3 + 1)
    sizes = (sums[..., lines] / _noise_sums(side)[lines]).reshape(len(sums), -1)
    middle = sizes.shape[1] // 2
    return np.partition(sizes, middle)[:, middle]


@lru_cache(maxsize=8)
def _noise_sums(side: int) -> Floats:
    """The size to which the taper lets noise sum along each line."""
    return np.sqrt(_project(_taper(side)[None] ** 2, side, np.zeros((1, 1)))[0, 0])


def _arrays(grey: Floats, mask: Mask | None) -> tuple[Floats, Mask]:
    """The one type and layout that `_cut` is compiled for."""
    counts = np.empty((0, 0), bool) if mask is None else np.require(mask, bool, ["C", "W"])
    return np.require(grey, np.float32, ["C", "W"]), counts


@kernel(fastmath=True)
def _project(windows: Any, side: int, radians: Any) -> Any:
    """Sum each window along lines, whose middle one is line `side`."""
    sums = np.zeros((*radians.shape, 2 * side + 1), np.float32)
    middle = (side - 1) / 2
    for row, n in np.ndindex(radians.shape):
        sin, cos, out = np.sin(radians[row, n]), np.cos(radians[row, n]), sums[row, n]
        for y in range(side):
            for x in range(side):
                place = side + (x - middle) * sin + (y - middle) * cos
                line, value = int(place), windows[n, y * side + x]
                out[line] += (line + 1 - place) * value
                out[line + 1] += (place - line) * value
    return sums


@lru_cache(maxsize=8)
def _taper(side: int) -> Floats:
    """A window's weights, zero where `_box` has wrapped around its edge."""
    inner = side - 2 * REACH
    edge = np.pad(np.sin(np.pi * (np.arange(inner) + 1) / (inner + 1)) ** TAPER_POWER, REACH)
    return np.outer(edge, edge).astype(np.float32).ravel()


@lru_cache(maxsize=8)
def _rays(side: int) -> _Rays:
    down, right = np.meshgrid(np.fft.fftfreq(side) * side, np.arange(side // 2 + 1), indexing="ij")
    radius = np.hypot(down, right)
    in_band = (radius > LOWEST_CYCLES) & (radius < HIGHEST_FREQUENCY * side)
    in_band &= (right > 0) | (down > 0)  # The rest of that column is its mirror image.
    rings = np.unique(np.rint(radius[in_band]), return_inverse=True)[1]
    angle = np.radians(np.arange(N_ANGLES) * ANGLE_STEP)[:, None]
    along = (right[in_band] * np.cos(angle) - down[in_band] * np.sin(angle)) / RAY_WIDTH
    nearest = np.argsort(np.abs(along), axis=1, kind="stable")
    members = np.sort(nearest[:, : 4 * round(BINS_A_RING * (rings.max() + 1) / 4)], axis=1)
    weights = np.exp(-0.5 * np.take_along_axis(along, members, axis=1) ** 2)
    return _Rays(
        np.flatnonzero(in_band).astype(np.uint32),
        rings.astype(np.uint32),
        (1 / np.bincount(rings)).astype(np.float32),
        members.astype(np.uint32),
        (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32),
    )


@kernel(fastmath=True)
def _box(values: Any, side: int, rows: Any, out: Any) -> None:
    """The 5 × 5 mean of a flat window. Running on from row to row makes two long vector loops."""
    size = len(values)
    inner = rows[2:]
    for i in range(size - 4):
        inner[i] = values[i] + values[i + 1] + values[i + 2] + values[i + 3] + values[i + 4]
    rows[:2], rows[-2:] = rows[2], rows[-3]
    a, b, c, d, inner = (
        rows[side:],
        rows[2 * side :],
        rows[3 * side :],
        rows[4 * side :],
        out[2 * side :],
    )
    for i in range(size - 4 * side):
        inner[i] = (rows[i] + a[i] + b[i] + c[i] + d[i]) * np.float32(0.04)
    for i in range(2 * side):
        out[i], out[size - 1 - i] = out[i + 2 * side], out[size - 1 - i - 2 * side]


@kernel
def _copy_square(source: Any, top: int, left: int, side: int, out: Any) -> None:
    """Copy a square into a flat window, which is 0 beyond the source."""
    first, end = max(-top, 0), min(source.shape[0] - top, side)
    begin = max(-left, 0)
    width = min(source.shape[1] - left, side) - begin
    if end - first < side or width < side:
        out.fill(0)
    # Unsigned indices spare the test for a negative one, which would keep the loop scalar.
    for y in range(first, end):
        row, column, start = np.uintp(top + y), np.uintp(left + begin), np.uintp(y * side + begin)
        for x in range(np.uintp(width)):
            out[start + x] = source[row, column + x]


@kernel(fastmath=True)
def _cut(
    grey: Any,
    mask: Any,
    tops: Any,
    lefts: Any,
    side: int,
    taper: Any,
    windows: Any,
    brightness: Any,
    contrast: Any,
) -> None:
    """Copy out each window without its lighting and its outliers, at unit contrast, tapered."""
    size = side * side
    zero, one, tiny = np.float32(0), np.float32(1), np.float32(1e-30)
    scratch, smooth = np.empty(size, np.float32), np.empty(size, np.float32)
    energy, masked_taper = np.empty(size, np.float32), np.empty(size, np.float32)
    everywhere = np.broadcast_to(np.ones(1, np.float32), grey.shape)
    for n in range(len(windows)):
        window, weight, top, left = windows[n], taper, tops[n], lefts[n]
        _copy_square(grey, top, left, side, window)
        is_inside = 0 <= top <= grey.shape[0] - side and 0 <= left <= grey.shape[1] - side
        if mask.size or not is_inside:
            if mask.size:
                _copy_square(mask, top, left, side, energy)
            else:
                _copy_square(everywhere, top, left, side, energy)
            _box(energy, side, scratch, smooth)
            weight = masked_taper
            for i in range(size):
                weight[i] = taper[i] if smooth[i] > np.float32(0.99) else zero

        _box(window, side, scratch, smooth)
        total, level = tiny, zero
        for i in range(size):
            total += weight[i]
            level += weight[i] * window[i]
            detail = window[i] - smooth[i] if weight[i] > zero else zero
            window[i] = detail
            energy[i] = detail * detail * (one if detail > zero else np.float32(DARK_WEIGHT))

        brightness[n] = level / total

        # The mean of fourth roots is near the median, which no vector loop gives.
        _box(energy, side, scratch, smooth)
        root = zero
        for i in range(size):
            root += weight[i] * np.sqrt(np.sqrt(smooth[i]))
        contrast[n] = (root / total) ** 2
        # What is left of a constant window is rounding.
        is_flat = contrast[n] <= np.float32(1e-6) * abs(brightness[n]) + np.float32(1e-12)
        gain = zero if is_flat else one / contrast[n]
        scale = gain * gain / np.float32(OUTLIER_ENERGY)
        for i in range(size):
            excess = smooth[i] * scale
            window[i] *= gain * weight[i] / (one + excess * excess)


@kernel(fastmath=True)
def _sum_rays(
    spectra: Any, bins: Any, rings: Any, ring_shares: Any, members: Any, weights: Any, profile: Any
) -> None:
    """Weigh each ring, then sum each ray. Windows are the inner axis, so the loops vectorize."""
    power = np.zeros((len(bins), BLOCK), np.float32)
    for n in range(len(spectra)):
        for k in range(len(bins)):
            value = spectra[n, bins[k]]
            power[k, n] = value.real * value.real + value.imag * value.imag
    gains = _ring_gains(power, rings, ring_shares)
    for k in range(len(bins)):
        ring = rings[k]
        for n in range(power.shape[1]):
            power[k, n] *= gains[ring, n]

    sums = np.zeros((N_ANGLES, BLOCK), np.float32)
    for angle in range(N_ANGLES):
        for i in range(0, members.shape[1], 4):
            a, b = members[angle, i], members[angle, i + 1]
            c, d = members[angle, i + 2], members[angle, i + 3]
            wa, wb = weights[angle, i], weights[angle, i + 1]
            wc, wd = weights[angle, i + 2], weights[angle, i + 3]
            for n in range(power.shape[1]):
                sums[angle, n] += (
                    wa * power[a, n] + wb * power[b, n] + wc * power[c, n] + wd * power[d, n]
                )
    for n in range(len(spectra)):
        total = np.float32(1e-12)
        for angle in range(N_ANGLES):
            total += sums[angle, n]
        for angle in range(N_ANGLES):
            profile[n, angle] = sums[angle, n] * (np.float32(N_ANGLES) / total)


@kernel(fastmath=True)
def _ring_gains(power: Any, rings: Any, ring_shares: Any) -> Any:
    """Whiten the rings, and favour those whose power is less even than that of noise.

    So fibres count at whatever width they have, and the noise at other frequencies does not.
    """
    count, zero = len(ring_shares), np.float32(0)
    mean, uneven = np.zeros((count, BLOCK), np.float32), np.zeros((count, BLOCK), np.float32)
    for k in range(len(rings)):
        ring, share = rings[k], ring_shares[rings[k]]
        for n in range(power.shape[1]):
            mean[ring, n] += share * power[k, n]
            uneven[ring, n] += share * power[k, n] * power[k, n]
    floor = np.full(BLOCK, 1e-12, np.float32)
    for ring in range(count):
        for n in range(BLOCK):
            floor[n] += np.float32(RING_FLOOR / count) * mean[ring, n]
    for ring in range(count):
        for n in range(BLOCK):
            mean[ring, n] += floor[n]
            # The power of noise is exponential: its mean square is twice its squared mean.
            uneven[ring, n] = uneven[ring, n] / mean[ring, n] ** 2 - np.float32(2)
    gains = np.empty_like(mean)
    for ring in range(count):
        inner, outer = max(ring - 1, 0), min(ring + 1, count - 1)
        for n in range(BLOCK):
            excess = max(uneven[inner, n] + uneven[ring, n] + uneven[outer, n], zero)
            gains[ring, n] = (excess + np.float32(BASE_GAIN)) / mean[ring, n]
    return gains
