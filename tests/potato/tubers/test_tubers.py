import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab

import potato
from potato._tubers.pieces import objects_in
from tests.potato.drawn import RED, TAN, WHITE, ellipses, flat_scene


@given(st.integers(0, 179), st.integers(30, 60))
def test_an_ellipse_is_measured_at_any_angle(turn, short):
    (tuber,) = potato.tubers(ellipses((150, 110, 80, short, turn)), mm_per_pixel=0.5)
    assert (tuber.x, tuber.y) == pytest.approx((150, 110), abs=0.5)
    assert (tuber.length, tuber.width) == pytest.approx((80.5, short + 0.5), abs=0.7)
    assert tuber.area == pytest.approx(np.pi * 80.5 * (short + 0.5) / 4, rel=0.02)
    assert tuber.ratio == tuber.length / tuber.width
    perimeter = np.pi * (3 * (80 + short) - np.sqrt((240 + short) * (80 + 3 * short)))
    assert tuber.roundness == pytest.approx(4 * np.pi**2 * 80 * short / perimeter**2, abs=0.02)
    assert (tuber.unit, tuber.cut) == ("mm", False)
    assert np.isnan(tuber.lab_l)


def test_colours_are_cielab():
    rgb, mask = flat_scene(WHITE, noise=0)
    found = sorted(potato.tubers(mask, rgb), key=lambda tuber: tuber.x)
    expected = rgb2lab(np.array([TAN, RED], np.uint8))
    assert [(t.lab_l, t.lab_a, t.lab_b) for t in found] == pytest.approx(expected, abs=0.5)


def test_tubers_are_numbered_from_the_top_and_cut_ones_marked():
    mask = ellipses((100, 235, 30, 20, 0), (200, 50, 30, 20, 0), (315, 120, 30, 20, 0))
    mask[5:8, 5:8] = True  # a crumb
    assert [(t.number, t.cut) for t in potato.tubers(mask)] == [(1, False), (2, True), (3, True)]
    assert potato.label_tubers(mask)[[50, 120, 235, 6], [200, 315, 100, 6]].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize("scale", [1, 5])
@pytest.mark.parametrize(
    ("parts", "count"),
    [
        ([(100, 120, 40, 40, 0), (170, 120, 40, 40, 0)], 2),
        ([(100, 120, 55, 55, 0), (172, 120, 20, 20, 0)], 2),
        ([(150, 90, 70, 30, 0), (150, 146, 70, 30, 0)], 2),
        ([(x, y, 35, 35, 0) for x in (60, 127, 194) for y in (60, 127)], 6),
        ([(150, 120, 70, 50, 0), (215, 100, 22, 22, 0), (120, 72, 18, 18, 0)], 1),
        ([(130, 120, 45, 45, 0), (180, 120, 40, 40, 0)], 1),
        ([(150, 120, 110, 25, 30)], 1),
    ],
    ids=["pair", "unequal", "side by side", "raft", "knobbly", "waisted", "fingerling"],
)
def test_touching_tubers_part_and_knobbly_ones_do_not(parts, count, scale):
    scaled = [(*(scale * value for value in part[:4]), part[4]) for part in parts]
    mask = ellipses(*scaled, shape=(240 * scale, 320 * scale))
    found = potato.tubers(mask)
    assert len(found) == count
    assert sum(tuber.area for tuber in found) == pytest.approx(mask.sum(), rel=1e-3)
    assert np.bincount(potato.label_tubers(mask).ravel())[1:].tolist() == [t.area for t in found]


@given(st.integers(0, 999), st.integers(2, 14))
def test_generated_pairs_are_counted(seed, count):
    assert len(potato.tubers(potato.make_scene(count=count, touching=True, seed=seed)[1])) == count


def test_holes_do_not_split_a_tuber():
    mask = ellipses((150, 120, 90, 50, 0)).astype(np.uint8)
    cv2.circle(mask, (150, 120), 20, 0, cv2.FILLED)
    cv2.circle(mask, (150, 120), 9, 1, cv2.FILLED)
    assert [tuber.area for tuber in potato.tubers(mask)] == [mask.sum()]


def test_empty_and_full_masks():
    assert potato.tubers(np.zeros((5, 5))) == []
    assert [(t.area, t.cut) for t in potato.tubers(np.ones((20, 30)))] == [(600, True)]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"mm_per_pixel": 0}, "mm_per_pixel"),
        ({"mm_per_pixel": np.nan}, "mm_per_pixel"),
        ({"rgb": np.zeros((9, 8, 3))}, "but the picture"),
        ({"mask": np.zeros((9, 9, 3))}, r"\(H, W\)"),
    ],
)
def test_bad_arguments_are_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        potato.tubers(**{"mask": np.ones((9, 9)), **keywords})


@given(st.integers(0, 999), st.floats(0.2, 0.9))
def test_specks_and_their_holes_are_found_without_opencvs_slow_hierarchy(seed, share):
    mask = (np.random.default_rng(seed).random((40, 50)) < share).view(np.uint8)
    lines, (links,) = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    expected = {
        line.tobytes(): {lines[hole].tobytes() for hole in np.flatnonzero(links[:, 3] == index)}
        for index, line in enumerate(lines)
        if links[index, 3] < 0 and cv2.contourArea(line) >= 2
    }
    found = objects_in(mask, 2)
    assert {p.outline.tobytes(): {h.tobytes() for h in holes} for p, holes in found} == expected
