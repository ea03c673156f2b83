"""From a picture to its mask."""

import warnings
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._finding.calibrate import find_tubers
from ._finding.thumbnail import enlarge, outline_boxes, shrink, trace
from ._guess import Guess
from ._morphology import clean
from ._paper.colour import Bytes, to_rgb8
from ._paper.crowd import select_tubers
from ._paper.model import Model
from ._paper.rig import is_foreign
from ._paper.table import classify_all, classify_boxes

GREY_LEVELS = 2  # channels that differ by no more, anywhere, are a grey picture's
SQUARE_CELL = 12  # pixels; with smaller cells a 5 × 5 square would weld touching tubers
SPECK_CELLS = 4  # holes and islands up to this size come from tracing, not from the thumbnail
GREY = "the picture is grey: its red, green and blue are the same"
FOREIGN = "the picture is not from the model's rig: its background has other colours"

Mask = NDArray[np.bool_]


class Found(NamedTuple):
    """A picture's tubers, with what is needed to say how far they can be trusted."""

    mask: Mask
    guess: Guess
    foreign: bool  #: the model was trained on another rig
    rgb: Bytes
    thumbnail: Bytes

    def doubts(self) -> tuple[Mask, Bytes]:
        """Return those of the guess, with the objects that are left out traced at full size."""
        small, unsure = self.guess.doubts()
        if not small.any():
            return np.zeros(self.mask.shape, bool), unsure
        return _traced(self.rgb, self.thumbnail, small, None) & ~self.mask, unsure


def segment(rgb: ArrayLike, model: Model | None = None) -> NDArray[np.bool_]:
    """Find the potatoes in a picture.

    Parameters
    ----------
    rgb : (H, W, 3 or 4) array
    model : Model, optional
        From `train` or `load`, for this rig. Without one, the belt's colour and the tubers' are
        learned from the picture itself.

    Returns
    -------
    (H, W) bool array
        True on potato. An empty belt gives all False. `grade` also tells what was left out.

    Raises
    ------
    ValueError
        The picture is grey or, without a model, its tubers cannot be told from the background.

    Warns
    -----
    UserWarning
        The picture is not from the model's rig.

    Examples
    --------
    >>> from potato import make_scene, score
    >>> rgb, truth = make_scene("green")
    >>> score(segment(rgb), truth).iou > 0.95
    True
    """
    found = find(to_rgb8(rgb), model)
    if found.guess.refusal:
        raise ValueError(found.guess.refusal)
    if found.foreign:
        warnings.warn(FOREIGN, stacklevel=2)
    return found.mask


def find(picture: Bytes, model: Model | None) -> Found:
    """Guess on the thumbnail and trace at full size, even where the guess is refused."""
    if model is not None:
        _check_model(model)
    thumbnail = shrink(picture)
    if _is_grey(thumbnail):  # so is an empty white or black belt
        guess = find_tubers(thumbnail)
        if guess.tubers.any():
            guess = guess._replace(refusal=guess.refusal or GREY)
        mask = _traced(picture, thumbnail, guess.tubers, None)
    elif model is None:
        guess = find_tubers(thumbnail)
        mask = _traced(picture, thumbnail, guess.tubers, None)
    elif model.shapes:
        objects = classify_all(thumbnail, model)
        guess = Guess(select_tubers(objects, thumbnail), objects)
        mask = _traced(picture, thumbnail, guess.tubers, model)
    else:
        mask = clean(classify_all(picture, model))
        small = shrink(mask.view(np.uint8))
        guess = Guess(small, small)
    foreign = model is not None and is_foreign(thumbnail, guess.tubers, model.background)
    return Found(mask, guess, foreign, picture, thumbnail)


def _traced(picture: Bytes, thumbnail: Bytes, small: Bytes, model: Model | None) -> Mask:
    mask = enlarge(small, picture.shape)
    if model is None:
        trace(picture, thumbnail, small, mask)
    else:
        classify_boxes(picture, model, outline_boxes(small, mask.shape), mask)
    cell = mask.size / small.size
    return clean(mask, speck=int(SPECK_CELLS * cell), square=cell >= SQUARE_CELL)


def classify(rgb: ArrayLike, model: Model) -> NDArray[np.bool_]:
    """Return the perceptron's answer for each pixel, before any cleaning (Fig. 3b)."""
    _check_model(model)
    return classify_all(to_rgb8(rgb), model).view(bool)


def _check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise ValueError(f"model must come from potato.train or potato.load, got {model!r}")


def _is_grey(thumbnail: Bytes) -> bool:
    red, green, blue = cv2.split(thumbnail)
    return max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue)) <= GREY_LEVELS
