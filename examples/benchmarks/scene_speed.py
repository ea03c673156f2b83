"""How long does one generated scene take, on one core?"""

import argparse
from functools import partial

import cv2
from _timing import best_times, print_table

from fiber import scenes


def make_scenes(kind, size, count):
    for seed in range(count):
        scenes.make_scene(kind, 37.3 * seed, size=size, seed=seed)


def row(kind, counts):
    """Seeds differ in what they draw, so each time is a mean over several."""
    calls = {size: partial(make_scenes, kind, size, count) for size, count in counts.items()}
    seconds = best_times(calls, budget=0)
    return [kind, *(f"{1000 * seconds[size] / count:.1f}" for size, count in counts.items())]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="two small scenes of each kind")
counts = {200: 2} if parser.parse_args().quick else {200: 40, 640: 4}
cv2.setNumThreads(1)
print_table(
    ["kind", *(f"ms at {size} × {size}" for size in counts)],
    (row(kind, counts) for kind in scenes.ALL_KINDS),
)
