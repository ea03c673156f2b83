import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from houghkit import Grid, find_lines, hough
from houghkit.angles import difference
from tests.houghkit.naive_hough import bins, generators


def lines_of(image, rho_step=1.0, **options):
    grid = Grid(image.shape, rho_step=rho_step)
    return find_lines(hough(image, grid), grid, **options)


@given(st.integers(0, 179), st.integers(-20, 20), st.integers(90, 120), st.integers(90, 120))
def test_a_drawn_line_peaks_at_its_own_bin(k, rho, height, width):
    grid = Grid((height, width))
    image = (bins(grid)[k] == grid.n_rho // 2 + rho).reshape(grid.shape)
    lines = lines_of(image)
    assert (len(lines), lines.theta[0], lines.rho[0]) == (1, grid.theta[k], rho)
    assert lines.votes[0] == image.sum()
    assert_allclose(lines.angle, (90 - k) % 180, atol=1e-9)
    x, y = lines.endpoints[0].T
    assert_allclose(
        (x - width // 2) * np.cos(grid.theta[k]) + (y - height // 2) * np.sin(grid.theta[k]),
        rho,
        atol=1e-9,
    )
    to_border = np.min([x, y, width - 1 - x, height - 1 - y], axis=0)
    assert_allclose(to_border, 0, atol=1e-9)


@given(generators, st.integers(0, 4), st.integers(0, 4), st.sampled_from([10, 11]))
def test_peaks_are_the_maxima_of_windows_that_wrap(rng, rows, columns, n_rho):
    grid = Grid((9, 9), n_angles=18, n_rho=n_rho)
    votes = rng.random((18, n_rho))
    padded = np.pad(votes, ((0, 0), (5, 5 + 1 - n_rho % 2)))  # ρ = 0 in the middle
    padded = np.concatenate([padded[:, ::-1], padded, padded[:, ::-1]])
    expected = [
        votes[k, r]
        for k, r in np.argwhere(votes > 0.3)
        if votes[k, r]
        == padded[18 + k - rows : 19 + k + rows, 5 + r - columns : 6 + r + columns].max()
    ]
    lines = find_lines(
        votes, grid, threshold=0.3, min_angle=10 * rows, min_distance=columns * grid.rho_step
    )
    assert_array_equal(lines.votes, sorted(expected, reverse=True))


@pytest.mark.parametrize("rho_step", [0.5, 1, 2])
def test_rho_is_not_off_by_half_a_bin(rho_step):
    image = np.zeros((80, 80))
    image[:, 60] = 1
    lines = lines_of(image, rho_step)
    assert (lines.rho.tolist(), lines.angle.tolist()) == ([20], [90])
    assert_array_equal(lines.endpoints, [[[60, 79], [60, 0]]])


@pytest.mark.parametrize("turns", range(4))
def test_a_short_line_far_out_gets_the_middle_of_its_tied_angles(turns):
    image = np.zeros((201, 201))
    image[20:32, 150] = 1
    (line,) = lines_of(np.rot90(image, turns))
    assert abs(difference(line.angle, 90 + 90 * turns)) <= 1


def test_a_long_line_hides_a_short_one_only_by_default():
    image = np.zeros((100, 100))
    image[50] = image[np.arange(31), 30 - np.arange(31)] = 1
    assert lines_of(image).angle.tolist() == [0]
    assert lines_of(image, threshold=20).angle.tolist() == [0, 45]
    assert lines_of(image, threshold=20, max_lines=1).votes.tolist() == [100]


def test_lines_can_be_selected_and_walked():
    lines = lines_of(np.eye(61) + 0.9 * np.eye(61)[::-1])
    assert [line.angle for line in lines] == [135, 45]
    assert lines[lines.angle < 90].endpoints.shape == (1, 2, 2)


def test_a_blank_picture_has_no_lines():
    lines = lines_of(np.zeros((20, 30)))
    assert (len(lines), lines.angle.shape, lines.endpoints.shape) == (0, (0,), (0, 2, 2))


def test_one_pixel():
    assert_array_equal(lines_of(np.ones((1, 1))).endpoints, np.zeros((1, 2, 2)))


@pytest.mark.parametrize(
    "options", [{"threshold": np.nan}, {"min_angle": -1}, {"min_distance": "9"}, {"max_lines": -1}]
)
def test_bad_settings_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        lines_of(np.eye(5), **options)
