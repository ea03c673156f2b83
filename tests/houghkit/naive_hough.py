"""The transform, slowly and in floats, and the strategies that feed it."""

import numpy as np
from hypothesis import strategies as st

from houghkit import Grid


def bins(grid):
    """(Θ, H·W) the nearest bin of each pixel; ties go up."""
    y, x = np.indices(grid.shape).reshape(2, -1)
    x, y = x - grid.shape[1] // 2, y - grid.shape[0] // 2
    rho = np.outer(np.cos(grid.theta), x) + np.outer(np.sin(grid.theta), y)
    return np.floor(rho / grid.rho_step + 0.5 + 1e-11).astype(int) + grid.n_rho // 2


def transform(image, grid):
    return np.array([np.bincount(row, image.ravel(), grid.n_rho) for row in bins(grid)])


sides = st.one_of(st.integers(1, 4), st.integers(1, 75))
shapes = st.tuples(sides, sides)
grids = st.builds(
    Grid,
    shapes,
    n_angles=st.sampled_from([1, 2, 7, 12, 101, 180]),
    rho_step=st.sampled_from([1.0, 2**0.5, 0.5, 0.13, 2.0, 7.3, 500.0]),
)
generators = st.integers(0, 2**32).map(np.random.default_rng)
densities = st.sampled_from([0.03, 1.0])  # one for each kernel


def picture(rng, shape, density=1.0):
    """Whole numbers, which sum exactly."""
    return (rng.integers(-99, 100, shape) * (rng.random(shape) < density)).astype(float)
