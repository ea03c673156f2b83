"""Pictures whose direction is known."""

import numpy as np

from houghkit.angles import difference


def stripes(shape, angle, period=8.0):
    y, x = np.indices(shape)
    turn = np.radians(angle)
    return np.cos(2 * np.pi / period * (x * np.sin(turn) + y * np.cos(turn)) + 0.7)


def fibres(shape, angle, seed=0, spread=0.5):
    """Random waves within about `spread` degrees of `angle`, of variance 1, and a little noise."""
    rng = np.random.default_rng(seed)
    turns = np.radians(angle + spread * rng.normal(size=120))
    waves = 2 * np.pi * rng.uniform(0.05, 0.22, 120)
    down = np.exp(1j * np.outer(np.arange(shape[0]), waves * np.cos(turns)))
    across = np.exp(1j * np.outer(waves * np.sin(turns), np.arange(shape[1])))
    phases = np.exp(2j * np.pi * rng.random(120))
    return (down * phases @ across).real / 60**0.5 + 0.2 * rng.normal(size=shape)


def gap(angle, other):
    """The largest axial distance; NaN, which fails every bound, if an angle is missing."""
    return np.abs(difference(angle, other)).max()
