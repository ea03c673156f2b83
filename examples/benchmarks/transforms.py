"""Time the Hough transforms beside OpenCV and scikit-image, at 180 angles."""

import argparse
from functools import partial

import cv2
import numpy as np
from _timing import best_times, print_table
from skimage import transform

import houghkit
from houghkit.skimage import hough_line, hough_line_peaks

SHAPES = [(200, 200), (512, 512), (601, 1103), (2048, 2048)]


def cells(shape, times):
    ours, *peers = times.values()
    beside = (f"{1e3 * time:.2f} ms, {time / ours:.1f}×" for time in peers)
    return ["{} × {}".format(*shape), f"{1e3 * ours:.2f} ms", *beside]


def edges(shape, share):
    return (np.random.default_rng(0).random(shape) < share).astype(np.uint8)


def binary(shape, share, budget):
    image = edges(shape, share)
    calls = {
        "ours": partial(hough_line, image),
        # No line reaches this threshold, so OpenCV has nothing to sort or return.
        "cv2": partial(cv2.HoughLines, image, 1, np.pi / 180, max(shape) * 2),
        "skimage": partial(transform.hough_line, image),
    }
    return [f"{share:.0%}", *cells(shape, best_times(calls, budget))]


def peaks(shape, budget):
    image = edges(shape, 0.02)
    image[::50] = 1
    space = hough_line(image)
    theirs = np.ascontiguousarray(space[0]), *space[1:]
    calls = {
        "ours": partial(hough_line_peaks, *space),
        "skimage": partial(transform.hough_line_peaks, *theirs),
    }
    return cells(shape, best_times(calls, budget))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small picture")
    parser.add_argument("--threads", type=int, default=houghkit.get_num_threads())
    options = parser.parse_args()
    houghkit.set_num_threads(options.threads)
    cv2.setNumThreads(options.threads)
    count, budget = (1, 0) if options.quick else (None, 0.6)
    print_table(
        ["Pixels set", "Picture", "`hough_line`", "`cv2.HoughLines`", "scikit-image"],
        (binary(shape, share, budget) for share in (0.02, 0.1) for shape in SHAPES[:count]),
    )
    print()
    header = ["Picture", "`hough_line_peaks`", "scikit-image"]
    print_table(header, (peaks(shape, budget) for shape in SHAPES[:count]))


if __name__ == "__main__":
    main()
