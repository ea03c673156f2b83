"""The one map behind every answer of the default method."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit import angles
from houghkit._support.grey import moderate_grey

from .._orientation import Orientation, Within, is_within
from .cells import Cells, read_cells
from .cues import find_cues
from .families import Cluster, Judgement, Measurement, find_clusters, judge, measure
from .local_angle import local_vectors
from .network import Network, shipped
from .pyramid import Floats, Pyramid

_SPARE_TRIES = 3  # further clusters that are measured, while a family is missing or less sure than
_SURE = 0.8
_APART = 8.0  # degrees between two families
# A family that is left out competes fully from this share of the area of one that is given, and
# then leaves this much of its confidence: either could be the one that was meant.
_RIVAL, _CONTESTED = 0.22, 0.45
_CLEAR = 0.35  # the weight, a squared probability, of the cells by which it competes


@dataclass(frozen=True, eq=False)
class DirectionMap(Cells):
    """What each cell of a picture shows; made by `direction_map`. The attributes are of `Cells`."""

    pyramid: Pyramid = field(repr=False)
    network: Network = field(repr=False)

    def families(
        self, n: int = 1, *, where: ArrayLike | None = None, within: Within = None
    ) -> list[Orientation]:
        """Return the `n` strongest families, filled up with answers without an angle.

        `where` chooses or weighs the cells, and `within` is as in `estimate`.
        """
        counts = self.cover if where is None else self.cover * np.asarray(where, np.float32)
        clusters, histogram = find_clusters(self, counts)
        total = sum(cluster.area for cluster in clusters)
        wanted = [cluster for cluster in clusters if is_within(cluster.mode, within, margin=2)]
        found: list[tuple[Cluster, Judgement]] = []
        for cluster in wanted[: n + _SPARE_TRIES]:
            if sum(judged.is_right > _SURE for _, judged in found) >= n:
                break
            measured = measure(self.pyramid, self, counts, cluster, total)
            judged = judge(self.network.weights, measured)
            is_new = all(abs(angles.difference(judged.angle, j.angle)) > _APART for _, j in found)
            if judged.exists > 0.5 and is_new and is_within(judged.angle, within):
                found.append((cluster, judged))
        # A doubtful family, such as a weave's diagonal, gives way to a smaller one that is sure.
        kept = sorted(found, key=lambda pair: -(pair[0].area ** 0.25) * pair[1].is_right)[:n]
        found = [pair for pair in found if pair in kept]
        given = [cluster for cluster, _ in found]
        rival = max(
            (c.weight[c.weight > _CLEAR].sum() for c in wanted if c not in given), default=0
        )
        profile = histogram / max(histogram.max(), 1.0)
        answers = []
        for cluster, (angle, uncertainty, _, is_right) in found:
            rivalry = min(rival / cluster.area / _RIVAL, 1) ** 2
            confidence = float(is_right * (1 - (1 - _CONTESTED) * rivalry))
            answers.append(
                Orientation(angle, uncertainty, confidence, profile, self._region(cluster))
            )
        if found:
            reason = "no further direction"
        elif not clusters:
            reason = "no part of the picture shows a direction"
        else:
            reason = "the directions are too faint or too scattered"
            reason = reason if wanted else "no direction lies within the limits"
        return answers + [Orientation.none(profile, reason)] * (n - len(answers))

    def measurements(self) -> Iterator[Measurement]:
        """Yield the evidence on each cluster, on which the judge is fitted."""
        clusters, _ = find_clusters(self, self.cover)
        total = sum(cluster.area for cluster in clusters)
        for cluster in clusters:
            yield measure(self.pyramid, self, self.cover, cluster, total)

    def nearest(self, angle: float) -> tuple[Floats, Floats]:
        """Return each cell's direction and its probability; of cloth's two, the nearer one."""
        off = np.abs(angles.difference(self.angle, 0 if math.isnan(angle) else angle))
        second = (self.strength[1] > 0.5) & (off[1] < off[0])
        chosen, strengths = (np.where(second, b, a) for a, b in (self.angle, self.strength))
        return chosen, strengths

    def sort(self, *directions: float) -> Floats:
        """Return how likely each cell is to show this direction, other fibres, and no fibres.

        The result is (3, rows, columns). Give two directions for cloth. Print counts as no fibres,
        and a laser line or a gap as what it lies on. A turn of under 5° is not told apart.
        """
        if len(directions) not in (1, 2) or not np.isfinite(directions).all():
            raise ValueError(f"give one direction or two, in degrees; got {directions}")
        rows, columns = self.cover.shape
        cues = find_cues(self.pyramid, self, [angle % 180 for angle in directions])
        return self.network.sorter(cues)[:, :rows, :columns]

    def refine(self, angle: Floats, where: ArrayLike) -> NDArray[np.complex64]:
        """Measure finely along each cell's `angle`, in the cells that `where` chooses or weighs.

        Returns a vector for each cell, at twice its angle and as long as it is precise. They are
        noisy singly: half the argument of a sum over some cells is their angle. Not for quick maps.
        """
        if self.cell != 8:
            raise ValueError("a quick map is too coarse to refine")
        weights = np.asarray(where, np.float32) * self.cover * (0.02 + np.exp(-20 * self.line))
        return local_vectors(self.pyramid, angle, weights)

    def _region(self, cluster: Cluster) -> NDArray[np.bool_]:
        region = np.zeros(self.cover.shape, bool)
        sure = self.strength.take(cluster.places) >= 0.5 * self.strength.take(cluster.places).max()
        region.flat[cluster.places[sure] % region.size] = True
        return region


def direction_map(
    image: ArrayLike, *, mask: ArrayLike | None = None, quick: bool = False
) -> DirectionMap:
    """Find, for each cell of 8 pixels, how likely each direction is.

    Parameters
    ----------
    image, mask
        As in `estimate`.
    quick : bool
        Stop at larger cells where those leave no doubt, as `estimate` does.

    Examples
    --------
    >>> y, x = np.mgrid[:128, :128]
    >>> cells = direction_map(np.cos((x + y) / 2))
    >>> cells.probability.shape, round(cells.families()[0].angle)
    ((16, 16, 36), 45)
    """
    grey, mask, _ = moderate_grey(image, mask)
    return map_of_grey(grey, mask, quick)


def map_of_grey(
    grey: Floats, mask: NDArray[Any] | None, quick: bool, network: Network | None = None
) -> DirectionMap:
    """Return the map of a picture that has been checked, by the shipped weights or others."""
    pyramid, network = Pyramid(grey, mask), network or shipped()
    return DirectionMap(
        **vars(read_cells(pyramid, network, quick)), pyramid=pyramid, network=network
    )
