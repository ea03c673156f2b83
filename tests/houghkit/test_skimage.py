import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage import draw, transform

from houghkit.skimage import hough_line, hough_line_peaks
from tests.houghkit.naive_hough import densities, generators, picture, shapes

thetas = st.one_of(
    st.none(),
    st.just(np.radians(np.arange(-360.0, 361, 15))),  # full of ties
    st.lists(st.floats(-1e6, 1e6), max_size=9).map(np.array),
)


@given(shapes, generators, densities, thetas, st.sampled_from(["?", "i1", "f4", ">i4"]))
def test_counts_are_scikit_images(shape, rng, density, theta, dtype):
    image = picture(rng, shape, density).astype(dtype).T
    for ours, theirs in zip(
        hough_line(image, theta), transform.hough_line(image, theta), strict=True
    ):
        assert_array_equal(ours, theirs, strict=True)


@given(generators, st.integers(1, 12), st.integers(1, 12), st.sampled_from([None, 25]))
def test_peaks_are_scikit_images_away_from_the_seam(rng, min_distance, min_angle, threshold):
    image = np.zeros((120, 100), bool)
    for left, right in rng.integers(0, 100, (4, 2)):
        image[draw.line(0, left, 119, right)] = True
    space = hough_line(image)
    settings = min_distance, min_angle, threshold
    ours, theirs = (
        hough_line_peaks(*space, *settings),
        transform.hough_line_peaks(*space, *settings),
    )
    assert_array_equal(ours[0], theirs[0], strict=True)
    # Only a plateau whose centroid lies outside it may be placed differently, by one bin.
    assert_allclose(ours[1], theirs[1], atol=np.radians(1.001))
    assert_allclose(ours[2], theirs[2], atol=1)


def row_12():
    image = np.zeros((40, 60))
    image[12] = 1
    return image


def test_a_peak_in_the_first_column_is_found():
    assert_array_equal(hough_line_peaks(*hough_line(row_12())), [[60], [-np.pi / 2], [-12]])


def test_one_angle():
    space = hough_line(row_12(), [np.pi / 2])
    assert_array_equal(hough_line_peaks(*space), [[60], [np.pi / 2], [12]])


@pytest.mark.parametrize(("shape", "theta"), [((40, 60), None), ((0, 0), None), ((3, 3), [])])
def test_nothing_gives_three_empty_arrays(shape, theta):
    assert np.shape(hough_line_peaks(*hough_line(np.zeros(shape), theta))) == (3, 0)


@pytest.mark.parametrize(
    "degrees", [np.arange(181), np.arange(180), np.arange(361), np.arange(180, -1, -0.5)]
)
def test_a_line_at_the_seam_is_found_once(degrees):
    image = np.zeros((80, 80))
    image[:, 20] = 1
    votes, theta, rho = hough_line_peaks(*hough_line(image, np.radians(degrees)))
    assert (votes.tolist(), (rho * np.cos(theta)).tolist()) == ([80], [20])


def test_the_ends_of_a_partial_range_are_not_neighbours():
    image = np.zeros((80, 80))
    image[:, 2] = image[2] = 1
    assert len(hough_line_peaks(*hough_line(image, np.radians(np.arange(91))))[0]) == 2


@pytest.mark.parametrize("distances", [(0, 0), (0, 5)])
def test_with_a_zero_distance_touching_bins_stay_apart(distances):
    hspace, theta, rho = hough_line(np.zeros((20, 20)))
    hspace[30:33, 90] = 9, 7, 8
    assert hough_line_peaks(hspace, theta, rho, *distances)[0].tolist() == [9, 8, 7]
    assert transform.hough_line_peaks(hspace, theta, rho, *distances)[0].tolist() == [7]


def test_a_bin_is_overtopped_across_the_seam_as_anywhere_else():
    hspace, theta, rho = hough_line(np.zeros((20, 20)))
    hspace[len(rho) // 2, [172, 179, 6]] = 9, 8, 7
    assert hough_line_peaks(hspace, theta, rho)[0].tolist() == [9]
    assert transform.hough_line_peaks(hspace, theta, rho)[0].tolist() == [9, 7]


def test_threshold_and_num_peaks():
    image = np.zeros((100, 100))
    image[50] = image[draw.line(0, 30, 30, 0)] = 1
    space = hough_line(image)
    assert hough_line_peaks(*space)[0].tolist() == [100]
    assert hough_line_peaks(*space, threshold=20)[0].tolist() == [100, 31]
    assert hough_line_peaks(*space, threshold=20, num_peaks=1)[0].tolist() == [100]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: hough_line(np.zeros((3, 3, 3))), "2D"),
        (lambda: hough_line(np.eye(3), [np.nan]), "finite"),
        (lambda: hough_line(np.eye(3), 0.5), "1D"),
        (lambda: hough_line(np.zeros((1, 10**6), bool)), "limit"),
        (lambda: hough_line_peaks(np.eye(3), [0, 1], [0, 1, 2]), "shape"),
        (lambda: hough_line_peaks(*hough_line(np.eye(3)), min_angle=-1), "min_angle"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
