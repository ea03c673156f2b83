"""The network without torch against the one with it, and the command that fits it."""

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file

from potato._finding.network import CORE, OUTPUTS, TUBER, WEIGHTS, Network, inputs_of, shipped
from potato._fitting import __main__ as fitting
from potato._fitting.model import UNet
from potato._fitting.scene import LAYOUTS, make_scene


def with_torch(model, rgb, hint):
    inputs = torch.from_numpy(inputs_of(rgb, hint) / 256).float().permute(2, 0, 1)
    return model(inputs[None])[0].permute(1, 2, 0).detach().numpy()


@pytest.mark.parametrize("shape", [(16, 16), (16, 48), (80, 16), (48, 112)])
@pytest.mark.parametrize("hinted", [False, True])
def test_the_kernels_give_torchs_logits(shape, hinted):
    torch.manual_seed(0)
    model, random = UNet(), np.random.default_rng(0)
    rgb = random.integers(0, 256, (*shape, 3), np.uint8)
    hint = random.integers(0, 256, shape, np.uint8) if hinted else None
    network = Network({name: values.numpy() for name, values in model.weights().items()})
    np.testing.assert_allclose(network(rgb, hint), with_torch(model, rgb, hint), atol=0.02)


def test_fixed_point_holds_for_the_shipped_weights():
    model = UNet()
    model.load_state_dict({name: torch.tensor(each) for name, each in load_file(WEIGHTS).items()})
    model.mix = torch.eye(4)  # it is part of the stored weights
    for index in range(5):
        rgb, hint, *_ = make_scene(1, index, (64, 96))
        found, expected = shipped()(rgb, hint), with_torch(model, rgb, hint)
        np.testing.assert_allclose(found, expected, atol=0.15, rtol=0.02)


def test_the_gradient_is_that_of_the_weighted_cross_entropy():
    labels = np.random.default_rng(0).integers(0, 256, (2, 4, 6, OUTPUTS + 1), np.uint8)
    logits = torch.linspace(-3, 3, 2 * OUTPUTS * 24).view(2, OUTPUTS, 4, 6).requires_grad_()
    fitting.back_propagate(logits, labels)
    planes = torch.from_numpy(labels).permute(0, 3, 1, 2)
    weights = planes[:, OUTPUTS:] / 16 * torch.tensor(fitting.OUTPUT_WEIGHTS).view(-1, 1, 1)
    entropy = torch.nn.functional.binary_cross_entropy_with_logits
    loss = entropy(logits, planes[:, :OUTPUTS] / 255, weights)
    torch.testing.assert_close(logits.grad, torch.autograd.grad(loss, logits)[0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_scenes_labels_agree_with_each_other(layout):
    for index in range(4):
        rgb, _, labels, tubers = make_scene(1, index, (64, 96), layout)
        assert np.array_equal(rgb, make_scene(1, index, (64, 96), layout).rgb)
        assert (labels[..., TUBER][tubers > 0] >= 127).all()
        assert (tubers[labels[..., CORE] > 0] > 0).all()
        cores = tubers * (labels[..., CORE] > 127)
        for one, other in (cores[1:], cores[:-1]), (cores[:, 1:], cores[:, :-1]):
            assert not (one * other * (one - other)).any()  # no two cores touch
        assert tubers.any() or layout in ("empty", "one")


def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_EVERY", 2)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)  # it outlasts the test

    def fit(name):
        out = tmp_path / f"{name}.safetensors"
        fitting.main(["--steps", "3", "--out", str(out), "--checkpoint", str(tmp_path / name)])
        return out

    whole, batch, steps = fit("whole"), fitting.batch, []

    def interrupted(scene, seed, step):
        steps.append(step)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return batch(scene, seed, step)

    monkeypatch.setattr(fitting, "batch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit("parts")
    assert fit("parts").read_bytes() == whole.read_bytes()
    assert steps == [0, 1, 2, 2]
    assert np.isfinite(Network(load_file(whole))(np.zeros((16, 16, 3), np.uint8))).all()


def test_the_shipped_weights_come_from_the_commands_defaults():
    with safe_open(WEIGHTS, "np") as file:
        assert file.metadata() == {"recipe": f"--steps {fitting.STEPS} --seed 0"}
