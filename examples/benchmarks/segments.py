"""How right and how fast are the segments, beside OpenCV's and scikit-image's?"""

import argparse
from functools import partial

import cv2
import numpy as np
from _drawn_segments import drawn, f1
from _timing import best_times, print_table
from skimage import data, transform

import houghkit
from houghkit.skimage import probabilistic_hough_line

VOTES, LENGTH, GAP = 20, 30, 4
FIRST_SEED = 1000  # the search was tuned on lower ones
DRAWINGS = {
    "A tenth missing, 1 % noise": {},
    "The same, 30 on 480 × 640": {"shape": (480, 640), "count": 30},
    "Whole, no noise": {"missing": 0, "noise": 0},
    "A tenth missing, 5 % noise": {"noise": 0.05},
    "A tenth missing, 1 % noise, 3 pixels wide": {"thickness": 2},
}
PICTURES = [("astronaut", 1), ("gravel", 1), ("immunohistochemistry", 1), ("coffee", 2), ("cat", 5)]


def with_opencv(edges):
    found = cv2.HoughLinesP(edges, 1, np.pi / 180, VOTES, minLineLength=LENGTH, maxLineGap=GAP)
    return [] if found is None else found


METHODS = {
    "`find_segments`": lambda e: (
        houghkit.find_segments(e, min_length=LENGTH, max_gap=GAP).endpoints
    ),
    "Our `probabilistic_hough_line`": lambda e: probabilistic_hough_line(e, VOTES, LENGTH, GAP),
    "`cv2.HoughLinesP`": with_opencv,
    "scikit-image": lambda e: transform.probabilistic_hough_line(e, VOTES, LENGTH, GAP, rng=0),
}


def scores(name, count):
    maps = [drawn(FIRST_SEED + i, **DRAWINGS[name]) for i in range(count)]
    return [name, *(f"{f1((find(e), t) for e, t in maps):.2f}" for find in METHODS.values())]


def speeds(name, scale, budget):
    picture = cv2.resize(getattr(data, name)(), None, fx=scale, fy=scale)
    edges = cv2.Canny(picture, 50 / scale, 150 / scale)
    times = list(best_times({k: partial(f, edges) for k, f in METHODS.items()}, budget).values())
    return [
        "`{}`, {} × {}".format(name, *edges.shape),
        f"{np.mean(edges > 0):.0%}",
        *(f"{1e3 * time:.1f} ms" for time in times[:2]),
        *(f"{1e3 * time:.1f} ms, {time / max(times[:2]):.1f}×" for time in times[2:]),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one picture of each kind")
    quick = parser.parse_args().quick
    print_table(["F1", *METHODS], (scores(name, 1 if quick else 100) for name in DRAWINGS))
    print()
    rows = (speeds(*picture, 0 if quick else 1) for picture in PICTURES[: 1 if quick else None])
    print_table(["Picture", "Edge pixels", *METHODS], rows)


if __name__ == "__main__":
    main()
