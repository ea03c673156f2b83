import pytest
import torch

from fiber.networks import _devices
from fiber.networks._devices import pick_device


def test_a_gpu_under_too_old_a_driver_is_neither_chosen_nor_offered(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert pick_device(None).type == "cpu"
    with pytest.raises(ValueError, match="no device 'cuda'"):
        pick_device("cuda")


@pytest.mark.parametrize(("kernels", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_a_gpu_is_chosen_only_if_the_kernels_run_on_it(monkeypatch, kernels, chosen):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(_devices, "has_kernels", lambda device: kernels)
    assert (pick_device(None).type, pick_device("cuda:0").index) == (chosen, 0)
