"""Thickness, weight, skin and grades, against bodies whose measures are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import potato
from tests.potato.drawn import bent_root, ellipses, painted


@settings(max_examples=30)
@given(st.floats(25, 250), st.floats(1, 2.5), st.floats(0, np.pi))
def test_a_spheroid_has_its_weight_and_thickness(short, ratio, turn):
    y, x = np.indices((int(2 * short * ratio) + 9,) * 2) - short * ratio - 4.3
    places = (x + 1j * y) * np.exp(1j * turn)
    mask = np.hypot(places.real / ratio, places.imag) < short
    (tuber,) = potato.tubers(mask, mm_per_pixel=0.2, density=1.1)
    assert tuber.thickness == pytest.approx(0.4 * short, rel=0.015, abs=0.25)
    assert tuber.weight == pytest.approx(1.1 * 4 / 3 * np.pi * ratio * (short / 50) ** 3, rel=0.03)


@pytest.mark.parametrize("sweep", [40, 120, 200])
def test_a_bent_root_is_measured_along_its_bend(sweep):
    (tuber,) = potato.tubers(bent_root(68, 150, sweep, (500, 500)), mm_per_pixel=1, density=1)
    assert tuber.thickness == pytest.approx(68, abs=1)
    assert tuber.width == pytest.approx(68 + 150 * (1 - np.cos(np.radians(sweep / 2))), abs=2)
    volume = np.pi * 34**2 * (150 * np.radians(sweep) + 4 / 3 * 34)
    assert tuber.weight == pytest.approx(volume / 1000, rel=0.02)


def test_a_hole_in_the_mask_takes_no_weight():
    mask = ellipses((150, 120, 90, 50, 0))
    holed = mask & ~ellipses((150, 120, 15, 15, 0))
    (whole,), (other,) = (potato.tubers(each, mm_per_pixel=1) for each in (mask, holed))
    assert (other.weight, other.thickness) == (whole.weight, whole.thickness)
    assert np.isnan(potato.tubers(mask)[0].weight)


@pytest.mark.parametrize("edge", [0, 120, 160])
@pytest.mark.parametrize(
    ("colour", "green", "dark"), [((130, 150, 70), 1, 0), ((60, 45, 30), 0, 1)]
)
def test_green_and_dark_shares(edge, colour, green, dark):
    mask = ellipses((160, 120, 90, 60, 0))
    patch = mask & (np.arange(320) < edge)
    rgb = painted(mask)
    rgb[patch] = colour
    (tuber,) = potato.tubers(mask, rgb)
    share = patch.sum() / mask.sum()
    assert (tuber.green, tuber.dark) == pytest.approx((green * share, dark * share), abs=0.03)


@pytest.mark.parametrize("belt", ["green", "black"])
def test_neither_shading_nor_the_belt_is_a_blemish(belt):
    rgb, mask = potato.make_scene(belt, 5, skins=["tan", "yellow", "russet", "red", "purple"])
    found = potato.tubers(mask, rgb)
    assert [tuber.green < 0.01 and tuber.dark < 0.05 for tuber in found] == [True] * 5


def test_a_width_on_a_limit_belongs_to_the_grade_above():
    mask = ellipses((150, 120, 60, 40, 0))
    width = potato.tubers(mask)[0].width
    limits = [(), (width,), (200, 35), (99.5,)]
    names = [None, f"{width:g} and over", "35 to 200", "under 99.5"]
    assert [potato.tubers(mask, grades=each)[0].grade for each in limits] == names


@pytest.mark.parametrize(("apart", "status"), [(78, "ok"), (56, "doubtful")])
def test_a_dumbbell_is_in_doubt_and_a_touching_pair_is_not(apart, status):
    mask = ellipses((100, 120, 40, 40, 0), (100 + apart, 120, 40, 40, 0))
    assert [tuber.status for tuber in potato.tubers(mask)] == [status] * 2
