"""A photograph's file as the segmenter needs it: opaque RGB on square pixels."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import Picture, read_picture
from houghkit._support.roi import Roi, place_roi

from ._paper.colour import Bytes, to_rgb8
from ._tubers.measure import Tuber

BLUE_BELT = (40, 80, 150)
WARM = 10  # levels of red over blue: skins have more, and white, black or blue belts less
RIM = np.ones((5, 5), np.uint8)

Mask = NDArray[np.bool_]


class Photograph(NamedTuple):
    """`rgb` and `opaque` are on square pixels; `source` is as the file has it."""

    rgb: Bytes
    opaque: Mask | None
    source: Picture

    def place(self, roi: Roi | None) -> Roi | None:
        """Bring a region from the file's pixels to those of `rgb`."""
        if roi is None:
            return None
        x, y, width, height = place_roi(roi, self.source.pixels.shape)
        fx, fy = self.source.stretch
        left, top = round(x * fx), round(y * fy)
        return left, top, round((x + width) * fx) - left, round((y + height) * fy) - top

    def to_file(self, mask: Mask) -> Mask:
        """Bring a mask from the pixels of `rgb` to the file's."""
        if self.source.aspect == 1:
            return mask
        return cv2.resize(mask * np.uint8(255), self.source.pixels.shape[1::-1]) > 127

    def locate(self, tuber: Tuber) -> Tuber:
        """Bring a tuber's place from the pixels of `rgb` to the file's."""
        fx, fy = self.source.stretch
        return tuber._replace(x=(tuber.x + 0.5) / fx - 0.5, y=(tuber.y + 0.5) / fy - 0.5)


def read_photograph(path: Path) -> Photograph:
    """Read a colour picture. Where it is transparent, it gets a plain belt."""
    source = read_picture(path)
    try:
        rgb = source.to_square(to_rgb8(source.pixels))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if source.opaque is None:
        return Photograph(rgb, None, source)
    opaque = source.to_square(source.opaque)
    return Photograph(np.where(opaque[..., None], rgb, _belt(rgb, opaque)), opaque, source)


def _belt(rgb: Bytes, opaque: Mask) -> Bytes:
    """The belt goes on as it is at the rim. If the rim is skin, the tubers were cut out."""
    rim = rgb[opaque & ~cv2.erode(opaque.view(np.uint8), RIM).view(bool)]
    colour = np.median(rim, axis=0) if len(rim) else BLUE_BELT
    return np.array(BLUE_BELT if colour[0] - colour[2] > WARM else colour, np.uint8)
