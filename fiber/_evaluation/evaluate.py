"""Scoring any methods on a labelled data set."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import baselines
import fiber
from houghkit._support.inputs import StrPath
from houghkit.angles import difference

from .. import networks
from .._methods import DEFAULT_METHOD, check_no_device, is_network
from ..scenes import Sample, read_dataset
from ..scenes._dataset import Progress
from .metrics import mean, median, score_angles, score_masks

Estimator = Callable[[NDArray[Any]], Any]


@dataclass(frozen=True)
class Score:
    """How one method did on one kind of picture. Errors are degrees, shares run from 0 to 1.

    A score is NaN where there was nothing to score.

    Attributes
    ----------
    kind, method : str
    n : int
        The number of pictures.
    f1, mae, rmse : float
        The fibre paper's Eq. 9 to 12, on labels and answers rounded to whole degrees. F1 is the
        mean over the classes among the labels. A refusal is a miss in F1 and stays out of every
        error.
    fine_mae, median : float
        The mean and median error between the degrees, with nothing rounded.
    above_2 : float
        The share of answers that are more than 2° off.
    refused : float
        The share of pictures with fibres that got no angle.
    invented : float
        The share of pictures without fibres that got one.
    coverage, uncertainty : float
        The share of errors within two stated uncertainties, and the median uncertainty.
    ms : float
        The median time of one call, without reading the file.
    iou, accuracy : float
        The means, over pictures with a mask, of the found ply's IoU and pixel accuracy.
    """

    kind: str
    method: str
    n: int
    f1: float
    mae: float
    rmse: float
    fine_mae: float
    median: float
    above_2: float
    refused: float
    invented: float
    coverage: float
    uncertainty: float
    ms: float
    iou: float
    accuracy: float


class _Method(NamedTuple):
    name: str
    estimate: Estimator | None
    segment: Callable[[NDArray[Any]], NDArray[np.bool_]] | None


class _Trial(NamedTuple):
    truth: float
    angle: float
    uncertainty: float
    seconds: float
    overlap: tuple[float, float] | None


def evaluate(
    data: StrPath | Iterable[Sample],
    methods: str | Estimator | Sequence[str | Estimator] | None = None,
    *,
    weights: StrPath | Sequence[StrPath] = (),
    device: str | None = None,
    split: str | None = "test",
    progress: Progress | None = None,
) -> list[Score]:
    """Score methods on labelled pictures. A method never sees a picture's mask.

    Parameters
    ----------
    data : path, or iterable of `fiber.scenes.Sample`
        A folder with a labels.csv.
    methods : str, callable, or a sequence of them, optional
        Names in `baselines.METHODS` or `fiber.networks.NAMES`, or functions that take a picture
        and return an `Orientation` or an angle (NaN to refuse). Without methods or weights,
        "robust_hough".
    weights : path or sequence of paths
        Trained networks to score as well, each under its file's name.
    device : str, optional
        Where the networks run, as in `load_network`.
    split : str or None
        Of a folder that has splits, the one to score; None for all.
    progress : callable, optional
        Wraps the iteration, as ``progress(items, total, description)``.

    Returns
    -------
    list of Score
        One for each kind of picture and each method, in the order given.
    """
    if isinstance(data, str | os.PathLike):
        data = read_dataset(data, split=split)
    samples = list(data)
    if not samples:
        raise ValueError("there are no samples to score")
    if isinstance(methods, str) or callable(methods):
        methods = [methods]
    files = [weights] if isinstance(weights, str | os.PathLike) else weights
    return score_methods(samples, load_methods(methods or [], files, device), progress)


def load_methods(
    methods: Sequence[str | Estimator], weights: Sequence[StrPath], device: str | None
) -> list[_Method]:
    """Look up the methods and load the networks, so that a wrong name fails before any work."""
    chosen = [_method(method, device) for method in methods]
    for file in weights:
        chosen.append(_network(os.fspath(file), networks.load_network(weights=file, device=device)))
    if not weights and not any(method in networks.NAMES for method in methods):
        check_no_device(device)
    return chosen or [_method(DEFAULT_METHOD, device)]


def score_methods(
    samples: Sequence[Sample], chosen: Sequence[_Method], progress: Progress | None
) -> list[Score]:
    """Try every method on every sample."""
    # Pictures are taken one by one: measured side by side, they would slow each other down.
    trials: dict[tuple[str, int], list[_Trial]] = defaultdict(list)
    for sample in samples if progress is None else progress(samples, len(samples), "Scoring"):
        picture, mask = sample.read()
        try:
            if not trials:  # A first call may compile or load, and is not timed.
                for method in chosen:
                    _try(method, sample, picture, None)
            for place, method in enumerate(chosen):
                trials[sample.kind, place].append(_try(method, sample, picture, mask))
        except ValueError as error:
            raise ValueError(f"{sample.file}: {error}") from error
    return [_score(kind, chosen[place], own) for (kind, place), own in trials.items()]


def _method(method: str | Estimator, device: str | None) -> _Method:
    if callable(method):
        return _Method(getattr(method, "__name__", type(method).__name__), method, None)
    if is_network(method):
        return _network(method, networks.load_network(method, device=device))
    segment = fiber.find_ply if method == DEFAULT_METHOD else None
    return _Method(method, partial(baselines.estimate, method=method), segment)


def _network(name: str, network: Any) -> _Method:
    estimate = network.estimate if network.measures else None
    return _Method(name, estimate, network.segment if network.segments else None)


def _try(
    method: _Method, sample: Sample, picture: NDArray[Any], mask: NDArray[np.bool_] | None
) -> _Trial:
    timed = method.estimate or method.segment
    assert timed is not None
    start = time.perf_counter()
    answer: Any = timed(picture)
    seconds = time.perf_counter() - start

    overlap = None
    if mask is not None and method.segment is not None:
        overlap = score_masks(mask, answer if method.estimate is None else method.segment(picture))
    if method.estimate is None:
        return _Trial(math.nan, math.nan, math.nan, seconds, overlap)
    angle = float(getattr(answer, "angle", answer))
    on_weft = abs(difference(angle, sample.weft_angle)) < abs(difference(angle, sample.angle))
    truth = sample.weft_angle if on_weft else sample.angle
    return _Trial(truth, angle, getattr(answer, "uncertainty", math.nan), seconds, overlap)


def _score(kind: str, method: _Method, trials: Sequence[_Trial]) -> Score:
    measured = np.array([trial[:3] for trial in trials if method.estimate]).reshape(-1, 3)
    overlaps = np.array([trial.overlap for trial in trials if trial.overlap]).reshape(-1, 2)
    return Score(
        kind,
        method.name,
        len(trials),
        **score_angles(*measured.T),
        ms=1000 * median([trial.seconds for trial in trials]),
        iou=mean(overlaps[:, 0]),
        accuracy=mean(overlaps[:, 1]),
    )
