"""The answer of every estimator."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Within = tuple[float, float] | None


def is_within(angle: Any, within: Within, margin: float = 0.0) -> Any:
    """Say if a direction lies between two limits, counter-clockwise from the first."""
    low, high = within or (0, 180)
    return (angle - low + margin) % 180 <= high - low + 2 * margin


@dataclass(frozen=True, eq=False)
class Orientation:
    """Which way the fibres run.

    Attributes
    ----------
    angle : float
        Degrees in [0, 180) along the fibres, counter-clockwise from +x as the picture is seen.
        NaN when the picture shows no direction.
    uncertainty : float
        One sigma of `angle` in degrees, not the spread of the fibres. NaN without an angle.
    confidence : float
        From 0 to 1. Below 0.5 the direction is faint, or another competes with it. From the
        default method it is the probability that `angle` is the fibres' direction to within 5°.
    profile : (180,) array
        A score for each whole fibre angle.
    region : bool array or None
        Where the measured fibres lie, as coarse cells to be stretched over the whole picture.
        None from a method that does not look for the ply.
    reason : str
        Why there is no angle; empty if there is one.
    """

    angle: float
    uncertainty: float
    confidence: float
    profile: NDArray[np.float64] = field(repr=False)
    region: NDArray[np.bool_] | None = field(default=None, repr=False)
    reason: str = ""

    @classmethod
    def none(
        cls, profile: NDArray[np.float64] | None = None, reason: str = "no direction stands out"
    ) -> Self:
        """Return the answer for a picture that shows no direction."""
        return cls(
            math.nan, math.nan, 0.0, np.zeros(180) if profile is None else profile, None, reason
        )
