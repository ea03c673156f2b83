from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fiber
from fiber import scenes
from fiber._evaluation.metrics import score_masks
from fiber.networks import ANGLE_NAMES
from fiber.networks._agreement import agreement
from fiber.networks._tiles import even_out, scaled, windows
from houghkit.angles import difference

ANGLES = np.arange(12) * 16.33  # from the seam at 0 to just before it


def pictures(kind, **options):
    return [fiber.make_scene(kind, a, seed=seed, **options) for seed, a in enumerate(ANGLES)]


def errors(network, made):
    found = network.estimate_many(picture for picture, _ in made)
    return np.abs(difference([result.angle for result in found], ANGLES))


def stripes(angle, shape=(128, 128), period=8):
    y, x = np.indices(shape)
    turn = np.radians(angle)
    return np.cos(2 * np.pi / period * (x * np.sin(turn) + y * np.cos(turn)))


@pytest.mark.parametrize("name", ANGLE_NAMES)
def test_every_variant_measures_plain_plies(name):
    assert np.median(errors(fiber.load_network(name), pictures("normal"))) < 0.1


@pytest.mark.parametrize("kind", scenes.KINDS)
def test_attnorm_is_right_to_the_degree_despite_lines_and_mould(attnorm, kind):
    assert errors(attnorm, pictures(kind)).max() < 0.5


@pytest.mark.parametrize(("name", "least"), [("attnorm_dhn", 0.94), ("unet", 0.97)])
def test_masks_cover_the_ply(name, least):
    network = fiber.load_network(name)
    overlaps = [score_masks(ply, network.segment(p))[0] for p, ply in pictures("background")]
    assert np.mean(overlaps) > least


def test_the_labelled_angle_alone_outlines_the_ply():
    overlaps = [
        score_masks(ply, scaled(agreement(even_out(p.astype("f4")), angle), p.shape) > 0.5)[0]
        for angle, (p, ply) in zip(ANGLES, pictures("background"), strict=True)
    ]
    assert np.median(overlaps) > 0.92


@pytest.mark.parametrize("size", [(64, 64), (90, 700), (201, 333), (900, 410)])
def test_any_size_keeps_its_angle_and_gets_a_mask_of_its_own_size(attnorm, size):
    picture, _ = fiber.make_scene("normal", 41.3, size=size, seed=2, color=True)
    result = attnorm.estimate(picture)
    assert abs(result.angle - 41.3) < min(3 * result.uncertainty, 0.5)
    ply = attnorm.segment(picture)
    assert (ply.shape, ply.dtype) == (size, bool) and ply.mean() > 0.9


@given(st.integers(8, 10**5), st.integers(8, 10**5))
def test_windows_start_inside_and_are_few(height, width):
    chosen = windows((height, width))
    assert 0 < len(chosen) <= 250
    for top, left, side in chosen:
        assert 0 <= top <= max(height - side, 0) and 0 <= left <= max(width - side, 0)


def test_stripes_follow_the_convention(attnorm):
    result = attnorm.estimate(stripes(30))
    assert abs(result.angle - 30) < 0.3 and result.profile.argmax() == 30
    assert abs(attnorm.estimate(stripes(30)[:, ::-1]).angle - 150) < 0.3
    assert 0 < result.uncertainty < 0.5 and 0.5 < result.confidence <= 1


def test_gain_offset_dtype_and_strides_change_nothing(attnorm):
    picture, _ = fiber.make_scene("both", 77.7, seed=3)
    forms = [picture, picture * 1e-9, picture.astype(">u2") * 200, (picture + 1e9).T.copy().T]
    found = [result.angle for result in attnorm.estimate_many(forms)]
    np.testing.assert_allclose(found, found[0], atol=1e-3)


@pytest.mark.parametrize("side", [128, 200, 450])
def test_what_a_mask_hides_does_not_count(attnorm, side):
    y, x = np.indices((side, side))
    mask = x < y
    found = [
        attnorm.estimate(np.where(mask, 200 + 5 * stripes(20, mask.shape), hidden), mask=mask).angle
        for hidden in (0, np.nan, 100 * stripes(110, mask.shape))
    ]
    np.testing.assert_allclose(found, found[0], atol=1e-3)
    assert abs(found[0] - 20) < 0.5


@pytest.mark.parametrize("name", ANGLE_NAMES)
def test_a_picture_without_fibres_gets_no_angle(name):
    empty = [np.full((32, 32), 0.5), np.ones((1, 1)), np.arange(300.0)[None]]
    for size in 100, 200, 300:
        empty += [scenes.make_directionless(k, size=size) for k in scenes.DIRECTIONLESS_KINDS]
    for result in fiber.load_network(name).estimate_many(empty):
        assert np.isnan([result.angle, result.uncertainty]).all() and result.confidence == 0


@pytest.mark.parametrize("name", ANGLE_NAMES)
def test_rings_and_arcs_get_no_angle(name):
    made = []
    for side, row, column, period in [
        (128, 64, 64, 8),
        (200, 0, 0, 12),
        (200, 100, -80, 6),
        (300, 40, 200, 20),
        (480, 240, 240, 9),
        (480, 560, 100, 14),
    ]:
        y, x = np.indices((side, side))
        made.append(np.cos(2 * np.pi / period * np.hypot(y - row, x - column)))
    assert np.isnan([found.angle for found in fiber.load_network(name).estimate_many(made)]).all()


@pytest.mark.parametrize(("angle", "side"), [(0, 200), (17, 300), (45, 300), (30, 125)])
def test_the_terraces_of_a_rounded_ramp_are_not_fibres(attnorm, angle, side):
    ramp = np.rint(128 + 100 * stripes(angle, (side, side), period=10 * side)).astype(np.uint8)
    assert np.isnan(attnorm.estimate(ramp).angle) and not attnorm.segment(ramp).any()


@pytest.mark.parametrize(("side", "period", "angle"), [(128, 2.5, 20), (600, 3, 70)])
def test_stripes_too_fine_to_resolve_give_no_false_angle(attnorm, side, period, angle):
    found = attnorm.estimate(stripes(angle, (side, side), period)).angle
    assert np.isnan(found) or abs(found - angle) < 1


def test_competing_directions_lower_the_confidence(attnorm):
    first, second = (fiber.make_scene("normal", angle, seed=1)[0] for angle in (30, 100))
    assert attnorm.estimate(first).confidence > 0.9
    assert attnorm.estimate(np.hstack([first[:, :100], second[:, 100:]])).confidence < 0.5


def test_batches_and_threads_agree_with_single_calls(attnorm):
    images = [fiber.make_scene("longline", 10 * i, size=150 + 30 * i, seed=i)[0] for i in range(5)]
    images.insert(2, np.zeros((50, 50)))
    masks = [None] * 5 + [np.tri(270, dtype=bool)]
    with ThreadPoolExecutor(3) as pool:
        single = list(pool.map(lambda i, m: attnorm.estimate(i, mask=m).angle, images, masks))
    batched = [result.angle for result in attnorm.estimate_many(images, masks)]
    np.testing.assert_allclose(batched, single, atol=1e-3)
    assert attnorm.estimate_many([]) == []


def test_the_hough_space_is_bright_at_the_fibres_normal(attnorm):
    space, attention = attnorm.explain(fiber.make_scene("normal", 30, size=(200, 260))[0])
    assert space.shape == (180, 101) and space[:, 20:80].mean(1).argmax() == 60
    assert attention.shape == (100, 100) and attention.mean() > 0.9


def test_wrong_requests_are_refused(attnorm):
    picture = stripes(30)
    for call, cause in [
        (lambda: fiber.load_network("unet").estimate(picture), "gives no angle"),
        (lambda: fiber.load_network("dhn").segment(picture), "no attention"),
        (lambda: attnorm.estimate(picture * np.nan), "NaN"),
        (lambda: attnorm.segment(picture[0]), "shape"),
        (lambda: attnorm.estimate(picture, mask=picture > 2), "mask is empty"),
        (lambda: attnorm.estimate(picture, mask=np.ones((3, 3))), "shape"),
        (lambda: attnorm.estimate_many([picture], []), "1 pictures but 0 masks"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.gpu
def test_the_gpu_agrees_with_the_cpu(attnorm):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    made = pictures("both")
    on_gpu = errors(fiber.load_network(device="cuda"), made)
    np.testing.assert_allclose(on_gpu, errors(attnorm, made), atol=0.02)
