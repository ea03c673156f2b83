"""The board as a sheet to print."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from houghkit._support.files import written_whole
from houghkit._support.inputs import StrPath

from .._camera.board import COLUMNS, DEFAULT_SQUARE, ROWS, charuco, check_square

SHEET = (9.9, 7.0)  # squares: A4 where they are 30 mm
SUFFIXES = (".pdf", ".svg", ".png")
_DOTS = 56  # to a square: the fewest in which a marker's bits and its margin are whole
_PNG_SQUARE = 336  # pixels
_INCH = 25.4


def write_board(path: StrPath, *, square: float = DEFAULT_SQUARE) -> None:
    """Write the board, with its arrow for 0° and a ruler, as .pdf, .svg or .png.

    `square` is the side of its squares in millimetres: 30 fills A4, and 42 fills A3.
    """
    square, suffix = check_square(square), check_suffix(path)
    figure = Figure(
        figsize=(SHEET[0] * square / _INCH, SHEET[1] * square / _INCH), facecolor="white"
    )
    ax = figure.add_axes((0, 0, 1, 1))
    x, y = (SHEET[0] - COLUMNS) / 2, (SHEET[1] - ROWS) / 2
    ax.set(xlim=(-x, COLUMNS + x), ylim=(-y, ROWS + y))
    ax.set_axis_off()
    ax.add_patch(PathPatch(_black(), facecolor="black", linewidth=0))
    _annotate(ax, square)
    with written_whole(path) as draft:
        figure.savefig(draft, format=suffix[1:], dpi=_PNG_SQUARE * _INCH / square)


def check_suffix(path: StrPath) -> str:
    """The suffix of a file for the board."""
    suffix = str(path)[-4:].lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"cannot write {path}: the board is a .pdf, .svg or .png")
    return suffix


def _black() -> Path:
    """OpenCV's picture of the board as one path of rectangles, which prints sharp at any size."""
    black = charuco().generateImage((COLUMNS * _DOTS, ROWS * _DOTS))[::-1] == 0
    edges = [0, *(np.flatnonzero(np.diff(black, axis=0).any(axis=1)) + 1), len(black)]
    boxes = [
        [(left, low), (right, low), (right, high), (left, high), (left, low)]
        for low, high in pairwise(edges)
        for left, right in np.flatnonzero(np.diff(np.pad(black[low], 1))).reshape(-1, 2)
    ]
    return Path.make_compound_path(*(Path(np.divide(box, _DOTS), closed=True) for box in boxes))


def _annotate(ax: Axes, square: float) -> None:
    """Draw the arrows and the ruler, clear of the board and of the margin that printers leave."""
    point = square / _INCH * 72  # typographic points to a square

    def label(x: float, y: float, text: str, align: str = "left") -> None:
        ax.text(x, y, text, fontsize=0.1 * point, ha=align, va="center", color="black")

    def arrow(x: float, y: float, dx: float, dy: float) -> None:
        ax.arrow(x, y, dx, dy, width=0.02, head_width=0.11, color="black", linewidth=0)

    arrow(0, -0.2, 2.5, 0)
    label(2.75, -0.2, "0°")
    arrow(-0.19, 0, 0, 2.5)
    label(-0.17, 2.8, "90°", "center")
    label(
        COLUMNS,
        -0.2,
        f"Squares of {square:g} mm. Print at 100 %, and glue it to something flat.",
        "right",
    )

    step = 10 if square >= 15 else 1  # millimetres between the ticks
    ticks = np.arange(0, COLUMNS * square * 0.95, step)
    ticks = ticks[: (len(ticks) - 1) // 5 * 5 + 1]
    heights = np.where(np.arange(len(ticks)) % 5, 0.06, 0.12)
    base = ROWS + 0.1
    ax.vlines(ticks / square, base, base + heights, "black", linewidth=0.006 * point)
    ax.hlines(base, 0, ticks[-1] / square, "black", linewidth=0.006 * point)
    for tick in ticks[:: 5 * (1 + len(ticks) // 60)]:
        label(tick / square, base + 0.19, f"{tick:g} mm" if tick else "0", "center")
