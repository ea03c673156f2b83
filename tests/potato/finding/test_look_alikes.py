"""Things that are not tubers but lie among them, and tubers that look like such things."""

import cv2
import numpy as np
import pytest

import potato
from tests.potato.drawn import BLUE, TAN, WHITE, ellipses, flat_scene, iou

WARM = potato.Model(("Cr",), ((1.0, -140.5, 8.0),), -4.0, True)
WOOD, GREEN, RED_BELT, BROWN = (205, 170, 115), (30, 80, 50), (170, 30, 35), (60, 45, 30)
PATCHES = [TAN, (200, 90, 100), (50, 60, 160), (90, 60, 110), (220, 160, 40), (70, 150, 70), WHITE]


@pytest.mark.parametrize("model", [None, WARM])
@pytest.mark.parametrize("turn", [0, 20])
@pytest.mark.parametrize(
    "box", [np.s_[147:165, 20:300], np.s_[142:158, 20:300], np.s_[100:140, 200:262]]
)
def test_a_ruler_or_label_of_skin_colour_adds_nothing_to_a_tuber(box, turn, model, request):
    if model and turn and box == np.s_[142:158, 20:300]:
        reason = "with a model, a part of a slanting ruler joins the tuber"
        request.applymarker(pytest.mark.xfail(strict=True, reason=reason))
    truth = ellipses((160, 120, 40, 28, 0))
    rgb = np.full((240, 320, 3), BLUE, np.uint8)
    rgb[box], rgb[truth] = WOOD, TAN
    turned = cv2.getRotationMatrix2D((160, 120), turn, 1)
    rgb, truth = (
        cv2.warpAffine(each, turned, (320, 240), borderMode=cv2.BORDER_REPLICATE)
        for each in (rgb, truth.view(np.uint8))
    )
    mask = potato.segment(rgb, model)
    assert iou(mask, truth > 0) > 0.94
    assert len(potato.tubers(mask)) == 1


@pytest.mark.parametrize("model", [None, WARM])
def test_a_fingerling_with_parallel_sides_is_no_ruler(model):
    truth = ellipses((225, 120, 35, 30, 0))
    cv2.line(truth.view(np.uint8), (90, 120), (172, 120), 1, 38)
    assert iou(potato.segment(np.where(truth[..., None], TAN, BLUE), model), truth) > 0.97


@pytest.mark.parametrize("belt", [BLUE, GREEN, RED_BELT, WHITE])
@pytest.mark.parametrize("pitch", [5, 8, 13])
def test_no_scrap_of_a_colour_card_is_a_tuber(belt, pitch):
    rgb, truth = flat_scene(belt, (TAN, TAN))
    rgb[8 : 9 + 4 * pitch, 8 : 9 + 6 * pitch] = 20
    for row, column in np.ndindex(4, 6):
        patch = rgb[9 + row * pitch :, 9 + column * pitch :][: pitch - 1, : pitch - 1]
        patch[:] = PATCHES[(6 * row + 2 * column) % len(PATCHES)]
    mask = potato.segment(rgb)
    assert not mask[:100].any()
    assert iou(mask, truth) > 0.97


@pytest.mark.parametrize(
    ("belt", "skin"),
    [
        (BLUE, (200, 150, 45)),  # golden, not a yellow sticker
        (GREEN, (95, 55, 90)),  # purple, not paper
        (BROWN, (200, 160, 100)),  # of the belt's tint, but no stain
    ],
)
def test_evenly_coloured_tubers_are_no_stickers(belt, skin):
    rgb, truth = flat_scene(belt, (skin,) * 3, noise=0)
    assert iou(potato.segment(rgb), truth) > 0.97


def test_large_purple_tubers_are_not_the_belt_beside_a_red_one():
    truth = ellipses((70, 70, 68, 55, 0), (235, 60, 75, 55, 0), (160, 182, 90, 55, 0))
    assert iou(potato.segment(np.where(truth[..., None], (95, 55, 90), RED_BELT)), truth) > 0.97


def test_a_greened_tuber_is_kept_whole():
    rgb, truth = flat_scene(WHITE, (TAN, TAN))
    rgb[:, :50][truth[:, :50]] = (90, 135, 50)
    assert iou(potato.segment(rgb), truth) > 0.97


@pytest.mark.parametrize("belt", [BROWN, (90, 70, 50)])
def test_an_empty_dark_brown_belt_is_empty(belt):
    assert not potato.segment(flat_scene(belt, ())[0]).any()


@pytest.mark.parametrize("model", [None, WARM])
@pytest.mark.parametrize("radius", [26, 40])
def test_three_tubers_around_a_small_gap_are_three(radius, model):
    apart = 1.9 * radius / 3**0.5
    centres = 160 + 120j + apart * np.exp(2j * np.pi * np.arange(3) / 3)
    truth = ellipses(*((round(at.real), round(at.imag), radius, radius, 0) for at in centres))
    mask = potato.segment(np.where(truth[..., None], TAN, BLUE), model)
    assert len(potato.tubers(mask)) == 3


def test_a_heap_with_a_convex_outline_is_refused():
    random = np.random.default_rng(0)
    rgb = np.full((240, 320, 3), BLUE, np.uint8)
    heap = ellipses((160, 120, 130, 123, 0))
    for x, y in random.integers(0, (320, 240), (500, 2)).tolist():
        cv2.circle(rgb, (x, y), 16, TAN, cv2.FILLED)
        cv2.circle(rgb, (x, y), 16, (70, 50, 30), 2)
    rgb[~heap] = BLUE
    with pytest.raises(ValueError, match="cannot separate"):
        potato.segment(rgb)


def test_a_red_tuber_pressed_against_a_yellow_one_is_no_card():
    red, yellow = ellipses((135, 120, 36, 34, 0)), ellipses((178, 120, 36, 34, 0))
    rgb = np.where(red[..., None], (150, 55, 65), np.where(yellow[..., None], TAN, WHITE))
    assert iou(potato.segment(rgb), red | yellow) > 0.97


def test_a_dark_speckled_knobbly_tuber_is_no_lettering():
    truth = ellipses((160, 120, 50, 32, 0), (160, 88, 16, 16, 0), (150, 152, 16, 16, 0))
    skin = np.array([70, 45, 55]) + np.random.default_rng(0).normal(0, 12, (240, 320, 1))
    rgb = np.where(truth[..., None], skin.clip(0), WHITE).astype(np.uint8)
    dark = potato.Model(("Y",), ((-1.0, 150.0, 8.0),), -4.0, True)
    assert iou(potato.segment(rgb, dark), truth) > 0.97
