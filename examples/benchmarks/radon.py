"""Time `radon` and `iradon` beside scikit-image's, and compare their values."""

import argparse
from functools import partial

import numpy as np
from _timing import best_times, print_table
from skimage import transform

import houghkit

CASES = [  # shape, dtype, circle, angles
    ((160, 160), "float64", True, 180),
    ((400, 400), "float64", True, 180),
    ((641, 641), "float32", True, 180),
    ((211, 330), "float64", False, 180),
    ((400, 400), "float32", True, 101),  # no two of these angles are a quarter turn apart
]


def compare(shape, dtype, circle, count, budget):
    array = np.random.default_rng(0).random(shape, dtype)
    if circle:
        array[np.hypot(*(np.indices(shape) - shape[0] // 2)) > shape[0] // 2] = 0
    theta = np.linspace(0, 180, count, endpoint=False)
    row, errors = ["{} × {}, {}".format(*shape, dtype), circle, count], []
    for name in "radon", "iradon":
        calls = {
            module: partial(getattr(module, name), array, theta, circle=circle)
            for module in (houghkit.skimage, transform)
        }
        ours, theirs = best_times(calls, budget).values()
        row += [f"{1e3 * ours:.1f} ms", f"{1e3 * theirs:.0f} ms, {theirs / ours:.0f}×"]
        result, array = (call() for call in calls.values())
        errors.append(np.abs(result - array).max() / np.abs(array).max())
    return [*row, f"{max(errors):.0e}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small picture")
    parser.add_argument("--threads", type=int, default=houghkit.get_num_threads())
    options = parser.parse_args()
    houghkit.set_num_threads(options.threads)
    cases, budget = (CASES[:1], 0) if options.quick else (CASES, 0.5)
    peers = ["`radon`", "scikit-image", "`iradon`", "scikit-image"]
    header = ["Picture", "`circle`", "Angles", *peers, "Difference"]
    print_table(header, (compare(*case, budget) for case in cases))


if __name__ == "__main__":
    main()
