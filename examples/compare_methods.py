"""Which method measures fibres best, and what spoils each one?

Scores every method on the four kinds of generated scene, prints Markdown tables and draws
compare_methods.png. The fibre paper's scores (F1, MAE, RMSE) come from scenes at whole degrees;
all others from as many further scenes at angles between the degrees.
"""

import argparse
import importlib.util
import math
import tempfile
from dataclasses import replace

import matplotlib.pyplot as plt

import baselines
import fiber
from fiber import networks, scenes

# For each score: its heading and its format.
COLUMNS = {
    "f1": ("macro-F1", ".3f"),
    "mae": ("MAE", ".3f"),
    "rmse": ("RMSE", ".3f"),
    "fine_mae": ("MAE between", ".3f"),
    "median": ("median error", ".3f"),
    "above_2": ("above 2°", ".1%"),
    "refused": ("refused", ".1%"),
    "invented": ("given an angle", ".1%"),
    "coverage": ("within 2σ", ".1%"),
    "uncertainty": ("median σ", ".3f"),
    "iou": ("IoU", ".3f"),
    "accuracy": ("pixel accuracy", ".3f"),
    "ms": ("ms", ".1f"),
}


def score(kind, methods, *, masks, **settings):
    """Generate one set and return each method's scores on it."""
    with tempfile.TemporaryDirectory() as folder:
        scenes.write_dataset(folder, kind, **settings)
        samples = scenes.read_dataset(folder)
        return fiber.evaluate(
            samples if masks else [replace(s, mask=None) for s in samples], methods
        )


def print_table(title, scores):
    """Print the columns in which some method has a score."""
    shown = [name for name in COLUMNS if any(not math.isnan(getattr(s, name)) for s in scores)]
    print(f"\n### {title}\n")
    print("| method |", " | ".join(COLUMNS[name][0] for name in shown), "|")
    print("|---|" + "--:|" * len(shown))
    for row in scores:
        values = [(getattr(row, name), COLUMNS[name][1]) for name in shown]
        cells = ["" if math.isnan(value) else format(value, spec) for value, spec in values]
        print(f"| `{row.method}` |", " | ".join(cells), "|", flush=True)


def draw(results, size):
    """Show a scene of each kind above the methods' errors on that kind."""
    figure, axes = plt.subplots(
        2, len(results), figsize=(11, 5.8), sharex="row", sharey="row", squeeze=False
    )
    for (kind, scores), (top, bottom) in zip(results.items(), axes.T, strict=True):
        top.imshow(fiber.make_scene(kind, 30, size=size, seed=4, color=True)[0])
        top.set_title(kind)
        top.set_axis_off()
        measured = [row for row in scores if not math.isnan(row.refused)]
        labels = [row.method for row in measured]
        bottom.plot([row.fine_mae for row in measured], labels, "o", label="mean")
        bottom.plot([row.median for row in measured], labels, "|", ms=10, label="median")
        bottom.set(xscale="log", xlabel="error (degrees)")
        bottom.grid(alpha=0.3)
    axes[1, 0].legend()
    figure.suptitle("Angle errors on generated scenes, refusals aside")
    figure.subplots_adjust(left=0.13, right=0.99, wspace=0.08, hspace=0.08)
    figure.savefig("compare_methods.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", help="default: all that are installed")
    parser.add_argument("--kinds", nargs="+", default=scenes.KINDS, choices=scenes.ALL_KINDS)
    parser.add_argument("--count", type=int, default=360, help="scenes in each set")
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="three scenes a set, no networks")
    args = parser.parse_args()

    with_networks = not args.quick and importlib.util.find_spec("torch") is not None
    methods = args.methods or [*baselines.METHODS, *(networks.NAMES if with_networks else ())]
    common = {"count": 3 if args.quick else args.count, "size": args.size}
    print(f"Generated scenes of {args.size} × {args.size}, {common['count']} in each set.")

    results = {}
    for kind in args.kinds:
        whole = score(kind, methods, masks=False, whole_degrees=True, seed=2 * args.seed, **common)
        fine = score(kind, methods, masks=True, seed=2 * args.seed + 1, **common)
        results[kind] = [
            replace(row, f1=classes.f1, mae=classes.mae, rmse=classes.rmse)
            for row, classes in zip(fine, whole, strict=True)
        ]
        print_table(kind, results[kind])
    empty = score("directionless", methods, masks=False, seed=2 * args.seed, **common)
    print_table("no fibres", [row for row in empty if not math.isnan(row.invented)])
    draw(results, args.size)


if __name__ == "__main__":
    main()
