"""Fitting the sorter, which says of each cell whether it shows the measured directions."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from baselines.fitting import CELL, CLASSES, CUES, ONE, SINES, Network, find_cues, map_of_grey
from houghkit import angles

from ...scenes._collage.compose import Collage, make_collage, make_drill
from .._optimizer import optimizers
from .examples import cell_parts, draw_mask

SIDE = 48  # cells of an example
BATCH, RATE, EPOCHS = 16, 0.003, 9
SLIGHT = 5.0, 8.0  # degrees over which a turn comes to count as other fibres
_DRILLS, _LESSER, _MISCOUNTED = 0.45, 0.15, 0.1  # shares of the examples
_FAULT_WEIGHT = 4.0  # what is added where a cell is unlike its surroundings


class Lesson(NamedTuple):
    """(SIDE, SIDE, …) cues, and shares of 255 that add up to the cell's cover."""

    cues: NDArray[np.int16]
    labels: NDArray[np.uint8]


class SorterNet(nn.Module):
    """A U-Net of three scales. `baselines` runs it without torch."""

    def __init__(self) -> None:
        super().__init__()
        self.cells = nn.Conv2d(CUES, 16, 1)
        self.down1, self.pairs = nn.Conv2d(16, 32, 3, 2, 1), nn.Conv2d(32, 32, 3, 1, 1)
        self.down2 = nn.Conv2d(32, 32, 3, 2, 1)
        self.blocks1, self.blocks2 = nn.Conv2d(32, 32, 3, 1, 1), nn.Conv2d(32, 32, 3, 1, 1)
        self.up2, self.up1 = nn.ConvTranspose2d(32, 32, 2, 2), nn.ConvTranspose2d(32, 16, 2, 2)
        self.fine, self.head = nn.Conv2d(16, 16, 3, 1, 1), nn.Conv2d(16, len(CLASSES), 1)

    def forward(self, cues: Tensor) -> Tensor:
        """Return the logits, for (B, CUES, H, W) with sides in fours."""
        cells = self.cells(cues).relu()
        pairs = self.pairs(self.down1(cells).relu()).relu()
        blocks = self.blocks2(self.blocks1(self.down2(pairs).relu()).relu()).relu()
        cells = (self.up1((self.up2(blocks) + pairs).relu()) + cells).relu()
        logits: Tensor = self.head(self.fine(cells).relu())
        return logits


def make_lesson(network: Network, seed: int, index: int) -> Lesson:
    """Return a collage's cues for the directions that the map finds in it, and the truth."""
    rng = np.random.default_rng([seed, index, SIDE])
    height, width = np.minimum(rng.uniform(170, 700) * rng.uniform(0.9, 1.1, 2), SIDE * CELL)
    shape = int(height), int(width)
    collage = (make_drill if rng.random() < _DRILLS else make_collage)(rng, shape)
    cells = map_of_grey(collage.picture.astype(np.float32), draw_mask(rng, shape), False, network)
    areas = [(share.sum(), len(families)) for _, share, families in cell_parts(collage)]
    is_cloth = (max(areas, default=(0, 1))[1] > 1) != (rng.random() < _MISCOUNTED)
    found = cells.families(2)
    directions = [f.angle for f in found if not f.reason] or [float(found[0].profile.argmax())]
    if not is_cloth:
        directions = [directions[-(rng.random() < _LESSER)]]
    labels = np.rint(255 * sorted_truth(collage, directions) * cells.cover[..., None])
    cues = find_cues(cells.pyramid, cells, directions)[1:-2, 1:-1]
    return Lesson(_filled(cues), _filled(labels.astype(np.uint8)))


def sorted_truth(collage: Collage, directions: list[float]) -> NDArray[np.float32]:
    """Return (rows, columns, 3): what a perfect sorter would give."""
    same, fibres = np.zeros((2, *(-(-side // CELL) for side in collage.picture.shape)), np.float32)
    for surface, share, families in cell_parts(collage):
        if families and not surface.is_print:
            fibres += share
            if len(families) == len(directions):
                off = np.abs(angles.difference(np.stack(families, 2)[..., None], directions))
                same += share * np.interp(off.min(axis=3).max(axis=2), SLIGHT, (1, 0))
    return np.dstack([same, fibres - same, 1 - fibres]).clip(0, 1)


def fit_sorter(lessons: list[Lesson], seed: int) -> dict[str, Tensor]:
    """Return the weights of a `SorterNet` that is fitted to the lessons."""
    model = SorterNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    descents, rng = optimizers(model, "compact", RATE), np.random.default_rng(seed)
    steps = 1 + EPOCHS * len(lessons) // BATCH
    for step in range(steps):
        batch = [_moved(lessons[i], rng) for i in rng.integers(len(lessons), size=BATCH)]
        cues, labels = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
        cues, labels = cues.permute(0, 3, 1, 2) / ONE, labels.permute(0, 3, 1, 2) / 255
        unlike = (labels - _around(labels) * labels.sum(1, keepdim=True)).abs().amax(1)
        errors = functional.cross_entropy(model(cues), labels, reduction="none")
        model.zero_grad()
        (errors * (1 + _FAULT_WEIGHT * unlike)).mean().backward()
        for descent in descents:
            descent.param_groups[0]["lr"] = RATE * min(step / 100 + 0.01, 1 - step / steps)
            descent.step()
    return {f"sorter.{name}": w.half().contiguous() for name, w in model.state_dict().items()}


def _around(labels: Tensor) -> Tensor:
    """The classes' shares in the 20 × 20 cells or so around each."""
    means = functional.avg_pool2d(functional.avg_pool2d(labels, 4), 5, 1, 2)
    return functional.interpolate(means / (means.sum(1, keepdim=True) + 1e-6), scale_factor=4)


def _moved(lesson: Lesson, rng: np.random.Generator) -> Lesson:
    """The lesson, flipped and turned."""
    turns, is_flipped = int(rng.integers(4)), rng.random() < 0.5
    parts: tuple[NDArray[Any], ...] = lesson
    cues, labels = (np.rot90(part[::-1] if is_flipped else part, turns).copy() for part in parts)
    cues[..., SINES] *= -1 if is_flipped else 1
    return Lesson(cues, labels)


def _filled(cells: NDArray[Any]) -> NDArray[Any]:
    return np.pad(cells, [*((0, SIDE - side) for side in cells.shape[:2]), (0, 0)])
