"""Tracing a thumbnail's mask at full size, and the perceptron that is calibrated for it."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

from potato._finding.colours import calibrate, votes_of
from potato._finding.outlines import _fill, trace
from potato._finding.thumbnail import shrink
from tests.potato.drawn import BLUE, PURPLE, TAN, WHITE, ellipses, iou, painted


@given(st.integers(0, 999), st.integers(1, 4))
def test_polygons_are_filled_at_their_pixels_centres_even_where_they_overlap(seed, count):
    random, turns = np.random.default_rng(seed), np.linspace(0, -2 * np.pi, 9, endpoint=False)
    corners = random.uniform(3, 20, (count, 9)) * np.exp(1j * turns)
    corners += random.uniform(-5, 45, (count, 1)) + 1j * random.uniform(-5, 35, (count, 1))
    rays = np.zeros((count * 9, 4), np.float32)
    rays[:, 0], rays[:, 1] = corners.real.ravel(), corners.imag.ravel()
    mask = np.zeros((30, 40), np.uint8)
    _fill(rays, np.zeros(len(rays), np.float32), 9 * np.arange(1, count + 1), mask)
    each = [grid_points_in_poly(mask.shape, p[:, 1::-1] - 0.5) for p in np.split(rays, count)]
    assert np.array_equal(mask, np.any(each, axis=0))


@pytest.mark.parametrize("zoom", [1, 3, 8])
@pytest.mark.parametrize("error", ["none", "larger", "smaller", "shifted"])
def test_a_guess_that_is_a_cell_off_is_put_right(zoom, error):
    parts = [(100, 120, 60, 40, 30), (310, 60, 45, 35, 0)]  # the frame cuts the second
    truth = ellipses(
        *((*(zoom * v for v in part[:4]), part[4]) for part in parts),
        shape=(240 * zoom, 320 * zoom),
    )
    small = shrink(truth.view(np.uint8))
    small = {
        "none": small,
        "larger": cv2.dilate(small, None),
        "smaller": cv2.erode(small, None),
        "shifted": np.roll(small, 1, axis=0),
    }[error]
    assert iou(trace(painted(truth), small, None), truth) > 0.985


def test_the_calibrated_perceptron_learns_several_skins_on_several_grounds():
    colours = np.array([WHITE, (120, 120, 122), TAN, PURPLE, BLUE], np.uint8)
    is_tuber = np.array([0, 0, 1, 1, 0], np.uint8)
    which = np.random.default_rng(0).integers(5, size=(60, 80))
    table = calibrate(colours[which], is_tuber[which], 1 - is_tuber[which])
    assert (votes_of(colours[None], table)[0] > 0).tolist() == is_tuber.astype(bool).tolist()
