"""How well does each estimator do on real photographs?

The folder holds up to four things, and each gives a table:

- angles.csv (file, angle_deg): photographs of known angle, scored by their first folder;
- rotations.csv (file, texture, rotation_deg): photographs of one texture at known turns;
- tile/: straight ground surfaces, which are turned, cropped and crossed with lines;
- steel/: backgrounds over which those are pasted.

Without a folder, generated stand-ins for tile/ and steel/ are used.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import baselines
import houghkit
from fiber import scenes
from houghkit.angles import difference

ONE_FAMILY = "ncf", "tile", "orientationj", "pages"  # benchmarks/materials.py has the others


def rows_of(table):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def known_angles(folder, methods):
    truths = defaultdict(list)
    for row in rows_of(folder / "angles.csv"):
        if row["file"].split("/")[0] in ONE_FAMILY:
            truths[row["file"]].append(float(row["angle_deg"]))
    groups = defaultdict(list)
    for file, angles in truths.items():
        groups[file.split("/")[0]].append((houghkit.read_image(folder / file), angles))
    print(
        "\n| Within 3° |",
        " | ".join(f"{name} ({len(group)})" for name, group in groups.items()),
        "|",
    )
    print("|---|" + "--:|" * len(groups))
    for method in methods:
        counts = [
            sum(
                abs(difference(baselines.estimate(p, method).angle, a)).min() <= 3 for p, a in group
            )
            for group in groups.values()
        ]
        print(f"| `{method}` |", " | ".join(map(str, counts)), "|")


def known_turns(folder, methods):
    textures = defaultdict(list)
    for row in rows_of(folder / "rotations.csv"):
        picture = houghkit.read_image(folder / row["file"])
        textures[row["texture"]].append((picture, float(row["rotation_deg"])))
    print("\n| Worst error of a turn (pictures refused) |", " | ".join(textures), "|")
    print("|---|" + "--:|" * len(textures))
    for method in methods:
        cells = []
        for turns in textures.values():
            found = np.array([baselines.estimate(p, method).angle - turn for p, turn in turns])
            kept = found[np.isfinite(found)]
            worst = f"{abs(difference(kept, kept[0])).max():.2f}°" if len(kept) > 1 else "–"
            cells.append(worst + (f" ({len(found) - len(kept)})" if len(kept) < len(found) else ""))
        print(f"| `{method}` |", " | ".join(cells), "|")


def turned(surface, turn):
    """Return the largest central square, up to 200 pixels, that no turn takes to the border."""
    height, width = surface.shape
    side = min(200, int(0.6 * min(height, width)))
    matrix = cv2.getRotationMatrix2D((width // 2, height // 2), turn, 1)
    matrix[:, 2] += side // 2 - width // 2, side // 2 - height // 2
    return cv2.warpAffine(surface.astype("f4"), matrix, (side, side), flags=cv2.INTER_CUBIC)


def spoiled(surface, background, lines, rng):
    """Return a scene, the turn of its surface, and the surface's mask."""
    turn = rng.uniform(0, 180)
    picture = turned(surface, turn)
    side = len(picture)
    y, x = np.mgrid[:side, :side] - side / 2
    mask = np.ones(picture.shape, bool)
    if background is not None:
        facing = rng.uniform(0, 2 * np.pi)
        depth, along = (
            x * np.cos(facing) + y * np.sin(facing),
            y * np.cos(facing) - x * np.sin(facing),
        )
        depth += rng.uniform(0, 15) * np.sin(along / rng.uniform(15, 50) + rng.uniform(0, 7))
        mask = depth < np.quantile(depth, rng.uniform(0.2, 0.4))
        background = np.rot90(background, rng.integers(4))[:side, :side]
        picture = np.where(mask, picture, background * (picture.mean() / background.mean()))
    for _ in range(rng.integers(1, 4) if lines else 0):
        tilt = np.radians(90 + turn + rng.uniform(-10, 10))  # the marks stand about upright
        away = abs(x * np.sin(tilt) + y * np.cos(tilt) - rng.uniform(-0.35, 0.35) * side)
        cover = np.clip(rng.uniform(1, 5) + 0.5 - away, 0, 1)
        picture += cover * (rng.choice([255, 1.5 * picture.mean(), 0.4 * picture.mean()]) - picture)
    return np.clip(picture + 0.5, 0, 255).astype(np.uint8), turn, mask


def pasted_surfaces(surfaces, backgrounds, count):
    """Score the default method against its own answer on the clean, unturned crop."""
    upright = [baselines.estimate(turned(surface, 0)).angle for surface in surfaces]
    print("\n| Scenes | Median error | Above 2° | And confident | Refused | Within 2σ |")
    print("|---|" + "--:|" * 5)
    for name, on_steel, lines, masked in [
        ("turned", False, False, False),
        ("with lines", False, True, False),
        ("over steel", True, False, False),
        ("over steel, mask given", True, False, True),
        ("over steel, with lines", True, True, False),
    ]:
        rng, results = np.random.default_rng(2027), []
        for i in range(count):
            background = backgrounds[rng.integers(len(backgrounds))] if on_steel else None
            picture, turn, mask = spoiled(surfaces[i % len(surfaces)], background, lines, rng)
            found = baselines.estimate(picture, mask=mask if masked else None)
            error = abs(difference(found.angle, upright[i % len(surfaces)] + turn))
            results.append((error, found.uncertainty, found.confidence))
        errors, sigmas, confidences = np.array([row for row in results if np.isfinite(row[0])]).T
        print(
            f"| {name} | {np.median(errors):.3f}° | {np.mean(errors > 2):.1%} "
            f"| {np.mean((errors > 2) & (confidences >= 0.5)):.1%} "
            f"| {1 - len(errors) / count:.1%} | {np.mean(errors < 2 * sigmas):.0%} |"
        )


def read_grey(folder):
    pictures = [houghkit.read_image(path) for path in sorted(folder.iterdir())]
    return [picture.mean(axis=2) if picture.ndim == 3 else picture for picture in pictures]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--quick", action="store_true", help="a few scenes")
    args = parser.parse_args()
    count = 6 if args.quick else 900
    if args.folder is None:
        surfaces = [scenes.make_scene("normal", 90, size=340, seed=seed)[0] for seed in range(6)]
        backgrounds = [scenes.make_directionless("mold", seed=seed) for seed in range(6)]
        pasted_surfaces(surfaces, backgrounds, count)
        return
    if (args.folder / "angles.csv").exists():
        known_angles(args.folder, baselines.METHODS)
    if (args.folder / "rotations.csv").exists():
        known_turns(args.folder, baselines.METHODS)
    if (args.folder / "tile").exists():
        pasted_surfaces(read_grey(args.folder / "tile"), read_grey(args.folder / "steel"), count)


if __name__ == "__main__":
    main()
