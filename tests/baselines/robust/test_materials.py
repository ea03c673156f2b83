"""The default method on materials that are drawn here, by other code than it was fitted on."""

import math

import cv2
import numpy as np
import pytest

from baselines import METHODS, direction_map, estimate, estimate_families
from fiber import scenes
from tests.baselines.patterns import fibres, gap, stripes

SEED = 6_000_000


def mat(rng, angle, scatter):
    picture, turns = np.zeros((400, 400), np.uint8), np.radians(rng.normal(angle, scatter, 350))
    for turn in turns:
        middle, half = rng.uniform(0, 400, 2), 30 * np.array([np.cos(turn), -np.sin(turn)])
        cv2.line(
            picture, np.int32(16 * (middle - half)), np.int32(16 * (middle + half)), 200, 2, 16, 4
        )
    return picture + rng.normal(0, 6, picture.shape), np.degrees(turns.mean())


def page(angle):
    sheet = np.full((700, 700), 255, np.uint8)
    for y in range(170, 540, 26):
        words = ["Lay", "each", "ply", "as", "the", "drawing", "says", "and", "sign", "it", "off"]
        cv2.putText(sheet, " ".join(np.roll(words, y)), (150, y), 0, 0.5, 0, 1, cv2.LINE_AA)
    turn = cv2.getRotationMatrix2D((350, 350), angle, 1)
    return cv2.warpAffine(sheet, turn, (700, 700), flags=cv2.INTER_CUBIC, borderValue=255)


def test_scattered_fibres_give_their_mean_with_an_uncertainty_that_covers_it():
    rng, errors, sigmas = np.random.default_rng(0), [], []
    for scatter in np.linspace(5, 20, 20):
        picture, mean = mat(rng, rng.uniform(0, 180), scatter)
        found = estimate(picture)
        errors.append(gap(found.angle, mean))
        sigmas.append(found.uncertainty)
    assert np.mean(np.less(errors, 3)) >= 0.9
    assert np.mean(np.less(errors, 2 * np.array(sigmas))) >= 0.9
    assert estimate(mat(rng, 0, 900)[0]).reason


@pytest.mark.parametrize("angle", [-14, -1, 0, 1, 2, 33])
def test_a_page_has_the_direction_of_its_lines_and_is_print(angle):
    assert gap(estimate(page(angle), within=(-45, 45)).angle, angle) < 0.3
    cells = direction_map(page(angle))
    assert cells.printed[cells.strength[0] > 0.5].mean() > 0.6


@pytest.mark.parametrize("seed", range(4))
def test_stitched_fabric_gives_one_answer_at_any_magnification(seed):
    picture, _ = scenes.make_scene(
        "normal", 40 * seed + 7, size=240, seed=SEED + seed, stitched=True
    )
    for zoom in 1, 2, 4:
        enlarged = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        assert gap(estimate(enlarged).angle, 40 * seed + 7) < 0.3


@pytest.mark.parametrize("seed", range(6))
def test_row_noise_on_a_soft_picture_is_no_direction(seed):
    rng = np.random.default_rng(seed)
    noise = 100 + rng.normal(0, 1, (300, 1)) + rng.normal(0, 2, (300, 300))
    ply = cv2.GaussianBlur(12 * fibres((300, 300), 50, seed), (0, 0), 2)
    assert gap(estimate(np.rint(ply + noise)).angle, 50) < 1
    assert math.isnan(estimate(np.rint(noise)).angle)


@pytest.mark.parametrize("shear", [-45, -25, 35])
def test_sheared_cloth_gives_both_families(shear):
    cloth = scenes.render_scene("woven", 20, size=400, shear=shear, seed=SEED, fiber_width=3)
    found = sorted(family.angle for family in estimate_families(cloth.picture))
    assert gap(found, [20, 110 + shear]) < 1


@pytest.mark.parametrize("method", METHODS)
def test_limits_refuse_a_direction_outside_them(method):
    picture = fibres((128, 128), 170)
    assert gap(estimate(picture, method, within=(-45, 45)).angle, 170) < 0.6
    refused = estimate(picture, method, within=(45, 135))
    assert math.isnan(refused.angle) and refused.reason


@pytest.mark.parametrize("method", ["robust_hough", "hough", "fft"])
def test_limits_choose_the_weaker_of_two_directions(method):
    picture = stripes((160, 160), 100) + 0.6 * stripes((160, 160), 12)
    found = estimate(picture, method, within=(-45, 45))
    assert gap(found.angle, 12) < 0.3 and found.confidence > 0.5


@pytest.mark.parametrize("within", [5, (1, 2, 3), (45, -45), (0, 200), (0, math.nan), "ab"])
def test_wrong_limits_are_refused(within):
    with pytest.raises(ValueError, match="within"):
        estimate(np.ones((9, 9)), within=within)


def test_one_family_or_several_agree_on_whether_there_is_a_direction():
    pictures = [scenes.make_directionless(k, seed=SEED) for k in scenes.DIRECTIONLESS_KINDS]
    pictures += [scenes.make_scene(kind, 20, size=96, seed=SEED)[0] for kind in scenes.ALL_KINDS]
    for picture in pictures:
        one, first = estimate(picture), estimate_families(picture, 3)[0]
        assert bool(one.reason) == math.isnan(one.angle) and one.reason == first.reason
