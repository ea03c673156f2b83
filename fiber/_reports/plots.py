"""Verdicts and maps drawn on matplotlib axes."""

import os
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from houghkit import angles
from houghkit._support.files import written_whole

from .._inspection.map import AngleMap
from .._inspection.row import Row
from .drawing import COLORS, OPACITIES, outlines, profile, thumbnail

FIGURE_PIXELS = 1600
MIN_COLOR_RANGE = 3.0  # degrees; a straight ply should look calm
_STYLES = {"area": (":", 2), "measured": ("-", 5), "planned": ("--", 2)}


def plot_ply(image: ArrayLike, rows: Row | Iterable[Row], ax: Axes | None = None) -> Axes:
    """Show a picture with its measured and planned directions, and the proof of its verdict.

    What was measured as this ply is outlined; what is off target or unverified is shaded.
    `rows` are that picture's, from `inspect` or `inspect_image`. Returns the axes, by default
    pyplot's current ones.
    """
    ax, rows = _axes(ax), _listed(rows)
    _show(image, ax)
    for name, borders in (rows[0]._evidence.areas if rows else {}).items():
        path = Path.make_compound_path(*(Path([*b, b[0]], closed=True) for b in borders))
        shade = to_rgba(COLORS[name], OPACITIES[name])
        ax.add_patch(
            PathPatch(path, facecolor=shade, edgecolor=COLORS[name], linewidth=2, label=name)
        )
    for row in rows:
        for name, points in outlines(row).items():
            style, width = _STYLES[name]
            ax.plot(*points.T, style, color=COLORS[name], linewidth=width, label=name)
    verdicts = (
        r.status if r.angle is None else f"{round(r.angle, 1) % 180:.1f}° {r.status}" for r in rows
    )
    ax.set_title(", ".join(verdicts))
    return ax


def plot_profile(rows: Row | Iterable[Row], ax: Axes | None = None) -> Axes:
    """Plot how strongly a picture shows each direction, with its targets and their tolerance.

    `rows` are that picture's. Returns the axes, by default pyplot's current ones.
    """
    ax = _axes(ax)
    for row in _listed(rows):
        if (scores := profile(row)) is not None:
            ax.plot(scores, color="0.2")
        if row.target is not None and row.tolerance is not None:
            for target in row.target + np.array([-180, 0, 180]):
                span = target - row.tolerance, target + row.tolerance
                ax.axvspan(*span, color=COLORS["planned"], alpha=0.5, linewidth=0)
        if row.angle is not None:
            ax.axvline(row.angle, color=COLORS["measured"])
    ax.set(xlim=(0, 180), xticks=range(0, 181, 45), yticks=[], xlabel="fibre angle (°)")
    return ax


def plot_map(local: AngleMap, image: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Draw each window's direction, coloured by its deviation from the ply's mean, over `image`.

    Returns the axes, by default pyplot's current ones.
    """
    ax, waviness = _axes(ax), local.waviness
    on_ply = np.isfinite(local.angle)
    strokes = LineCollection(
        list(local.strokes[on_ply]),
        array=angles.difference(local.angle[on_ply], waviness.mean),
        cmap="coolwarm",
        norm=CenteredNorm(halfrange=np.fmax(abs(waviness.largest), MIN_COLOR_RANGE)),
        linewidths=min(2.5, 100 / max(local.angle.shape)),
    )
    ax.add_collection(strokes)
    if image is None:
        ax.set(aspect="equal", facecolor="0.3")
        ax.autoscale_view()
        ax.yaxis.set_inverted(True)
    else:
        _show(image, ax)
    ax.figure.colorbar(strokes, ax=ax, label="deviation from the mean (°)")
    if np.isnan(waviness.spread):
        ax.set_title("too few fibres found" if on_ply.any() else "no fibres found")
        return ax
    worst = local.strokes[(local.x == waviness.x) & (local.y == waviness.y)][0].mean(axis=0)
    ax.plot(*worst, "o", color=COLORS["planned"], markersize=16, fillstyle="none")
    title = f"mean {round(waviness.mean, 1) % 180:.1f}°, spread {waviness.spread:.1f}°"
    title += f", largest {waviness.largest:+.1f}°"
    if np.isfinite(waviness.wavelength):
        title += f", wavelength {waviness.wavelength:.0f} {waviness.unit}"
    ax.set_title(title, fontsize="medium")
    return ax


def save_map(local: AngleMap, image: ArrayLike, path: str | os.PathLike[str]) -> None:
    """Write `plot_map` to a file, without pyplot or a display."""
    figure = Figure(figsize=(8, 6.5), dpi=150, layout="compressed")
    plot_map(local, image, figure.add_subplot())
    with written_whole(path) as draft:
        figure.savefig(draft, format=draft.suffix[1:] or "png")


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def _listed(rows: Row | Iterable[Row]) -> list[Row]:
    return [rows] if isinstance(rows, Row) else list(rows)


def _show(image: ArrayLike, ax: Axes) -> None:
    small = thumbnail(image, FIGURE_PIXELS)
    height, width = np.shape(image)[:2]
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    ax.imshow(small, cmap="gray", vmin=0, vmax=255, extent=extent)
    ax.set(xlim=extent[:2], ylim=extent[2:])
