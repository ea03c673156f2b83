"""Muon for the convolutions: momentum, with every direction of a layer's step made equally long.

torch's own Muon takes matrices only, and works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.02
# The quintic Newton-Schulz iteration that drives singular values towards 1 (Jordan et al., 2024).
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
ADAM_RMS = 0.4  # scales a step to about the size of Adam's, so that both share one rate


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised Nesterov momentum of each convolution's gradient."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, decay: float = WEIGHT_DECAY) -> None:
        super().__init__(kernels, {"lr": lr})
        self.decay = decay

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            direction = orthogonalised(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            kernel.mul_(1 - group["lr"] * self.decay)
            length = group["lr"] * ADAM_RMS * max(direction.shape) ** 0.5
            kernel.sub_(direction.view(kernel.shape), alpha=length)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return `matrix` with its singular values moved to about 1."""
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
