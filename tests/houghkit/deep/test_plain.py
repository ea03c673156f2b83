"""The form in plain torch: its values, ONNX, and the devices that it serves."""

import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import houghkit.deep
from houghkit import Grid
from houghkit.deep import (
    DeepHough,
    _devices,
    _ops,
    _plain,
    deep_backproject,
    deep_hough,
    has_kernels,
)
from tests.houghkit.deep import reference
from tests.houghkit.deep.reference import FORMATS, assert_near, plane, whole_numbers
from tests.houghkit.naive_hough import grids, shapes


@given(
    grids | st.builds(Grid, shapes, n_angles=st.just(12), n_rho=st.integers(2, 60)),
    st.booleans(),
    st.sampled_from(FORMATS),
    st.sampled_from([torch.float32, torch.float64]),
)
def test_values_are_the_references(grid, normalize, layout, dtype):
    for adjoint, slow in enumerate([reference.hough, reference.backproject]):
        x = whole_numbers(
            2, 3, *(plane(grid) if adjoint else grid.shape), layout=layout, dtype=dtype
        )
        result = _plain.transform(x, grid, adjoint, normalize, layout == torch.channels_last)
        assert result.dtype == dtype and result.is_contiguous(memory_format=layout)
        assert_near(result, slow(x, grid, normalize), 80 * torch.finfo(dtype).eps * normalize)


def test_a_large_map_in_many_steps_has_the_kernels_values_on_every_tie():
    grid = Grid((100, 100), rho_step=2**0.5)
    x, y = whole_numbers(1, 1, *grid.shape), whole_numbers(1, 1, *plane(grid))
    assert torch.equal(_plain.transform(x, grid, False, False, False), deep_hough(x, grid))
    assert torch.equal(_plain.transform(y, grid, True, False, False), deep_backproject(y, grid))


def test_a_device_without_kernels_gets_the_plain_form_and_gradients(monkeypatch):
    assert _devices.back_end(torch.device("mps")) is _plain.transform
    monkeypatch.setattr(_ops, "back_end", lambda device: _plain.transform)
    x = whole_numbers(1, 2, 4, 5, dtype=torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: DeepHough(n_angles=5)(x).mul_(2), x)
    with torch._subclasses.FakeTensorMode():
        votes = deep_hough(torch.empty(1, 1, 5, 6, device="mps"))
    assert (votes.device.type, votes.shape) == ("mps", (1, 1, 180, 9))


def test_a_gpu_that_cannot_compile_falls_back_and_says_why(monkeypatch, request):
    def fail(*arguments):
        raise RuntimeError("Missing libdevice file.\nPlease ensure ...")

    for remembered in _devices.back_end, _devices._cuda_fault:
        remembered.cache_clear()
        request.addfinalizer(remembered.cache_clear)
    broken = type(sys)("_cuda")
    broken.transform = fail
    monkeypatch.setattr(houghkit.deep, "_cuda", broken, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *shape, **options: None)
    assert not has_kernels("cuda")
    with pytest.warns(RuntimeWarning, match=r"Missing libdevice file\.\).*\.\[cuda\]"):
        assert _devices.back_end(torch.device("cuda")) is _plain.transform


class ThereAndBack(nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.hough = nn.Conv2d(1, 3, 3), DeepHough(n_angles=20, normalize=True)
        self.grid = self.hough.grid((15, 22))

    def forward(self, x):
        votes = self.hough(self.before(x))
        return votes, deep_backproject(votes.relu(), self.grid)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        {"dynamic_shapes": [{0: "batch"}], "verbose": False},
        {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": [0]}},
    ],
    ids=["dynamo", "TorchScript"],
)
def test_onnx_runtime_gives_the_same_values_for_any_batch(options, tmp_path, monkeypatch):
    from onnxruntime import InferenceSession

    torch.manual_seed(0)
    model, x = ThereAndBack().eval(), torch.rand(5, 1, 17, 24)
    with monkeypatch.context() as patch:
        patch.delattr(Grid, "lengths")  # a process's first numba call would fail here
        torch.onnx.export(model, (torch.rand(2, 1, 17, 24),), tmp_path / "model.onnx", **options)
    results = InferenceSession(tmp_path / "model.onnx").run(None, {"x": x.numpy()})
    for result, expected in zip(results, model(x), strict=True):
        assert_near(torch.from_numpy(result), expected.detach().double(), 1e-5)
