import dataclasses
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from baselines import OrientationField, orientation_field
from examples.benchmarks._drawn_fibres import lines, moments
from tests.baselines.patterns import fibres, gap, stripes

COVERS = [0.03, 0.15, 0.6]


def histogram_of(degrees, bins=180):
    maps = np.ones((3, 1, len(degrees)), np.float32)
    maps[0] = np.mod(degrees, 180)
    return OrientationField(*maps).histogram(bins)


@pytest.mark.parametrize("cover", [*COVERS, 1.2])
@pytest.mark.parametrize(("angle", "noise"), [(0, 0.02), (33, 0.15)])
def test_parallel_fibres_have_no_spread_at_any_density(cover, angle, noise):
    picture, _ = lines(np.random.default_rng(1), [(angle, 0, 1)], cover, noise=noise)
    histogram = orientation_field(picture).histogram()
    assert histogram.spread < 2 and gap(histogram.mean, angle) < 0.2


@pytest.mark.parametrize("cover", COVERS)
@pytest.mark.parametrize("spread", [10, 25])
def test_a_true_scatter_is_found_at_any_density(cover, spread):
    picture, [drawn] = lines(np.random.default_rng(2), [(170, spread, 1)], cover)
    assert orientation_field(picture).histogram().spread == pytest.approx(moments(*drawn)[1], 0.15)


@pytest.mark.parametrize("cover", COVERS[:2])
@pytest.mark.parametrize("second", [65, 110])
def test_crossing_families_have_their_angles_and_shares(cover, second):
    families = [(20, 4, 0.65), (second, 4, 0.35)]
    picture, drawn = lines(np.random.default_rng(3), families, cover, side=768)
    total = sum(lengths.sum() for _, lengths in drawn)
    drawn.sort(key=lambda family: -family[1].sum())
    for peak, family in zip(orientation_field(picture).histogram().peaks(2), drawn, strict=True):
        assert gap(peak.angle, moments(*family)[0]) < 2
        assert peak.share == pytest.approx(family[1].sum() / total, 0.1)


@pytest.mark.parametrize("pattern", [stripes, lambda shape, a: fibres(shape, a, seed=a)])
@pytest.mark.parametrize("second", [75, 120])
def test_families_that_shine_through_each_other_are_told_apart(pattern, second):
    picture = pattern((256, 256), 30) + pattern((256, 256), second)
    peaks = sorted(orientation_field(picture).histogram().peaks(2))
    assert gap([peak.angle for peak in peaks], [30, second]) < 2
    assert [peak.share for peak in peaks] == pytest.approx([0.5, 0.5], 0.1)


def test_shading_adds_no_spread():
    picture = stripes((200, 200), 60) + 3 * stripes((200, 200), 150, period=150)
    assert orientation_field(picture).histogram().spread < 1


def test_noise_has_no_order():
    noise = np.random.default_rng(0).normal(size=(300, 300))
    assert orientation_field(noise).histogram().order < 0.06


def test_masks_choose_the_fibres():
    left = np.indices((120, 160))[1] < 80
    picture = np.where(left, stripes(left.shape, 20), 9 + stripes(left.shape, 100))
    masked = orientation_field(np.where(left, picture, np.nan), mask=left).histogram()
    assert gap(masked.mean, 20) < 0.1 and masked.spread < 1
    thin = np.indices(left.shape)[1] == 130
    assert gap(orientation_field(picture).histogram(mask=thin).mean, 100) < 0.1
    empty = orientation_field(picture).histogram(mask=np.zeros_like(left))
    assert math.isnan(empty.spread) and empty.peaks(2) == [] and np.isnan(empty.tensor).all()


@given(st.integers(1, 14), st.integers(1, 14), st.sampled_from([0.5, 4, 200]))
def test_tiny_pictures_give_a_direction_or_none(height, width, sigma):
    histogram = orientation_field(stripes((height, width), 40), sigma).histogram()
    assert math.isnan(histogram.mean) == (not histogram.weights.any())
    assert min(height, width) < 8 or gap(histogram.mean, 40) < 2


def test_a_field_outlives_its_picture_and_can_be_copied():
    picture = fibres((80, 80), 25).astype(np.float32)
    field = orientation_field(picture)
    before = field.histogram().weights
    picture[:] = picture.T
    assert_array_equal(pickle.loads(pickle.dumps(field)).histogram().weights, before)
    assert gap(dataclasses.replace(field, angle=field.angle + 10).histogram().mean, 35) < 0.5


@given(st.floats(0, 180), st.floats(35, 90), st.floats(0.55, 0.8), st.floats(2, 8))
def test_peaks_fit_a_mixture(first, apart, share, spread):
    rng = np.random.default_rng(0)
    sizes = round(9000 * share), round(9000 * (1 - share))
    degrees = [rng.normal(first, spread, sizes[0]), rng.normal(first + apart, spread, sizes[1])]
    peaks = histogram_of(np.r_[*degrees, rng.uniform(0, 180, 1000)], bins=12).peaks(2)
    assert gap([peak.angle for peak in peaks], [first, first + apart]) < 0.7
    assert_allclose([peak.spread for peak in peaks], spread, rtol=0.12)
    assert_allclose([peak.share for peak in peaks], np.divide(sizes, 10_000), atol=0.025)


@pytest.mark.parametrize("spread", [0, 3, 15, 30])
def test_one_family_is_not_cut_in_two(spread):
    [peak] = histogram_of(np.random.default_rng(0).normal(179, spread, 20_000)).peaks(3)
    assert gap(peak.angle, 179) < 1 and peak.share > 0.9
    assert peak.spread == pytest.approx(spread, rel=0.1, abs=0.3)


def test_the_tensor_is_the_mean_outer_product():
    turns = np.radians(np.random.default_rng(0).normal(30, 20, 500))
    along = np.stack([np.cos(turns), np.sin(turns)])
    assert_allclose(histogram_of(np.degrees(turns)).tensor, along @ along.T / 500, atol=1e-6)


@pytest.mark.parametrize("n", [0, 9, 1.5])
def test_a_bad_count_of_peaks_is_refused(n):
    with pytest.raises(ValueError, match="n must be"):
        histogram_of([10]).peaks(n)
