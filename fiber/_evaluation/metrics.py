"""Scores of angles and masks against their truth."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit.angles import difference

CLASSES = 180
GROSS_ERROR = 2.0


def score_angles(
    truth: ArrayLike, angles: ArrayLike, uncertainties: ArrayLike | None = None
) -> dict[str, float]:
    """Return the angle scores that `fiber.Score` describes, NaN where there is nothing to score.

    NaN marks a picture without fibres in `truth`, and a refusal in `angles`.
    """
    truth, angles = np.asarray(truth, float), np.asarray(angles, float)
    sigma = np.full(truth.shape, np.nan) if uncertainties is None else np.asarray(uncertainties)
    has_fibers, answered = np.isfinite(truth), np.isfinite(angles)
    both = has_fibers & answered
    error = np.abs(difference(angles[both], truth[both]))
    whole_error = np.abs(difference(_classes(angles[both]), _classes(truth[both])))
    sigma = sigma[both]
    stated = ~np.isnan(sigma)

    # With P and R as in Eq. 9, 2PR / (P + R) is 2 TP over the labelled plus the predicted.
    labelled = np.bincount(_classes(truth[has_fibers]), minlength=CLASSES)
    predicted = np.bincount(_classes(angles[answered]), minlength=CLASSES)
    hits = np.bincount(_classes(truth[both])[whole_error == 0], minlength=CLASSES)
    present = labelled > 0
    return {
        "f1": mean(2 * hits[present] / (labelled + predicted)[present]),
        "mae": mean(whole_error),
        "rmse": math.sqrt(mean(whole_error**2)),
        "fine_mae": mean(error),
        "median": median(error),
        "above_2": mean(error > GROSS_ERROR),
        "refused": mean(~answered[has_fibers]),
        "invented": mean(answered[~has_fibers]),
        "coverage": mean(error[stated] <= 2 * sigma[stated]),
        "uncertainty": median(sigma[stated]),
    }


def score_masks(truth: NDArray[np.bool_], found: NDArray[np.bool_]) -> tuple[float, float]:
    """Return the IoU of two masks, 1 if both are empty, and the share of pixels that agree."""
    union, common = np.count_nonzero(truth | found), np.count_nonzero(truth & found)
    return float(common / union if union else 1), float(1 - (union - common) / truth.size)


def mean(values: ArrayLike) -> float:
    """Return the mean, or NaN of no values."""
    return float(np.mean(np.asarray(values))) if np.size(values) else math.nan


def median(values: ArrayLike) -> float:
    """Return the median, or NaN of no values."""
    return float(np.median(np.asarray(values))) if np.size(values) else math.nan


def _classes(angles: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.floor(angles % CLASSES + 0.5).astype(np.intp) % CLASSES
