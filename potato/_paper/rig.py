"""The colours of a rig's background, by which a model knows its own pictures."""

from collections.abc import Iterable
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from .colour import Bytes

MAX_COLOURS = 64
COVERED = 0.7  # of a picture's background: its rarer colours are shadows and props, as on any rig
LEARNED_STEP, MATCHED_STEP = 16, 8  # grey levels a side of the cubes in which colours are pooled
EXPOSURES = np.exp([-0.3, -0.15, 0, 0.15, 0.3])  # gains at which a colour is still the rig's
TOLERANCE = np.array([0.15, 0.06, 0.06])  # in log units of lightness and two tints: a slight cast
STRIDE = 4  # cells, or training pixels, between samples
KNOWN = 0.4  # of a picture's background must be the rig's
LEAST_SHOWN = 0.02  # of a picture: a belt shows even among tubers that fill it
DARK = 16.0  # grey levels added before logarithms, so that noise in the dark counts for little
# Log RGB to lightness and two axes of tint: red against blue, and green against both.
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / [[3], [2**0.5], [6**0.5]]

Colours = tuple[tuple[int, ...], ...]


def background_of(pictures: Iterable[Bytes]) -> Colours:
    """Return a rig's colours, from (N, 3) samples of each picture's background."""
    each = np.concatenate(
        [_commonest(colours[::STRIDE], COVERED) for colours in pictures if len(colours)]
    )
    return tuple(map(tuple, _commonest(each, 1).tolist()))


def _commonest(colours: Bytes, share: float) -> Bytes:
    """Pool colours in cubes, and return the means of the fullest, which hold that share of all."""
    cubes = _cubes(colours, LEARNED_STEP)
    counts = np.bincount(cubes)
    order = np.argsort(-counts, kind="stable")
    needed = int(np.searchsorted(counts[order].cumsum(), share * len(colours))) + 1
    kept = order[: min(needed, MAX_COLOURS)]
    means = [np.bincount(cubes, channel)[kept] / counts[kept] for channel in colours.T]
    return np.rint(means).astype(np.uint8).T


def is_foreign(thumbnail: Bytes, tubers: Bytes, background: Colours) -> bool:
    """Tell whether most of what lies around the tubers has none of the rig's colours."""
    if not background:
        return False
    size = [-(-side // STRIDE) for side in tubers.shape[::-1]]
    colours, taken = (
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST) for each in (thumbnail, tubers)
    )
    known, around = _known(background).take(_cubes(colours, MATCHED_STEP)), taken == 0
    least = max(KNOWN * np.count_nonzero(around), LEAST_SHOWN * around.size)
    return bool(np.count_nonzero(known & around) < least)


def _cubes(colours: Bytes, step: int) -> NDArray[np.intp]:
    side, steps = 256 // step, (colours // step).astype(np.intp)
    return (steps[..., 0] * side + steps[..., 1]) * side + steps[..., 2]


@lru_cache(maxsize=4)
def _known(background: Colours) -> NDArray[np.bool_]:
    """Return, for each cube of colours, whether it lies near one of the rig's."""
    cubes = np.indices((256 // MATCHED_STEP,) * 3).reshape(3, -1).T
    seen = np.minimum(EXPOSURES[:, None, None] * background, 255).reshape(-1, 3)
    tones, own = (
        np.log(colours + DARK) @ OPPONENTS.T / TOLERANCE
        for colours in ((cubes + 0.5) * MATCHED_STEP, seen)
    )
    known = np.zeros(len(cubes), bool)
    known[_cubes(seen, MATCHED_STEP)] = True  # in the dark a cube is wider than the tolerance
    squares = (tones**2).sum(axis=1)
    for tone in own:
        known |= squares - tones @ (2 * tone) < 1 - tone @ tone
    return known
