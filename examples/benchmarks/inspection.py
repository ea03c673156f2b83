"""What does an inspection cost: to start, beside decoding, and on one core against two?"""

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

import fiber
import houghkit

FIBER = [sys.executable, "-c", "from fiber._commands import main; main()"]
IMPORTS = "import numba, cv2, scipy.fft"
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


def photograph(folder, quick):
    """From a camera's file to its row, beside decoding alone."""
    shape = (200, 200) if quick else (3000, 4000)
    before, after = (Path(folder, f"{name}.jpg") for name in ("before", "after"))
    below, piece = (
        fiber.make_scene("longline", a, size=shape, seed=a, color=True)[0] for a in (75, 30)
    )
    Image.fromarray(below).save(before, quality=92)
    below[: shape[0] // 2] = piece[: shape[0] // 2]
    Image.fromarray(below).save(after, quality=92)
    calls = {
        "Decoding alone": lambda: houghkit.read_image(before),
        "The angle": lambda: list(fiber.inspect(before)),
        "The verdict": lambda: list(fiber.inspect(before, target=75)),
        "The verdict, with the picture before": lambda: list(
            fiber.inspect(after, target=30, before=before)
        ),
        "The angle map": lambda: fiber.angle_map(houghkit.read_image(before)),
    }
    times = best_times(calls, 0 if quick else 4)
    print_table(
        [f"A colour JPEG of {shape[0] * shape[1] / 1e6:g} megapixels", "ms", "Ratio"],
        (
            [name, f"{1e3 * t:.0f}", f"{t / times['Decoding alone']:.1f}"]
            for name, t in times.items()
        ),
    )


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


# A child process inherits its parent's peak memory, so the large picture comes last.
TABLES = {table.__name__: table for table in (start_up, memory, cores, photograph)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=TABLES, help="print one table")
parser.add_argument("--quick", action="store_true", help="one small picture, and no processes")
arguments = parser.parse_args()
with TemporaryDirectory() as scratch:
    for name in [arguments.only] if arguments.only else TABLES:
        TABLES[name](scratch, arguments.quick)
        print()
