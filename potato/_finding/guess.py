"""What is made of a thumbnail. Tracing, counting and reporting start from this alone."""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from .._paper.colour import Bytes
from .._tubers.measure import SQUARE
from .colours import calibrate, votes_of
from .network import CORE, COVERED, OTHER, TUBER, Floats
from .thumbnail import CELLS, look, unbiased

VIEW = 18_000  # pixels of the first look
HINTED_VIEW = 10_000  # with a model, which leaves the network only props and blemishes to tell
PROP_VIEW = 24_000  # of a second look then, if there are any props
RADII = (9.0, 20.0)  # pixels: further looks are scaled to give tubers a radius in this range,
SMALLEST, LARGEST = 3.8, 26.0  # and shape the mask if the first one gives less or more,
VAGUE, BLURRED = 2.0, 2.0  # or if logits nearer to 0 form a band wider than so many pixels
VIEWS = (4500, 200_000)  # the fewest pixels of a further look, and the most
RESOLVED = 4.5  # pixels of radius; smaller tubers that touch are better told apart by their outline
VOTE = 2.0  # logits by which a perceptron can overrule the network, unless that sees a prop
AROUND = np.ones((15, 15), np.uint8)  # background so near to a tuber calibrates the perceptron
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Guess:
    """Where the tubers are, in the cells of a thumbnail.

    A `hint` is a trained model's answer for each cell. Without one, the perceptron is calibrated
    on this picture. The whole `picture` serves for a closer look at small tubers.
    """

    tubers: Bytes  #: 0 or 1
    is_faint: bool  #: the network is unsure of most of them
    table: Floats  #: the calibrated perceptron's votes

    def __init__(
        self, thumbnail: Bytes, hint: Bytes | None = None, picture: Bytes | None = None
    ) -> None:
        self.thumbnail, self.hint = thumbnail, hint
        self._picture = picture
        self._size = thumbnail.shape[1::-1]
        self._first = self._look(thumbnail, VIEW if hint is None else HINTED_VIEW)
        self._looks = [self._first]
        logits = self._first[TUBER]
        area, perimeter = _measure(logits > 0)
        is_vague = np.count_nonzero(np.abs(logits) < VAGUE) > BLURRED * perimeter
        self._radius = _radius(logits > 0 if hint is None else hint)
        radius = self._radius * logits.size**0.5
        if hint is not None and radius < SMALLEST:  # a crowd goes by its colour, but for props
            logits = self._without_props(np.minimum(logits / 2, VOTE / 2))
        else:
            if is_vague or (hint is None and area and not SMALLEST < radius < LARGEST):
                self._looks = self._three_looks
            logits = self._by_cores(self._without_props(self._logits(TUBER)))
        self.is_faint = bool(2 * np.count_nonzero(logits > VAGUE) < np.count_nonzero(logits > 0))
        logits = cv2.resize(logits, self._size)
        if hint is None:
            sure = (logits > VAGUE / 2).view(np.uint8)
            near: Bytes = cv2.dilate(sure, AROUND)
            self.table = calibrate(thumbnail, sure, near & (logits < -VAGUE / 2))
            votes = votes_of(thumbnail, self.table)
        else:
            votes = hint * np.float32(2) - 1
        self.tubers = cv2.medianBlur((cv2.scaleAdd(votes, VOTE, logits) > 0).view(np.uint8), 3)

    def _look(self, source: Bytes, pixels: float, flip: int | None = None) -> Sequence[Floats]:
        outputs = look(source, self.hint, pixels, flip)
        # A model takes every prop of skin colour, so there a bias towards props is welcome.
        return unbiased(outputs) if self.hint is None else outputs

    def _without_props(self, logits: Floats) -> Floats:
        """Put other objects beyond the perceptron's reach: they may have a tuber's colour."""
        tuber, other = self._logits(TUBER), self._logits(OTHER)
        if not (other > (-VAGUE / 2 if self.hint is None else 0)).any():
            return logits
        if self.hint is not None:  # whose look is too coarse to tell just where they are
            closer = look(self.thumbnail, None, PROP_VIEW)
            logits = cv2.resize(logits, closer[TUBER].shape[::-1])
            tuber, other = ((closer[n] + self._like(logits, n)) / 2 for n in (TUBER, OTHER))
        props = cv2.dilate((other > np.maximum(tuber, -VAGUE / 2)).view(np.uint8), SQUARE)
        return np.where(props.view(bool) & (tuber < 0), np.float32(-2 * VOTE), logits)

    def _by_cores(self, logits: Floats) -> Floats:
        """Fill the blemishes within a core, and drop the objects that have no core."""
        core = self._like(logits, CORE)
        # A blemish that passes for a sticker may break the core around it.
        stickers: Bytes = cv2.dilate((self._like(logits, OTHER) > VAGUE / 2).view(np.uint8), SQUARE)
        holes = _holes(core > -VAGUE / 2)
        if stickers.any():
            holes |= _holes(logits > 0) & stickers.view(bool)
        logits = np.where(holes, np.float32(2 * VOTE), logits)
        count, found = cv2.connectedComponents((logits > -VOTE).view(np.uint8))
        labels, is_coreless = np.asarray(found, np.intp), np.ones(count, bool)
        is_coreless[labels[core > 0]] = is_coreless[0] = False
        if is_coreless.any():
            logits[is_coreless[labels]] = -2 * VOTE
        return logits

    def _like(self, other: Floats, output: int) -> Floats:
        return cv2.resize(self._logits(output), other.shape[::-1])

    def _logits(self, output: int) -> Floats:
        if len(self._looks) == 1:
            return self._first[output]
        return np.mean([cv2.resize(each[output], self._size) for each in self._looks], axis=0)

    @cached_property
    def _pixels(self) -> float:
        """The size of the further looks."""
        radius = self._radius * VIEW**0.5 or RADII[0]
        zoom = min(max(radius, RADII[0]), RADII[1]) / radius
        source = self.thumbnail if self._picture is None else self._picture
        return min(max(VIEW * zoom**2, VIEWS[0]), VIEWS[1], max(source.size / 3, VIEW))

    @cached_property
    def _three_looks(self) -> list[Sequence[Floats]]:
        """Mirrored views of other sizes. The first look stays among them if its size suits."""
        views = [(self._pixels, -1), (self._pixels * 0.75, 1)]
        if not 0.5 < self._pixels / self._first[TUBER].size < 2:
            views.append((self._pixels * 1.3, 0))
        source = self.thumbnail if self._picture is None or self._pixels < CELLS else self._picture
        return [self._first, *(self._look(source, *view) for view in views)][-3:]

    def probabilities(
        self, output: int, size: Sequence[int] | None = None, *, first: bool = False
    ) -> Floats:
        """Return an output of the network for each cell: the mean of three looks, or the first."""
        looks = [self._first] if first else self._three_looks
        size = self._size if size is None else size
        return np.mean([_sigmoid(cv2.resize(each[output], size)) for each in looks], axis=0)

    def finest(self) -> Sequence[int]:
        """Return the width and height of the thumbnail, or of the looks if they are finer."""
        return max(self._size, self._three_looks[0][TUBER].shape[::-1], key=math.prod)

    def resolves(self, share: float) -> bool:
        """Tell whether the looks show the core of a tuber that takes this share of the picture."""
        return share * self._pixels > math.pi * RESOLVED**2

    def covered(self) -> float:
        """Return the share of the tubers' area that belongs to such as lie partly under others."""
        logits = self._looks[-1]
        covered = logits[COVERED][logits[TUBER] > 0]
        return float(_sigmoid(covered).mean()) if covered.size else 0.0


def _holes(mask: Bytes) -> Bytes:
    outside = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.floodFill(outside, None, (0, 0), 1)
    return outside[1:-1, 1:-1] == 0


def _sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _measure(mask: Bytes) -> tuple[int, int]:
    """Return a mask's area and about its perimeter, which is at least 1."""
    area = cv2.countNonZero(mask.view(np.uint8))
    return area, max(area - cv2.countNonZero(cv2.erode(mask.view(np.uint8), CROSS)), 1)


def _radius(mask: Bytes) -> float:
    """Return the typical radius of a mask's objects, over the root of the mask's size."""
    area, perimeter = _measure(mask)
    return 2 * area / perimeter / math.sqrt(mask.size)
