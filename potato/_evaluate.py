"""Scoring masks against true ones."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from houghkit._support.checks import check_range

from ._checks import check_plane
from ._grade import grade
from ._paper.model import Model
from ._paper.pixels import pairs
from ._paper.train import OPTIMIZERS, train
from ._segment import find
from ._tubers.measure import regions

MAX_RUNS = 1000
RIGHT_IOU = 0.85  # leaves room for a painted mask's rough edge, and none for a lost half


class Scores(NamedTuple):
    """The paper's three rates (Eq. 7), as shares of all pixels that sum to 1, and the IoU."""

    cdr: float  #: correct detection rate: pixels classed rightly
    far: float  #: false acceptance rate: background taken for potato
    frr: float  #: false rejection rate: potato taken for background
    iou: float  #: intersection over union; 1 if both masks are empty


class Assessment(NamedTuple):
    """How one picture came out, in pixels and in counts."""

    scores: Scores
    tubers: int  #: that are "ok"
    doubtful: int
    true_tubers: int
    outcome: str  #: "right"; "flagged" if refused, or the doubts cover the error; else "wrong"
    message: str | None
    refused: bool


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
    """Segment each picture, with `model` or with none, and return the mean of their scores.

    A refused picture counts as one in which nothing was found, with an IoU of 0.
    """
    scores = []
    for rgb, truth in pairs(images, masks):
        found = find(rgb, model)
        scores.append(_missed(truth) if found.refusal else score(found.mask, truth))
    return Scores(*np.mean(scores, axis=0).tolist())


def assess(
    rgb: ArrayLike, truth: ArrayLike, model: Model | None = None, *, count: int | None = None
) -> Assessment:
    """Grade a picture, and compare its mask and its count with the true ones.

    It is right if the tubers that are "ok" are as many as the true ones, and their IoU is at least
    0.85. The true `count` is by default that of `tubers` on the true mask.

    Examples
    --------
    >>> from potato import make_scene
    >>> assess(*make_scene(count=4))[1:5]
    (4, 0, 4, 'right')
    """
    graded = grade(rgb, model)
    true = check_plane(truth, graded.mask.shape)
    count = len(regions(true)) if count is None else check_range("count", count, 0, true.size)
    if graded.status == "error":
        return Assessment(_missed(true), 0, 0, count, "flagged", graded.message, True)
    scores = score(graded.mask, true)
    sure = sum(tuber.status == "ok" for tuber in graded.tubers)
    trusted = np.zeros(true.shape, np.uint8)
    for outlines in graded.outlines[:sure]:
        cv2.drawContours(trusted, outlines, -1, 1, cv2.FILLED)
    if sure == count and score(trusted & graded.mask, true).iou >= RIGHT_IOU:
        outcome = "right"
    elif graded.message or (sure < count <= len(graded.tubers)):
        outcome = "flagged"
    else:
        outcome = "wrong"
    return Assessment(
        scores, sure, len(graded.tubers) - sure, count, outcome, graded.message, False
    )


def _missed(truth: ArrayLike) -> Scores:
    return score(np.zeros_like(truth), truth)._replace(iou=0.0)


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
