"""Where a network runs: its device and, under torchrun, the processes that share a batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, distributed, nn

from houghkit.deep import has_kernels


def pick_device(device: str | None) -> torch.device:
    """Return the named device, or else the GPU if the deep Hough kernels run on it."""
    if device is None:
        return torch.device("cuda" if has_kernels("cuda") else "cpu")
    # The count alone is positive also under a driver that is too old.
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    known = ["cpu", *(["cuda"] if gpus else []), *(f"cuda:{index}" for index in range(gpus))]
    known += ["mps"] if torch.backends.mps.is_available() else []
    if str(device) not in known:
        raise ValueError(f"there is no device {device!r} here: choose from {', '.join(known)}")
    return torch.device(device)


@contextmanager
def processes(device: torch.device) -> Iterator[tuple[int, int, torch.device]]:
    """Yield this process's rank, the number of processes under torchrun, and its device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0, 1, device
        return
    if device.type == "cuda":
        device = pick_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), distributed.get_world_size(), device
    finally:
        distributed.destroy_process_group()


def shared(model: nn.Module) -> nn.Module:
    """Return a wrapper with which all processes train `model` as one would on the whole batch."""
    if next(model.parameters()).is_cuda:
        return nn.parallel.DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(model))
    for module in model.modules():
        if type(module) is nn.BatchNorm2d:
            module.__class__ = _SharedBatchNorm
    return nn.parallel.DistributedDataParallel(model)


class _Mean(torch.autograd.Function):
    """The mean over the processes, which is its own gradient."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        mean = values.contiguous() / distributed.get_world_size()
        distributed.all_reduce(mean)
        return mean

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _Mean.apply(gradient)


class _SharedBatchNorm(nn.BatchNorm2d):
    """Batch normalisation over equal batches of all processes. torch's own needs a GPU."""

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return super().forward(maps)
        mean = _Mean.apply(maps.mean((0, 2, 3), keepdim=True))
        centred = maps - mean
        variance = _Mean.apply(centred.square().mean((0, 2, 3)))
        count = maps[:, 0].numel() * distributed.get_world_size()
        assert self.running_mean is not None and self.running_var is not None
        assert self.num_batches_tracked is not None and self.momentum is not None
        self.running_mean.lerp_(mean.detach().flatten(), self.momentum)
        self.running_var.lerp_(variance.detach() * count / (count - 1), self.momentum)
        self.num_batches_tracked.add_(1)
        gain = self.weight * (variance + self.eps).rsqrt()
        return centred * gain[:, None, None] + self.bias[:, None, None]
