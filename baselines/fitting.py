"""The parts of the default method that the command which fits its weights needs.

They are no part of the manual, and may change with the weights.
"""

from houghkit._support.layers import ONE

from ._robust.cells import CELL, LABEL_SIGMA
from ._robust.cues import CUES, SINES, find_cues
from ._robust.direction_map import map_of_grey
from ._robust.local_hough import hough_features
from ._robust.network import (
    BINS,
    CLOTH,
    INPUT_SCALE,
    LINE,
    ORIENTED,
    OUTPUTS,
    PRINT,
    SHAKEN,
    WEIGHTS,
    Network,
)
from ._robust.pyramid import Pyramid
from ._robust.sorter import CLASSES

__all__ = [
    "BINS",
    "CELL",
    "CLASSES",
    "CLOTH",
    "CUES",
    "INPUT_SCALE",
    "LABEL_SIGMA",
    "LINE",
    "ONE",
    "ORIENTED",
    "OUTPUTS",
    "PRINT",
    "SHAKEN",
    "SINES",
    "WEIGHTS",
    "Network",
    "Pyramid",
    "find_cues",
    "hough_features",
    "map_of_grey",
]  # fmt: skip
