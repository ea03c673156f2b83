"""The default method's kernels against slow, obvious references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage

from baselines import Pyramid, direction_map
from baselines._robust.drift import _sum_moments, fit_drift
from baselines._robust.inpainting import _shading, inpainted
from baselines._robust.local_hough import hough_features
from baselines._robust.strips import _band_pass, _correlate, cut_strips, join, shear
from houghkit._support import layers
from houghkit.angles import difference
from tests.baselines.patterns import fibres

rng = np.random.default_rng(0)


def smooth(picture, taps):
    for axis in 0, 1:
        picture = ndimage.correlate1d(picture, np.divide(taps, sum(taps)), axis, mode="nearest")
    return picture


def enlarged(picture, factor):
    return ndimage.zoom(picture, factor, order=1, mode="nearest", grid_mode=True)


@given(height=st.integers(40, 90), width=st.integers(40, 90))
def test_an_octave_is_the_binomial_blur_of_the_one_before(height, width):
    picture = rng.random((height, width), np.float32)
    padded = np.pad(picture, (0, 1), "edge")
    expected = smooth(padded, [1, 5, 10, 10, 5, 1])[1::2, 1::2]
    assert_allclose(Pyramid(picture, None).grey(1), expected, atol=1e-5)


def test_a_band_is_the_detail_over_its_local_contrast():
    picture = rng.random((200, 72), np.float32) * np.where(np.arange(72) < 30, 1, 20).astype("f4")
    pyramid = Pyramid(picture, None)
    detail = picture - enlarged(smooth(pyramid.grey(1), [1, 2, 1]), 2)
    blocks = np.abs(detail).reshape(50, 4, 18, 4).mean(axis=(1, 3))
    around = smooth(blocks, [1, 2, 1])
    contrast = enlarged(np.clip(1.3 * blocks, 0.12 * around, around), 4)
    expected = 38 * detail / (contrast + 0.3 * np.abs(detail))
    assert_allclose(pyramid.band(0)[12:-12, 12:-12], expected[12:-12, 12:-12], atol=0.6)


def test_what_is_masked_out_changes_no_band():
    picture, mask = rng.random((90, 130), np.float32), np.tri(90, 130, 20, dtype=bool)
    one, other = Pyramid(picture, mask), Pyramid(np.where(mask, picture, np.float32(1e4)), mask)
    for level in range(len(one)):
        assert one.band(level).any() and (one.band(level) == other.band(level)).all()
    assert not one.band(0)[~mask].any()


@given(height=st.integers(2, 60), width=st.integers(2, 60), share=st.floats(0, 0.9))
def test_inpainting_is_push_and_pull(height, width, share):
    def halved(plane):
        plane = np.pad(plane, [(0, side % 2) for side in plane.shape])
        return plane.reshape(len(plane) // 2, 2, -1, 2).mean(axis=(1, 3))

    def filled(total, cover):
        if cover.size == 1:
            return total / cover
        wide = enlarged(filled(halved(total), halved(cover)), 2)[: len(cover), : cover.shape[1]]
        return wide + (total - wide * cover) / np.maximum(cover, 0.25)

    picture, mask = rng.random((height, width), np.float32), rng.random((height, width)) < share
    mask[0, 0] = True
    shading = np.tensordot(_shading(picture, mask), np.indices(mask.shape), 1)
    expected = filled((picture - shading) * mask, 1.0 * mask) + shading
    assert_allclose(inpainted(picture, mask)[0], expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(9, 9), (40, 70), (50, 333)])
def test_the_hough_layer_is_each_windows_spectrum_along_rays(shape):
    band = rng.integers(-127, 128, shape, np.int8)
    found = hough_features(band) / layers.ONE
    padded, taper = np.pad(band, (8, 100)), np.sin(np.pi * (np.arange(32) + 0.5) / 32)
    down, right = np.meshgrid(*[np.fft.fftfreq(32, 1 / 32)] * 2, indexing="ij")
    radius, rays = np.hypot(down, right), []
    for peak in np.eye(3):
        for turn in np.radians(5 * np.arange(36)):
            along = np.abs(right * np.cos(turn) - down * np.sin(turn))
            ray = np.maximum(1 - along / np.maximum(1, radius * np.pi / 36), 0)
            rays.append(ray * np.interp(radius, (4, 8, 13), peak) * (abs(radius - 8.5) < 7))
    for y, x in np.ndindex(found.shape[:2]):
        window = padded[16 * y : 16 * y + 32, 16 * x : 16 * x + 32] * np.outer(taper, taper)
        amplitude = np.abs(np.fft.fft2(window)) / 512
        means = np.array([np.average(amplitude, weights=ray) for ray in rays])
        assert_allclose(found[y, x], 2 * np.sqrt(means + 0.01) - 1.6, atol=0.01)


@pytest.mark.parametrize("side, stride, largest", [(1, 1, 300), (3, 1, 32767), (2, 2, 300)])
def test_a_convolution_matches_plain_sums_and_cannot_overflow(side, stride, largest):
    weights, bias = rng.random((20, 6, side, side), np.float32), rng.random(20, np.float32)
    source = rng.integers(largest // 2, largest, (5, 19, 6), np.int16)
    out = np.ones((8, 32), np.float32)
    layers.add_convolution(source, 1, 2, side, stride, layers.pack(weights, bias), out)
    for x in range(8):
        window = source[1 : 1 + side, 2 + stride * x :][:, :side] / layers.ONE
        assert_allclose(out[x, :20], 1 + bias + np.einsum("oiyx,yxi", weights, window), rtol=1e-3)


def test_a_cells_angle_and_strength_are_its_peaks_centroid_and_mass():
    cells = direction_map(fibres((64, 96), 178) + fibres((64, 96), 70, seed=1))
    for y, x in np.ndindex(cells.cover.shape):
        ring = cells.probability[y, x].copy()
        for peak in range(2):
            bins = ring.argmax() + np.arange(-3, 4)
            centroid = 5 * np.average(bins, weights=ring[bins % 36])
            assert abs(difference(cells.angle[peak, y, x], centroid)) < 0.01
            assert cells.strength[peak, y, x] == pytest.approx(
                min(ring[bins % 36].sum() / 2.5066, 1), 1e-3
            )
            ring[bins % 36] = 0


@given(slope=st.floats(-1.2, 1.2), left=st.floats(-60, 60))
def test_shear_is_exact_on_a_cubic_and_stays_in_bounds(slope, left):
    rows = np.tile((np.arange(30, dtype=np.float32) / 10) ** 3, (8, 1))
    sums = np.empty((2, 40), np.float32)
    shear(rows, slope, 4, left, sums)
    columns = (left + np.arange(40) + slope * (np.arange(8)[:, None] - 3.5)).reshape(2, 4, 40)
    inside = ((columns >= 1) & (columns < 28)).all(axis=1)
    outside = ((columns < -2) | (columns > 31)).all(axis=1)
    assert_allclose(sums[inside], ((columns / 10) ** 3).sum(axis=1)[inside], atol=1e-4)
    assert not sums[outside].any()


def test_the_strips_filter_products_and_joins_match_plain_sums():
    sums = rng.standard_normal((9, 32), np.float32)
    filtered = sums.copy()
    _band_pass(filtered)
    taps = np.pad([0.25, 0.5, 0.25], 3) - 1 / 9
    assert_allclose(filtered, ndimage.correlate1d(sums, taps, mode="constant"), atol=1e-5)

    chosen, coherence, totals = rng.random((9, 4), np.float32), np.empty((9, 4), "f4"), np.empty(4)
    _correlate(sums, chosen, 1.0, coherence, totals)
    apart = np.isin(abs(np.arange(9)[:, None] - np.arange(9)), (2, 3))
    around = apart @ sums / apart.sum(axis=1, keepdims=True)
    products, squares = (plane.reshape(9, 4, 8).sum(2) for plane in (sums * around, sums**2))
    assert_allclose(totals[:2], [(chosen * products).sum(), (chosen * squares).sum()], rtol=1e-4)
    above, below = (
        smooth(np.pad(p, ((0, 0), (2, 2))), [1, 4, 6, 4, 1]) for p in (products, squares)
    )
    assert_allclose(coherence, (above / (below + 1))[:, 2:-2], atol=1e-5)

    pairs, moments = rng.standard_normal((2, 1, 8, 16), np.float32), np.empty((2, 5, 2))
    assert_allclose(join(pairs, 0.0), pairs[:, :, ::2] + pairs[:, :, 1::2], atol=1e-5)
    _sum_moments(pairs, moments)
    for lag in 2, 3:
        (a, next_a), (b, next_b) = pairs[:, 0, :-lag], pairs[:, 0, lag:]
        planes = np.array([next_a * b, a * next_b, a * b, (a * b) ** 2, abs(a * b)])
        assert_allclose(moments[lag - 2], planes.reshape(5, -1, 2, 8).sum(axis=(1, 3)), atol=1e-4)


@given(angle=st.floats(50, 130), miss=st.floats(-1.5, 1.5))
def test_the_drift_finds_the_slope_from_a_start_beside_it(angle, miss):
    band = Pyramid(fibres((128, 128), angle, spread=0).astype(np.float32), None).band(0)
    start = np.tan(np.radians(angle + miss - 90))
    drift = fit_drift(cut_strips(band, start, np.ones((1, 1), np.float32), 128.0))
    assert np.degrees(np.arctan(drift.slope)) + 90 == pytest.approx(angle, abs=0.1)


@given(angle=st.floats(0, 180), miss=st.floats(-1.5, 1.5))
def test_refining_takes_most_of_a_wrong_start_away(angle, miss):
    cells = direction_map(fibres((128, 128), angle, spread=0))
    vectors = cells.refine(np.full((16, 16), angle + miss, np.float32), np.ones((16, 16)))
    assert abs(difference(np.degrees(np.angle(vectors.sum())) / 2, angle)) < 0.1 + 0.15 * abs(miss)
