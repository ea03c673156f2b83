import colorsys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import potato

levels = st.integers(0, 255)
PICTURE = np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8)


@settings(max_examples=300)
@given(levels, levels, levels)
@example(255, 0, 0)
@example(0, 0, 255)
@example(255, 0, 1)
def test_components_follow_their_definitions(r, g, b):
    hue, saturation, value = colorsys.rgb_to_hsv(r, g, b)
    y = 0.299 * r + 0.587 * g + 0.114 * b
    cb, cr = 128 + (b - y) / 1.772, 128 + (r - y) / 1.402
    exact = [r, g, b, y, cb, cr, 256 * hue, 255 * saturation, value, (r + g + b) / 3]
    error = potato.components([[r, g, b]])[0] - np.array(exact)
    error[6] = (error[6] + 128) % 256 - 128
    assert np.abs(error).max() <= 0.5 + 1e-9


@given(levels)
def test_grey_has_no_chroma(v):
    assert potato.components([[v, v, v]]).tolist() == [[v, v, v, v, 128, 128, 0, 0, v, v]]


def test_hue_spreads_on_a_circle():
    spreads = potato.spreads([[200, 50, 57], [200, 57, 50]])  # two steps to either side of red
    assert spreads["H"] == pytest.approx(2)
    assert (spreads["R"], spreads["G"]) == (0, 3.5)


@pytest.mark.parametrize(
    "form",
    [
        PICTURE / 255,
        PICTURE.astype(np.float32),
        PICTURE.astype(np.float16),
        PICTURE.astype(np.int64),
        PICTURE * np.uint16(257),
        (PICTURE * np.uint16(257)).astype(">u2"),
        np.rint(PICTURE * (4095 / 255)).astype(np.uint16),
        np.dstack([PICTURE, PICTURE[..., 0]]),
        PICTURE[..., ::-1].copy()[..., ::-1],
        np.asfortranarray(PICTURE / 255),
        np.broadcast_to(PICTURE, PICTURE.shape),
    ],
)
def test_dtype_scale_and_layout_do_not_matter(form):
    assert np.array_equal(potato.components(form)[..., :3], PICTURE)


def test_floats_that_overshoot_are_clipped():
    assert potato.components([[-0.1, 0.4, 1.1]])[0, :3].tolist() == [0, 102, 255]
