"""What every method behind `estimate` promises."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import houghkit
from baselines import METHODS, estimate
from houghkit.angles import difference
from tests.baselines.patterns import fibres, gap, stripes

pytestmark = pytest.mark.parametrize("method", METHODS)

few = settings(max_examples=8)
directions = st.floats(0, 180, exclude_max=True)
shapes = st.tuples(st.integers(96, 180), st.integers(96, 180))
seeds = st.integers(0, 2**16)


def assert_no_direction(result):
    assert math.isnan(result.angle) and math.isnan(result.uncertainty)
    assert result.confidence == 0
    assert result.profile.shape == (180,) and np.isfinite(result.profile).all()


@few
@given(shape=shapes, angle=directions, seed=seeds)
def test_the_answer_is_right_and_well_formed(method, shape, angle, seed):
    result = estimate(fibres(shape, angle, seed), method)
    assert 0 <= result.angle < 180 and gap(result.angle, angle) < 0.6
    assert 0 < result.uncertainty < 1 and 0.5 < result.confidence <= 1
    assert result.profile.shape == (180,) and gap(result.profile.argmax(), angle) < 1.5


@few
@given(shape=shapes, angle=directions, seed=seeds)
def test_flips_and_quarter_turns_carry_the_angle_along(method, shape, angle, seed):
    image = fibres(shape, angle, seed)
    found = estimate(image, method).angle
    assert gap(estimate(np.rot90(image), method).angle, found + 90) < 0.2
    assert gap(estimate(image[::-1], method).angle, -found) < 0.2


@few
@given(turn=directions)
def test_the_angle_turns_with_the_picture(method, turn):
    image = fibres((241, 241), 17.3)
    rotation = cv2.getRotationMatrix2D((120, 120), turn, 1)
    turned = cv2.warpAffine(image, rotation, image.shape, flags=cv2.INTER_CUBIC)
    before, after = (estimate(whole[40:-40, 40:-40], method).angle for whole in (image, turned))
    assert gap(after, before + turn) < 0.4


@few
@given(gain=st.sampled_from([1e-200, 1e-3, -1, 7, 1e200]), offset=st.floats(-1e6, 1e6))
def test_gain_and_offset_change_nothing(method, gain, offset):
    image = fibres((101, 128), 63.4)
    assert (
        gap(estimate(gain * (image + offset), method).angle, estimate(image, method).angle) < 0.01
    )


def test_dtype_strides_and_colour_change_nothing(method):
    image = np.clip(64 + 14 * fibres((101, 128), 121.7), 0, 127).astype(np.uint8)
    image.flags.writeable = False
    forms = [image.astype(dtype) for dtype in ("i1", ">u2", "i8", "f2", "f4", ">f8")]
    forms += [np.asfortranarray(image), image.repeat(2, axis=1)[:, ::2], np.dstack([image] * 4)]
    forms += [image * np.uint16(257)]
    expected = estimate(image, method).angle
    assert gap([estimate(form, method).angle for form in forms], expected) < 0.01


def test_thread_count_changes_nothing_and_the_input_is_kept(method):
    image = fibres((300, 421), 151.2).astype(np.float32)
    original, before, results = image.copy(), houghkit.get_num_threads(), []
    try:
        for count in (1, 3):
            houghkit.set_num_threads(count)
            result = estimate(image, method)
            results.append([result.angle, result.uncertainty, result.confidence, *result.profile])
    finally:
        houghkit.set_num_threads(before)
    assert results[0] == results[1]
    np.testing.assert_array_equal(image, original)


@pytest.mark.parametrize("axis", [0, 45, 90, 135])
def test_the_lattice_does_not_pull(method, axis):
    for offset in (-1.5, -0.6, 0, 0.6, 1.5):
        found = estimate(stripes((128, 128), axis + offset, 6.3), method).angle
        assert gap(found, axis + offset) < 0.2


@pytest.mark.parametrize("shape", [(48, 400), (400, 48)])
def test_the_aspect_ratio_does_not_pull(method, shape):
    for angle in (8, 37, 98):
        assert gap(estimate(fibres(shape, angle), method).angle, angle) < 0.6


def test_coarse_fibres_in_noise(method):
    image = stripes((400, 400), 71.5, 45) + 0.5 * np.random.default_rng(0).normal(size=(400, 400))
    assert gap(estimate(image, method).angle, 71.5) < 0.5


def test_two_sigmas_cover_most_errors_and_are_not_idle(method):
    truth = np.arange(20) * 9.1
    results = [estimate(fibres((128, 128), a, seed, 1.0), method) for seed, a in enumerate(truth)]
    errors = difference([result.angle for result in results], truth)
    sigmas = np.array([result.uncertainty for result in results])
    assert np.mean(np.abs(errors) < 2 * sigmas) >= 0.75
    assert np.median(sigmas) < 3 * errors.std()


def test_no_false_45_degrees(method):
    assert gap(estimate(stripes((128, 128), 10, 6), method).angle, 10) < 0.2


def test_angles_run_counter_clockwise_as_seen(method):
    y, x = np.mgrid[:128, :128]
    rising = np.cos(2 * np.pi / 8 * (y + x * math.tan(math.radians(30))))  # y falls as x grows
    assert estimate(rising, method).angle == pytest.approx(30, abs=0.2)
    assert estimate(rising[:, ::-1], method).angle == pytest.approx(150, abs=0.2)


@pytest.mark.parametrize("outside", [0, np.nan])
def test_a_masks_border_is_not_structure(method, outside):
    image = 200 + 5 * stripes((128, 128), 20)
    y, x = np.indices(image.shape)
    for mask in (x < 64, x < y, np.hypot(x - 50, y - 70) > 30):
        assert gap(estimate(np.where(mask, image, outside), method, mask=mask).angle, 20) < 0.5


def test_a_mask_chooses_between_two_plies(method):
    y, x = np.mgrid[:160, :160]
    mask = x + y < 130
    image = np.where(mask, fibres((160, 160), 110), 5 * fibres((160, 160), 25))
    assert gap(estimate(image, method, mask=mask).angle, 110) < 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2), (8, 8), (9, 200), (33, 47)])
def test_tiny_and_thin_noise_has_no_direction(method, shape):
    assert_no_direction(estimate(np.random.default_rng(0).random(shape), method))


def test_a_mask_of_a_few_pixels_has_no_direction(method):
    mask = np.zeros((128, 128), bool)
    mask[::127, ::127] = True
    assert_no_direction(estimate(stripes(mask.shape, 30), method, mask=mask))


def test_no_structure_no_angle(method):
    assert_no_direction(estimate(np.full((32, 32), 0.5), method))


@pytest.mark.parametrize("seed", range(3))
def test_noise_and_shading_have_no_direction(method, seed):
    noise = np.random.default_rng(seed).normal(size=(150, 230))
    y, x = np.indices(noise.shape)
    assert_no_direction(estimate(noise, method))
    assert_no_direction(estimate(cv2.GaussianBlur(noise, (0, 0), 1.5), method))
    assert_no_direction(estimate(2 * noise + 0.6 * x + 0.3 * y, method))
    assert_no_direction(estimate(2 * noise + x - y, method, mask=np.abs(x - y) < 25))


@pytest.mark.parametrize("channels", [0, 3])
def test_a_masked_arrays_mask_counts(method, channels):
    y, x = np.mgrid[:128, :256]
    picture = np.where(x < 128, np.cos((x + y) / 2), 9 * np.cos(y / 2))
    hidden = x >= 128
    if channels:
        picture, hidden = np.dstack([picture] * 3), np.dstack([hidden, 0 * hidden, 0 * hidden])
    found = estimate(np.ma.array(picture, mask=hidden), method, mask=y < 120)
    assert found.angle == pytest.approx(45, abs=0.5)
