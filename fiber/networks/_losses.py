"""What training minimises."""

import math

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from .._evaluation.metrics import GROSS_ERROR
from ._config import N_ANGLES
from ._examples import Example
from ._models import Output, resized
from ._readout import Reading, around, turn

LABEL_SIGMA = 0.6  # degrees; the narrowest bell whose centroid on whole degrees is its centre
CENTROID_WEIGHT = 2.0
ATTENTION_WEIGHT = 8.0


def loss(output: Output, batch: Example, preset: str) -> Tensor:
    """Return the mean loss of a batch."""
    if output.logits is None or output.reading is None:
        return _mask_loss(output, batch)
    has_fibres, angle = ~batch.angle.isnan(), batch.angle.nan_to_num()
    total = _judge_loss(output.reading, angle, has_fibres)
    distance = turn(torch.arange(N_ANGLES, device=angle.device), angle[:, None])
    if preset == "paper":  # Eq. 8
        label = ((distance >= -0.5) & (distance < 0.5) & has_fibres[:, None]).float()
        return total + binary_loss(output.logits, label, reduction="sum") / len(label)
    # Without fibres the label is flat. Its own entropy is taken off, so that the best loss is 0.
    label = (-0.5 * (distance / LABEL_SIGMA) ** 2 * has_fibres[:, None]).log_softmax(1)
    total = total + (label.exp() * (label - output.logits.log_softmax(1))).sum(1).mean()
    _, centroid = around(output.logits, angle.round().long())
    total = total + CENTROID_WEIGHT * ((centroid - angle).abs() * has_fibres).mean()
    return total if output.ply is None else total + ATTENTION_WEIGHT * _mask_loss(output, batch)


def _mask_loss(output: Output, batch: Example) -> Tensor:
    assert output.ply is not None
    return binary_loss(resized(output.ply, batch.ply.shape[2:]), batch.ply)


def _judge_loss(reading: Reading, angle: Tensor, has_fibres: Tensor) -> Tensor:
    """Fit the trust to whether a reading is right, and sigma to its error by a Laplace law."""
    error = turn(reading.angle, angle).abs()
    is_right = (has_fibres & (error < GROSS_ERROR)).float()
    surprise = math.sqrt(2) * error / reading.sigma + reading.sigma.log()
    return 0.1 * (binary_loss(reading.trust, is_right) + (surprise * is_right).mean())
