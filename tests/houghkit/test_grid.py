import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from houghkit import Grid, hough
from houghkit._grid import SHIFT
from tests.houghkit.naive_hough import grids, shapes, transform


def test_the_papers_grid():
    grid = Grid((100, 100), rho_step=2**0.5)
    assert (grid.n_rho, grid.rho[50], grid.theta[90]) == (101, 0, np.pi / 2)


def test_the_published_layers_grid():
    assert Grid((100, 100), n_rho=100).rho_step == 142 / 99


@given(grids)
def test_lengths_count_the_pixels(grid):
    np.testing.assert_array_equal(grid.lengths, transform(np.ones(grid.shape), grid))


@given(shapes, st.integers(2, 300))
def test_every_pixel_has_a_bin_at_any_n_rho(shape, n_rho):
    grid = Grid(shape, n_rho=n_rho, n_angles=36)
    y, x = np.indices(shape).reshape(2, -1)
    bins = (grid._rule.T @ [x, y, np.ones_like(x)]) >> SHIFT
    assert 0 <= bins.min() <= bins.max() < n_rho
    np.testing.assert_array_equal(grid.lengths, [np.bincount(b, minlength=n_rho) for b in bins])


def test_ties_go_up():
    image = np.zeros((5, 5))
    image[2, 1] = image[2, 3] = 1  # ρ = ∓Δρ/2 at 45°
    grid = Grid((5, 5), rho_step=2**0.5)
    np.testing.assert_array_equal(hough(image, grid)[45], [0, 0, 1, 1, 0])


def test_a_grid_is_an_immutable_value():
    grid = Grid((4, 6))
    with pytest.raises(AttributeError):
        grid.n_rho = 3
    copy = pickle.loads(pickle.dumps(grid))
    assert (copy, hash(copy)) == (grid, hash(grid))
    assert not any(table.flags.writeable for table in (copy.theta, copy.rho, copy.lengths))


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((0, 3), {}, "shape"),
        ((3, 3, 3), {}, "shape"),
        ((10**5, 10**5), {}, "limit"),
        ((3, 3), {"n_angles": 0}, "n_angles"),
        ((3, 3), {"n_rho": 1}, "n_rho"),
        ((3, 3), {"rho_step": float("nan")}, "rho_step"),
        ((3, 3), {"rho_step": 1e300}, "rho_step"),
        ((3, 3), {"rho_step": 2, "n_rho": 5}, "not both"),
        ((9000, 9000), {"n_angles": 36_000}, "limit"),
    ],
)
def test_bad_grids_are_refused(shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        Grid(shape, **options)
