import numpy as np
import pytest

import fiber
from fiber.networks._combine import combined
from fiber.networks._edges import guided
from fiber.networks._tiles import even_out
from fiber.networks._turning import turns
from houghkit.angles import difference

NOISE = [np.random.default_rng(0).standard_normal((200, 200), np.float32)]


def rows(*readings):
    """Return the rows of tiles, each given as (angle, sigma, log odds)."""
    peaks = [10 * np.exp(-(difference(np.arange(180), angle) ** 2)) for angle, *_ in readings]
    return np.column_stack([readings, peaks])


def test_tiles_that_agree_are_as_trusted_as_each_of_them():
    result = combined(rows(*[(40, 0.1, 3)] * 14), NOISE)
    assert result.angle == pytest.approx(40)
    assert result.confidence == pytest.approx(1 / (1 + np.exp(-3)))
    assert result.uncertainty < 0.1


def test_one_fairly_sure_tile_among_many_empty_ones_is_a_false_alarm():
    assert np.isnan(combined(rows((40, 0.1, 3), *[(90, 1, -9)] * 13), NOISE).angle)
    assert combined(rows((40, 0.1, 9), *[(90, 1, -9)] * 13), NOISE).angle == pytest.approx(40)


def test_tiles_average_across_the_seam_and_their_scatter_counts():
    result = combined(rows((179, 0.1, 9), (1, 0.1, 9)), NOISE)
    assert abs(difference(result.angle, 0)) < 1e-6 and result.uncertainty > 0.7


Y, X = np.indices((200, 200), np.float32)
TURNING = {
    "rings": np.hypot(X - 90, Y - 120),
    "arcs": np.hypot(X + 60, Y - 30),
    "ovals": np.hypot(X - 20, 1.4 * (Y - 100)),
    "spiral": np.hypot(X - 100, Y - 100) + 9 * np.arctan2(Y - 100, X - 100),
    "fan": 150 * np.arctan2(Y - 100, X + 40),
}


@pytest.mark.parametrize("pattern", TURNING)
@pytest.mark.parametrize("noise", [0, 0.7])
def test_streaks_that_turn_get_no_angle_however_trusted(pattern, noise):
    tile = even_out(np.cos(TURNING[pattern] / 1.5) + noise * NOISE[0])
    assert np.isnan(combined(rows((40, 0.1, 20)), [tile]).angle)
    assert turns([tile * (X < 150)])  # behind a mask


@pytest.mark.parametrize("kind", ["both", "wavy", "woven", "ply_on_ply"])
@pytest.mark.parametrize("stitched", [False, True])
def test_plies_do_not_turn(kind, stitched):
    for seed in range(5):
        picture, _ = fiber.make_scene(kind, 37 * seed, seed=seed, stitched=stitched)
        assert not turns([even_out(picture.astype("f4"))])


def test_lines_and_stitches_on_mould_do_not_turn():
    for seed in range(60):
        picture, _ = fiber.make_scene("both", 37 * seed, seed=seed, stitched=True)
        assert not turns([even_out(picture.astype("f4"))])


def test_an_edge_moves_to_the_step_beside_it_and_stays_without_one():
    logits = (X - 102.5) / 3
    assert ((guided(logits, (X >= 100) + 0.05 * NOISE[0]) > 0).argmax(1) <= 101).all()
    assert np.mean((guided(logits, NOISE[0]) > 0) == (logits > 0)) > 0.995
