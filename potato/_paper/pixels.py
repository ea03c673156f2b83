"""Gathering the pixels that a model is trained on."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .._checks import check_plane
from .._finding.guess import Guess
from .._finding.network import TUBER
from .._finding.thumbnail import shrink
from .colour import Bytes, to_rgb8
from .iwo import Floats
from .rig import Colours, background_of

PIXELS_A_CLASS = 5000  # taken from each picture
RAREST_CLASS = 0.3  # where shapes will be checked, a rarer class is weighted up to this share
IMAGINED = 2000  # colours of each kind that `widen` adds
EXPOSURE, CAST = 0.4, 0.03  # log gains: the range for all channels, and each one's own scatter
EXPOSED_SHARE = 0.2
# Ranges of hue, saturation and value; whether they are potato; and their share of the weight.
EXPECTED = [
    ((-50, 0.15, 40), (70, 0.75, 250), True, 0.08),  # skins from purple to greened yellow
    ((-120, 0.0, 25), (120, 0.25, 120), True, 0.03),  # near-black ones
    ((130, 0.25, 0), (250, 1.0, 255), False, 0.05),  # green to blue
]
SEEN_SHARE = 0.001  # in a cube of 16 levels a side
JUDGED_PICTURES = 16  # a random choice of so many judges rival models
SHAPES_FIT = 0.9  # shapes are checked if that would keep this share of the training masks
WHOLE = 0.7  # and this share of every one of them
SURE, RIM = 0.8, np.ones((5, 5), np.uint8)  # by this probability, which falls off at the rim
LEAST_INVERTED = 0.005  # of a picture: less that is left out of a mask may be an eye or a gap
MOSTLY_TUBERS = 0.7  # of the gaps in a heap, less passes for tubers
WHOLE_FRAME, LARGEST_GAPS = 0.98, 0.03  # a heap with so many gaps has some on the frame too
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
            plane = check_plane(mask, rgb.shape)
            check_not_inverted(rgb, plane)
            yield rgb, plane
        except ValueError as error:
            raise ValueError(f"picture {number}: {error}") from None
    if number == 0:
        raise ValueError("there are no pictures")


def check_not_inverted(rgb: Bytes, mask: Mask) -> None:
    """Refuse a mask that runs along the frame, and leaves out tubers or the middle."""
    frame = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    if frame.mean() <= 0.5 or mask.all():
        return
    left_out: Bytes = shrink((~mask).view(np.uint8))
    area = cv2.countNonZero(left_out)
    tubers = np.count_nonzero(Guess(shrink(rgb)).tubers & left_out)
    is_enclosed = frame.mean() > WHOLE_FRAME and area > LARGEST_GAPS * left_out.size
    if is_enclosed or (area > LEAST_INVERTED * left_out.size and tubers > MOSTLY_TUBERS * area):
        raise ValueError("the mask looks inverted: it must be white on potato, and black elsewhere")


def gather(
    labelled: Iterable[tuple[Bytes, Mask]], try_shapes: bool, seed: int
) -> tuple[Pixels, list[Labelled], bool, Colours]:
    """Sample pixels and thumbnails, tell whether the masks show tubers, and learn the rig."""
    random = np.random.default_rng(seed)
    colours, classes, weights = [], [], []
    thumbnails: list[tuple[float, Labelled]] = []
    drawn = kept = 0
    loses_one = False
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
            thumbnail, small = shrink(rgb), shrink(mask.view(np.uint8))
            area, passed = map(cv2.countNonZero, (small, _surely_kept(thumbnail, small)))
            drawn, kept, loses_one = drawn + area, kept + passed, loses_one or passed < WHOLE * area
            thumbnails.append((random.random(), (thumbnail, small)))
            thumbnails = sorted(thumbnails, key=lambda entry: entry[0])[:JUDGED_PICTURES]
    is_potato, shares = np.concatenate(classes), np.concatenate(weights)
    if is_potato.all() or not is_potato.any():
        missing = "background" if is_potato.any() else "potato"
        raise ValueError(f"the training data has one class only: it shows no {missing}")
    shapes = try_shapes and not loses_one and bool(kept >= SHAPES_FIT * drawn)
    totals = np.bincount(is_potato, shares)
    rarest = RAREST_CLASS if shapes else 0
    shares *= (np.clip(totals / totals.sum(), rarest, 1 - rarest) / totals)[
        is_potato.view(np.uint8)
    ]
    pixels = Pixels(np.concatenate(colours), is_potato, shares)
    return pixels, [t for _, t in thumbnails], shapes, background_of(colours[::2])


def _surely_kept(thumbnail: Bytes, small: Bytes) -> Bytes:
    """Return the cells of a true mask in which the network has no doubt of a tuber."""
    guess = Guess(thumbnail, small)
    kept: Bytes = small & guess.tubers
    if cv2.countNonZero(kept) < WHOLE * cv2.countNonZero(small):
        return kept
    sure = guess.probabilities(TUBER) > SURE
    near: Bytes = cv2.dilate(sure.view(np.uint8), RIM)
    return kept & near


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
    lows, highs, classes, weights = zip(*EXPECTED, strict=True)
    hsv = random.uniform(lows, highs, (IMAGINED, len(EXPECTED), 3)).astype(np.float32)
    hsv[..., 0] %= 360
    expected = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).swapaxes(0, 1)
    added = np.repeat([EXPOSED_SHARE, *weights], IMAGINED) / IMAGINED
    colours = np.concatenate([colours, exposed, *expected]).astype(np.uint8)
    potato = np.concatenate([potato, potato[drawn], np.repeat(classes, IMAGINED)])
    shares = np.concatenate([(1 - added.sum()) * shares, added])
    # A skin is not expected in a colour that the rig's background is seen to have.
    seen = len(colours) - len(EXPECTED) * IMAGINED
    cells = np.ravel_multi_index(tuple(colours.T // 16), (16, 16, 16))
    background = np.bincount(cells[:seen], (shares * ~potato)[:seen], 16**3) > SEEN_SHARE
    shares[seen:][potato[seen:] & background[cells[seen:]]] = 0
    return Pixels(colours, potato, shares / shares.sum())
