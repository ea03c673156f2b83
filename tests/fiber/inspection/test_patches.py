import re

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from fiber import inspect_image, make_scene
from fiber.scenes import KINDS
from houghkit import angles
from tests.fiber.plies import laser, ply, wavy

SHAPE = (384, 512)


def patched(turn, share, x=380, y=120):
    half = round(np.sqrt(share * SHAPE[0] * SHAPE[1]) / 2)
    picture, place = ply(30, SHAPE), np.s_[y - half : y + half, x - half : x + half]
    picture[place] = ply(30 + turn, SHAPE, seed=1)[place]
    return picture


def named_patch(row):
    found = re.search(r"patch at (\S+)° around x=(\d+), y=(\d+)", row.message)
    return tuple(map(float, found.groups()))


@pytest.mark.parametrize("turn", [6, -10, 20, 45, 90])
@pytest.mark.parametrize(("x", "y"), [(380, 120), (55, 329)])
def test_a_wrong_patch_is_reported_with_its_angle_and_place(turn, x, y):
    (row,) = inspect_image(patched(turn, 0.06, x, y), target=30)
    assert row.status == "uncertain"
    angle, *place = named_patch(row)
    assert abs(angles.difference(angle, 30 + turn)) < 1
    assert place == pytest.approx([x, y], abs=20)


@pytest.mark.parametrize("turn", [20, 45, 90])
@pytest.mark.parametrize("left", [0, 190, 301])
def test_a_wrong_strip_narrower_than_a_window_is_reported(turn, left):
    picture, place = ply(30, SHAPE), np.s_[:, left : left + 34]
    picture[place] = ply(30 + turn, SHAPE, seed=1)[place]
    (row,) = inspect_image(picture, target=30)
    assert row.status == "uncertain"
    angle, x, _ = named_patch(row)
    assert abs(angles.difference(angle, 30 + turn)) < 2
    assert x == pytest.approx(left + 17, abs=20)


@pytest.mark.parametrize(("amplitude", "status"), [(0, "pass"), (5, "uncertain")])
def test_a_wave_of_coarse_fibres_in_noise(amplitude, status):
    rng = np.random.default_rng(0)
    y, x = np.indices((600, 600))
    wave = np.tan(np.radians(amplitude)) * 300 / (2 * np.pi) * np.sin(2 * np.pi * x / 300)
    fibres = gaussian_filter1d(rng.standard_normal(700), 3)
    picture = np.interp(50 + y + wave, np.arange(700), fibres / fibres.std())
    picture += 0.3 * rng.standard_normal(picture.shape)
    assert inspect_image(picture, target=0)[0].status == status


def test_the_patch_is_named_in_the_parts_angles_and_the_pictures_pixels():
    options = {"zero": 20, "clockwise": True, "roi": (100, 30, 400, 300)}
    (row,) = inspect_image(patched(45, 0.08), target=-10, **options)
    angle, *place = named_patch(row)
    assert angle == pytest.approx(-55, abs=1)
    assert place == pytest.approx([380, 120], abs=20)


def test_a_small_masked_or_tolerated_patch_passes():
    mask = np.ones(SHAPE, bool)
    mask[50:190, 310:450] = False
    assert inspect_image(patched(45, 0.015), target=30)[0].status == "pass"
    assert inspect_image(patched(45, 0.08), target=30, mask=mask)[0].status == "pass"
    assert inspect_image(patched(6, 0.08), target=30, tolerance=8)[0].status == "pass"


@pytest.mark.parametrize(("amplitude", "status"), [(2, "pass"), (5, "uncertain"), (9, "uncertain")])
def test_a_wave_about_the_right_mean(amplitude, status):
    picture, _ = wavy(30, amplitude, 300, SHAPE)
    assert inspect_image(picture, target=30)[0].status == status


def test_a_wavy_ply_with_the_wrong_mean_fails():
    assert inspect_image(wavy(42, 3, 300, SHAPE)[0], target=30)[0].status == "fail"


def test_short_waves_count_together():
    picture, _ = wavy(0, 6, 300, (200, 3000))
    assert inspect_image(picture, target=0)[0].status == "uncertain"


@pytest.mark.parametrize("turn", [5, 9, 40])
def test_a_laser_line_is_no_patch(turn):
    assert inspect_image(ply(30, SHAPE) + laser(30 + turn, SHAPE), target=30)[0].status == "pass"


def test_good_plies_pass_on_mould_and_under_lines():
    cases = [(kind, 4.7 * i, 7000 + 50 * k + i) for k, kind in enumerate(KINDS) for i in range(25)]
    statuses = [
        inspect_image(make_scene(kind, angle, size=320, seed=seed)[0], target=angle)[0].status
        for kind, angle, seed in cases
    ]
    assert statuses.count("pass") >= 95
