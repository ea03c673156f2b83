"""How true are angles through a calibrated camera or a board, and how soon does a watch answer?"""

import argparse
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from _timing import print_table
from PIL import Image

import fiber
from fiber.scenes import Rig

RIG = Rig()
PHONE = Rig(aim=(300, 90), distance=760, tilt=20, k1=0)
SKIN, DOUBLER = (310, -130, 640, 300), (340, -60, 600, 240)


def save(file, picture):
    Image.fromarray(picture).save(file, quality=92)
    return file


def calibrated(folder, rig):
    files = [
        save(folder / f"board{seed}.jpg", pose.photograph(board=True, seed=seed))
        for seed, pose in enumerate(rig.around())
    ]
    return fiber.calibrate(files, square=30)


def held(rng, k1):
    azimuth, roll = rng.uniform(0, 360, 2)
    distance, tilt = rng.uniform(740, 860), rng.uniform(0, 30)
    return replace(PHONE, azimuth=azimuth, roll=roll, distance=distance, tilt=tilt, k1=k1)


def accuracy(folder, quick):
    rng, camera = np.random.default_rng(18), calibrated(folder, RIG)
    regions = [(x, y, 200, 200) for x in (0, 380, 760) for y in (0, 260, 520)]

    def fixed(angle, **keywords):
        picture = RIG.photograph([(angle, None)])
        return [fiber.inspect_image(picture, target=angle, roi=r, **keywords)[0] for r in regions]

    def hand_held(angle, k1, **keywords):
        picture = held(rng, k1).photograph([(angle, SKIN)], board=True)
        file = save(folder / "held.jpg", picture)
        return list(fiber.inspect(file, target=angle, board=True, **keywords))

    ways = {
        "Fixed, k₁ = −0.2, only `--zero`": lambda a: fixed(a, zero=-RIG.roll),
        "Fixed, k₁ = −0.2, `--camera`": lambda a: fixed(a, camera=camera),
        "Hand-held, k₁ = 0, `--board`": lambda a: hand_held(a, 0),
        "Hand-held, k₁ = −0.03, `--board`": lambda a: hand_held(a, -0.03),
        "Hand-held, k₁ = −0.2, `--board`": lambda a: hand_held(a, -0.2),
        "Hand-held, k₁ = −0.2, `--board --camera`": lambda a: hand_held(a, -0.2, camera=camera),
    }
    table = []
    for name, way in ways.items():
        count = 1 if quick else 8 if name.startswith("Fixed") else 20
        rows = [row for angle in rng.uniform(0, 180, count) for row in way(angle)]
        errors = [abs(row.deviation) for row in rows if row.deviation is not None] or [np.nan]
        passed = sum(row.status == "pass" for row in rows)
        table.append([name, len(rows), passed, f"{np.median(errors):.3f}°", f"{max(errors):.3f}°"])
    print_table(["Camera", "Measured", "Passed", "Median error", "Largest"], table)


def skipped(folder, quick):
    rng, camera = np.random.default_rng(19), calibrated(folder, RIG)
    table, count = [], 1 if quick else 12
    for k1, known in (0, None), (-0.03, None), (-0.2, camera):
        caught = passed = 0
        for _ in range(count):
            below, first, second = [(0, SKIN)], held(rng, k1), held(rng, k1)
            keywords = {
                "previous": first.photograph(below, True, 1),
                "board": True,
                "camera": known,
            }
            same, laid = (second.photograph(p, True) for p in (below, [*below, (45, DOUBLER)]))
            caught += fiber.inspect_image(same, target=0, **keywords)[0].status != "pass"
            passed += fiber.inspect_image(laid, target=45, **keywords)[0].status == "pass"
        name = f"k₁ = {k1:g}, `--board{' --camera' if known else ''}`".replace("= -", "= −")
        table.append([name, count, caught, passed])
    print_table(["Hand-held", "Pairs", "Skipped ply not passed", "Doubler passed"], table)


def speed(folder, quick):
    """From a whole file's appearing in the folder to its row, with record and report written."""
    small = calibrated(folder, RIG)
    scale = 1 if quick else 4000 / 960
    lens = replace(
        small.lens,
        size=tuple(round(side * scale) for side in small.lens.size),
        focal=tuple(own * scale for own in small.lens.focal),
        center=tuple(own * scale for own in small.lens.center),
    )
    homography = np.reshape(small.homography, (3, 3)) @ np.diag([1 / scale, 1 / scale, 1])
    camera = replace(small, lens=lens, homography=tuple(homography.ravel()))
    shape = lens.size[::-1]
    ways = {
        "Straight down": (replace(PHONE, tilt=0, roll=0), {}),
        "`--camera`, k₁ = −0.2, tilted by 30°": (RIG, {"camera": camera}),
        "`--board`, tilted by 20°": (PHONE, {"board": True}),
    }
    table = []
    for place, (name, (rig, keywords)) in enumerate(ways.items()):
        rig, plies = replace(rig, shape=shape), [(0, None), (45, (290, -80, 560, 260))]
        files = []
        for count in 1, 2:
            picture = rig.photograph(plies[:count], "board" in keywords, count)
            files.append(save(folder / f"{count}.jpg", np.dstack([picture] * 3)))
        times = []
        for repeat in range(1 if quick else 3):
            (watched := folder / f"{place}-{repeat}").mkdir()
            report = watched / "report.html"
            with closing(fiber.watch(watched, layup="0/45", report=report, **keywords)) as watch:
                for file in files:
                    (watched / file.name).hardlink_to(file)
                    start = time.perf_counter(), time.process_time()
                    row = next(watch)
                    assert row.status == "pass", row.message
            times.append(np.subtract((time.perf_counter(), time.process_time()), start))
        table.append([name, *(f"{own:.2f}" for own in np.min(times, axis=0))])
    print_table(
        [f"A colour JPEG of {shape[0] * shape[1] / 1e6:.3g} megapixels", "s", "CPU s"], table
    )


TABLES = {table.__name__: table for table in (accuracy, skipped, speed)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=TABLES, help="print one table")
parser.add_argument("--quick", action="store_true", help="the accuracy, on one picture a row")
arguments = parser.parse_args()
for name in [arguments.only] if arguments.only else ["accuracy"] if arguments.quick else TABLES:
    with TemporaryDirectory() as scratch:
        TABLES[name](Path(scratch), arguments.quick)
    print()
