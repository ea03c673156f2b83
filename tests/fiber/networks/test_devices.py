import pytest
import torch
from typer.testing import CliRunner

from fiber import scenes
from fiber._commands import app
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


@pytest.mark.parametrize("command", ["inspect", "evaluate"])
@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("--method dhn --device cpu", 0, ""),
        ("--method dhn --device tpu", 2, "no device 'tpu'"),
        ("--method fft --device cuda", 2, "only the networks"),
    ],
)
def test_the_commands_take_a_device(command, flags, status, said, tmp_path, monkeypatch):
    monkeypatch.setattr(_devices, "has_kernels", lambda device: True)  # a GPU would be the default
    scenes.write_dataset(tmp_path, "normal", count=1)
    (picture,) = (sample.file for sample in scenes.read_dataset(tmp_path))
    path = picture if command == "inspect" else tmp_path
    result = CliRunner().invoke(app, [command, str(path), *flags.split()])
    assert result.exit_code == status and said in result.stderr
