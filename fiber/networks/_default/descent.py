"""The gradient descent on the network, from the coarsest octave of each example to its finest."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from baselines.fitting import BINS, CELL, LINE, ONE, OUTPUTS

from .._optimizer import optimizers
from .examples import Example
from .model import MapNet

WINDOW = 160  # pixels a side of each octave that a step looks at
RATE = 0.0016
_WARM_UP = 0.02  # shares of the steps
_COOL_DOWN = 0.9
_SHORT_SHARE = 0.12  # of the batches start at a finer octave, as a small picture does
_KIND_WEIGHT = 2.0  # of the outputs that are no direction
_EDGE_WEIGHT = 5.0  # what is added where a cell is unlike its surroundings, as on a narrow strip
_COARSER_WEIGHT = 0.45  # of an octave's loss, against the next finer one's


def loss(model: MapNet, batch: Sequence[Example], rng: np.random.Generator) -> Tensor:
    """Return the cross-entropy of each octave's map, finest first, for examples of one size."""
    labels = torch.from_numpy(np.stack([e.labels for e in batch])).permute(0, 3, 1, 2) / 255
    counts = torch.ones(len(batch), OUTPUTS, 1, 1)
    counts[:, BINS:] = _KIND_WEIGHT
    counts[:, LINE, 0, 0] = torch.tensor([float(example.knows_lines) for example in batch])
    top = len(batch[0].bands) - 1
    top = int(rng.integers(1, top)) if rng.random() < _SHORT_SHARE else top
    side, corner, state, losses = len(batch[0].bands[top]), np.zeros(2, int), None, []
    for level in range(top, -1, -1):
        dy, dx = shift = 2 * CELL * rng.integers(max(side - WINDOW, 0) // (2 * CELL) + 1, size=2)
        side, (y, x) = min(side, WINDOW), corner + shift
        bands = np.stack([e.bands[level][None, y : y + side, x : x + side] for e in batch])
        rows, columns = (slice(at // (2 * CELL), (at + side) // (2 * CELL)) for at in (y, x))
        hough = torch.from_numpy(np.stack([e.hough[level][rows, columns] for e in batch]))
        if state is not None:
            state = state[..., dy // (2 * CELL) :, dx // (2 * CELL) :]
            state = state[..., : side // (2 * CELL), : side // (2 * CELL)]
        band = torch.from_numpy(bands).float().contiguous(memory_format=torch.channels_last)
        logits, state = model(band, hough.permute(0, 3, 1, 2) / ONE, state)
        truth = functional.avg_pool2d(labels, 2**level)[..., y // CELL :, x // CELL :]
        truth = truth[..., : side // CELL, : side // CELL]
        errors = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        errors = (errors * counts).sum(1)
        around = truth
        for window, margin in ((9, 1), (4, 0)), ((1, 9), (0, 4)):
            around = functional.avg_pool2d(around, window, 1, margin, count_include_pad=False)
        unlike = (truth - around)[:, : BINS + 1].abs().amax(1)
        losses.append((errors * (1 + _EDGE_WEIGHT * unlike)).mean())
        side, corner = 2 * side, 2 * (corner + shift)
    return torch.stack(losses[::-1])


class Descent:
    """Steps on a model, at a rate that rises, stays and falls to nothing."""

    def __init__(self, model: MapNet, rate: float = RATE) -> None:
        self.model = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.rate, self.optimizers = rate, optimizers(model, "compact", rate)

    def step(self, batch: Sequence[Example], rng: np.random.Generator, progress: float) -> float:
        """Take one step, `progress` of the way through the run; return the finest octave's loss."""
        losses = loss(self.model, batch, rng)
        self.model.zero_grad()
        (losses * _COARSER_WEIGHT ** torch.arange(len(losses))).sum().backward()
        self.model.symmetrise(gradients=True)
        rate = self.rate * min(progress / _WARM_UP + 0.01, 1, (1 - progress) / _COOL_DOWN)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
        self.model.symmetrise(gradients=False)  # against the drift that rounding would start
        return losses[0].item()
