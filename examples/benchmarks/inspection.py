"""What does an inspection cost: to start, beside an estimate, and on one core against two?"""

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from _timing import best_times, print_table
from PIL import Image

import baselines
import fiber
import houghkit

FIBER = [sys.executable, "-c", "from fiber._commands import main; main()"]
IMPORTS = "import numba, cv2, scipy.fft"
KINDS = ("normal", "both", "wavy")
# The batch is timed inside its process, so that the start-up, which has its own table, stays out.
BATCH = """
import os, resource, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
import fiber
files = sys.argv[3:] * int(sys.argv[2])
list(fiber.inspect(files[:2], target=30))
start = time.perf_counter()
assert all(row.status != "error" for row in fiber.inspect(files, target=30))
print(len(files) / (time.perf_counter() - start), resource.getrusage(0).ru_maxrss / 1024)
"""


def pictures(folder, side, count, suffix=".png"):
    files = [Path(folder, f"{side}_{seed}{suffix}") for seed in range(count)]
    for seed, file in enumerate(files):
        picture, _ = fiber.make_scene("longline", 30, size=side, seed=seed, color=True)
        Image.fromarray(picture).save(file, quality=92)
    return files


def batch(cores, repeats, files):
    command = [sys.executable, "-c", BATCH, str(cores), str(repeats), *files]
    return [float(word) for word in subprocess.check_output(command).split()]


def start_up(folder, quick):
    if quick:
        return
    (file,) = pictures(folder, 200, 1)
    commands = {
        IMPORTS: [sys.executable, "-c", IMPORTS],
        "fiber inspect ply.png": [*FIBER, "inspect", file],
        "fiber inspect ply.png --target 30": [*FIBER, "inspect", file, "--target", "30"],
        "fiber --help": [*FIBER, "--help"],
    }
    run = partial(subprocess.run, capture_output=True, check=True)
    times = best_times({name: partial(run, command) for name, command in commands.items()}, 1)
    print_table(
        ["Command", "s", "Ratio"],
        ([f"`{name}`", f"{t:.2f}", f"{t / times[IMPORTS]:.2f}"] for name, t in times.items()),
    )


def verdict(folder, quick):
    def row(shape, threads):
        houghkit.set_num_threads(threads)
        times = []
        for seed, kind in enumerate(KINDS * (1 if quick or shape[0] > 1000 else 3), 40):
            picture, _ = fiber.make_scene(kind, 30, size=shape, seed=seed)
            calls = {
                "estimate": partial(baselines.estimate, picture),
                "verdict": partial(fiber.inspect_image, picture, target=30),
                "map": partial(fiber.angle_map, picture),
            }
            times.append(list(best_times(calls, 0 if quick else 0.08).values()))
        estimate, judged, mapped = 1000 * np.transpose(times)
        ratios = judged.sum() / estimate.sum(), (judged / estimate).max()
        cells = estimate.mean(), judged.mean(), *ratios, mapped.mean()
        return ["{} × {}".format(*shape), threads, *(f"{cell:.1f}" for cell in cells)]

    shapes = [(200, 200)] if quick else [(200, 200), (512, 512), (601, 1013), (2048, 2048)]
    header = ["Picture", "Threads", "Estimate, ms", "Verdict, ms", "Ratio", "Worst", "Map, ms"]
    print_table(header, (row(shape, threads) for shape in shapes for threads in (1, 2)))


def cores(folder, quick):
    if quick or not hasattr(os, "sched_setaffinity"):
        return
    files = pictures(folder, 2048, 3, ".jpg")
    rates = np.max([[batch(count, 8, files)[0] for count in (1, 2)] for _ in range(2)], axis=0)
    print_table(
        ["2048 × 2048 colour JPEGs", "Pictures a second", "Ratio"],
        (
            [name, f"{rate:.1f}", f"{rate / rates[0]:.2f}"]
            for name, rate in zip(["One core", "Two cores"], rates, strict=True)
        ),
    )


def memory(folder, quick):
    if quick or not hasattr(os, "sched_setaffinity"):
        return
    files = pictures(folder, 64, 10)
    print_table(
        ["Files of 64 × 64", "Peak memory, MiB"],
        ([10 * repeats, f"{batch(2, repeats, files)[1]:.0f}"] for repeats in (100, 1000)),
    )


TABLES = {table.__name__: table for table in (start_up, verdict, cores, memory)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=TABLES, help="print one table")
parser.add_argument("--quick", action="store_true", help="one small picture, and no processes")
arguments = parser.parse_args()
with TemporaryDirectory() as scratch:
    for name in [arguments.only] if arguments.only else TABLES:
        TABLES[name](scratch, arguments.quick)
        print()
