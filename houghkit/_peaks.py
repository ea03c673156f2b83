"""The peaks of an accumulator whose angles wrap: θ + π is θ with ρ mirrored."""

import math
from numbers import Real
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ._support.jit import kernel

_MAX_LINK = 16  # bins; bounds the work for each bin of a wide plateau


class Seam(NamedTuple):
    """The bins (k, r) and (k ± period, mirror − r) are the same line."""

    period: int
    mirror: int


def check_number(name: str, value: Any, least: float = -math.inf) -> float:
    """Return a setting of the peak search as a float; infinity is allowed."""
    if not isinstance(value, Real) or not float(value) >= least:
        bound = f" of at least {least}" if least > -math.inf else ""
        raise ValueError(f"{name} must be a number{bound}, got {value!r}")
    return float(value)


def find_peaks(
    votes: NDArray[Any],
    threshold: float | None,
    reach: tuple[float, float],
    seam: Seam,
    link: tuple[float, float] = (1, 1),
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the rows and columns of the peaks of finite (Θ, R) `votes`, strongest first.

    A peak is above `threshold` (by default half the maximum), and no bin within `reach` rows and
    columns is higher. Equal maxima that touch, or lie in different rows within `link` rows and
    columns, are one peak at their middle. Of equal peaks within reach, one is kept.
    """
    tops = votes.max(axis=1).astype(np.float64)
    level = 0.5 * tops.max() if threshold is None else check_number("threshold", threshold)
    n_angles, n_rho = votes.shape
    rows, columns = int(min(reach[0], n_angles)), int(min(reach[1], n_rho))
    # Only rows that rise above the threshold can hold a peak or overtop one.
    live = np.flatnonzero(tops > level)
    if live.size == 0:
        return live, live
    places = np.full(n_angles, -1)
    places[live] = np.arange(live.size)
    values = np.ascontiguousarray(votes[live], np.float64)
    ridges = cv2.dilate(values, np.ones((1, 2 * columns + 1), np.uint8))
    maxima = _mark_maxima(values, ridges, places, level, rows, columns, seam)
    gap, drift = (int(min(max(bins, 1), _MAX_LINK)) for bins in link)
    peaks = _merge_plateaus(values, maxima, places, gap, drift, seam)
    k, r = peaks.T
    peaks = peaks[np.lexsort((k, r, values[places[k], r]))[::-1]]
    k, r = peaks[_keep_apart(peaks, maxima, places, rows, columns, seam)].T
    return k, r


@kernel
def _step(k: int, r: int, rows: int, turn: int, places: Any, seam: Seam) -> tuple[int, int, int]:
    """Go `rows` down and `turn` half turns on from a bin: its row, its place or -1, its column."""
    row = k + rows + turn * seam.period
    if not 0 <= row < len(places) or (turn != 0 and 2 * abs(rows) > seam.period):
        return row, -1, r
    return row, places[row], r if turn == 0 else seam.mirror - r


@kernel
def _mark_maxima(
    values: Any, ridges: Any, places: Any, level: float, rows: int, columns: int, seam: Seam
) -> Any:
    n_rho = values.shape[1]
    maxima = np.zeros(values.shape, np.bool_)
    for k, here in enumerate(places):
        for r in range(n_rho if here >= 0 else 0):
            value = values[here, r]
            highest = value > level and value == ridges[here, r]
            # Nearest rows first, as they most often end the search.
            for distance in range(rows + 1 if highest else 0):
                for down in (-distance, distance):
                    for turn in range(-1, 2):
                        _, place, column = _step(k, r, down, turn, places, seam)
                        if place < 0:
                            continue
                        if 0 <= column < n_rho:
                            highest &= ridges[place, column] <= value
                        else:  # an axis that is not symmetric has bins without a mirror image
                            for c in range(
                                max(column - columns, 0), min(column + columns + 1, n_rho)
                            ):
                                highest &= values[place, c] <= value
                if not highest:
                    break
            maxima[here, r] = highest
    return maxima


@kernel
def _merge_plateaus(values: Any, maxima: Any, places: Any, gap: int, drift: int, seam: Seam) -> Any:
    """Return the (N, 2) middle bins of the plateaus, and clear `maxima`."""
    n_rho, count, n_peaks = values.shape[1], maxima.sum(), 0
    peaks = np.empty((count, 2), np.int64)
    # A member's bin, then its row and its side of the seam as seen from the plateau's first bin.
    members = np.empty((count, 4), np.int64)
    for seed_row, here in enumerate(places):
        for seed in range(n_rho if here >= 0 else 0):
            if not maxima[here, seed]:
                continue
            maxima[here, seed] = False
            members[0, 0], members[0, 1], members[0, 2], members[0, 3] = seed_row, seed, seed_row, 0
            size, visited = 1, 0
            while visited < size:
                k, r = members[visited, 0], members[visited, 1]
                for down in range(-gap, gap + 1):
                    for turn in range(-1, 2):
                        row, place, centre = _step(k, r, down, turn, places, seam)
                        if place < 0:
                            continue
                        link = drift if down else 1
                        for column in range(max(centre - link, 0), min(centre + link + 1, n_rho)):
                            if (
                                maxima[place, column]
                                and values[place, column] == values[here, seed]
                            ):
                                maxima[place, column] = False
                                members[size, 0], members[size, 1] = row, column
                                members[size, 2] = members[visited, 2] + down
                                members[size, 3] = members[visited, 3] ^ (turn != 0)
                                size += 1
                visited += 1
            middle = _middle(members[:size], seam.mirror)
            peaks[n_peaks, 0], peaks[n_peaks, 1] = members[middle, 0], members[middle, 1]
            n_peaks += 1
    return peaks[:n_peaks]


@kernel
def _middle(members: Any, mirror: int) -> int:
    """Return which member of a plateau lies nearest to its rounded centroid."""
    row_sum = column_sum = 0
    for member in members:
        row_sum += member[2]
        column_sum += mirror - member[1] if member[3] else member[1]
    row, column = np.rint(row_sum / len(members)), np.rint(column_sum / len(members))
    nearest, least = 0, math.inf
    for index, member in enumerate(members):
        distance = math.hypot(
            member[2] - row, (mirror - member[1] if member[3] else member[1]) - column
        )
        if distance < least:
            nearest, least = index, distance
    return nearest


@kernel
def _keep_apart(peaks: Any, taken: Any, places: Any, rows: int, columns: int, seam: Seam) -> Any:
    """Tell which peaks lie out of reach of all kept before them. `taken` starts all False."""
    kept = np.zeros(len(peaks), np.bool_)
    for index in range(len(peaks)):
        k, r = peaks[index, 0], peaks[index, 1]
        kept[index] = not taken[places[k], r]
        for down in range(-rows, rows + 1 if kept[index] else -rows):
            for turn in range(-1, 2):
                _, place, column = _step(k, r, down, turn, places, seam)
                if place >= 0:
                    taken[place, max(column - columns, 0) : max(column + columns + 1, 0)] = True
    return kept
