import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import potato
from potato._paper.perceptron import back_propagate, mean_squared_error
from tests.potato.drawn import BLUE, RED, TAN, flat_scene, iou

RGB, MASK = flat_scene(BLUE)


def plain_error(weights, samples, inputs):
    neurons = weights[:-1].reshape(-1, inputs + 2)
    hidden = expit(neurons[:, :inputs] @ samples[:inputs] + neurons[:, [inputs]])
    output = expit(neurons[:, -1] @ hidden + weights[-1])
    return samples[4] @ (samples[3] * (1 - output) ** 2 + (1 - samples[3]) * output**2)


@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 6), st.sampled_from([1, 10]))
def test_the_error_and_its_gradient_match_plain_numpy(seed, inputs, hidden, scale):
    random = np.random.default_rng(seed)
    samples = random.random((5, 37), np.float32)
    samples[4] /= samples[4].sum()
    weights = random.normal(0, scale, hidden * (inputs + 2) + 1)
    expected = plain_error(weights, samples, inputs)
    assert mean_squared_error(weights, samples, inputs) == pytest.approx(expected, abs=1e-5)
    gradient = np.empty_like(weights)
    back_propagate(weights, samples, inputs, gradient)
    steps = 1e-6 * np.eye(len(weights))
    slopes = [(plain_error(weights + step, samples, inputs) - expected) / 1e-6 for step in steps]
    assert gradient == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("optimizer", ["iwo", "backprop"])
@pytest.mark.parametrize("belt", ["blue", "green", "white", "black"])
def test_a_model_carries_over_to_other_pictures_of_its_rig(belt, optimizer):
    scenes = [potato.make_scene(belt, clutter=True, seed=seed) for seed in range(3)]
    model = potato.train(*zip(*scenes[:2], strict=True), optimizer=optimizer)
    assert iou(potato.segment(scenes[2][0], model), scenes[2][1]) > 0.97
    assert len(model.history) == 200
    assert (np.diff(model.history) <= 0).all()


def test_a_model_expects_varieties_that_it_was_not_shown():
    model = potato.train(*potato.make_scene("white", skins=["tan"]))
    rgb, truth = potato.make_scene("white", skins=["red", "russet"], seed=1)
    assert iou(potato.segment(rgb, model), truth) > 0.95


def test_the_seed_decides_the_model():
    one, same, other = (potato.train(RGB, MASK, preset="paper", seed=seed) for seed in (1, 1, 2))
    assert one == same != other


def test_the_paper_takes_the_least_spread_and_the_default_what_separates():
    random = np.random.default_rng(0)
    rgb = random.integers(0, 256, (100, 100, 3), np.uint8)
    assert potato.train(rgb, rgb[..., 2] < 96).components == ("B",)
    skin = potato.make_scene("blue", skins=["tan"])
    spreads = potato.spreads(skin[0][skin[1]])
    assert potato.train(*skin, preset="paper").components == (min(spreads, key=spreads.get),)


def test_patches_train_too():
    colours = [TAN, RED, BLUE, (20, 40, 100)]
    patches = [np.full((8, 8, 3), colour, np.uint8) for colour in colours]
    masks = (np.full((8, 8), colour in (TAN, RED)) for colour in colours)
    assert iou(potato.segment(RGB, potato.train(patches, masks)), MASK) > 0.99


def test_masks_of_square_things_switch_the_shape_check_off():
    rgb = np.full((100, 100, 3), BLUE, np.uint8)
    rgb[20:60, 30:80] = TAN
    mask = rgb[..., 0] == TAN[0]
    assert np.array_equal(potato.segment(rgb, potato.train(rgb, mask)), mask)


@pytest.mark.parametrize(
    ("images", "masks", "keywords", "cause"),
    [
        ([RGB], [MASK[1:]], {}, r"picture 1: the mask has the shape \(239, 320\)"),
        ([RGB], [MASK & False], {}, "one class only: it shows no potato"),
        ([RGB], [MASK | True], {}, "one class only: it shows no background"),
        ([RGB, RGB], [MASK], {}, "pair 2 is incomplete"),
        ([], [], {}, "no pictures"),
        ([RGB[..., 0]], [MASK], {}, "grey"),
        ([RGB * 0 + 90], [MASK], {}, "do not differ"),
        ([RGB], [MASK], {"components": ["Cx"]}, "unknown component 'Cx'"),
        ([RGB], [MASK], {"components": "R,G,B,Y"}, "1 to 3"),
        ([RGB], [MASK], {"optimizer": "adam"}, "iwo or backprop"),
        ([RGB], [MASK], {"hidden": 0}, "hidden"),
    ],
)
def test_bad_training_data_is_named(images, masks, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        potato.train(images, masks, **keywords)


def test_scores_are_shares_of_all_pixels():
    assert potato.score([[1, 1, 1, 0, 0]], [[1, 0, 0, 1, 0]]) == pytest.approx(
        (0.4, 0.4, 0.2, 0.25)
    )
    assert potato.score([[0]], [[0]]) == (1, 0, 0, 1)


def test_the_comparison_is_the_mean_of_seeded_runs_on_other_pictures():
    scenes = [potato.make_scene("white", seed=seed) for seed in range(2)]
    rows = potato.compare_optimizers(scenes, runs=2, preset="paper")
    models = [potato.train(*scenes[0], preset="paper", seed=seed) for seed in range(2)]
    rates = [potato.evaluate(*scenes[1], model).cdr for model in models]
    assert [row["optimizer"] for row in rows] == ["iwo", "backprop"]
    assert (rows[0]["cdr"], rows[0]["cdr_sd"]) == pytest.approx((np.mean(rates), np.std(rates)))
