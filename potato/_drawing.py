"""The numbered overlay, the histogram of a lot and the convergence plot."""

import textwrap
from pathlib import Path

import cv2
import numpy as np

from houghkit._support.files import written_whole
from houghkit._support.roi import Roi

from ._grade import Graded
from ._paper.colour import Bytes
from ._paper.model import Model
from ._tubers.measure import Tuber

OVERLAY_SIDE = 2000  # enough to check an outline by eye
SURE, DOUBTFUL = (255, 0, 255), (0, 255, 255)  # the colours of no belt and no skin
GIVEN = (0, 255, 0)  # the marker and the region
FONT = cv2.FONT_HERSHEY_SIMPLEX
LETTERS_A_LINE, LETTER_WIDTH = 70, 17  # of a message; pixels at a font size of 1
SMALLEST_FONT = 0.4
BINS = 30


def overlay(rgb: Bytes, graded: Graded, roi: Roi | None = None) -> Bytes:
    """Return the picture, reduced if it is large, with each object outlined and numbered."""
    scale = min(OVERLAY_SIDE / max(rgb.shape), 1)
    height, width = (max(round(side * scale), 1) for side in rgb.shape[:2])
    canvas = cv2.resize(rgb, (width, height))
    stroke = 1 + max(height, width) // 800
    for x, y, radius in (np.rint(np.multiply(each, scale)).astype(int) for each in graded.markers):
        cv2.circle(canvas, (x, y), radius, GIVEN, stroke, cv2.LINE_AA)
    if roi:
        cv2.rectangle(canvas, [round(value * scale) for value in roi], GIVEN, stroke)
    sure = sum(tuber.status == "ok" for tuber in graded.tubers)
    for place, outlines in enumerate(graded.outlines):
        lines = [(line * scale).round().astype("int32") for line in outlines]
        cv2.polylines(canvas, lines, True, SURE if place < sure else DOUBTFUL, stroke, cv2.LINE_AA)
    for tuber in graded.tubers:
        side = tuber.area**0.5 / (graded.mm_per_pixel or 1)
        size = min(max(side * scale / 90, SMALLEST_FONT), 2)
        text = f"{tuber.number}{'' if tuber.status == 'ok' else '?'}"
        (wide, tall), _ = cv2.getTextSize(text, FONT, size, stroke)
        corner = round(tuber.x * scale - wide / 2), round(tuber.y * scale - tall / 2)
        _write(canvas, text, corner, size, stroke)
    top = 2
    size = max(width / LETTERS_A_LINE / LETTER_WIDTH, SMALLEST_FONT)
    for text in textwrap.wrap(graded.message or "", max(int(width / size / LETTER_WIDTH), 1)):
        top = _write(canvas, text, (2, top), size, stroke)
    return canvas


def _write(canvas: Bytes, text: str, corner: tuple[int, int], size: float, stroke: int) -> int:
    """Write white on black from a top left corner, and return where the next line starts."""
    (wide, tall), below = cv2.getTextSize(text, FONT, size, stroke)
    x, y = corner
    cv2.rectangle(canvas, (x - 2, y - 2), (x + wide + 2, y + tall + 2), (0, 0, 0), cv2.FILLED)
    cv2.putText(canvas, text, (x, y + tall), FONT, size, (255, 255, 255), stroke, cv2.LINE_AA)
    return y + tall + below + 2


def save_histogram(tubers: list[Tuber], grades: tuple[float, ...], path: Path) -> None:
    """Plot the widths of a lot's tubers, grade by grade."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    sure = sorted((t for t in tubers if t.status == "ok"), key=lambda tuber: tuber.width)
    if sure:
        groups: dict[str | None, list[float]] = {}
        for tuber in sure:
            groups.setdefault(tuber.grade, []).append(tuber.width)
        ticks = MaxNLocator(BINS, steps=[1, 2, 5, 10])
        bins = list(ticks.tick_values(0.9 * sure[0].width, 1.1 * sure[-1].width))
        labels = [f"{name or 'all'}: {len(widths)}" for name, widths in groups.items()]
        axes.hist(list(groups.values()), bins, stacked=True, label=labels, edgecolor="white")
        axes.legend()
    for limit in grades:
        axes.axvline(limit, color="black", linestyle="--", linewidth=1)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(
        xlabel=f"width, {tubers[0].unit}" if tubers else "width",
        ylabel="tubers",
        title=f"{len(sure)} tubers; {len(tubers) - len(sure)} doubtful objects are not shown",
    )
    with written_whole(path) as draft:
        figure.savefig(draft)


def save_convergence(model: Model, path: Path) -> None:
    """Plot the training error against the iteration."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(range(1, len(model.history) + 1), [max(error, 1e-9) for error in model.history])
    axes.set(xlabel="iteration", ylabel="mean squared error", title=", ".join(model.components))
    with written_whole(path) as draft:
        figure.savefig(draft)
