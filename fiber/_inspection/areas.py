"""Sorting the cells of a picture: on target, off target, or showing no fibres."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from baselines import DirectionMap
from houghkit import Grid, angles, backproject, hough

Cells = NDArray[np.bool_]

SIGMAS = 2.0
# A fault covers 5 % of the ply. The map sees less of it, since the cells on its rim show both.
PATCH_SHARE, HOLE_SHARE = 0.025, 0.04
CREST_SHARE = 0.01  # smaller patches, such as the crests of short waves, count together
STRIP_LENGTH = 0.7  # of the ply's side: a patch that long is a strip across it,
STRIP_CELLS = 1.3  # if it is so many cells wide
LINE_CELLS = 6  # a line pulls a band of fewer cells toward its own direction
SMALL_PLY = 2400  # cells; beside a smaller ply, a scratch on the tool would pass for a patch
LEAST_CELLS = 6  # of any region; the map resolves no less
MARGIN = 1.0  # degrees by which a single cell's angle errs
SAME_PLY = 10.0  # degrees by which a ply's cells may stray from its angle
OPEN_SHARE = 1 / 3  # of its outline on the border, from which a plain area may be the tool
CLEAR = 0.65  # the probability of a patch's direction; a fainter one is only not verified
APART = 0.85  # the same for one that lies apart from the ply
DOUBT = 0.125  # beyond what is usual on the ply, along a band; twice that is too much for a cell
NEAR_LINE = 0.15  # the probability of a laser line or a gap, from which it may have a part
FOREIGN = 0.3  # the probability of cloth or of print, from which a cell is not verified as tape
_LEAST_ERROR = 0.3  # degrees, of a region's angle


@dataclass(frozen=True, eq=False)
class Region:
    """Connected cells, and the direction of their fibres in the view: NaN if they show none."""

    cells: Cells
    angle: float = math.nan
    sigma: float = math.nan

    def middle(self) -> tuple[float, float]:
        """The column and the row of the cell nearest to its centroid."""
        places = np.argwhere(self.cells)
        row, column = places[np.square(places - places.mean(axis=0)).sum(axis=1).argmin()]
        return float(column), float(row)


class Areas:
    """What the cells that count show, beside the directions that were measured."""

    def __init__(self, cells: DirectionMap, counted: Cells, measured: Sequence[float]) -> None:
        self.map, self.counted = cells, counted
        self.peaks = (cells.strength > 0.5) & counted & (cells.printed < 0.5)
        self.fibres = self.peaks[0]
        # Fibres may be evident where their direction is not.
        self.is_fibrous = cells.oriented - cells.printed > CLEAR
        self.strays = _excess(cells.angle, [(angle, 0) for angle in measured])
        self.ply = self.fibres & (self.strays[0] < SAME_PLY)
        self.on_line = cells.line > 0.5
        if (is_print := cells.printed > 0.5).any():  # its rim has its direction, but is less sure
            self.peaks &= self.ply | ~(grown(is_print, 2) & (cells.printed > 0.1))
        # How likely it is that a cell shows another direction than its likeliest, or print.
        self.doubt = np.maximum(cells.oriented - cells.strength[0], 0) + cells.printed / 2
        self.usual_doubt = float(np.median(self.doubt[self.ply])) if self.ply.any() else 1.0
        self.ply &= (self.doubt < 2 * DOUBT + self.usual_doubt) | self.on_line

    def size(self, cells: Cells) -> float:
        """The area in whole cells."""
        return float(self.map.cover[cells].sum())

    def is_lines(self) -> bool:
        """Say if the ply is thick with laser lines, and in doubt between them."""
        return bool(self.map.line[self.ply].mean() > NEAR_LINE / 3 and self.usual_doubt > DOUBT / 2)

    def expect_families(self, count: int) -> None:
        """Take out of the ply what shows one family where more are planned, or the other way."""
        self.ply &= self.map.cloth > 0.5 if count > 1 else self.map.cloth < FOREIGN
        self.ply &= self.map.printed < (0.5 if count > 1 else FOREIGN)

    def off_target(self, aims: Sequence[tuple[float, float]]) -> list[Region]:
        """The patches and strips beyond each (angle, tolerance) by two sigma, largest first."""
        whole = max(self.size(self.fibres), 1)
        # A laser line or a gap pulls the cells beside it a little toward its own direction.
        is_pulled = grown(self.map.line > NEAR_LINE, 2) & (self.strays < 2 * SAME_PLY)
        suspects = self.peaks & (_excess(self.map.angle, aims) > MARGIN) & ~is_pulled
        regions = [
            region
            for region in self._measured(suspects, CREST_SHARE * whole)
            if _excess(region.angle, aims) > SIGMAS * region.sigma
        ]
        regions += self._slightly_turned(aims, is_pulled, regions)
        regions = [region for region in regions if self._is_material(region, aims)]
        if sum(self.size(region.cells) for region in regions) >= 2 * HOLE_SHARE * whole:
            return regions
        least = PATCH_SHARE * max(whole, min(self.size(self.counted), SMALL_PLY))
        return [r for r in regions if self.size(r.cells) >= least or _is_strip(r.cells, whole)]

    def _is_material(self, region: Region, aims: Sequence[tuple[float, float]]) -> bool:
        """Say if a region is more than the pull of a line, or a scratch on the tool."""
        if _excess(region.angle, aims) < SAME_PLY and not opened(region.cells, LINE_CELLS).any():
            return False
        rim = grown(region.cells, 2) & ~region.cells
        is_apart = np.count_nonzero(self.ply & rim) < np.count_nonzero(rim) / 3
        return bool(np.median(self.map.strength[0][region.cells]) > (APART if is_apart else CLEAR))

    def _slightly_turned(
        self, aims: Sequence[tuple[float, float]], left_out: Cells, known: Sequence[Region]
    ) -> list[Region]:
        """The map understates a small turn, so the strips measure each region that leans."""
        leaning = self.fibres & ~left_out[0] & (self.strays[0] > 2 * MARGIN)
        leaning &= self.strays[0] < SAME_PLY
        for region in known:
            leaning &= ~grown(region.cells, 2)
        regions = []
        for cells in components(opened(leaning, 3), PATCH_SHARE * self.size(self.fibres)):
            (family,) = self.map.families(where=cells)
            if _excess(family.angle, aims) > SIGMAS * family.uncertainty:
                regions.append(Region(cells, family.angle, family.uncertainty))
        return regions

    def on_target(self, aims: Sequence[tuple[float, float]]) -> list[Region]:
        """The regions beside the ply that are within the tolerance, if they could be a ply."""
        whole = self.size(self.counted)
        fits = _excess(self.map.angle, aims) < MARGIN
        chosen = self.peaks & (fits | ~self.peaks).all(axis=0) & (self.strays > 3 * MARGIN)
        regions = [
            region
            for region in self._measured(chosen, CREST_SHARE * whole)
            if _excess(region.angle, aims) < SIGMAS * region.sigma
        ]
        is_large = sum(self.size(region.cells) for region in regions) >= HOLE_SHARE * whole
        return regions if is_large else []

    def unverified(self, patches: Sequence[Region], place_is_known: bool) -> list[Region]:
        """The holes in the ply, largest first: where it could be, but was not measured."""
        rest = self.counted & ~self.ply
        for patch in patches:
            rest &= ~patch.cells
        ply, wide = self.size(self.ply), opened(rest, 2)
        if place_is_known and self.size(wide) >= 2 * HOLE_SHARE * self.size(self.counted):
            return [Region(wide)]
        holes = []
        for cells in components(wide, CREST_SHARE * ply):
            is_tool = not place_is_known and self._is_open(cells)
            for part in components(opened(cells & self.is_fibrous, 3), 0) if is_tool else [cells]:
                if self.size(part) >= HOLE_SHARE * (ply + self.size(part)):
                    holes.append(part)
        holes = holes or (self._doubtful() if ply else [])
        return [Region(cells) for cells in sorted(holes, key=self.size, reverse=True)]

    def _doubtful(self) -> list[Cells]:
        """A small patch or a narrow tape may show as no more than a spot or a band of doubt."""
        is_other = self.fibres & (self.strays[0] > SAME_PLY)
        doubt = np.where(is_other, 1, self.doubt) - self.usual_doubt
        doubt *= ~grown(self.map.line > NEAR_LINE)
        spots = opened(self.fibres & (cv2.blur(doubt, (3, 3)) > DOUBT + self.usual_doubt), 5)
        if found := components(spots, 1.2 * PATCH_SHARE * max(self.size(self.ply), SMALL_PLY)):
            return found
        inside = _closed(opened(self.ply, 3), 7)
        doubt = doubt.clip(0, 2.5 * DOUBT) * inside
        if np.count_nonzero(doubt > DOUBT) < math.sqrt(max(inside.sum(), SMALL_PLY / 4)) / 2:
            return []
        grid = Grid(inside.shape, n_angles=max(60, max(inside.shape)))
        sums, lengths = (
            votes[:, 1:] + votes[:, :-1] for votes in (hough(doubt, grid), hough(inside, grid))
        )
        means = sums / np.maximum(lengths, 1.6 * math.sqrt(max(inside.sum(), SMALL_PLY / 4)))
        if means.max() < DOUBT:
            return []
        turn, place = np.unravel_index(means.argmax(), means.shape)
        band = np.zeros((grid.n_angles, grid.n_rho))
        band[turn, place : place + 2] = 1
        return [inside & (backproject(band, grid) > 0)]

    def _is_open(self, cells: Cells) -> bool:
        """Say if enough of a region's outline lies on the border of what counts."""
        inside, counted = np.pad(cells, 1), np.pad(self.counted, 1)
        beside = grown(inside) & ~inside
        return bool(np.count_nonzero(beside & ~counted) >= OPEN_SHARE * np.count_nonzero(beside))

    def _measured(self, peaks: Cells, least: float) -> Iterator[Region]:
        """Yield the connected regions of these peaks, each with its commonest direction."""
        for cells in components(peaks[0] | peaks[1], least):
            own = peaks & cells
            votes = np.bincount((self.map.angle[own] // 5).astype(int) % 36, minlength=36)
            mode = 5 * (votes + np.roll(votes, 1) + np.roll(votes, -1)).argmax() + 2.5
            own &= np.abs(angles.difference(self.map.angle, mode)) < 15
            start, where = np.where(own[0], self.map.angle[0], self.map.angle[1]), own[0] | own[1]
            # On a narrow strip, the map blends its direction with the ply's.
            turns = (0, -6, 6) if np.median(self.strays[own]) > SAME_PLY else (0,)
            tries = (self.map.refine(start + turn, where)[where] for turn in turns)
            vectors = max(tries, key=lambda vectors: abs(vectors.sum()))
            total = complex(vectors.sum())
            # Cells up to two apart share their pixels, which triples the error of their sum.
            scatter = 3 * np.linalg.norm((vectors / total).imag) / 2
            angle = math.degrees(np.angle(total)) / 2 % 180
            yield Region(cells, angle, math.hypot(math.degrees(scatter), _LEAST_ERROR))


def components(cells: Cells, least: float) -> list[Cells]:
    """The connected regions of at least `least` cells, largest first."""
    least = max(least, LEAST_CELLS)
    if np.count_nonzero(cells) < least:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8), connectivity=4)
    sizes = stats[1:, cv2.CC_STAT_AREA]
    return [labels == 1 + i for i in np.argsort(-sizes, kind="stable") if sizes[i] >= least]


def grown(cells: Cells, steps: int = 1) -> Cells:
    """The cells and their neighbours, up to so many steps away."""
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * steps + 1,) * 2, np.uint8)).view(bool)


def opened(cells: Cells, side: int) -> Cells:
    """The cells that lie in a full square of `side` cells."""
    square = np.ones((side, side), np.uint8)
    eroded = cv2.erode(cells.view(np.uint8), square, borderValue=0)
    return cv2.dilate(eroded, square, anchor=((side - 1) // 2,) * 2).view(bool)


def _closed(cells: Cells, side: int) -> Cells:
    """The cells, and the gaps between them that hold no square of `side` cells."""
    return ~opened(np.pad(~cells, side, constant_values=True), side)[side:-side, side:-side]


def _excess(angle: Any, aims: Sequence[tuple[float, float]]) -> Any:
    """The degrees by which a direction lies beyond the nearest (angle, tolerance)."""
    excess = np.full_like(angle, 90)
    for aim, tolerance in aims:
        excess = np.minimum(excess, np.abs(np.abs(np.abs(angle - aim) - 90) - 90) - tolerance)
    return excess


def _is_strip(cells: Cells, whole: float) -> bool:
    places = np.argwhere(cells).astype(np.float32)
    length = max(cv2.minAreaRect(places)[1]) + 1
    return (
        length >= STRIP_LENGTH * math.sqrt(max(whole, SMALL_PLY / 4))
        and len(places) >= STRIP_CELLS * length
    )
