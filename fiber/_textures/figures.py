"""The polar plot of a distribution, and the cuts through a scan."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.collections import PolyCollection
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray

from baselines import AngleHistogram, Peak
from houghkit._support.files import written_whole

from .._reports.drawing import thumbnail
from .scan import AXES, ScanSummary

_AXIS_COLORS = {"x": "#d62728", "y": "#2ca02c", "z": "#1f77b4"}


def check_format(path: Path) -> None:
    """Refuse, before hours of work, a suffix that matplotlib does not write."""
    if path.suffix and path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"cannot write {path}: use a suffix such as .png, .pdf or .svg")


def save_polar_plot(histogram: AngleHistogram, peaks: list[Peak], path: Path) -> None:
    """Draw the histogram as a rose in the overlay's hues, with a line for each family."""
    figure = Figure(figsize=(4.4, 4.6), dpi=120)
    ax: Any = figure.add_axes((0.1, 0.07, 0.8, 0.78), projection="polar")
    bins = len(histogram.angles)
    edges = np.pi * (np.arange(2 * bins + 1) - 0.5) / bins
    hues = hsv_to_rgb(np.stack([histogram.angles / 180, np.ones(bins), np.full(bins, 0.9)], 1))
    radii = np.tile(histogram.weights / histogram.weights.max(), 2)
    corners = [
        [(start, 0), (start, radius), (stop, radius)]
        for start, stop, radius in zip(edges, edges[1:], radii, strict=False)
    ]
    ax.add_collection(PolyCollection(corners, color=np.tile(hues, (2, 1)), linewidth=0.3))
    for peak in peaks:
        ax.plot(np.radians([peak.angle, 0, peak.angle + 180]), [1.05, 0, 1.05], "k--", linewidth=1)
    ax.set(ylim=(0, 1.05), yticks=[])
    families = ", ".join(f"{p.angle:.0f}° ± {p.spread:.0f}° ({p.share:.0%})" for p in peaks)
    summary = f"mean {histogram.mean:.1f}°, spread {histogram.spread:.1f}°"
    figure.suptitle(f"{summary}, order {histogram.order:.2f}\n{families}", fontsize=10, wrap=True)
    _save(figure, path)


def save_cuts(summary: ScanSummary, path: Path) -> None:
    """Draw the middle cut across each axis, and the tensor's diagonal from layer to layer."""
    assert summary.cuts is not None
    figure = Figure(figsize=(10, 9), dpi=130, layout="constrained")
    *views, profile = figure.subplots(2, 2).flat
    for across, (ax, cut) in enumerate(zip(views, summary.cuts, strict=True)):
        down, right = np.delete(AXES, across)
        height, width = np.delete(summary.spacing, across) * cut.shape[:2]
        ax.imshow(_coloured(cut), extent=(0, width, height, 0))
        ax.set(xlabel=right, ylabel=down, title=f"the middle cut across {AXES[across]}")
    for name, color in _AXIS_COLORS.items():
        values = summary.layers[:, AXES.index(name), AXES.index(name)]
        profile.plot(
            summary.positions, values, ".-", color=color, markersize=2, label=f"along {name}"
        )
    profile.set(xlabel=summary.along, ylabel="the tensor's diagonal", ylim=(0, 1))
    profile.legend()
    _save(figure, path)


def _coloured(cut: NDArray[np.float32]) -> NDArray[Any]:
    """Red is along x, green along y and blue along z; saturation is coherence."""
    colour = np.nan_to_num(np.abs(cut[..., 2::-1]))
    colour /= np.maximum(colour.max(axis=2, keepdims=True), 1e-6)
    brightness = thumbnail(cut[..., 4], max(cut.shape))[..., None] / 255
    return np.asarray(brightness * (1 - cut[..., 3:4] * (1 - colour)))


def _save(figure: Figure, path: Path) -> None:
    with written_whole(path) as draft:
        figure.savefig(draft, format=draft.suffix[1:] or "png")
