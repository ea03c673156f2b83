"""Line segments of an edge map, with their ends."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._peaks import check_number
from .._support.pictures import check_masked
from ..angles import wrap
from ._search import search


@dataclass(frozen=True, eq=False)
class Segments:
    """Line segments, strongest first. ``len`` counts them; an index, slice or mask selects some.

    Attributes
    ----------
    votes : (N,) int array
        How many edge pixels lie on each, counting one across its width.
    endpoints : (N, 2, 2) array
        The two ``(x, y)`` ends, as column and row, on the line fitted to those pixels.
    """

    votes: NDArray[np.int64]
    endpoints: NDArray[np.float64]

    @property
    def angle(self) -> NDArray[np.float64]:
        """(N,) degrees in [0, 180) along the segments, counter-clockwise from +x as seen."""
        dx, dy = self._spans
        return wrap(np.degrees(np.arctan2(-dy, dx)))

    @property
    def length(self) -> NDArray[np.float64]:
        """(N,) pixels from end to end."""
        return np.hypot(*self._spans)

    @property
    def _spans(self) -> NDArray[np.float64]:
        return (self.endpoints[..., 1, :] - self.endpoints[..., 0, :]).T

    def __len__(self) -> int:
        return len(self.votes)

    def __getitem__(self, index: Any) -> "Segments":
        return Segments(self.votes[index], self.endpoints[index])


def find_segments(edges: ArrayLike, *, min_length: float = 30, max_gap: float = 4) -> Segments:
    """Find the straight runs of an edge map, each once and the same on every run.

    Parameters
    ----------
    edges : (H, W) array
        Every pixel that is not zero, nor masked by `numpy.ma`, is an edge.
    min_length : float
        The least distance between a segment's ends, in pixels.
    max_gap : float
        The most pixels in a row that a segment may lack.

    Returns
    -------
    Segments

    Examples
    --------
    >>> edges = np.zeros((60, 100), bool)
    >>> edges[20, 10:50] = edges[20, 53:80] = True
    >>> find_segments(edges).endpoints.tolist()
    [[[10.0, 20.0], [79.0, 20.0]]]
    """
    picture, shown = check_masked(edges, None)
    if picture.ndim != 2:
        raise ValueError(f"edges must be an (H, W) edge map, got the shape {np.shape(edges)}")
    if shown is not None:
        picture = np.where(shown, picture, False)
    if picture.dtype.kind == "f" and np.isnan(picture).any():
        raise ValueError("the edge map holds NaN")
    limits = check_number("min_length", min_length, 0), check_number("max_gap", max_gap, 0)
    ends, votes = search(picture, *limits, thick=True)
    segments = Segments(votes, ends)
    return segments[segments.length >= min_length]  # an end may have been moved into the picture
