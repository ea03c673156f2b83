"""Sorting the cells by given directions, and its cues against slow references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import houghkit
from baselines import direction_map
from baselines.fitting import ONE, SINES, find_cues
from houghkit.angles import difference
from tests.baselines.patterns import fibres

DIRECTIONS = st.lists(st.floats(0, 179.9), min_size=1, max_size=2)
CELLS = direction_map(fibres((100, 83), 20) + fibres((100, 83), 75, 1))


def cues_of(cells, directions):
    rows, columns = cells.cover.shape
    return find_cues(cells.pyramid, cells, directions)[1 : rows + 1, 1 : columns + 1] / ONE


@given(DIRECTIONS)
def test_the_peaks_cues_fall_with_their_distance(directions):
    cues = cues_of(CELLS, directions)
    for peak in range(2):
        off = np.abs(difference(CELLS.angle[peak, ..., None], directions))
        second = (len(directions) - 1) / (1 + (off[..., -1] / 4) ** 2)
        shares = 1, 1 / (1 + (off[..., 0] / 4) ** 2), second, 1 / (1 + (off.min(2) / 12) ** 2)
        expected = np.dstack([CELLS.strength[peak] ** 0.5 * share for share in shares])
        assert_allclose(cues[..., 4 * peak : 4 * peak + 4], expected, atol=0.01)


@given(DIRECTIONS)
def test_the_rays_cues_are_heights_over_the_mean(directions):
    rings = CELLS.hough.reshape(*CELLS.hough.shape[:2], 3, 36).repeat(2, 0).repeat(2, 1) / ONE
    rings = (rings - rings.mean(3, keepdims=True))[:13, :11]
    off = np.abs(difference(5 * np.arange(36), np.float32(directions)[:, None]))
    cues = cues_of(CELLS, directions)
    assert_allclose(cues[..., 25:31:2], rings[..., off[0].argmin()], atol=0.01)
    assert_allclose(cues[..., 26:31:2], rings[..., off.min(0) > 12].max(3), atol=0.01)
    assert_allclose(cues[..., 31], rings[..., off[-1].argmin()].sum(2) / 2, atol=0.02)


@given(st.floats(0, 179.9))
def test_the_bands_cues_are_each_cells_structure_tensor(direction):
    cues = cues_of(CELLS, [direction])
    for octave, sine in enumerate(SINES):
        band, side = CELLS.pyramid.band(octave).astype(float), 8 >> octave
        falling, rising = band[1:, 1:] - band[:-1, :-1], band[1:, :-1] - band[:-1, 1:]
        along = 1j * ((falling - rising) - 1j * (falling + rising)) / 2**0.5  # y points up
        squares = along[: 12 * side, : 10 * side].reshape(12, side, 10, side) ** 2
        tensor = squares.sum((1, 3)) / (np.abs(squares).sum((1, 3)) + 100 * side**2)
        expected = 2 * tensor * np.exp(-2j * np.radians(direction))
        assert_allclose(cues[:12, :10, sine - 1] + 1j * cues[:12, :10, sine], expected, atol=0.01)


@pytest.mark.parametrize("gain, offset", [(1, 0), (1e-3, 7), (900, -50)])
def test_cells_are_sorted_into_the_same_other_fibres_and_none(gain, offset):
    picture = fibres((256, 384), 20)
    picture[:, 128:256] = fibres((256, 128), 65, 1)
    picture[:, 256:] = np.random.default_rng(0).standard_normal((256, 128))
    cells = direction_map(gain * picture + offset)
    for direction, classes in (20, [0, 1, 2]), (65 - 180, [1, 0, 2]):
        found = cells.sort(direction)
        assert_allclose(found.sum(0), 1, atol=1e-5)
        assert np.mean(found.argmax(0) == np.repeat(classes, 16)) > 0.95


def test_no_result_depends_on_the_threads():
    cells, before = direction_map(fibres((1100, 1050), 20)), houghkit.get_num_threads()
    try:
        results = [(houghkit.set_num_threads(n), cells.sort(20))[1] for n in (1, 3)]
    finally:
        houghkit.set_num_threads(before)
    assert (results[0] == results[1]).all()


@pytest.mark.parametrize("directions", [(), (1, 2, 3), (np.nan,)])
def test_sorting_takes_one_direction_or_two(directions):
    with pytest.raises(ValueError, match="one direction or two"):
        CELLS.sort(*directions)
