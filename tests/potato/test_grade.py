import warnings
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import potato
from tests.potato.drawn import (
    BLUE,
    RED,
    TAN,
    WHITE,
    bent_root,
    ellipses,
    flat_scene,
    iou,
    painted,
    with_disc,
)

RIG = (35, 80, 160)  # the generated blue belt
COPPER, SILVER, BLACK = (184, 115, 70), (170, 172, 175), (15, 15, 15)


@pytest.fixture(scope="module")
def model():
    return potato.train(*potato.make_scene("blue"))


def statuses(graded):
    return [tuber.status for tuber in graded.tubers]


@pytest.mark.parametrize("radius", [12.3, 30])
@pytest.mark.parametrize(
    ("belt", "colour"),
    [(BLUE, WHITE), (BLUE, COPPER), (WHITE, SILVER), (WHITE, BLUE), (BLACK, RED), (BLUE, BLACK)],
)
def test_a_marker_of_any_colour_gives_the_scale_and_is_no_tuber(belt, colour, radius):
    rgb, truth = flat_scene(belt, (TAN, TAN))
    shaded = with_disc(rgb, 250.4 + radius / 15, 60.2 + radius / 15, radius, np.multiply(belt, 0.7))
    graded = potato.grade(with_disc(shaded, 250.4, 60.2, radius, colour), marker_mm=20)
    assert 10 / graded.mm_per_pixel == pytest.approx(radius, rel=0.02, abs=0.3)  # pixels
    assert statuses(graded) == ["ok"] * 2
    assert iou(graded.mask, truth) > 0.97


def test_a_coin_that_merges_with_a_long_shadow_gives_no_scale():
    rgb = with_disc(with_disc(flat_scene(WHITE)[0], 254, 64, 20, SILVER), 250, 60, 20, SILVER)
    assert "no round marker" in potato.grade(rgb, marker_mm=20).message


def test_a_shaded_ball_is_no_marker():
    y, x = np.mgrid[:240, :320]
    light = np.sqrt(np.maximum(1 - (np.hypot(x - 160, y - 120) / 45) ** 2, 0))
    rgb = with_disc(np.full((240, 320, 3), BLUE), 160, 120, 40, light[..., None] * TAN)
    assert "no round marker" in potato.grade(rgb, marker_mm=20).message


def test_a_coin_of_two_metals_against_a_tuber_is_measured_whole():
    rgb = with_disc(
        with_disc(flat_scene(BLUE)[0], 60, 100, 22, (210, 180, 90)), 60, 100, 16, SILVER
    )
    graded = potato.grade(rgb, marker_mm=22)
    assert graded.mm_per_pixel == pytest.approx(0.5, rel=0.01)
    assert statuses(graded) == ["ok"] * 2


@pytest.mark.parametrize("seed", range(3))
def test_no_tuber_or_prop_is_taken_for_a_marker(seed):
    graded = potato.grade(potato.make_scene("white", 12, clutter=True, seed=seed)[0], marker_mm=20)
    assert (graded.status, graded.tubers) == ("error", [])
    assert "no round marker" in graded.message


def test_unlike_circles_are_refused_unless_the_region_decides():
    rgb = with_disc(with_disc(flat_scene(BLUE)[0], 50, 50, 20, WHITE), 270, 50, 12, SILVER)
    assert "several sizes" in potato.grade(rgb, marker_mm=20).message
    scale = potato.grade(rgb, marker_mm=20, roi=(0, 0, 220, 240)).mm_per_pixel
    assert scale == pytest.approx(0.5, rel=0.01)


def test_a_region_keeps_the_pictures_coordinates_and_a_marker_outside():
    rgb, truth = flat_scene(BLUE)
    graded = potato.grade(with_disc(rgb, 270, 40, 20, WHITE), marker_mm=40, roi=(70, 90, 200, 120))
    cut, whole = sorted(graded.tubers, key=lambda tuber: tuber.x)
    assert (cut.cut, whole.cut) == (True, False)
    assert (whole.x, whole.y, whole.width) == pytest.approx((160, 150, 57), abs=1)
    assert iou(graded.mask, truth & (np.arange(320) >= 70)) > 0.97


@pytest.mark.parametrize("trained", [False, True])
def test_a_small_tuber_beside_a_large_one_is_listed_with_its_size(trained, model):
    large, small = ellipses((100, 120, 75, 55, 0)), ellipses((250, 120, 10, 8, 0))
    graded = potato.grade(painted(large | small, belt=RIG), model if trained else None)
    assert statuses(graded) == ["ok", "doubtful"]
    assert [t.area for t in graded.tubers] == pytest.approx([large.sum(), small.sum()], rel=0.05)


@pytest.mark.xfail(strict=True, reason="the root gets several doubtful rows in place of one")
def test_a_bent_root_that_a_model_of_plain_tubers_leaves_out_is_listed(model):
    graded = potato.grade(painted(bent_root(24, 120, 130), belt=RIG), model)
    assert (statuses(graded), graded.message) == (["doubtful"], None)
    assert graded.tubers[0].thickness == pytest.approx(24, abs=1.5)


def test_rails_and_dirt_get_no_rows():
    rgb = flat_scene(BLUE)[0]
    rgb[:, -30:], rgb[30:33, 50:53] = SILVER, TAN
    assert statuses(potato.grade(rgb)) == ["ok"] * 2


def test_a_model_keeps_the_bent_tubers_that_it_was_shown_among_many_plain_ones():
    plain, bent = ellipses((80, 120, 70, 60, 0), (240, 120, 70, 60, 0)), bent_root(24, 120, 130)
    masks = [plain] * 4 + [bent]
    model = potato.train(map(painted, masks), masks)
    assert potato.assess(painted(bent[::-1]), bent[::-1], model).outcome == "right"


def test_an_inverted_mask_of_a_bent_tuber_is_refused():
    with pytest.raises(ValueError, match="inverted"):
        potato.train(painted(bent_root(12)), ~bent_root(12))


@pytest.mark.parametrize("belt", ["green", "white", "black", TAN])
def test_a_model_knows_another_rig(belt, model):
    rgb = potato.make_scene(belt, seed=1)[0]
    graded = potato.grade(rgb, model)
    assert (graded.status, "ok" in statuses(graded)) == ("doubtful", False)
    with pytest.warns(UserWarning, match="not from the model's rig"):
        mask = potato.segment(rgb, model)
    with warnings.catch_warnings(action="error"):  # as stored in version 1
        assert np.array_equal(potato.segment(rgb, replace(model, background=())), mask)


@pytest.mark.parametrize(("count", "gain"), [(0, 1), (6, 0.7), (6, 1.3), (60, 1)])
def test_a_model_knows_its_own_rig_empty_or_full_at_another_exposure(count, gain, model):
    rgb = cv2.convertScaleAbs(potato.make_scene("blue", count, seed=2)[0], alpha=gain)
    assert potato.grade(rgb, model).message is None


@pytest.mark.parametrize(("count", "touching"), [(40, True), (200, False)])
def test_a_model_counts_a_crowd_but_not_the_props_in_it(count, touching, model):
    rgb, truth = potato.make_scene(
        "blue", count, shape=(1000, 1500), clutter=True, touching=touching
    )
    result = potato.assess(rgb, truth, model)
    assert result.tubers == pytest.approx(count, rel=0.03)
    assert result.scores.iou > 0.93


def test_doubts_count_apart_in_a_summary():
    rgb = flat_scene(BLUE)[0]
    rgb[30:70, 100:200] = TAN
    rgb[ellipses((260, 150, 25, 20, 0))] = TAN
    graded = potato.grade(rgb, mm_per_pixel=1, grades=[50])
    small, large, every, doubtful = potato.summarize({"a": graded, "b": graded})[-4:]
    assert [row["tubers"] for row in (small, large, every, doubtful)] == [2, 4, 6, 2]
    assert (small["share"], doubtful["share"]) == (pytest.approx(1 / 3), None)
    weights = sorted(tuber.weight for tuber in graded.tubers[:3])
    assert small["weight_share"] == pytest.approx(weights[0] / sum(weights))
    with pytest.raises(ValueError, match="all or none a scale"):
        potato.summarize({"a": graded, "b": potato.grade(rgb, grades=[50])})


def test_evaluate_counts_a_refusal_as_a_miss():
    rgb, truth = flat_scene(BLUE)
    both = potato.evaluate([rgb, np.full_like(rgb, TAN)], [truth, truth])
    assert both.iou == pytest.approx(potato.evaluate(rgb, truth).iou / 2)


def test_an_error_that_no_doubt_covers_is_wrong():
    rgb, truth = flat_scene(BLUE)
    rgb[30:70, 100:200] = TAN
    outcomes = [potato.assess(rgb, truth, count=count).outcome for count in (1, 2, 3, 4)]
    assert outcomes == ["wrong", "right", "flagged", "wrong"]


def test_litter_is_no_crowd(model):
    litter = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(240, 320)), (0, 0), 1) > 0.45
    truth = ellipses((160, 120, 20, 13, 0))
    graded = potato.grade(painted(truth | litter, belt=RIG), model)
    assert statuses(graded).count("ok") <= 2
    assert graded.mask[120, 160]


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(1, 300), st.integers(1, 300), st.integers(1, 30))
def test_any_picture_and_region_give_whole_rows_or_a_refusal(model, seed, height, width, blotches):
    random = np.random.default_rng(seed)
    colours = np.array([TAN, RIG, RIG, WHITE, RED], np.uint8)
    rgb = cv2.resize(random.choice(colours, (blotches, blotches)), (width, height))
    x, y = random.integers((width, height))
    scale = {"marker_mm": 20} if seed % 3 == 0 else {"mm_per_pixel": 1}
    for each in (None, model):
        graded = potato.grade(rgb, each, roi=(x, y, width - x, height - y), **scale)
        assert graded.mask.shape == (height, width)
        assert graded.status != "error" or graded.message
        for tuber in graded.tubers:
            assert np.isfinite([tuber.lab_l, tuber.green, tuber.dark]).all()
            assert tuber.weight > 0 and 0 < tuber.thickness <= tuber.width
