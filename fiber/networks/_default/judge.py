"""Fitting the judge, which says of each cluster of cells whether it is a family, and how exact."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from baselines.fitting import Network, map_of_grey
from houghkit import angles

from ...scenes._canvas import log_uniform
from ...scenes._collage.compose import make_collage, make_drill
from .examples import cell_parts, draw_mask

RIGHT, NEAR = 5.0, 12.0  # degrees from a true family: a right answer, and one that means it
# The share of errors within two sigma, by the cells and by the strips. The latter's largest are
# on draped fibres, whose mean depends on where it is taken; on straight ones this covers 95 %.
WITHIN_TWO_SIGMA = (0.975, 0.87)
INVENTED_COST = 5.0  # of an angle for a picture without any, against one that is refused
_LEAST_ORDER = 0.6  # of a family's local angles; those of tree rings have no mean
_CLUSTERS = 4  # of each picture
_HIDDEN, _STEPS = 40, 1500
_JITTER = 0.5  # standard deviations of noise on the evidence: real materials differ a little


class Case(NamedTuple):
    """A picture, its mask, and the mean angle of each family that it shows."""

    picture: NDArray[np.uint8]
    mask: NDArray[np.bool_] | None
    truths: list[float]


def make_case(seed: int, index: int) -> Case:
    """Return a collage of any size and shape, the same for the same arguments."""
    rng = np.random.default_rng([seed, index])
    side, aspect = 40 + 700 * rng.random() ** 2.2 + 120 * rng.random(), log_uniform(rng, 0.7, 1.4)
    shape = round(side * aspect), round(side / aspect)
    collage, mask = (
        (make_drill if index % 8 == 7 else make_collage)(rng, shape),
        draw_mask(rng, shape),
    )
    truths = []
    for _, share, families in cell_parts(collage):
        share = share if mask is None else share * mask[::8, ::8]
        for local in families:
            resultant = np.sum(share * np.exp(2j * np.radians(local.astype(float))))
            if share.max() > 0.4 and abs(resultant) > _LEAST_ORDER * max(share.sum(), 4):
                truths.append(math.degrees(np.angle(resultant)) / 2)
    return Case(collage.picture, mask, truths)


def trials(network: Network, case: Case, quick: bool) -> Iterator[NDArray[np.float64]]:
    """Yield a row a cluster: the errors of both angles, the strips' own error, and the evidence."""
    cells = map_of_grey(case.picture.astype(np.float32), case.mask, quick, network)
    for _, found in zip(range(_CLUSTERS), cells.measurements(), strict=False):
        off = np.abs(angles.difference([[found.mean], [found.fine]], case.truths))
        yield np.array([*off.min(axis=1, initial=90), found.error, *found.evidence])


def fit_judge(rows: NDArray[np.float64]) -> dict[str, Tensor]:
    """Return the weights of a perceptron that is fitted to the rows of `trials`."""
    table = torch.from_numpy(rows).float()
    errors, own, evidence = table[:, :2], table[:, 2], table[:, 3:]
    exists = errors[:, 0] < NEAR
    classes = torch.column_stack([exists, errors < RIGHT]).float()
    # What the logarithm of one sigma would have to be, for two to cover each error exactly.
    needed = torch.log(errors / torch.column_stack([torch.ones_like(own), own]) / 2 + 1e-6)[exists]
    costs = torch.where(errors[:, :1] == 90, INVENTED_COST, 1.0)
    mean, spread = evidence.mean(0), evidence.std(0, correction=0) + 1e-3
    standard = (evidence - mean) / spread
    model: Any = nn.Sequential(nn.Linear(len(mean), _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, 5))
    optimizer = torch.optim.AdamW(model.parameters(), 0.02, weight_decay=0.1)
    for step in range(_STEPS):
        odds = model(standard + _JITTER * torch.randn_like(standard))[:, :3]
        short = needed - model(standard[exists])[:, 3:]
        pinball = short * (torch.tensor(WITHIN_TWO_SIGMA) - (short < 0).float())
        loss = functional.binary_cross_entropy_with_logits(odds, classes, costs)
        optimizer.param_groups[0]["lr"] = 0.02 * (1 - step / _STEPS)
        optimizer.zero_grad()
        (loss + pinball.sum() / len(rows)).backward()
        optimizer.step()
    model[0].weight.data /= spread
    model[0].bias.data -= model[0].weight.data @ mean
    return {f"judge.{name}": values for name, values in model.state_dict().items()}
