"""What the default method promises beyond the others."""

import math
import tracemalloc

import cv2
import numpy as np
import pytest

from baselines import estimate, estimate_families
from fiber import find_ply, scenes
from houghkit.angles import difference, mean
from tests.baselines.patterns import fibres, gap, stripes

SEED = 5_000_000  # far from the seeds that the method was tuned on


@pytest.mark.parametrize(
    "kind, median, most_missed",
    [("normal", 0.02, 1), ("longline", 0.03, 1), ("background", 0.06, 5), ("both", 0.09, 10)],
)
def test_scenes_are_measured_with_an_honest_uncertainty(kind, median, most_missed):
    truth = np.arange(100) * 1.803
    results = [estimate(scenes.make_scene(kind, a, seed=SEED + i)[0]) for i, a in enumerate(truth)]
    errors = abs(difference([result.angle for result in results], truth))
    sigmas = np.array([result.uncertainty for result in results])
    answered = np.isfinite(errors)
    assert np.sum(~(errors < 2)) <= most_missed
    assert np.median(errors[answered]) < median
    assert np.mean((errors < 2 * sigmas)[answered]) >= 0.88
    assert np.median(sigmas[answered]) < 3 * np.median(errors[answered])


@pytest.mark.parametrize("kind", scenes.DIRECTIONLESS_KINDS)
def test_pictures_without_fibres_get_no_angle(kind):
    pictures = (scenes.make_directionless(kind, seed=SEED + i) for i in range(40))
    assert sum(not math.isnan(estimate(picture).angle) for picture in pictures) <= 1


def test_the_steps_of_8_bit_or_jpeg_shading_are_not_fibres():
    rng = np.random.default_rng(SEED)
    y, x = np.mgrid[-100:100, -100:100]
    invented = 0
    for i in range(200):
        across, down = rng.uniform(-0.6, 0.6, 2) * (i % 4 > 0, 1)
        shading = (128 + across * x + down * y).astype(np.uint8)
        _, data = cv2.imencode(".jpg", shading, [cv2.IMWRITE_JPEG_QUALITY, 5 + i % 96])
        assert math.isnan(estimate(shading).angle)
        invented += not math.isnan(estimate(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)).angle)
    assert invented <= 2  # the promise is 99 %


@pytest.mark.parametrize("offset", [0.7, 3, -9])
def test_a_laser_line_neither_wins_nor_drags(offset):
    y, x = np.mgrid[-100:100, -100:100]
    turn = math.radians(40 + offset)
    laser = 25 * np.exp(-((x * math.sin(turn) + y * math.cos(turn)) ** 2) / 6)
    ply = fibres((200, 200), 40, spread=0)
    assert gap(estimate(ply + laser).angle, estimate(ply).angle) < 0.05
    assert math.isnan(estimate(np.random.default_rng(0).normal(size=x.shape) + laser).angle)


def test_stitches_do_not_outvote_the_fibres():
    for i in range(30):
        picture, _ = scenes.make_scene("normal", 6.1 * i, size=256, seed=SEED + i, stitched=True)
        assert gap(estimate(picture).angle, 6.1 * i) < 0.3


@pytest.mark.parametrize("width", [1.5, 6])
def test_larger_pictures_give_smaller_errors(width):
    def error(size):
        options = {"size": size, "fiber_width": width, "stitched": False}
        made = [scenes.make_scene("normal", 21.7 * i, seed=SEED + i, **options) for i in range(8)]
        return np.nanmedian([gap(estimate(p).angle, 21.7 * i) for i, (p, _) in enumerate(made)])

    assert error(600) < error(200) / 1.5


@pytest.mark.parametrize("amplitude", [3, 5, 8])
def test_a_wave_gives_its_mean_not_its_steepest_slope(amplitude):
    wave = scenes.render_scene("wavy", 65, size=600, amplitude=amplitude, wavelength=300, seed=1)
    assert gap(estimate(wave.picture).angle, mean(wave.local_angle)) < 0.6


def test_a_small_mask_on_a_large_picture_is_measured():
    picture, mask = fibres((1200, 1200), 20), np.zeros((1200, 1200), bool)
    picture[500:600, 700:800], mask[500:600, 700:800] = fibres((100, 100), 133), True
    assert gap(estimate(picture, mask=mask).angle, 133) < 0.5


def test_competing_directions_lower_the_confidence():
    lower, upper = fibres((256, 256), 10), fibres((256, 256), 55, seed=1)
    showing = np.hypot(*np.mgrid[-128:128, -128:128]) > 115
    assert estimate(upper).confidence > 0.9
    assert estimate(np.where(showing, lower, upper)).confidence < 0.5
    assert estimate(lower + upper).confidence < 0.5


@pytest.mark.parametrize("first, second", [(0, 90), (20, 110), (30, 75), (135, 45)])
def test_families_come_strongest_first(first, second):
    found = estimate_families(
        stripes((128, 128), first, 8) + 0.6 * stripes((128, 128), second, 8), 3
    )
    assert gap(found[0].angle, first) < 0.2 and gap(found[1].angle, second) < 0.2
    assert math.isnan(found[2].angle)


@pytest.mark.parametrize("period", [3, 4, 6, 8, 12, 16, 24])
def test_clean_stripes_have_no_ghost_family(period):
    for angle in np.arange(0, 90, 7.5):
        first, second = estimate_families(stripes((128, 128), angle, period))
        assert gap(first.angle, angle) < 0.3 and math.isnan(second.angle)


def test_a_coarse_family_is_found_beside_a_fine_one():
    found = estimate_families(stripes((512, 512), 60, 8) + stripes((512, 512), 150, 64))
    assert gap([family.angle for family in found], [60, 150]).max() < 0.3


def test_a_weave_is_not_read_as_its_diagonal():
    for i in range(12):
        cloth = scenes.render_scene("woven", 14.3 * i, size=320, seed=SEED + i)
        result = estimate(cloth.picture)
        off = abs(difference(result.angle, [cloth.angle, cloth.second_angle])).min()
        assert off <= 2 or (math.isnan(off) and result.confidence == 0)


@pytest.mark.parametrize("n", [0, 7, 1.5, "2"])
def test_a_wrong_number_of_families_is_refused(n):
    with pytest.raises(ValueError, match="n must be"):
        estimate_families(np.ones((9, 9)), n)


def test_find_ply_returns_the_measured_region():
    overlaps = []
    for i in range(10):
        picture, ply = scenes.make_scene("background", 17 * i, size=(300, 421), seed=SEED + i)
        found = find_ply(picture)
        overlaps.append((found & ply).sum() / (found | ply).sum())
    assert np.median(overlaps) > 0.8
    assert not find_ply(np.zeros((5, 7))).any() and find_ply(fibres((99, 120), 30)).mean() > 0.98


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize("contrast", [0, 20], ids=["two looks", "one look"])
def test_memory_stays_under_40_bytes_a_pixel(dtype, contrast):
    noise = np.random.default_rng(0).normal(128, 3, (900, 1100))
    picture = np.dstack([noise + contrast * fibres(noise.shape, 45)] * 3).astype(dtype)
    mask = np.tri(900, 1100, 900, dtype=bool)
    estimate(picture[:99, :99], mask=np.tri(99, dtype=bool))  # compiling is not counted
    tracemalloc.start()
    estimate(picture, mask=mask)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * mask.size


def test_a_small_stitched_ply_is_found_under_its_threads():
    truth = np.arange(60) * 3.01
    made = [
        scenes.make_scene("background", a, seed=SEED + i, stitched=True)
        for i, a in enumerate(truth)
    ]
    for masked in False, True:
        found = [estimate(p, mask=ply if masked else None).angle for p, ply in made]
        errors = abs(difference(found, truth))
        assert np.sum(errors > 2) <= 1 and np.sum(errors < 2) >= 54


@pytest.mark.parametrize("tow, float_over", [(12, 1), (8, 2), (24, 2)])
def test_bright_and_dark_tows_give_their_own_directions(tow, float_over):
    y, x = np.mgrid[3:323, 3:323] // tow  # on its own grid, 8 pixels pass for JPEG's blocks
    warp, weft = fibres(x.shape, 0, spread=0) + 2.5, fibres(x.shape, 90, 1, spread=0) - 2.5
    cloth = np.where((x + y) // float_over % 2, warp, weft)
    found = np.array([family.angle for family in estimate_families(cloth)])
    assert abs(difference(found[:, None], [0, 90])).min(axis=0).max() < 0.5
    alone = estimate(cloth)
    assert alone.confidence < 0.5
    assert math.isnan(alone.angle) or abs(difference(alone.angle, [0, 90])).min() <= 0.5
