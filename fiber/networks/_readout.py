"""From 180 logits to an angle between the degrees, its uncertainty and its trustworthiness."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ._config import N_ANGLES

REACH = 3  # degrees on each side of the peak that count as the peak
LEAST_SIGMA = 0.01  # degrees


class Reading(NamedTuple):
    """Each (B,)."""

    angle: Tensor  # degrees, not wrapped
    sigma: Tensor  # degrees
    trust: Tensor  # log odds that there are fibres, and at this angle


def turn(angle: Tensor, reference: Tensor) -> Tensor:
    """Return `houghkit.angles.difference` for tensors."""
    return (angle - reference + 90) % 180 - 90


def around(logits: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    """Return the logits within `REACH` of each whole angle `centre`, and their centroid."""
    angles = centre[:, None] + torch.arange(-REACH, REACH + 1, device=logits.device)
    near = logits.gather(1, angles % N_ANGLES)
    return near, (near.softmax(1) * angles).sum(1)


class Judge(nn.Module):
    """Reads the peak, and learns from its height and shape how far the reading is usually off."""

    def __init__(self, hidden: int = 32) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(REACH + 4, hidden), nn.SiLU(), nn.Linear(hidden, 2))

    def forward(self, logits: Tensor) -> Reading:
        logits = logits.detach()  # judging must not bend what is judged
        top, peak = logits.max(1)
        near, angle = around(logits, peak)
        whole = torch.arange(N_ANGLES, device=logits.device)
        is_far = turn(whole, peak[:, None]).abs() > REACH
        rival = logits.where(is_far, -torch.inf).amax(1)
        flanks = (near + near.flip(1))[:, :REACH] / 2
        drops = top[:, None] - torch.column_stack([flanks, rival, logits.median(1).values])
        shape = torch.column_stack([drops, logits.std(1)]).log1p() - 1
        log_sigma, trust = self.layers(torch.column_stack([shape, (angle - peak).abs()])).unbind(1)
        return Reading(angle, LEAST_SIGMA + (log_sigma - 1).exp(), 3 * trust)
