"""The figure of a training run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from houghkit._support.files import written_whole

_PANELS = {
    "loss": {"train_loss": "training", "loss": "validation"},
    "median error (°)": {"median_error": "validation"},
    "IoU": {"iou": "validation"},
}


def plot_curves(history: Sequence[Mapping[str, float]], path: Path) -> None:
    """Draw a panel for the losses, and one for each score in the history."""
    from matplotlib.figure import Figure

    panels = {title: lines for title, lines in _PANELS.items() if lines.keys() <= history[0].keys()}
    figure = Figure(figsize=(4 * len(panels), 3.2), layout="constrained")
    steps = [row["step"] for row in history]
    for index, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index, title=title, xlabel="step")
        for name, label in lines.items():
            axes.plot(steps, [row[name] for row in history], marker=".", label=label)
        axes.legend()
    with written_whole(path) as draft:
        figure.savefig(draft)
