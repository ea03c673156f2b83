"""From a picture to its mask."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._finding.calibrate import find_tubers
from ._finding.shapes import keep_tubers
from ._finding.thumbnail import enlarge, shrink, trace
from ._morphology import clean
from ._paper.colour import Bytes, to_rgb8
from ._paper.model import Model
from ._paper.table import classify_all, classify_boxes

GREY_LEVELS = 2  # channels that differ by no more, anywhere, are a grey picture's
SQUARE_CELL = 12  # pixels; with smaller cells a 5 × 5 square would weld touching tubers
SPECK_CELLS = 4  # holes and islands up to this size come from tracing, not from the thumbnail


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
        True on potato. An empty belt gives all False.

    Raises
    ------
    ValueError
        The picture is grey or, without a model, its tubers cannot be told from the background.

    Examples
    --------
    >>> from potato import make_scene, score
    >>> rgb, truth = make_scene("green")
    >>> score(segment(rgb), truth).iou > 0.95
    True
    """
    picture = to_rgb8(rgb)
    if model is not None:
        _check_model(model)
    thumbnail = shrink(picture)
    if _is_grey(thumbnail):  # so is an empty white or black belt
        if find_tubers(thumbnail).any():
            raise ValueError("the picture is grey: its red, green and blue are the same")
        return np.zeros(picture.shape[:2], bool)
    if model is None:
        small = find_tubers(thumbnail)
        mask, cells, boxes = enlarge(small, picture.shape)
        trace(picture, thumbnail, small, cells, boxes, mask)
    elif model.shapes:
        small = keep_tubers(classify_all(thumbnail, model), thumbnail).mask
        mask, _, boxes = enlarge(small, picture.shape)
        classify_boxes(picture, model, boxes, mask)
    else:
        return clean(classify_all(picture, model))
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
