import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.special import expit

import houghkit
import potato
from tests.potato.drawn import BLUE, PURPLE, RED, TAN, WHITE, ellipses, flat_scene, iou

BELTS = ["blue", "green", "white", "black"]
SKINS = ["tan", "yellow", "russet", "red", "purple"]
SQUARE = np.ones((5, 5), bool)


def cr_model(shapes):
    return potato.Model(("Cr",), ((1.0, -140.5, 8.0),), -4.0, shapes)


@given(st.integers(0, 999), st.lists(st.integers(0, 9), min_size=1, max_size=3, unique=True))
def test_the_table_gives_exactly_the_perceptrons_answer(seed, indices):
    random = np.random.default_rng(seed)
    rgb = random.integers(0, 256, (12, 20, 3), np.uint8)
    values = potato.components(rgb).astype(float)
    values[..., 6] = (values[..., 6] + 107) % 256
    weights, out = random.normal(0, 0.05, (3, len(indices))), random.normal(0, 3, 3)
    neurons = np.c_[weights, -128 * weights.sum(axis=1), out]
    model = potato.Model(
        [potato.COMPONENTS[i] for i in indices], neurons.tolist(), -out.sum() / 2, False
    )
    output = expit(expit((values[..., indices] - 128) @ weights.T) @ out + model.bias)
    for _ in range(2):  # with an empty table, and a filled one
        assert np.array_equal(potato.classify(rgb, model), 255 * output > 128)


@settings(max_examples=80)
@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([1, 5, 63, 64, 65, 128, 150]))
def test_the_papers_cleaning_matches_scipy(seed, height, width):
    random = np.random.default_rng(seed)
    raw = ndimage.uniform_filter(random.random((height, width)), 1 + seed % 7) > 0.49
    opened = ndimage.binary_dilation(
        ndimage.binary_erosion(ndimage.binary_fill_holes(raw), SQUARE, border_value=1), SQUARE
    )
    closed = ndimage.binary_erosion(ndimage.binary_dilation(opened, SQUARE), SQUARE, border_value=1)
    rgb = np.where(raw[..., None], TAN, BLUE).astype(np.uint8)
    assert np.array_equal(potato.segment(rgb, cr_model(False)), closed)


@pytest.mark.parametrize("belt", BELTS)
@pytest.mark.parametrize("shape", [(240, 320), (700, 1000)])
def test_any_skin_on_any_belt_beside_a_card_a_ruler_and_a_label(belt, shape):
    rgb, truth = potato.make_scene(belt, 5, skins=SKINS, clutter=True, shape=shape, seed=7)
    mask = potato.segment(rgb)
    assert iou(mask, truth) > 0.95
    assert len(potato.tubers(mask)) == 5


@pytest.mark.parametrize("belt", BELTS)
@pytest.mark.parametrize("clutter", [False, True])
def test_an_empty_belt_gives_an_empty_mask(belt, clutter):
    assert not potato.segment(potato.make_scene(belt, 0, clutter=clutter)[0]).any()


@pytest.mark.parametrize("colour", [BLUE, WHITE, (0, 0, 0), (128, 128, 128)])
@pytest.mark.parametrize("model", [None, cr_model(True), cr_model(False)])
def test_a_plain_background_is_no_error(colour, model):
    mask = potato.segment(np.full((120, 160, 3), colour, np.uint8), model)
    assert mask.shape == (120, 160)
    assert mask.dtype == bool
    assert not mask.any()


def test_tan_red_and_purple_on_white_are_all_found():
    rgb, truth = flat_scene(WHITE, (TAN, RED, PURPLE))
    assert iou(potato.segment(rgb), truth) > 0.98


def test_tubers_show_on_a_belt_of_their_own_colour():
    assert potato.assess(*potato.make_scene(TAN, skins=[TAN])).outcome == "right"


def test_a_hard_shadow_is_not_potato():
    rgb, truth = flat_scene(WHITE)
    rgb[np.roll(truth, (9, 12), (0, 1)) & ~truth] //= 2
    assert iou(potato.segment(rgb), truth) > 0.97


def test_glare_is_not_potato():
    rgb, truth = flat_scene((25, 25, 28))
    y, x = np.mgrid[:240, :320]
    glare = 90 * np.exp(-((x - 190) ** 2 + (y - 90) ** 2) / 3000) * ~truth
    assert iou(potato.segment(rgb + glare.astype(np.uint8)[..., None]), truth) > 0.97


def test_round_stickers_are_not_potato():
    rgb, truth = flat_scene(BLUE)
    for x, colour in ((60, WHITE), (150, (230, 35, 35)), (240, (40, 170, 60))):
        cv2.circle(rgb, (x, 50), 25, colour, cv2.FILLED)
    assert iou(potato.segment(rgb), truth) > 0.97


@pytest.mark.parametrize("side", ["rail", "table"])
def test_tubers_are_found_against_a_second_surface(side):
    rgb, truth = flat_scene(BLUE)
    outside = np.ones_like(truth)
    outside[np.s_[:176] if side == "rail" else np.s_[50:176, 10:250]] = False
    rgb[outside & ~truth] = (160, 165, 170)
    assert iou(potato.segment(rgb), truth) > 0.95


@pytest.mark.parametrize("model", [None, cr_model(True)])
def test_a_blemish_is_filled_but_not_the_gap_among_tubers(model):
    truth = ellipses(*((x, y, 40, 40, 0) for x in (80, 158) for y in (70, 148)))
    rgb = np.where(truth[..., None], TAN, BLUE).astype(np.uint8)
    cv2.circle(rgb, (80, 70), 9, BLUE, cv2.FILLED)
    mask = potato.segment(rgb, model)
    assert mask[70, 80]
    assert not mask[109, 119]
    assert iou(mask, truth) > 0.97


def test_tubers_that_the_frame_cuts_are_kept():
    truth = ellipses((0, 120, 50, 35, 0), (160, 120, 50, 35, 20), (315, 235, 50, 45, 0))
    assert iou(potato.segment(np.where(truth[..., None], TAN, BLUE)), truth) > 0.97


def test_a_dim_picture_is_as_good():
    rgb, truth = potato.make_scene("green")
    assert iou(potato.segment(rgb // 4), truth) > 0.95


@pytest.mark.parametrize("model", [None, cr_model(True)])
def test_grey_and_broken_pictures_are_refused(model):
    grey = cv2.cvtColor(potato.make_scene("black")[0], cv2.COLOR_RGB2GRAY)
    for picture, cause in [
        (grey, "is grey"),
        (np.dstack([grey] * 3), "is grey"),
        (np.full((9, 9, 3), np.nan), "NaN"),
        (np.zeros((0, 9, 3)), "empty"),
    ]:
        with pytest.raises(ValueError, match=cause):
            potato.segment(picture, model)


@pytest.mark.parametrize(
    ("rgb", "cause"),
    [
        (np.random.default_rng(0).integers(0, 256, (200, 300, 3)), "no plain background"),
        (np.full((120, 160, 3), TAN), "fill the frame"),
    ],
)
def test_what_cannot_be_separated_is_refused_with_the_cause(rgb, cause):
    with pytest.raises(ValueError, match=f"cannot separate.*{cause}"):
        potato.segment(rgb)


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(1, 500), st.integers(1, 500), st.integers(1, 30))
def test_any_picture_gives_a_mask_of_its_size_or_a_refusal(seed, height, width, blotches):
    random = np.random.default_rng(seed)
    colours = np.array([TAN, BLUE, BLUE, WHITE, PURPLE], np.uint8)
    rgb = cv2.resize(random.choice(colours, (blotches, blotches)), (width, height))
    for model in (None, cr_model(True)):
        try:
            mask = potato.segment(rgb, model)
        except ValueError as error:
            assert str(error).startswith(("cannot separate", "the picture is grey"))
        else:
            assert sum(tuber.area for tuber in potato.tubers(mask, rgb)) <= mask.sum()


@pytest.mark.parametrize("model", [None, cr_model(True), cr_model(False)])
def test_threads_do_not_change_the_mask_nor_segment_its_input(model):
    rgb = cv2.resize(potato.make_scene("blue", 20)[0], (1200, 900))
    rgb.flags.writeable = False
    threads, masks = houghkit.get_num_threads(), []
    try:
        for count in (1, 3):
            houghkit.set_num_threads(count)
            masks.append(potato.segment(rgb, model))
    finally:
        houghkit.set_num_threads(threads)
    assert masks[0].any()
    assert np.array_equal(*masks)


@pytest.mark.parametrize("model", [None, cr_model(True)])
def test_a_label_that_touches_a_tuber_is_cut_off(model):
    rgb, truth = flat_scene(BLUE)
    rgb[73:123, 20:100][~truth[73:123, 20:100]] = (225, 190, 120)
    assert iou(potato.segment(rgb, model), truth) > 0.95


@pytest.mark.parametrize("model", [None, cr_model(True)])
def test_tubers_on_a_ruler_are_kept_without_its_far_end(model):
    rgb, truth = flat_scene(BLUE)
    rgb[176:190, 10:300][~truth[176:190, 10:300]] = (225, 190, 120)
    mask = potato.segment(rgb, model)
    assert mask[truth].mean() > 0.99
    assert not mask[:, 210:].any()
