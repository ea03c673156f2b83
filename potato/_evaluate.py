"""Scoring masks against true ones."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from houghkit._support.checks import check_range

from ._checks import check_plane
from ._paper.model import Model
from ._paper.pixels import pairs
from ._paper.train import OPTIMIZERS, train
from ._segment import segment

MAX_RUNS = 1000


class Scores(NamedTuple):
    """The paper's three rates (Eq. 7), as shares of all pixels that sum to 1, and the IoU."""

    cdr: float  #: correct detection rate: pixels classed rightly
    far: float  #: false acceptance rate: background taken for potato
    frr: float  #: false rejection rate: potato taken for background
    iou: float  #: intersection over union; 1 if both masks are empty


def score(mask: ArrayLike, truth: ArrayLike) -> Scores:
    """Compare a mask with the true one.

    Examples
    --------
    >>> score([[1, 1, 0, 0]], [[1, 0, 0, 0]])
    Scores(cdr=0.75, far=0.25, frr=0.0, iou=0.5)
    """
    found = check_plane(mask)
    true = check_plane(truth, found.shape)
    both = int(np.count_nonzero(found & true))
    accepted, rejected = (int(np.count_nonzero(each)) - both for each in (found, true))
    union = both + accepted + rejected
    far, frr = accepted / true.size, rejected / true.size
    return Scores(1 - far - frr, far, frr, both / union if union else 1.0)


def evaluate(
    images: Iterable[ArrayLike], masks: Iterable[ArrayLike], model: Model | None = None
) -> Scores:
    """Segment each picture, with `model` or with none, and return the mean of their scores."""
    scores = [score(segment(rgb, model), truth) for rgb, truth in pairs(images, masks)]
    return Scores(*np.mean(scores, axis=0).tolist())


def compare_optimizers(
    labelled: Iterable[tuple[ArrayLike, ArrayLike]], *, runs: int = 15, **training: Any
) -> list[dict[str, Any]]:
    """Train on the first, third, ... picture and score the others, with each optimiser (Table 3).

    Parameters
    ----------
    labelled : iterable of (picture, mask)
        At least two, as from `read_labelled`. All are held in memory.
    runs : int
        Trainings of each optimiser, with the seeds 0, 1, ...
    **training
        Keywords of `train`, such as ``preset="paper"``.

    Returns
    -------
    list of dict
        A row an `optimizer`: the mean over the runs of `cdr`, `far`, `frr` and `iou`, each with its
        standard deviation (`cdr_sd`, ...), and the median `seconds` of a training.
    """
    runs = check_range("runs", runs, 1, MAX_RUNS)
    given = list(labelled)
    if len(given) < 2:
        raise ValueError("one picture to train on and one to score are needed, at the least")
    taught, scored = (list(zip(*given[first::2], strict=True)) for first in (0, 1))
    rows = []
    for optimizer in OPTIMIZERS:
        scores, seconds = [], []
        for seed in range(runs):
            start = time.perf_counter()
            model = train(*taught, optimizer=optimizer, seed=seed, **training)
            seconds.append(time.perf_counter() - start)
            scores.append(evaluate(scored[0], scored[1], model))
        row: dict[str, Any] = {"optimizer": optimizer}
        for name, values in zip(Scores._fields, np.transpose(scores), strict=True):
            row |= {name: float(values.mean()), f"{name}_sd": float(values.std())}
        rows.append(row | {"seconds": float(np.median(seconds))})
    return rows
