"""From pixels to millimetres, grams and grades."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from houghkit._support.checks import check_range

DENSITY = 1.08  # g/cm³, a table potato's
MAX_GRADES = 100


class Scale(NamedTuple):
    """Checked settings of `tubers`."""

    mm_per_pixel: float | None
    density: float
    grades: tuple[float, ...]  #: rising widths

    def grams(self, volume: float) -> float:
        """Return the weight of so many cubic pixels."""
        return volume * ((self.mm_per_pixel or math.nan) / 10) ** 3 * self.density

    def grade_of(self, width: float) -> str | None:
        """Name the grade of a width. One on a limit belongs to the grade above."""
        return grade_names(self.grades)[bisect_right(self.grades, width)] if self.grades else None


def check_scale(mm_per_pixel: float | None, density: float, grades: Iterable[float]) -> Scale:
    """Refuse settings that are no sensible numbers. The grades may come in any order."""
    if mm_per_pixel is not None:
        mm_per_pixel = check_range("mm_per_pixel", mm_per_pixel, 1e-6, 1e6)
    if isinstance(grades, str) or not isinstance(grades, Iterable):
        raise ValueError(f"grades must be a list of widths, such as (35, 50, 65), got {grades!r}")
    limits = sorted({check_range("a grade's limit", limit, 1e-6, 1e6) for limit in grades})
    if len(limits) > MAX_GRADES:
        raise ValueError(f"grades may have at most {MAX_GRADES} limits, got {len(limits)}")
    return Scale(mm_per_pixel, check_range("density, in g/cm³,", density, 0.1, 5.0), tuple(limits))


def grade_names(limits: tuple[float, ...]) -> list[str]:
    """Name the grades in words, which no spreadsheet takes for a date or a formula."""
    if not limits:
        return []
    between = (f"{low:g} to {high:g}" for low, high in pairwise(limits))
    return [f"under {limits[0]:g}", *between, f"{limits[-1]:g} and over"]
