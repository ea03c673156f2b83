"""Pictures of plies from a formula, which shares no code with the product's scenes."""

import numpy as np

from houghkit._support.files import write_image


def streaks(across, seed=0):
    """Fibres along the lines of constant `across`, with a little noise, around 0."""
    rng = np.random.default_rng(seed)
    frequencies, phases = rng.uniform(0.04, 0.25, 24), rng.uniform(0, 2 * np.pi, 24)
    across = np.asarray(across, np.float32)
    waves = sum(np.cos(f * across + p) for f, p in np.float32([2 * np.pi * frequencies, phases]).T)
    return waves / np.sqrt(12) + 0.2 * rng.standard_normal(across.shape)


def across(angle, x, y):
    return x * np.sin(np.radians(angle)) + y * np.cos(np.radians(angle))


def ply(angle, shape=(128, 128), seed=0):
    y, x = np.indices(shape)
    return streaks(across(angle, x, y), seed)


def wavy(angle, amplitude, wavelength, shape):
    """Return a wavy ply and its local angle as a function of x and y."""
    slope, number = np.tan(np.radians(amplitude)), 2 * np.pi / wavelength
    y, x = np.indices(shape)

    def local(x, y):
        return angle + np.degrees(np.arctan(slope * np.cos(number * across(angle + 90, x, y))))

    wave = slope / number * np.sin(number * across(angle + 90, x, y))
    return streaks(across(angle, x, y) + wave), local


def cloth(warp, weft, shape=(320, 320), pitch=28):
    """A plain weave: each tow goes over and under the crossing ones in turn."""
    y, x = np.indices(shape)
    is_warp = (across(warp, x, y) // pitch + across(weft, x, y) // pitch) % 2 == 0
    return np.where(is_warp, ply(warp, shape), ply(weft, shape, seed=1) - 1)


def laser(angle, shape):
    y, x = np.indices(shape)
    return 12 * np.exp(-((across(angle, x - shape[1] / 2, y - shape[0] / 2) / 1.5) ** 2))


def save(path, picture):
    write_image(path, np.clip(100 + 20 * picture, 0, 255).astype(np.uint8))
    return path


def laminate(folder, angles):
    return [save(folder / f"ply{i}.png", ply(a, seed=i)) for i, a in enumerate(angles, 1)]
