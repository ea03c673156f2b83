import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import houghkit
from houghkit import Grid, _shear, backproject, hough
from houghkit.skimage import hough_line
from tests.houghkit.naive_hough import bins, densities, generators, grids, picture, transform

dtypes = st.sampled_from([np.float32, np.float64])
odd_sides = st.integers(0, 20).map(lambda n: 2 * n + 1)


@given(grids, generators, densities, dtypes)
def test_votes_are_the_references(grid, rng, density, dtype):
    image = picture(rng, grid.shape, density).astype(dtype)
    votes = hough(image, grid)
    assert votes.dtype == dtype
    assert_array_equal(votes, transform(image, grid))
    assert_array_equal(votes.sum(axis=1), image.sum())


@given(grids, generators, dtypes)
def test_backprojection_is_the_references(grid, rng, dtype):
    votes = picture(rng, (grid.n_angles, grid.n_rho)).astype(dtype)
    image = backproject(votes, grid)
    assert image.dtype == dtype
    assert_array_equal(image.ravel(), np.take_along_axis(votes, bins(grid), 1).sum(axis=0))


@pytest.mark.parametrize("margin", [-600, -1, 0, 1])
def test_a_vote_a_hair_from_a_boundary_follows_the_rule(margin):
    along, across = 987_654_321_987, 123_456_789_123
    offset = (30 << _shear.SHIFT) - 11 * along - 5 * across + margin
    image = np.zeros((9, 20), np.float32)
    image[5, 11] = 1
    votes = _shear.vote(image, np.array([[along], [across], [offset]]), 60)
    assert votes.argmax() == (29 if margin < 0 else 30)


@given(grids, generators, densities)
def test_linearity(grid, rng, density):
    a, b = picture(rng, grid.shape, density), picture(rng, grid.shape)
    assert_array_equal(hough(3 * a - 2 * b, grid), 3 * hough(a, grid) - 2 * hough(b, grid))


@given(grids, generators, st.booleans(), st.booleans())
def test_adjointness(grid, rng, normalize, masked):
    x, y = rng.random(grid.shape), rng.random((grid.n_angles, grid.n_rho))
    options = {"normalize": normalize, "mask": rng.random(grid.shape) < 0.6 if masked else None}
    assert_allclose(
        np.vdot(hough(x, grid, **options), y), np.vdot(x, backproject(y, grid, **options))
    )


def test_whole_matrices_are_transposes():
    grid = Grid((3, 6), n_angles=5, rho_step=0.8)
    forward = [hough(unit.reshape(3, 6), grid, normalize=True).ravel() for unit in np.eye(18)]
    backward = [
        backproject(unit.reshape(5, -1), grid, normalize=True).ravel()
        for unit in np.eye(5 * grid.n_rho)
    ]
    assert_array_equal(np.transpose(forward), backward)


@given(grids, generators, st.booleans())
def test_a_constant_normalizes_to_itself(grid, rng, masked):
    mask = rng.random(grid.shape) < (0.5 if masked else 1)
    image = np.where(mask, 2.5, np.nan)
    votes = hough(image, grid, normalize=True, mask=mask if masked else None)
    assert_array_equal(votes, np.where(transform(mask, grid) > 0, 2.5, 0))


@given(odd_sides, odd_sides, generators, densities)
def test_flips_and_quarter_turns_permute_the_votes(height, width, rng, density):
    def votes_of(image):  # 14 angles have no ties
        return hough(image, Grid(image.shape, n_angles=14))

    image = picture(rng, (height, width), density)
    votes = votes_of(image)
    full_turn = np.concatenate([votes, votes[:, ::-1]])
    k = np.arange(14)
    assert_array_equal(votes_of(image[::-1]), full_turn[-k])
    assert_array_equal(votes_of(image[:, ::-1]), full_turn[14 - k])
    assert_array_equal(votes_of(np.rot90(image)), full_turn[k + 7])


def test_corner_votes_are_not_dropped():
    image = np.zeros((30, 70))
    image[::29, ::69] = 1
    assert_array_equal(hough(image).sum(axis=1), 4)
    assert_array_equal(hough_line(image)[0].sum(axis=0), 4)


@pytest.mark.parametrize("density", [0.03, 1.0])
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "i8", "f2", ">f4", "g"])
def test_any_dtype_and_layout(dtype, density):
    image = np.abs(picture(np.random.default_rng(0), (40, 46), density)).astype(dtype)[::-1, ::2].T
    image.flags.writeable = False
    assert_array_equal(hough(image), transform(image.astype(float), Grid(image.shape)))


def test_bytes_sum_exactly_in_wide_bins():
    image = np.full((301, 301), 255, np.uint8)
    assert hough(image, Grid(image.shape, n_angles=1, rho_step=999)).item() == 255 * 301**2


def test_colour_votes_as_grey():
    grey = np.random.default_rng(0).integers(0, 256, (9, 14), np.uint8)
    assert_array_equal(hough(np.dstack([grey] * 3)), hough(grey))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: hough(np.full((4, 4), np.nan)), "NaN"),
        (lambda: hough(np.diag([np.inf] + [0] * 30)), "infinity"),
        (lambda: hough(np.full((4, 4), 3e38, np.float32)), "too large"),
        (lambda: hough(np.ones((4, 4)), Grid((4, 5))), "shape"),
        (lambda: hough(np.ones((4, 4)), 180), "Grid"),
        (lambda: hough(np.ones((4, 4)), mask=np.ones((2, 2))), "mask"),
        (lambda: backproject(np.ones((180, 4)), Grid((4, 4))), "shape"),
        (lambda: backproject(np.full((180, 7), np.nan), Grid((4, 4))), "NaN"),
        (lambda: backproject(np.ones((180, 7), complex), Grid((4, 4))), "real"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def every_kernel(image):
    """The picture must be large enough to be shared between threads."""
    votes = hough(image)
    results = votes, hough(image * (image > 0.95)), backproject(votes, Grid(image.shape))
    return np.concatenate([array.ravel() for array in (*results, hough_line(image > 0.8)[0])])


@pytest.fixture
def large():
    before = houghkit.get_num_threads()
    houghkit.set_num_threads(3)
    yield np.random.default_rng(0).random((250, 331), np.float32)
    houghkit.set_num_threads(before)


def test_thread_count_changes_nothing(large):
    expected = every_kernel(large)
    houghkit.set_num_threads(1)
    assert_array_equal(every_kernel(large), expected)


def test_calls_from_several_threads(large):
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(every_kernel, [large] * 4):
            assert_array_equal(result, every_kernel(large))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_calls_in_workers(large, method):
    expected = hough(large)  # the pool is running when the workers start
    with multiprocessing.get_context(method).Pool(2 if method == "fork" else 1) as pool:
        for result in pool.map_async(hough, [large] * 2).get(timeout=120):
            assert_array_equal(result, expected)
