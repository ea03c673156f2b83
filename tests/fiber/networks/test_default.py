"""Fitting the default method, and its torch model as the reference of its kernels."""

import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from baselines import direction_map
from baselines.fitting import (
    BINS,
    ONE,
    OUTPUTS,
    WEIGHTS,
    Network,
    Pyramid,
    find_cues,
    hough_features,
)
from fiber import make_scene
from fiber.networks._default import __main__ as command
from fiber.networks._default.descent import Descent, loss
from fiber.networks._default.examples import cell_truth, make_example
from fiber.networks._default.model import MapNet
from fiber.networks._default.sorter import SorterNet, sorted_truth
from fiber.scenes._canvas import Canvas
from fiber.scenes._collage.compose import MATERIALS, Collage
from fiber.scenes._collage.surface import Surface
from houghkit.angles import difference


@torch.no_grad()
def run(model, band, state=None):
    band = np.ascontiguousarray(band)
    hough = torch.from_numpy(hough_features(band)).permute(2, 0, 1)[None] / ONE
    logits, state = model(torch.from_numpy(band)[None, None].float(), hough, state)
    return logits[0].sigmoid().permute(1, 2, 0).numpy(), state


def test_the_kernels_give_the_torch_models_probabilities():
    weights, model, state = load_file(WEIGHTS), MapNet(), None
    model.load_state_dict({name: weights[name] for name in model.state_dict()})
    pyramid = Pyramid(make_scene("both", 30, size=(96, 256))[0].astype(np.float32), None)
    levels = list(Network({k: v.numpy() for k, v in weights.items()}).descend(pyramid))
    assert [level for level, _, _ in levels] == [2, 1, 0]
    for level, found, _ in levels:
        band = pyramid.band(level)
        band = np.pad(band, ((0, -len(band) % 16), (0, 0)))
        expected, state = run(
            model, band, state if state is None else state[:, :, : len(band) // 16]
        )
        np.testing.assert_allclose(found[..., :OUTPUTS], expected, atol=0.02)


@pytest.mark.parametrize("shape", [(96, 256), (64, 128), (1600, 128)])
def test_the_sorters_kernels_give_its_torch_models_probabilities(shape):
    weights, model = load_file(WEIGHTS), SorterNet()
    model.load_state_dict({name: weights[f"sorter.{name}"] for name in model.state_dict()})
    cells = direction_map(make_scene("both", 30, size=shape)[0])
    cues = torch.from_numpy(find_cues(cells.pyramid, cells, [30])[1:-2, 1:-1]) / ONE
    expected = model(cues.permute(2, 0, 1)).softmax(0).detach()
    np.testing.assert_allclose(cells.sort(30), expected, atol=0.02)


def test_the_sorter_is_taught_the_same_other_fibres_and_none():
    cover = [np.repeat(np.eye(6, dtype="f4")[[i]], 8, 1).repeat(8, 0) for i in range(6)]
    families = (33.0,), (40.0,), (30.0, 120.0), ()
    surfaces = [Surface(cover[0], own) for own in families]
    surfaces += [Surface(cover[0], (30.0,), is_print=True), Surface(cover[0], (30.0,), 0.0)]
    collage = Collage(cover[0], list(zip(surfaces, cover, strict=True)), None)
    assert sorted_truth(collage, [30])[0].argmax(1).tolist() == [0, 1, 1, 2, 2, 2]
    assert sorted_truth(collage, [120, 30])[0].argmax(1).tolist() == [1, 1, 0, 2, 2, 2]


def test_steps_lower_the_loss_and_keep_the_symmetries():
    torch.manual_seed(0)
    model, batch = MapNet(), [make_example(0, index, 256) for index in range(2)]
    descent, before = Descent(model), loss(model, batch, np.random.default_rng(0)).sum()
    for _ in range(25):
        descent.step(batch, np.random.default_rng(0), 0.05)
    assert loss(model, batch, np.random.default_rng(0)).sum() < 0.9 * before
    band = np.random.default_rng(0).integers(-90, 90, (64, 64), np.int8)
    plain, turned, flipped = (
        run(model, b)[0][..., :BINS] for b in (band, np.rot90(band), band[::-1])
    )
    np.testing.assert_allclose(turned, np.roll(np.rot90(plain), BINS // 2, axis=2), atol=2e-3)
    np.testing.assert_allclose(flipped, plain[::-1, :, -np.arange(BINS)], atol=2e-3)


@pytest.mark.parametrize("draw", MATERIALS, ids=lambda draw: draw.__name__)
def test_a_material_is_finite_and_labelled_with_its_angle(draw):
    offsets = []
    for seed in range(7):
        surface = draw(np.random.default_rng(seed), Canvas((96, 120)), 30.0)
        assert surface.picture.shape == (96, 120) and np.isfinite(surface.picture).all()
        truth = cell_truth(Collage(surface.picture, [(surface, np.ones((96, 120)))], None))
        profile = truth[..., :BINS].mean(axis=(0, 1))[:14]  # short of a second family
        offsets += [abs(difference(5 * profile.argmax(), 30))] if profile.max() > 0.1 else []
    assert np.median(offsets) <= 5 if surface.families else not offsets


def test_the_command_writes_weights_that_load_and_resumes(tmp_path, monkeypatch, capsys):
    out, checkpoint = tmp_path / "weights.safetensors", tmp_path / "run.pt"
    options = f"fit --steps 2 --cases 3 --lessons 2 --out {out} --checkpoint {checkpoint}"
    monkeypatch.setattr(sys, "argv", options.split())
    monkeypatch.setattr("fiber.networks._default.judge._STEPS", 3)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)  # it would outlast the test
    command.main()
    first = load_file(out)
    assert {k: v.shape for k, v in first.items()} == {
        k: v.shape for k, v in load_file(WEIGHTS).items()
    }
    assert "step 2" in capsys.readouterr().out
    command.main()
    assert not capsys.readouterr().out and torch.equal(
        load_file(out)["head.bias"], first["head.bias"]
    )
