"""Finding the belt: its colour, and how the light changes that across the picture."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .._paper.colour import Bytes
from .._tubers.split import depth_of

PATCH = 6  # cells a side; a patch's mean evens out the belt's weave
DARK = 16.0  # grey levels added before logarithms, so that noise in the dark counts for little
CANDIDATES = 61
SAME_TINT, SAME_LIGHT = 0.12, 0.5  # patches of one surface differ by less, in log units
NEAR_TINT, NEAR_LIGHT = 0.07, 0.2  # and by less than this from their surroundings
MARGIN_VOTES = 3.0  # patches at the frame are likelier to be belt
SKIN_VOTES = 0.2  # and those of a potato's colour less so
SKIN_WARMTH = 0.22  # log of red over blue
LEAST_GREEN = 0.28  # over red: red skin has more, red plastic less
ROUGH = 10.0  # grey levels across three cells that halve a patch's votes
ROUNDS = 5
SMALLEST_SURFACE = 0.02  # of the picture; less may be a tuber of that colour
SEAM = 4  # patches
SMOOTHING = 2.5  # patches

# Log RGB to lightness and two axes of tint: red against blue, and green against both.
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]], np.float32)
OPPONENTS /= np.array([[3], [2**0.5], [6**0.5]], np.float32)

Field = NDArray[Any]  # float32


class Belt(NamedTuple):
    """The belt, patch by patch."""

    colour: Field  #: (h, w, 3) RGB, carried on beneath the objects
    bare: NDArray[np.bool_]  #: (h, w) where it shows


def find_belt(smooth: Bytes, edges: Bytes, within: Bytes | None = None) -> Belt:
    """Take the commonest surface (of those `within` a mask) for the belt, and follow its light."""
    rows, columns = (max(side // PATCH, 1) for side in smooth.shape[:2])
    patches = cv2.resize(cv2.blur(smooth, (3, 3)), (columns, rows)).astype(np.float32)
    roughness = cv2.resize(edges, (columns, rows))[..., 1] / np.float32(ROUGH)
    tones = cv2.transform(np.log(patches + DARK), OPPONENTS)
    votes = np.full((rows, columns), MARGIN_VOTES, np.float32)
    votes[2:-2, 2:-2] = 1
    warm = tones[..., 1] > SKIN_WARMTH / 2**0.5
    votes[warm & (patches[..., 1] > LEAST_GREEN * patches[..., 0])] *= SKIN_VOTES
    votes /= 1 + cv2.blur(roughness, (3, 3)) ** 2
    if within is not None:
        votes *= cv2.resize(within, (columns, rows)) + 1e-6

    points = tones.reshape(-1, 3) / np.array([SAME_LIGHT, SAME_TINT, SAME_TINT], np.float32)
    tally = votes.cumsum()
    candidates = points[
        np.searchsorted(tally, (np.arange(CANDIDATES) + 0.5) / CANDIDATES * tally[-1])
    ]
    squares = (
        (points**2).sum(axis=1) - 2 * candidates @ points.T + (candidates**2).sum(axis=1)[:, None]
    )
    kinship = np.maximum(1 - squares, 0)
    bare = kinship[(kinship @ votes.ravel()).argmax()].reshape(rows, columns) > 0.5

    scale = np.array([NEAR_LIGHT, NEAR_TINT, NEAR_TINT], np.float32) ** -2
    for _ in range(ROUNDS):  # each round reaches further into dim corners and colour casts
        misfit = (tones - spread(tones, bare)) ** 2 @ scale
        bare = misfit <= max(1, 6 * misfit[bare].mean())
    return Belt(spread(patches, bare), bare)


def join(first: Belt, second: Belt) -> tuple[Bytes, Bytes]:
    """Return masks of the patches that may show each of two surfaces: both may where they meet."""
    shown = []
    for bare in (first.bare, second.bare & ~first.bare):
        _, labels, stats, _ = cv2.connectedComponentsWithStats(bare.view(np.uint8), connectivity=4)
        wide = stats[:, cv2.CC_STAT_AREA] >= SMALLEST_SURFACE * bare.size
        shown.append(bare & wide.take(np.asarray(labels, np.intp)))
    away = [depth_of((~each).view(np.uint8)) for each in shown]
    return (away[0] <= away[1] + SEAM).view(np.uint8), (away[1] <= away[0] + SEAM).view(np.uint8)


def spread(values: Field, known: NDArray[np.bool_]) -> Field:
    """Smooth three channels over the known patches, and carry them on over the others."""
    weighted = cv2.merge([values, np.ones(known.shape, np.float32)])
    weighted[~known] = 0
    near = cv2.GaussianBlur(weighted, (11, 11), SMOOTHING)
    far = cv2.blur(near, (21, 21))
    total = near + 0.02 * far + 1e-4 * np.array(cv2.mean(weighted), np.float32)
    return total[..., :3] / total[..., 3:]
