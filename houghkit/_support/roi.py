"""A region of interest, as both programs take it."""

import re
import unicodedata

import numpy as np
from numpy.typing import ArrayLike, NDArray

Roi = tuple[int, int, int, int]


def split_numbers(text: str) -> list[str]:
    """Split a list as it is typed: ``10,20,300``, or with spaces, semicolons or brackets."""
    return re.split(r"[,;\s]+", unicodedata.normalize("NFKC", text).strip().strip("()[] "))


def check_roi(roi: ArrayLike | None) -> Roi | None:
    """Check a region of interest: left, top, width and height in pixels."""
    if roi is None:
        return None
    form = "the region is four whole numbers of pixels, x,y,width,height"
    x, y, width, height = (round(value) for value in check_numbers(roi, 4, form))
    if min(x, y) < 0 or min(width, height) < 1:
        raise ValueError(f"{form}, with a positive size, got {x},{y},{width},{height}")
    return x, y, width, height


def check_numbers(values: ArrayLike, count: int, form: str) -> NDArray[np.float64]:
    """Return so many finite numbers. `form` says what is due, for the error."""
    try:
        numbers = np.asarray(values, np.float64).ravel()
    except (ValueError, TypeError):
        numbers = np.empty(0)
    if len(numbers) != count or not (np.abs(numbers) < 1e9).all():
        raise ValueError(f"{form}, got {values!s}")
    return numbers


def place_roi(roi: Roi | None, shape: tuple[int, ...]) -> Roi:
    """Return the region, or else the whole of a picture of `shape`. It must lie within that."""
    height, width = shape[:2]
    x, y, w, h = roi or (0, 0, width, height)
    if x + w > width or y + h > height:
        raise ValueError(
            f"the region {x},{y},{w},{h} (x,y,width,height) reaches beyond the picture's"
            f" {width} × {height} pixels"
        )
    return x, y, w, h
