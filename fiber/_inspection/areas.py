"""The areas of a picture: on target, off target, or showing no fibres."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from baselines import DirectionMap
from houghkit import angles

from .regions import Cells, Region, components, grown, opened

Aims = Sequence[tuple[float, float]]  # an angle and its tolerance, for each family

SIGMAS = 2.0
# A fault covers 5 % of the ply. Less of it is seen, since the cells on its rim show both.
FAULT_SHARE, PATCH_SHARE, HOLE_SHARE = 0.05, 0.025, 0.04
CREST_SHARE = 0.01  # smaller patches, such as the crests of short waves, count together
STRIP_LENGTH = 0.8  # of the ply's side: a patch that long is a strip across it,
STRIP_CELLS = 1.3  # if it is so many cells wide
SMALL_PLY = 2400  # cells; beside a smaller ply, a scratch on the tool would pass for a patch
MARGIN = 1.0  # degrees by which a single cell's angle errs
TURNED = 5.0  # degrees from which the map sorts a turned patch out by itself
OPEN_SHARE = 1 / 3  # of its outline on the border, from which a plain area may be the tool
NEAR_LINE = 0.15  # the probability of a laser line or a gap, from which it may pull a cell
SURE = 0.7  # the mean probability of a ply's cells, or else its share of the picture
APART = 0.85  # the probability of a direction, from which it counts apart from the ply too
LINE_CELLS = 6  # a line pulls a band of fewer cells toward its own direction
_LEAST_ERROR = 0.3  # degrees, of a region's angle


class Areas:
    """Of the cells that count, those of the `ply`, and those with `other` fibres."""

    def __init__(
        self, cells: DirectionMap, counted: Cells, measured: Sequence[float], is_judged: bool
    ) -> None:
        self.map, self.counted, self.measured = cells, counted, measured
        self.strays = _excess(cells.angle, [(angle, 0) for angle in measured])
        if measured and is_judged:
            same, other, none = cells.sort(*measured[:2])
            self.ply, self.other = counted & (same > 0.5), counted & (same <= 0.5) & (other > none)
            # Bare mould between many lines is faintly like a ply, here and there.
            mean = same[self.ply].mean() if self.ply.any() else 0
            self.is_sure = bool(max(mean, self.ply.sum() / max(counted.sum(), 1)) > SURE)
        else:  # nothing hangs on it, and a page or one family of cloth has a coverage too
            is_clear = counted & (cells.strength > 0.5)
            self.ply = (is_clear & (self.strays < 2 * TURNED)).any(axis=0)
            self.other, self.is_sure = is_clear[0] & ~self.ply & (cells.printed < 0.5), False

    def size(self, cells: Cells) -> float:
        """The area in whole cells."""
        return float(self.map.cover[cells].sum())

    def is_material(self, cells: Cells) -> bool:
        """Say if these cells show as many families as were measured: tape, or cloth."""
        return bool(self.map.cloth[cells].mean() > 0.5) == (len(self.measured) > 1)

    def patches(self, aims: Aims) -> list[Region]:
        """The patches and strips that are not known to be on target, largest first.

        They leave `ply`, and other fibres that are within the tolerance join it.
        """
        whole = max(self.size(self.ply | self.other), 1)
        leans = (self.strays[0] > 2 * MARGIN) | (_excess(self.map.angle[0], aims) > MARGIN)
        regions = [r for r in self._leaning(leans, aims, whole) if _is_beyond(r, aims)]
        # The strips may follow a laser line that the map has missed; single cells do not.
        peaks = np.stack([self.ply, np.zeros_like(self.ply)])
        regions = [
            r for r in regions if _excess(self._measured(r.cells, peaks & r.cells).angle, aims) > 0
        ]
        pieces = filter(self._is_evident, components(self.other, CREST_SHARE * whole))
        for region in map(self._other, pieces):
            is_turned = _excess(region.angle, [(angle, 0) for angle in self.measured]) > TURNED
            if is_turned and _excess(region.angle, aims) < -SIGMAS * region.sigma:
                self.ply = self.ply | region.cells
            else:
                regions.append(region if _is_beyond(region, aims) else Region(region.cells))
        regions = [region for region in regions if not _is_pulled(region, aims)]
        if sum(self.size(region.cells) for region in regions) < 2 * HOLE_SHARE * whole:
            regions = [region for region in regions if self._is_large(region, whole)]
        for region in regions:
            self.ply = self.ply & ~region.cells
        return sorted(regions, key=lambda region: -self.size(region.cells))

    def rivals(self, aims: Aims) -> list[Region]:
        """The regions that may be on target though the ply is not, if they could be a ply."""
        whole, is_clear = self.size(self.counted), self.map.strength > 0.5
        is_off = (is_clear & (_excess(self.map.angle, aims) > TURNED)).any(axis=0)
        is_off &= (self.strays[0] > TURNED) | ~self.other
        regions = [self._other(c) for c in components(self.other & ~is_off, CREST_SHARE * whole)]
        leans = (self.strays[0] > 3 * MARGIN) & (_excess(self.map.angle[0], aims) < MARGIN)
        regions += [r for r in self._leaning(leans, aims, whole) if not _is_beyond(r, aims)]
        is_large = sum(self.size(region.cells) for region in regions) >= HOLE_SHARE * whole
        return regions if is_large else []

    def holes(self, patches: Sequence[Region], place_is_known: bool) -> list[Region]:
        """Where the ply could be, but shows no fibres; largest first."""
        rest = self.counted & ~self.ply
        for patch in patches:
            rest &= ~patch.cells
        ply, wide = self.size(self.ply), opened(rest, 2)
        if place_is_known and self.size(wide) >= 2 * HOLE_SHARE * self.size(self.counted):
            return [Region(wide)]
        return [
            Region(cells)
            for cells in components(wide, HOLE_SHARE * ply)
            if place_is_known or not self._is_open(cells)
        ]

    def _is_evident(self, cells: Cells) -> bool:
        """Say if other fibres adjoin the ply, or else are too clear for the grain of a tool."""
        adjoins = (grown(cells, 2) & self.ply).any()
        return bool(adjoins or np.median(self.map.strength[0][cells]) > APART)

    def _is_large(self, region: Region, whole: float) -> bool:
        """Say if a region is a patch or a strip. A slim one without an angle may be a scuff."""
        (width, length), area = region.sides(), self.size(region.cells)
        share = FAULT_SHARE if math.isnan(region.angle) and length > 2 * width else PATCH_SHARE
        is_long = length >= STRIP_LENGTH * math.sqrt(max(whole, SMALL_PLY / 4))
        least = share * max(whole, min(self.size(self.counted), SMALL_PLY))
        return area >= least or (is_long and area >= STRIP_CELLS * length)

    def _other(self, cells: Cells) -> Region:
        """A region of other fibres, with their angle if that is clear."""
        peaks = cells & (self.strays > TURNED / 2) & (self.map.strength > 0.15)
        is_clear = self.map.strength[peaks].sum() > 0.3 * np.count_nonzero(cells)
        return (
            self._measured(cells, peaks) if is_clear and self.is_material(cells) else Region(cells)
        )

    def _leaning(self, leans: Cells, aims: Aims, whole: float) -> Iterator[Region]:
        """The map understates a slight turn, so the strips measure each part that leans."""
        leans = leans & self.ply & ~grown(self.map.line > NEAR_LINE, 2)
        least = MARGIN if len(aims) > 1 else 0  # the weave sways a part of cloth's angle
        for cells in components(opened(leans, 3), CREST_SHARE * whole):
            families = self.map.families(len(aims), where=cells)
            found = [
                Region(cells, f.angle, math.hypot(f.uncertainty, least))
                for f in families
                if not f.reason
            ]
            if found:
                yield max(found, key=lambda r: _excess(r.angle, aims) - SIGMAS * r.sigma)

    def _is_open(self, cells: Cells) -> bool:
        """Say if enough of a region's outline lies on the border of what counts."""
        inside, counted = np.pad(cells, 1), np.pad(self.counted, 1)
        beside = grown(inside) & ~inside
        return bool(np.count_nonzero(beside & ~counted) >= OPEN_SHARE * np.count_nonzero(beside))

    def _measured(self, cells: Cells, peaks: Cells) -> Region:
        """The region with the commonest direction of these peaks."""
        bins = (self.map.angle[peaks] // 5).astype(int) % 36
        votes = np.bincount(bins, self.map.strength[peaks], 36)
        mode = 5 * (votes + np.roll(votes, 1) + np.roll(votes, -1)).argmax() + 2.5
        own = peaks & (np.abs(angles.difference(self.map.angle, mode)) < 15)
        start, where = np.where(own[0], self.map.angle[0], self.map.angle[1]), own[0] | own[1]
        # On a narrow strip, the map blends its direction with the ply's.
        turns = (0, -6, 6) if np.median(self.strays[own]) > 2 * TURNED else (0,)
        tries = (self.map.refine(start + turn, where)[where] for turn in turns)
        vectors = max(tries, key=lambda vectors: abs(vectors.sum()))
        total = complex(vectors.sum())
        # Cells up to two apart share their pixels, which triples the error of their sum.
        scatter = 3 * np.linalg.norm((vectors / total).imag) / 2
        angle = math.degrees(np.angle(total)) / 2 % 180
        return Region(cells, angle, math.hypot(math.degrees(scatter), _LEAST_ERROR))


def _excess(angle: Any, aims: Aims) -> Any:
    """The degrees by which a direction lies beyond the nearest aim."""
    excess = np.full_like(angle, 90)
    for aim, tolerance in aims:
        excess = np.minimum(excess, np.abs(np.abs(np.abs(angle - aim) - 90) - 90) - tolerance)
    return excess


def _is_beyond(region: Region, aims: Aims) -> bool:
    return bool(_excess(region.angle, aims) > SIGMAS * region.sigma)


def _is_pulled(region: Region, aims: Aims) -> bool:
    """Say if a region is a narrow band that leans a little, as beside a laser line or a gap."""
    is_slight = _excess(region.angle, aims) < 2 * TURNED
    return bool(is_slight and not opened(region.cells, LINE_CELLS).any())
