import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fiber
from fiber import scenes
from fiber.scenes._canvas import Canvas
from fiber.scenes._ply import streaks
from houghkit.angles import difference
from tests.fiber.scenes import reference

sides = st.integers(16, 90)
seeds = st.integers(0, 2**70)


@pytest.mark.parametrize("kind", scenes.ALL_KINDS)
@given(angle=st.floats(-720, 720), size=st.tuples(sides, sides), seed=seeds, color=st.booleans())
def test_any_scene_is_well_formed_and_repeats(kind, angle, size, seed, color):
    with np.errstate(invalid="raise", over="raise", divide="raise"):
        scene = scenes.render_scene(kind, angle, size=size, seed=seed, color=color)
    assert scene.picture.shape == size + (3,) * color
    assert (scene.picture.dtype, scene.mask.dtype, scene.mask.shape) == (np.uint8, bool, size)
    assert 0 <= scene.angle < 180
    assert abs(difference(scene.angle, angle)) < 1e-9
    assert np.isfinite(scene.local_angle[scene.mask]).all()
    picture, mask = fiber.make_scene(kind, angle, size=size, seed=seed, color=color)
    assert np.array_equal(picture, scene.picture)
    assert np.array_equal(mask, scene.mask)


@pytest.mark.parametrize("angle", [0, 0.3, 30.37, 44.8, 45, 89.6, 90, 135.25, 179.9])
@pytest.mark.parametrize("kind", ["normal", "glass"])
def test_the_angle_is_exact_also_beside_the_pixel_axes(kind, angle):
    pictures = [fiber.make_scene(kind, angle, seed=seed)[0] for seed in range(3)]
    assert np.mean([abs(reference.error(picture, angle, reach=1)) for picture in pictures]) < 0.06


def test_a_piece_on_mould_can_be_measured_by_one_who_knows_its_mask():
    errors = []
    for seed, angle in enumerate(np.linspace(0, 175, 16)):
        picture, mask = fiber.make_scene("background", angle, seed=seed)
        errors.append(abs(reference.error(picture, angle, mask)))
    assert np.median(errors) < 0.1
    assert max(errors) < 1


@pytest.mark.parametrize("angle", [0, 7, 26.57, 45, 80])
def test_streaks_leave_no_alias_off_their_direction(angle):
    canvas = Canvas(128)
    field = streaks(np.random.default_rng(0), canvas.along(angle), canvas.across(angle), 1, 1e7)
    window = np.blackman(128)
    power = np.abs(np.fft.fft2(field * np.outer(window, window))) ** 2
    down, right = np.meshgrid(*[np.fft.fftfreq(128, 1 / 128)] * 2, indexing="ij")
    off_ray = np.abs(right * math.cos(math.radians(angle)) - down * math.sin(math.radians(angle)))
    assert power[off_ray > 5].sum() < 1e-4 * power.sum()


@pytest.mark.parametrize("grain", [0.8, 2, 5])
def test_noise_has_unit_variance_and_no_direction(grain):
    field = Canvas(900).noise(np.random.default_rng(1), grain)
    assert field.std() == pytest.approx(1, abs=0.05)
    # Three steps of 5 pixels: along the rows, along the columns, and a 3-4-5 diagonal.
    steps = [field[:, 5:] - field[:, :-5], field[5:] - field[:-5], field[3:, 4:] - field[:-3, :-4]]
    assert np.ptp(np.log([step.std() for step in steps])) < 0.04


@pytest.mark.parametrize("kind", ["background", "both"])
@given(seed=seeds)
def test_the_ply_covers_20_to_40_percent_and_mould_has_no_angle(kind, seed):
    scene = scenes.render_scene(kind, 10, size=(80, 120), seed=seed)
    assert 0.1999 <= scene.mask.mean() <= 0.4001
    assert np.array_equal(np.isnan(scene.local_angle), ~scene.mask)


@pytest.mark.parametrize(("options", "ratio"), [({}, 1), ({"mold_brightness": 0.5}, 0.5)])
def test_mould_is_matched_in_brightness(options, ratio):
    made = [fiber.make_scene("background", 70, seed=seed, **options) for seed in range(12)]
    unsaturated = [(picture, mask) for picture, mask in made if picture.max() < 255]
    assert len(unsaturated) >= 5
    for picture, mask in unsaturated:
        assert picture[~mask].mean() / picture[mask].mean() == pytest.approx(ratio, rel=0.02)


def test_lines_spoil_the_same_ply_and_lasers_are_red_or_green():
    lasers = set()
    for seed in range(16):
        plain, _ = fiber.make_scene("normal", 20, size=100, seed=seed, color=True)
        lined, mask = fiber.make_scene("longline", 20, size=100, seed=seed, color=True)
        assert mask.all()
        assert not np.array_equal(plain, lined)
        assert np.ptp(plain, axis=2).max() == 0
        redness = lined[..., 0].astype(int) - lined[..., 1]
        lasers |= {"red"} if redness.max() > 30 else {"green"} if redness.min() < -30 else set()
    assert lasers == {"red", "green"}


def test_a_wave_follows_its_local_angle():
    scene = scenes.render_scene(
        "wavy", 178, size=(96, 800), seed=2, amplitude=5, wavelength=800, fiber_width=1
    )
    assert np.abs(difference(scene.local_angle, 178)).max() == pytest.approx(5, abs=0.01)
    for left in range(0, 720, 120):
        window, local = scene.picture[:, left : left + 64], scene.local_angle[48, left + 32]
        assert abs(reference.error(window, local)) < 0.4


@pytest.mark.parametrize("seed", range(3))
def test_cloth_shows_warp_and_sheared_weft(seed):
    scene = scenes.render_scene("woven", 100, seed=seed, shear=-12)
    assert scene.second_angle == 178
    assert abs(reference.error(scene.picture, 100)) < 0.15
    assert abs(reference.error(scene.picture, 178)) < 0.15


def test_the_ply_below_shows_around_the_upper_one():
    scene = scenes.render_scene("ply_on_ply", 30, seed=1, second_angle=-45, share=0.6)
    assert scene.mask.mean() == pytest.approx(0.6, abs=1e-3)
    for region, angle in (scene.mask, 30), (~scene.mask, 135):
        assert (scene.local_angle[region] == angle).all()
        assert abs(reference.error(scene.picture, angle, region)) < 0.2


def test_wider_fibres_are_smoother():
    def roughness(width):
        picture = fiber.make_scene("normal", 0, seed=3, fiber_width=width, stitched=False)[0]
        profile = picture.mean(axis=1)
        return np.diff(profile, 2).std() / np.diff(profile, 1).std()

    assert roughness(1) > 1.5 * roughness(8)


@pytest.mark.parametrize("width", [1, 64])
@pytest.mark.parametrize("size", [16, (16, 8192)])
def test_the_limits_can_be_used_together(size, width):
    for kind in scenes.ALL_KINDS:
        assert fiber.make_scene(kind, 80, size=size, fiber_width=width)[0].any()


@pytest.mark.parametrize("kind", scenes.DIRECTIONLESS_KINDS)
@given(size=st.tuples(sides, sides), seed=seeds, color=st.booleans())
def test_directionless_pictures_are_well_formed_and_repeat(kind, size, seed, color):
    picture = scenes.make_directionless(kind, size=size, seed=seed, color=color)
    assert (picture.shape, picture.dtype) == (size + (3,) * color, np.uint8)
    assert np.array_equal(
        picture, scenes.make_directionless(kind, size=size, seed=seed, color=color)
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"kind": "carbon"}, "choose from normal"),
        ({"angle": math.nan}, "finite"),
        ({"angle": "45"}, "finite"),
        ({"size": 15}, "from 16 to 8192"),
        ({"size": 10**6}, "from 16 to 8192"),
        ({"size": (20, 20, 3)}, "height, width"),
        ({"size": 20.5}, "whole number"),
        ({"seed": -1}, "0 or more"),
        ({"seed": None}, "0 or more"),
        ({"shear": 5}, "applies to woven"),
        ({"fiber_width": math.nan}, "from 1 to 64"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fiber.make_scene(**{"kind": "normal", "angle": 0, **arguments})
