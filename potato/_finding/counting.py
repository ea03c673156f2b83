"""From a traced mask to single tubers, each with any doubt, and to what was left out."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .._paper.colour import Bytes
from .._tubers.measure import ONE_OR_TWO, SQUARE, Region, clusters, region_of, without_crumbs
from .guess import Guess
from .network import CORE, COVERED, OTHER, TUBER

UNSURE = "it may be no tuber, or only a part of one"
HIDDEN = "it lies partly under others, so it is larger than measured"

LOW, HIGH = 0.35, 0.65  # a count must hold between these probabilities: one look in three may err
CERTAIN = 0.8  # and up to this one, where the outline shows more tubers
AGREEMENT = 0.8  # the IoU between a traced tuber and the network's probabilities, at the least
KNOB = 0.04  # of the largest core of its cluster; a smaller one is no tuber's
SMALLEST_OBJECT = 24  # cells, or 2 % of the picture's width; less is dirt
DIRT, TUBER_SIZED = 0.01, 0.25  # of the median tuber's area: less is always dirt, and more never
FRINGE = 0.25  # of a tuber's area: less that hangs on it is a sprout, a tip or a strip of shadow
WHOLE_SIDE = 0.9  # of a side of the frame: what runs along more is a rail or a margin

Labels = NDArray[Any]


def tubers_in(mask: NDArray[np.bool_], guess: Guess) -> list[Region]:
    """Part a mask's objects among the network's cores, and judge each part."""
    counter = _Counter(guess, mask.shape)
    return without_crumbs([part for cluster in clusters(mask) for part in counter.parts(*cluster)])


class _Counter:
    def __init__(self, guess: Guess, shape: tuple[int, ...]) -> None:
        self.guess, size = guess, guess.finest()
        self.near = cv2.resize(cv2.dilate(guess.tubers, SQUARE), size)
        self.tuber, core, self.covered = (
            guess.probabilities(n, size) for n in (TUBER, CORE, COVERED)
        )
        self.certain = _label(core > CERTAIN)[0]
        self.loose, cores, self.firm = (_label(core > level)[0] for level in (LOW, 0.5, HIGH))
        self.cores = cores * np.isin(cores, cores[self.firm > 0])
        self.size = shape[0] * shape[1]
        self.centres = [
            (2 * np.arange(cells) + 1) * side // (2 * cells)
            for cells, side in zip(core.shape, shape, strict=True)
        ]

    def parts(self, whole: Region, lobes: list[Region]) -> list[Region]:
        """Return the tubers of one object, whose outline shows these `lobes`."""
        cores = self._found(self.cores, whole)
        is_same = sorted(self._found(self.cores, lobe, cores) for lobe in lobes) == [
            [c] for c in cores
        ]
        if len(lobes) >= len(cores) and not any(map(self._is_resolved, lobes)):
            return [
                lobe._replace(doubt=self._disagrees(lobe) or (None if is_same else lobe.doubt))
                for lobe in lobes
            ]
        if len(lobes) == 1 and self._disagrees(whole):  # then its cores say little
            return [whole._replace(doubt=UNSURE)]
        # The outline's cut is the finer one, and stands too where no waist is so narrow.
        is_narrow = not any(lobe.doubt for lobe in lobes)
        if is_same or (is_narrow and len(lobes) > len(cores)):
            parts = lobes
        else:
            parts = list(self._by_nearest(whole, cores)) if len(cores) > 1 else [whole]
        loose = [self._found(self.loose, part)[:1] for part in parts]
        shared = [loose.count(own) > 1 and not (is_same and is_narrow) for own in loose]
        strictest = self.certain if len(lobes) > len(parts) else self.firm
        return [
            part._replace(doubt=self._doubt(part, strictest, shares_core))
            for part, shares_core in zip(parts, shared, strict=True)
        ]

    def _is_resolved(self, region: Region) -> bool:
        return self.guess.resolves(region.area / self.size)

    def _cells(self, region: Region) -> tuple[tuple[slice, ...], NDArray[np.bool_]]:
        """Return a region's window among the cells, and its mask there."""
        window = tuple(
            slice(*np.searchsorted(centres, (part.start, part.stop)))
            for centres, part in zip(self.centres, region.window, strict=True)
        )
        rows, columns = (self.centres[n][window[n]] - region.window[n].start for n in (0, 1))
        return window, region.inside[rows][:, columns].view(bool)

    def _found(self, labels: Labels, region: Region, among: list[int] | None = None) -> list[int]:
        """Return the labels in a region, but for those of knobs."""
        window, inside = self._cells(region)
        areas = np.bincount(labels[window][inside], minlength=1)
        areas[0] = 0
        found = np.flatnonzero(areas > KNOB * areas.max()).tolist()
        return [label for label in found if among is None or label in among]

    def _by_nearest(self, whole: Region, cores: list[int]) -> Iterator[Region]:
        """Give each pixel to the nearest of these cores."""
        labels = self.cores[self._cells(whole)[0]]
        seeds = np.isin(labels, cores)
        nearest: Labels = cv2.distanceTransformWithLabels(
            (~seeds).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )[1]
        owners = labels[seeds][nearest - 1]
        rows, columns = (
            np.arange(side) * cells // side
            for side, cells in zip(whole.inside.shape, owners.shape, strict=True)
        )
        for core in cores:
            own = (owners == core).view(np.uint8)
            x, y, wide, tall = cv2.boundingRect(own)
            top, bottom = np.searchsorted(rows, (y, y + tall)).tolist()
            left, right = np.searchsorted(columns, (x, x + wide)).tolist()
            inside = own[rows[top:bottom]][:, columns[left:right]]
            inside = np.ascontiguousarray(inside & whole.inside[top:bottom, left:right])
            yield from region_of(inside, whole.window[0].start + top, whole.window[1].start + left)

    def _doubt(self, part: Region, labels: Labels, shares_core: bool) -> str | None:
        window, inside = self._cells(part)
        firm = self._found(labels, part)
        if not firm:
            return UNSURE
        if self.covered[window][inside].mean() > 0.5:
            return HIDDEN
        if shares_core or len(firm) > 1:
            return ONE_OR_TWO
        return self._disagrees(part)

    def _disagrees(self, part: Region) -> str | None:
        """Doubt a tuber whose traced outline the network does not bear out."""
        window, inside = self._cells(part)
        if not inside.any():
            return UNSURE
        agreed = cv2.dilate(self.tuber[window], SQUARE)[inside].sum()
        missed = (self.tuber[window] * (1 - self.near[window])).sum()
        return UNSURE if agreed < AGREEMENT * (inside.sum() + missed) else None


def left_out(guess: Guess) -> Bytes:
    """Return the cells of the objects that are not among the tubers."""
    tuber = guess.probabilities(TUBER)
    objects = (tuber > LOW) | (tuber + guess.probabilities(OTHER) > 0.5)
    objects |= guess.probabilities(TUBER, first=True) > HIGH
    if guess.hint is not None:
        objects |= guess.hint.view(bool)
    near: Bytes = cv2.dilate(guess.tubers, SQUARE)
    labels, areas = _label(cv2.morphologyEx(objects & (1 - near), cv2.MORPH_OPEN, SQUARE))
    owners, sizes = _label(near)
    least = float(SMALLEST_OBJECT)
    if len(sizes) > 1:
        typical = np.median(sizes[1:])
        least = np.clip(least, DIRT * typical, TUBER_SIZED * typical)
    beside = np.zeros_like(areas)
    np.maximum.at(beside, labels.ravel(), cv2.dilate(sizes[owners], SQUARE).ravel())
    areas[areas < np.maximum(least, FRINGE * beside)] = 0
    for side in (labels[0], labels[-1], labels[:, 0], labels[:, -1]):
        areas[np.bincount(side, minlength=len(areas)) > WHOLE_SIDE * len(side)] = 0
    return (areas > 0)[labels].view(np.uint8)


def _label(mask: NDArray[Any]) -> tuple[Labels, NDArray[np.float32]]:
    """Number a mask's objects, and return their areas too; the background's is 0."""
    labels = np.asarray(cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1], np.intp)
    return labels, np.bincount(labels.ravel(), mask.ravel()).astype(np.float32)
