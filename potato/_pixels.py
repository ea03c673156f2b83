"""Gathering the pixels that a model is trained on."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ._checks import check_plane
from ._colour import Bytes, to_rgb8
from ._iwo import Floats
from ._shapes import keep_tubers
from ._thumbnail import shrink

PIXELS_A_CLASS = 5000  # taken from each picture
RAREST_CLASS = 0.3  # a rarer class is weighted up to this share
IMAGINED = 2000  # colours of each kind that `widen` adds
EXPOSURE, CAST = 0.4, 0.03  # log gains: the range for all channels, and each one's own scatter
SKINS = (-50, 0.15, 40), (70, 0.75, 250)  # hue (purple to greened yellow), saturation, value
NO_SKINS = (130, 0.2, 0), (250, 1, 255)  # green to blue
EXPOSED_SHARE, SKIN_SHARE = 0.2, 0.05
JUDGED_PICTURES = 16  # a random choice of so many judges rival models
SHAPES_FIT = 0.9  # shapes are checked if that would keep this share of the training masks
LOOKED_AT = 500_000  # pixels of a picture, evenly spread, from which those are taken

Mask = NDArray[np.bool_]
Labelled = tuple[Bytes, Bytes]


class Pixels(NamedTuple):
    """What is trained on."""

    colours: Bytes
    potato: Mask
    shares: Floats  #: they sum to 1


def pairs(images: Iterable[Any], masks: Iterable[Any]) -> Iterator[tuple[Bytes, Mask]]:
    """Yield each picture with its mask, both checked."""
    if isinstance(masks, np.ndarray) and masks.ndim == 2:
        images, masks = [images], [masks]
    number = 0
    for number, (image, mask) in enumerate(zip_longest(images, masks), 1):
        if image is None or mask is None:
            raise ValueError(f"each picture needs one mask, but pair {number} is incomplete")
        try:
            rgb = to_rgb8(image)
            yield rgb, check_plane(mask, rgb.shape)
        except ValueError as error:
            raise ValueError(f"picture {number}: {error}") from None
    if number == 0:
        raise ValueError("there are no pictures")


def gather(
    labelled: Iterable[tuple[Bytes, Mask]], try_shapes: bool, seed: int
) -> tuple[Pixels, list[Labelled], bool]:
    """Sample pixels and thumbnails, and tell whether the masks show tubers."""
    random = np.random.default_rng(seed)
    colours, classes, weights = [], [], []
    thumbnails: list[tuple[float, Labelled]] = []
    drawn = kept = 0
    for rgb, mask in labelled:
        stride = 1 + mask.size // LOOKED_AT
        offset = int(random.integers(stride))
        flat = mask.ravel()[offset::stride]
        for potato in (False, True):
            places = np.flatnonzero(flat == potato)
            share = len(places) / len(flat)
            if len(places) > PIXELS_A_CLASS:
                places = random.choice(places, PIXELS_A_CLASS, replace=False)
            colours.append(rgb.reshape(-1, 3)[places * stride + offset])
            classes.append(np.full(len(places), potato))
            weights.append(np.full(len(places), share / max(len(places), 1)))
        if try_shapes and flat.any() and not flat.all():
            small = shrink(mask.view(np.uint8))
            drawn += np.count_nonzero(small)
            kept += np.count_nonzero(keep_tubers(small).mask & small)
            thumbnails.append((random.random(), (shrink(rgb), small)))
            thumbnails = sorted(thumbnails, key=lambda entry: entry[0])[:JUDGED_PICTURES]
    is_potato, shares = np.concatenate(classes), np.concatenate(weights)
    if is_potato.all() or not is_potato.any():
        missing = "background" if is_potato.any() else "potato"
        raise ValueError(f"the training data has one class only: it shows no {missing}")
    totals = np.bincount(is_potato, shares)
    wanted = np.clip(totals / totals.sum(), RAREST_CLASS, 1 - RAREST_CLASS)
    shares *= (wanted / totals)[is_potato.view(np.uint8)]
    shapes = try_shapes and bool(kept >= SHAPES_FIT * drawn)
    return Pixels(np.concatenate(colours), is_potato, shares), [t for _, t in thumbnails], shapes


def widen(pixels: Pixels, seed: int) -> Pixels:
    """Add what a rig will meet some day: other exposures, other varieties, and green and blue.

    They weigh little, so they decide only the colours on which the pictures are silent.
    """
    random = np.random.default_rng(seed)
    colours, potato, shares = pixels
    drawn = random.choice(len(colours), IMAGINED, p=shares)
    gains = np.exp(
        random.uniform(-EXPOSURE, EXPOSURE, (IMAGINED, 1)) + random.normal(0, CAST, (IMAGINED, 3))
    )
    exposed = np.minimum(colours[drawn] * gains, 255)
    hsv = np.array([random.uniform(*box, (IMAGINED, 3)) for box in (SKINS, NO_SKINS)], np.float32)
    hsv[..., 0] %= 360
    imagined = np.concatenate([exposed, *cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)]).astype(np.uint8)
    added = np.repeat([EXPOSED_SHARE, SKIN_SHARE, SKIN_SHARE], IMAGINED) / IMAGINED
    return Pixels(
        np.concatenate([colours, imagined]),
        np.concatenate([potato, potato[drawn], np.repeat([True, False], IMAGINED)]),
        np.concatenate([(1 - added.sum()) * shares, added]),
    )
