import csv
import math

import numpy as np
import pytest
from matplotlib.figure import Figure

from fiber import angle_map, plot_map
from fiber.scenes import make_directionless
from houghkit import angles
from tests.fiber.plies import laser, ply, streaks, wavy


@pytest.mark.parametrize(
    ("angle", "amplitude", "wavelength"), [(0, 5, 300), (37, 3, 300), (90, 4, 600), (135, 5, 400)]
)
def test_a_sine_wave_comes_back(angle, amplitude, wavelength):
    picture, truth = wavy(angle, amplitude, wavelength, (600, 700))
    local = angle_map(picture + laser(angle + 8, picture.shape))
    error = angles.difference(local.angle, truth(local.x, local.y))
    assert np.sqrt(np.mean(error**2)) < 0.4
    waviness = local.waviness
    assert waviness.wavelength == pytest.approx(wavelength, rel=0.03)
    assert waviness.amplitude == pytest.approx(amplitude, rel=0.1)
    assert waviness.spread == pytest.approx(truth(local.x, local.y).std(), rel=0.1)
    at_largest = angles.difference(truth(waviness.x, waviness.y), waviness.mean)
    assert at_largest == pytest.approx(waviness.largest, abs=0.7)


def test_a_straight_ply_has_no_wavelength():
    waviness = angle_map(ply(179.9, (400, 400)), zero=-0.1).waviness
    assert abs(angles.difference(waviness.mean, 0)) < 0.05
    assert waviness.spread < 0.15
    assert math.isnan(waviness.wavelength)


def test_the_map_is_blank_off_the_ply(tmp_path):
    picture = ply(60, (300, 600))
    picture[:, 300:] = np.random.default_rng(0).standard_normal((300, 300))
    local = angle_map(picture + laser(10, picture.shape), window=64, step=32)
    assert (local.window, local.step) == (64, 32)
    assert np.abs(local.angle[local.x < 280] - 60).max() < 1
    assert np.isnan(local.angle[local.x > 335]).all()
    local.to_csv(tmp_path / "grid.csv")
    rows = list(csv.DictReader((tmp_path / "grid.csv").read_text().splitlines()))
    assert list(rows[0]) == ["x", "y", "angle", "confidence"]
    assert [row["angle"] == "" for row in rows] == np.isnan(local.angle).ravel().tolist()


def test_fibres_that_run_in_a_circle_are_mapped():
    y, x = np.indices((512, 512)) - 255.5
    local = angle_map(streaks(np.hypot(x, y)), window=48)
    tangent = 90 - np.degrees(np.arctan2(local.y - 255.5, local.x - 255.5))
    assert np.mean(np.abs(angles.difference(local.angle, tangent)) < 2) > 0.85


@pytest.mark.parametrize("kind", ["blank", "noise", "mold", "laser"])
def test_without_fibres_the_map_is_blank(kind):
    local = angle_map(make_directionless(kind, size=256, seed=1))
    assert np.isnan(local.angle).all()
    assert not local.confidence.any()
    assert math.isnan(local.waviness.spread)
    assert plot_map(local, ax=Figure().add_subplot()).get_title() == "no fibres found"


@pytest.mark.parametrize(("shape", "window"), [((48, 48), 48), ((33, 300), 33), ((300, 301), 300)])
def test_a_window_may_fill_the_picture(shape, window):
    local = angle_map(ply(60, shape), window=window)
    assert local.angle.shape[0] == 1
    assert (np.abs(local.angle - 60) <= 3).all()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"window": 8}, "window must be"),
        ({"step": 0}, "step must be"),
        ({"window": 700}, "does not fit"),
        ({"window": 16, "step": 1}, "larger step"),
    ],
)
def test_a_wrong_grid_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        angle_map(np.zeros((600, 600), np.uint8), **keywords)


def test_the_plot_has_a_stroke_along_the_fibres_in_each_window():
    picture = ply(30, (200, 300))
    local = angle_map(picture, clockwise=True)
    (strokes,) = plot_map(local, picture, Figure().add_subplot()).collections
    dx, dy = np.diff(strokes.get_segments(), axis=1)[:, 0].T
    assert np.degrees(np.arctan2(-dy, dx)) == pytest.approx([30] * local.angle.size, abs=1)


def test_the_smallest_picture_has_one_window():
    assert angle_map(ply(60, (16, 16))).angle.shape == (1, 1)
