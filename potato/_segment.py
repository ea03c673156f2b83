"""From a picture to its mask."""

import warnings
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._finding.guess import Guess
from ._finding.outlines import trace
from ._finding.rims import classify_rims
from ._finding.thumbnail import shrink
from ._morphology import clean
from ._paper.colour import Bytes, to_rgb8
from ._paper.model import Model
from ._paper.rig import is_foreign
from ._paper.table import classify_all

GREY_LEVELS = 2  # channels that differ by no more, anywhere, are a grey picture's
HEAP = 0.1  # of the tubers' area belongs to such as lie partly under others
# Where little or nothing is sure, the picture is refused if its colour is a skin's,
SKIN_RED, SKIN_WARMTH = 140, 1.5  # with so much red, and red over blue,
ROUGH = 14  # or neighbouring cells typically differ by so many grey levels
GREY = "the picture is grey: its red, green and blue are the same"
FOREIGN = "the picture is not from the model's rig: its background has other colours"

Mask = NDArray[np.bool_]


class Found(NamedTuple):
    """A picture's tubers, with what is needed to say how far they can be trusted."""

    mask: Mask
    guess: Guess | None  #: none where the paper's steps alone made the mask
    refusal: str | None  #: why none of it can be trusted
    foreign: bool  #: the model was trained on another rig


def segment(rgb: ArrayLike, model: Model | None = None) -> NDArray[np.bool_]:
    """Find the potatoes in a picture.

    Parameters
    ----------
    rgb : (H, W, 3 or 4) array
    model : Model, optional
        From `train` or `load`, for this rig. Without one, a fitted network finds the tubers, and
        their colours are learned from the picture itself.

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
    if found.refusal:
        raise ValueError(found.refusal)
    if found.foreign:
        warnings.warn(FOREIGN, stacklevel=2)
    return found.mask


def find(picture: Bytes, model: Model | None) -> Found:
    """Guess on the thumbnail and trace at full size, even where the guess is refused."""
    if model is not None:
        _check_model(model)
    thumbnail = shrink(picture)
    is_grey = _is_grey(thumbnail[::8, ::8]) and _is_grey(thumbnail)  # mostly a few cells tell
    if model is None or is_grey:  # so is an empty white or black belt
        guess = Guess(thumbnail, None, picture)
        mask = trace(picture, guess.tubers, guess.table)
        found, small = Found(mask, guess, _refusal(guess, mask, is_grey), False), guess.tubers
    elif model.shapes:
        guess = Guess(thumbnail, classify_all(thumbnail, model), picture)
        mask = classify_rims(picture, guess.tubers, model)
        found, small = Found(mask, guess, None, False), guess.tubers
    else:
        mask = clean(classify_all(picture, model))
        found, small = Found(mask, None, None, False), shrink(mask.view(np.uint8))
    return found._replace(foreign=bool(model and is_foreign(thumbnail, small, model.background)))


def _refusal(guess: Guess, mask: Mask, is_grey: bool) -> str | None:
    thumbnail, cause = guess.thumbnail, None
    if (is_found := mask.any()) and is_grey:
        return GREY
    if is_found and guess.covered() > HEAP:
        cause = "the tubers lie in a heap"
    elif guess.is_faint or not is_found:
        red, _, blue, _ = cv2.mean(thumbnail)
        if red > max(SKIN_RED, SKIN_WARMTH * blue):
            cause = "the background has the colour of potatoes, or they fill the frame"
        elif cv2.mean(cv2.absdiff(thumbnail, cv2.blur(thumbnail, (3, 3))))[1] > ROUGH:
            cause = "it shows no plain background"
    return cause and (
        f"cannot separate the picture: {cause}. Spread the tubers on a plain belt of another "
        "colour than theirs, or train a model on this rig"
    )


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
