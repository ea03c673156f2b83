"""The numbered overlay and the convergence plot."""

from pathlib import Path

import cv2

from houghkit._support.files import written_whole

from ._paper.colour import Bytes
from ._paper.model import Model
from ._tubers.measure import Region, outline_of

OVERLAY_SIDE = 2000  # enough to check an outline by eye
OUTLINE = (255, 0, 255)  # the colour of no belt and no skin


def overlay(rgb: Bytes, found: list[Region]) -> Bytes:
    """Return the picture, reduced if it is large, with each tuber outlined and numbered."""
    scale = min(OVERLAY_SIDE / max(rgb.shape), 1)
    height, width = (max(round(side * scale), 1) for side in rgb.shape[:2])
    canvas = cv2.resize(rgb, (width, height))
    stroke = 1 + max(height, width) // 800
    font = cv2.FONT_HERSHEY_SIMPLEX
    for number, region in enumerate(found, 1):
        lines = [(line * scale).round().astype("int32") for line in outline_of(region)]
        cv2.polylines(canvas, lines, True, OUTLINE, stroke, cv2.LINE_AA)
        size = min(max(region.area**0.5 * scale / 90, 0.4), 2)
        (wide, tall), _ = cv2.getTextSize(str(number), font, size, stroke)
        x, y = round(region.x * scale - wide / 2), round(region.y * scale + tall / 2)
        cv2.rectangle(canvas, (x - 2, y + 2), (x + wide + 2, y - tall - 2), (0, 0, 0), cv2.FILLED)
        cv2.putText(canvas, str(number), (x, y), font, size, (255, 255, 255), stroke, cv2.LINE_AA)
    return canvas


def save_convergence(model: Model, path: Path) -> None:
    """Plot the training error against the iteration."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(range(1, len(model.history) + 1), [max(error, 1e-9) for error in model.history])
    axes.set(xlabel="iteration", ylabel="mean squared error", title=", ".join(model.components))
    with written_whole(path) as draft:
        figure.savefig(draft)
