import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from fiber.networks import ANGLE_NAMES, NAMES, Config
from fiber.networks._models import build, seam_layer
from fiber.networks._readout import Judge, turn
from houghkit import hough
from houghkit._support.muon import orthogonalised


def convolutions(config):
    """Return each part's (kernel side, channels, rows, columns) for every convolution, in order."""
    model, seen = build(config).eval(), {}
    for name, module in model.named_modules():
        if isinstance(module, nn.Conv2d):
            shapes = seen.setdefault(name.split(".")[0], [])
            module.register_forward_hook(
                lambda conv, _, out, shapes=shapes: shapes.append(
                    (conv.kernel_size[0], *out.shape[1:])
                )
            )
    with torch.no_grad():
        model(torch.randn(1, 1, 200, 200))
    return model, seen


def test_paper_width_has_the_shapes_of_tables_1_to_3():
    def pairs(*levels):
        return [(3, channels, side, side) for channels, side in levels for _ in range(2)]

    model, seen = convolutions(Config("attnorm_dhn", "paper", 64))
    assert seen["encoder"] == [*pairs((64, 200), (128, 100)), (1, 64, 100, 100)]
    assert seen["ply"] == [
        *pairs((64, 200), (128, 100), (256, 50), (512, 25), (256, 50), (128, 100)),
        (1, 1, 100, 100),
    ]
    assert seen["head"] == [(3, 64, 180, 101), (3, 64, 180, 101), (1, 1, 180, 101)]
    norms = sum(isinstance(module, nn.BatchNorm2d) for module in model.modules())
    assert norms == sum(map(len, seen.values())) - 2  # all but the two sigmoids


def test_the_paper_unet_comes_back_to_full_size():
    assert convolutions(Config("unet", "paper", 4))[1]["ply"][-1] == (1, 1, 200, 200)


@pytest.mark.parametrize("name", ANGLE_NAMES)
def test_each_variant_votes_as_equations_3_to_6_say(name):
    model, seen = build(Config(name, width=4)).eval(), {}
    model.encoder.register_forward_hook(lambda _, __, out: seen.update(features=out))
    model.head.register_forward_pre_hook(lambda _, votes: seen.update(votes=votes[0]))
    with torch.no_grad():
        output = model(torch.randn(1, 1, 200, 200, generator=torch.Generator().manual_seed(0)))
    assert (output.ply is not None) == name.startswith("att")
    weighted = seen["features"] * (1 if output.ply is None else output.ply.sigmoid())
    for feature, votes in zip(weighted[0], seen["votes"][0], strict=True):
        expected = hough(feature.numpy(), model.grid, normalize="norm" in name)
        np.testing.assert_allclose(votes, expected, atol=1e-4 * expected.max())


def test_the_head_wraps_around_the_seam():
    def turned(votes):
        return torch.cat([votes[:, :, 1:], votes[:, :, :1].flip(3)], dim=2)

    layer = seam_layer(2).eval()
    votes = torch.randn(1, 2, 12, 9, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        # Only a kernel that is even in ρ reads the same from both sides of the seam.
        layer[1].weight += layer[1].weight.flip(3)
        torch.testing.assert_close(layer(turned(votes)), turned(layer(votes)))


@given(st.floats(0, 180))
def test_the_peak_is_read_between_the_degrees(angle):
    logits = -0.5 * (turn(torch.arange(180.0), torch.tensor(angle)) / 0.6) ** 2
    assert abs(turn(Judge()(logits[None]).angle, torch.tensor(angle))) < 0.01


def test_muon_evens_out_singular_values():
    matrix = torch.randn(8, 72, generator=torch.Generator().manual_seed(0))
    values = torch.linalg.svdvals(orthogonalised(matrix * torch.logspace(0, -1.5, 8)[:, None]))
    assert values.min() > 0.6 and values.max() < 1.3


@pytest.mark.parametrize(
    "settings",
    [{"name": "vgg"}, {"layout": "huge"}, {"width": 10**6}, {"width": 8.0}, {"rho_step": np.nan}],
)
def test_a_wrong_configuration_is_refused(settings):
    with pytest.raises(ValueError, match=r"unknown|must be"):
        Config(**settings)


@pytest.mark.parametrize("name", NAMES)
def test_an_odd_width_builds(name):
    assert convolutions(Config(name, width=3))[1]
