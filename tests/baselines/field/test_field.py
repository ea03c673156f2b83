import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import houghkit
from baselines import OrientationField, orientation_field
from tests.baselines.patterns import fibres, gap, stripes


def naive_tensor(image, sigma, mask):
    """The mean of (gx², gy², gx·gy) over the gradients that lie wholly inside the mask."""
    along_x = np.outer([1, 16, 36, 16, 1], [-25, -160, 0, 160, 25]) / (70 * 420)
    gx, gy = ndimage.correlate(image, along_x), ndimage.correlate(image, along_x.T)
    valid = ndimage.binary_erosion(mask, np.ones((5, 5))).astype(float)
    radius = 4 * math.ceil(3 * sigma / 4)
    weight, *sums = (
        ndimage.gaussian_filter(valid * values, sigma, mode="constant", radius=radius)
        for values in (1, gx * gx, gy * gy, gx * gy)
    )
    return np.divide(sums, weight, out=np.zeros_like(sums), where=mask & (weight > 0))


sides = st.one_of(st.integers(1, 12), st.integers(1, 260))


@given(sides, sides, st.sampled_from([1.0, 2.5, 4.0, 12.0]), st.booleans())
def test_the_field_is_the_references(height, width, sigma, masked):
    rng = np.random.default_rng(0)
    image, mask = 50 * rng.random((height, width)), rng.random((height, width)) > 0.01 * masked
    field = orientation_field(image, sigma, mask=mask)
    xx, yy, xy = naive_tensor(image, sigma, mask)
    assert_allclose(field.energy, xx + yy, rtol=1e-4)
    assert_array_equal(np.isnan(field.angle), xx + yy == 0)
    assert ((field.angle >= 0) & (field.angle < 180))[xx + yy > 0].all()
    doubled = np.exp(2j * np.radians(np.nan_to_num(field.angle)))
    assert_allclose(field.coherence * field.energy * doubled, yy - xx + 2j * xy, atol=5e-3)


@given(st.floats(0, 180), st.floats(4, 20))
def test_stripes_give_their_angle_up_to_the_border(angle, period):
    field = orientation_field(stripes((40, 53), angle, period))
    assert gap(field.angle, angle) < 0.02
    assert field.coherence.min() > 0.999


@given(st.sampled_from([1e-12, -1, 3e12]), st.floats(-1e6, 1e6))
def test_gain_scales_only_the_energy(gain, offset):
    image = fibres((30, 41), 70)
    field, scaled = orientation_field(image), orientation_field(gain * (image + offset))
    assert gap(scaled.angle, field.angle) < 0.01
    assert_allclose(scaled.energy, gain**2 * field.energy, rtol=1e-3)


def test_thread_count_changes_nothing():
    image, before, maps = fibres((200, 450), 70), houghkit.get_num_threads(), []
    for count in (1, 3, before):
        houghkit.set_num_threads(count)
        maps.append(list(vars(orientation_field(image)).values()))
    assert_array_equal(maps[0], maps[1])


def test_a_masks_border_is_not_structure():
    mask = np.indices((128, 128))[1] < 64
    field = orientation_field(np.where(mask, 200 + 5 * stripes(mask.shape, 20), np.nan), mask=mask)
    assert gap(field.angle[mask], 20) < 0.02
    assert np.isnan(field.angle[~mask]).all() and not field.energy[~mask].any()


def test_flat_parts_have_no_angle():
    image = np.full((64, 133), 0.7)
    assert math.isnan(orientation_field(image).histogram().mean)
    image[:, :20] = stripes((64, 20), 30)
    field = orientation_field(image)
    assert np.isnan(field.angle[:, 40:]).all() and not field.coherence[:, 40:].any()


FOUR_PIXELS = OrientationField(
    *np.array([[[179.8, 10, 170, np.nan]], [[1, 0.5, 0.25, 0]], [[1, 8, 4, 0]]], np.float32)
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 8 / 2**4, 4 / 4**4]),
        ({"weight": "coherence"}, [1, 0.5, 0.25]),
        ({"weight": "energy"}, [1, 8, 4]),
        ({"weight": "count", "min_coherence": 0.5}, [1, 1, 0]),
        ({"weight": "count", "min_energy": 0.5}, [0, 1, 1]),
        ({"weight": "coherence", "mask": [[0, 0, 1, 1]]}, [0, 0, 0.25]),
    ],
)
def test_histogram_weights_and_thresholds(options, expected):
    histogram = FOUR_PIXELS.histogram(18, **options)
    assert_array_equal(histogram.angles[[0, 1, 17]], [0, 10, 170])
    assert_array_equal(histogram.weights[[0, 1, 17]], expected)
    assert histogram.weights.sum() == sum(expected)


def test_mean_spread_and_order_across_the_seam():
    degrees = np.random.default_rng(0).normal(178, 12, (200, 200)).astype(np.float32) % 180
    histogram = OrientationField(degrees, *np.ones((2, 200, 200), np.float32)).histogram()
    assert (histogram.mean, histogram.spread) == pytest.approx((178, 12), abs=0.2)
    assert histogram.order == pytest.approx(math.exp(-2 * math.radians(12) ** 2), abs=0.003)


def test_overlay_colours():
    maps = np.array([[[0, 60, 120, np.nan, 0]], [[1, 1, 1, 0, 1]], [[1] * 5]], np.float32)
    overlay = OrientationField(*maps).overlay([[9, 9, 9, 9, 2]])
    assert overlay.dtype == np.uint8
    assert overlay[0].tolist() == [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255] * 3, [0] * 3]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: orientation_field(np.eye(9), 0), "sigma"),
        (lambda: orientation_field(np.eye(9), np.nan), "sigma"),
        (lambda: orientation_field(np.eye(9), 1e9), "sigma"),
        (lambda: orientation_field(np.diag([1, np.nan])), "NaN"),
        (lambda: orientation_field(np.eye(9), mask=np.zeros((9, 9))), "empty"),
        (lambda: FOUR_PIXELS.histogram(0), "bins"),
        (lambda: FOUR_PIXELS.histogram(weight="area"), "weight"),
        (lambda: FOUR_PIXELS.histogram(min_energy=20), "min_energy"),
        (lambda: FOUR_PIXELS.overlay(np.eye(3)), "shape"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
