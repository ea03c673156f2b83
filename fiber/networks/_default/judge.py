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
from ...scenes._collage.compose import (
    make_chart,
    make_collage,
    make_drill,
    make_mat,
    make_scan,
    make_shading,
)
from .examples import cell_parts, draw_mask

RIGHT, NEAR = 5.0, 12.0  # degrees from a true family: a right answer, and one that means it
# The share of errors within two sigma, for each of the three angles. The strips' largest are
# on draped fibres, whose mean depends on where it is taken; on straight ones this covers 95 %.
WITHIN_TWO_SIGMA = (0.98, 0.87, 0.98)
_USUAL = (0.75,) * 3  # the quantile of their errors by which the three are compared
INVENTED_COST = 4.0  # of an angle for a picture without any, against one that is refused
_LEAST_ORDER = 0.4  # of a family's local angles; those of tree rings have no mean
# Of every sixteen pictures; the rest are collages.
_KINDS = {
    **dict.fromkeys((2, 3, 10, 11), make_mat),
    **dict.fromkeys((4, 12), make_chart),
    **dict.fromkeys((7, 15), make_drill),
    6: make_shading,
    14: make_scan,
}
_CLUSTERS = 4  # of each picture
_MEMBERS, _HIDDEN, _STEPS = 4, 40, 1000
_JITTER = 0.4  # standard deviations of noise on the evidence: real materials differ a little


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
    collage, mask = _KINDS.get(index % 16, make_collage)(rng, shape), draw_mask(rng, shape)
    truths = []
    for _, share, families in cell_parts(collage):
        share = share if mask is None else share * mask[::8, ::8]
        for local in families:
            resultant = np.sum(share * np.exp(2j * np.radians(local.astype(float))))
            if share.max() > 0.4 and abs(resultant) > _LEAST_ORDER * max(share.sum(), 4):
                truths.append(math.degrees(np.angle(resultant)) / 2)
    return Case(collage.picture, mask, truths)


def trials(network: Network, case: Case, quick: bool) -> Iterator[NDArray[np.float64]]:
    """Yield a row a cluster: its three angles' errors, their units, and the evidence."""
    cells = map_of_grey(case.picture.astype(np.float32), case.mask, quick, network)
    for _, found in zip(range(_CLUSTERS), cells.measurements(), strict=False):
        off = np.abs(angles.difference(np.reshape(found.angles, (3, 1)), case.truths))
        yield np.array([*off.min(axis=1, initial=90), *found.units, *found.evidence])


def fit_judge(rows: NDArray[np.float64]) -> dict[str, Tensor]:
    """Return one perceptron that averages several, each fitted to the rows of `trials`."""
    assert np.isfinite(rows).all()
    first, last = zip(*(_fit_perceptron(rows)[::2] for _ in range(_MEMBERS)), strict=True)
    return {
        "judge.0.weight": torch.cat([layer.weight.data for layer in first]),
        "judge.0.bias": torch.cat([layer.bias.data for layer in first]),
        "judge.2.weight": torch.cat([layer.weight.data for layer in last], 1) / _MEMBERS,
        "judge.2.bias": torch.stack([layer.bias.data for layer in last]).mean(0),
    }


def _fit_perceptron(rows: NDArray[np.float64]) -> Any:
    table = torch.from_numpy(rows).float()
    errors, units, evidence = table[:, :3], table[:, 3:6], table[:, 6:]
    exists = errors[:, 0] < NEAR
    classes = torch.column_stack([exists, errors < RIGHT]).float()
    # What the logarithm of one sigma would have to be, for two to cover each error exactly.
    needed = torch.log(errors / units / 2 + 1e-6)[exists].repeat(1, 2)
    costs = torch.ones_like(classes)
    costs[errors[:, 0] == 90, 0] = INVENTED_COST
    mean, spread = evidence.mean(0), evidence.std(0, correction=0) + 1e-3
    standard = (evidence - mean) / spread
    model: Any = nn.Sequential(nn.Linear(len(mean), _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, 10))
    optimizer = torch.optim.AdamW(model.parameters(), 0.02, weight_decay=0.1)
    for step in range(_STEPS):
        odds = model(standard + _JITTER * torch.randn_like(standard))[:, :4]
        short = needed - model(standard[exists])[:, 4:]
        pinball = short * (torch.tensor(WITHIN_TWO_SIGMA + _USUAL) - (short < 0).float())
        loss = functional.binary_cross_entropy_with_logits(odds, classes, costs)
        optimizer.param_groups[0]["lr"] = 0.02 * (1 - step / _STEPS)
        optimizer.zero_grad()
        (loss + pinball.sum() / len(rows)).backward()
        optimizer.step()
    model[0].weight.data /= spread
    model[0].bias.data -= model[0].weight.data @ mean
    return model
