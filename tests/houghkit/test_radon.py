import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import transform

import houghkit
from houghkit.skimage import iradon, radon
from tests.houghkit.naive_hough import generators

pytestmark = pytest.mark.filterwarnings("ignore:.*reconstruction circle")

sides = st.integers(2, 12) | st.integers(60, 75)  # within a tile, and over several
thetas = st.one_of(
    st.just(np.arange(-180.0, 400, 30)),  # ties, repeats and quarter turns
    st.lists(st.floats(-720, 720), min_size=1, max_size=6).map(np.array),
)
FILTERS = ["ramp", "shepp-logan", "cosine", "hamming", "hann", None]


def assert_near(result, expected, tolerance=1e-9):
    assert result.dtype == expected.dtype and np.isfinite(expected).all()
    assert_allclose(result, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=1))


def slow_radon(image, theta, size):
    v, u = np.indices((size, size)) - size // 2
    columns = []
    for cos, sin in zip(np.cos(np.radians(theta)), np.sin(np.radians(theta)), strict=True):
        points = v * cos - u * sin + image.shape[0] // 2, u * cos + v * sin + image.shape[1] // 2
        columns.append(ndimage.map_coordinates(image, points, order=1, mode="grid-constant").sum(0))
    return np.transpose(columns)


@given(sides, sides, thetas, generators)
def test_radon_sums_the_turned_picture(height, width, theta, rng):
    image = rng.normal(size=(height, width))
    sinogram = radon(image, theta, circle=False)
    assert_near(sinogram, slow_radon(image, theta, len(sinogram)))


@given(sides, thetas, generators)
def test_unfiltered_iradon_smears_each_projection(size, theta, rng):
    sinogram = rng.normal(size=(2 * size, len(theta)))
    y, x = np.indices((size, size)) - size // 2
    expected = sum(
        np.interp(x * np.cos(angle) - y * np.sin(angle), np.arange(-size, size), projection, 0, 0)
        for angle, projection in zip(np.radians(theta), sinogram.T, strict=True)
    )
    result = iradon(sinogram, theta, size, None, circle=False)
    assert_near(result, expected * np.pi / (2 * len(theta)))


@given(sides, sides, thetas, generators, st.booleans(), st.sampled_from([0.01, 1]))
def test_radon_is_scikit_images(height, width, theta, rng, circle, density):
    image = rng.normal(size=(height, width)) * (rng.random((height, width)) < density)
    assert_near(radon(image, theta, circle), transform.radon(image, theta, circle))


@pytest.mark.parametrize("interpolation", ["linear", "nearest", "cubic"])
@given(sides, thetas, generators, st.none() | sides, st.sampled_from(FILTERS), st.booleans())
def test_iradon_is_scikit_images(interpolation, n, theta, rng, size, filter_name, circle):
    arguments = (
        rng.normal(size=(n + 2, len(theta))),
        theta,
        size,
        filter_name,
        interpolation,
        circle,
    )
    assert_near(iradon(*arguments), transform.iradon(*arguments))


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i4", "i8", "f2", "f4"])
@pytest.mark.parametrize("preserve_range", [False, True])
def test_types_are_scaled_as_in_scikit_image(dtype, preserve_range):
    image = np.random.default_rng(0).integers(-128, 128, (12, 12)).astype(dtype)
    for ours, theirs in (radon, transform.radon), (iradon, transform.iradon):
        expected = theirs(image, preserve_range=preserve_range)
        scale = np.abs(expected).max()
        assert_near(ours(image, preserve_range=preserve_range) / scale, expected / scale, 1e-5)


@given(sides, thetas, generators)
def test_both_are_linear(size, theta, rng):
    a, b = rng.normal(size=(2, size, len(theta)))
    for function in radon, iradon:
        assert_near(function(3 * a - b, theta), 3 * function(a, theta) - function(b, theta))


def test_a_blob_keeps_its_mass_and_comes_back():
    y, x = np.indices((64, 64))
    blob = np.exp(-((y - 25) ** 2 + (x - 40) ** 2) / 30)
    sinogram = radon(blob)
    assert_allclose(sinogram.sum(0), blob.sum(), rtol=1e-3)
    assert_allclose(iradon(sinogram), blob, atol=0.03)


def test_a_turned_page_is_straightened_by_its_projections():
    page = np.ones((160, 160))
    page[30:130:10, 30:130] = 0.8
    theta = np.arange(0, 180, 0.5)
    sinogram = radon(ndimage.rotate(page, 7, reshape=False, cval=1, order=1), theta)
    assert theta[np.diff(sinogram[20:-20], 2, axis=0).var(axis=0).argmax()] == 97


def test_only_a_picture_outside_the_circle_is_warned_of(recwarn):
    image = np.zeros((9, 12))
    image[0, 6] = 1
    radon(image)
    assert not recwarn
    with pytest.warns(UserWarning, match="reconstruction circle"):
        radon(np.roll(image, 1))


def test_thread_count_changes_nothing():
    image, before, results = (
        np.random.default_rng(0).random((150, 150)),
        houghkit.get_num_threads(),
        [],
    )
    try:
        for n in 1, 3:
            houghkit.set_num_threads(n)
            results.append(iradon(radon(image, circle=False), output_size=180, circle=False))
    finally:
        houghkit.set_num_threads(before)
    assert_array_equal(*results)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: radon(np.zeros((3, 3, 3))), "2D"),
        (lambda: radon(np.zeros((0, 3))), "empty"),
        (lambda: radon(np.full((3, 3), np.nan)), "NaN"),
        (lambda: radon(np.eye(3), [np.inf]), "finite"),
        (lambda: radon(np.ones((1, 10**5)), circle=False), "limit"),
        (lambda: iradon(np.eye(3), [0, 1]), "2 angles, but the sinogram 3"),
        (lambda: iradon(np.eye(3), filter_name="sharp"), "unknown filter"),
        (lambda: iradon(np.eye(3), interpolation="sinc"), "unknown interpolation"),
        (lambda: iradon(np.eye(3), output_size=10**6), "output_size"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
