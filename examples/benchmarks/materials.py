"""On which materials does the default method hold, and is its confidence honest?

`--photographs FOLDER` adds real ones. Its angles.csv (file, angle_deg) names files in ncf/, tile/,
satin/, aitex/, pages/ and muscle/, the last with masks in muscle_masks/; woven/ needs no angles.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from _timing import print_table
from _trials import Workshop, read_grey, scaled, soft, turned

import baselines
from houghkit.angles import difference

shop = Workshop(2028)
rng = shop.rng
# For each row: the limit in degrees, and for each picture its true angles and the answers.
rows = defaultdict(list)


def note(name, limit, picture, *truths, mask=None):
    found = baselines.estimate_families(picture, max(len(truths), 1), mask=mask)
    rows[name, limit].append((truths, found))


def mat():
    angle, scatter, length = rng.uniform(0, 180), rng.uniform(5, 20), rng.uniform(30, 150)
    picture, width = np.zeros((512, 512), np.uint8), int(rng.integers(1, 4))
    turns = np.radians(rng.normal(angle, scatter, rng.integers(150, 900)))
    for turn in turns:
        middle, half = rng.uniform(0, 512, 2), length / 2 * np.array([np.cos(turn), -np.sin(turn)])
        ends = np.int32(16 * (middle + np.array([-half, half])))
        cv2.line(picture, *ends, int(rng.integers(100, 255)), width, cv2.LINE_AA, 4)
    return soft(picture, 0.8) + rng.normal(0, 5, picture.shape), np.degrees(turns.mean())


def generated(count):
    for _ in range(count):
        note("Drawn mats, scattered by 5 to 20°", 3, *mat())
        angle, shear = rng.uniform(0, 180), rng.uniform(-50, 0)
        cloth = scaled(shop.scene("woven", angle, 256, shear=shear), 2.5)
        note(
            "Generated cloth, enlarged and sheared by up to 50°",
            5,
            cloth,
            angle,
            angle + 90 + shear,
        )
        note("One line on bare mould", 0, shop.shoot(shop.lasers(shop.mould(256), angle, 1)))


def photographs(folder):
    for row in csv.DictReader((folder / "angles.csv").read_text("utf-8").splitlines()):
        path, angle = folder / row["file"], float(row["angle_deg"])
        picture, turn = read_grey(path), rng.uniform(10, 80)
        match path.parent.name:
            case "ncf":
                note("Stitched carbon", 3, picture, angle)
                note(
                    "Stitched carbon, enlarged four times",
                    3,
                    scaled(picture[160:480, 160:480], 4),
                    angle,
                )
                note(
                    "Stitched carbon, soft, with row noise",
                    3,
                    shop.shoot(shop.banded(soft(picture, 3))),
                    angle,
                )
            case "tile":
                note("Ground tiles", 3, picture, angle)
            case "satin":
                note("Satin carbon, both families", 3, picture, 0, 90)
                note(
                    "Satin carbon, turned",
                    3,
                    turned(picture, turn, int(0.7 * len(picture))),
                    turn,
                    turn + 90,
                )
            case "aitex":
                note("Fine cloth, both yarns", 3, picture, 0, 90)
                for left in range(1700, 3800, 256):
                    note(
                        "Fine cloth, squares of 256 pixels", 3, picture[:, left : left + 256], 0, 90
                    )
            case "pages":
                for turn in -1, 0, 1:
                    note(
                        "Scanned pages, and turned by ±1°", 1.5, turned(picture, turn), angle + turn
                    )
            case "muscle":
                (mask,) = folder.glob(f"muscle_masks/{path.stem}*")
                note("Ultrasound of muscle", 5, picture, angle, mask=read_grey(mask) > 0)
    for path in sorted((folder / "woven").iterdir()):
        picture = read_grey(path)
        upright = [
            family.angle + 25 for family in baselines.estimate_families(turned(picture, 0, 240))
        ]
        note("Draped carbon, against itself turned by 25°", 5, turned(picture, 25, 240), *upright)


def summary(name, limit, results):
    right = covered = sure = wrong = 0
    for truths, found in results:
        errors = np.abs(difference([[family.angle] for family in found], truths))
        right += bool((np.fmin.reduce(errors) < limit).all() if truths else found[0].reason)
        nearest = np.fmin.reduce(errors, axis=1, initial=90)
        covered += bool((nearest < 2 * np.array([family.uncertainty for family in found])).all())
        confident = np.array([family.confidence >= 0.9 for family in found])
        sure, wrong = sure + confident.sum(), wrong + (confident & (nearest > 5)).sum()
    demand = f"{limit:g}°" if limit else "No angle"
    return [name, len(results), demand, right, covered if limit else "", sure, wrong]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--photographs", type=Path, metavar="FOLDER")
parser.add_argument("--quick", action="store_true", help="one picture a row")
given = parser.parse_args()
if given.photographs:
    photographs(given.photographs)
generated(1 if given.quick else 200)
print_table(
    ["Material", "Pictures", "Within", "Right", "Within 2σ", "Answers at 0.9", "Of those, 5° off"],
    (summary(*key, results) for key, results in rows.items()),
)
