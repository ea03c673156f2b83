"""How long do the default method and a verdict take beside OpenCV, and in what memory?"""

import argparse
import tracemalloc
from functools import partial

import cv2
import numpy as np
from _timing import best_times, print_table

import baselines
import fiber


def canny_threshold(picture):
    """Find the threshold at which Canny keeps a tenth of the pixels."""
    low, high = 0.0, 1500.0
    for _ in range(12):
        middle = (low + high) / 2
        too_many = np.mean(cv2.Canny(picture, middle / 2, middle) > 0) > 0.1
        low, high = (middle, high) if too_many else (low, middle)
    return high


def race(kind, shape, stitched, budget):
    """Return the row of one kind of scene: the medians over a few, on all cores."""
    times = []
    for seed in range(3, 8 if budget else 4):
        picture, _ = fiber.make_scene(kind, 33.3, size=shape, seed=seed, stitched=stitched)
        threshold = canny_threshold(picture)
        target = (33.3, 123.3) if kind == "woven" else 33.3
        calls = {
            "estimate": partial(baselines.estimate, picture),
            "verdict": partial(fiber.inspect_image, picture, target=target, tolerance=25),
            "peer": partial(canny_and_hough, picture, threshold),
        }
        times.append(list(best_times(calls, budget).values()))
    estimate, verdict, peer = 1e3 * np.transpose(times)
    row = [f"{shape[0]} × {shape[1]}", kind + ", stitched" * stitched, f"{np.median(peer):.1f}"]
    for ours in estimate, verdict:
        row += [
            f"{np.median(ours):.1f}",
            f"{np.median(peer / ours):.1f}×",
            f"{min(peer / ours):.1f}×",
        ]
    return row


def canny_and_hough(picture, threshold):
    edges = cv2.Canny(picture, threshold / 2, threshold)
    return cv2.HoughLines(edges, 1, np.pi / 180, min(picture.shape) // 2)


def memory(height, width):
    """Return the row of the peak memory for a colour picture, tiled from a scene."""
    scene, _ = fiber.make_scene("longline", 33.3, size=500, seed=3, color=True)
    picture = np.tile(scene, (height // 500, width // 500, 1))
    peaks = []
    for mask in None, np.tri(height, width, width // 2, dtype=bool):
        baselines.estimate(scene, mask=mask if mask is None else np.tri(500, dtype=bool))
        tracemalloc.start()
        baselines.estimate(picture, mask=mask)
        peaks.append(f"{tracemalloc.get_traced_memory()[1] / (height * width):.1f}")
        tracemalloc.stop()
    return [f"{height * width / 1e6:g}", *peaks]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small picture, timed once")
    quick = parser.parse_args().quick
    shapes = [(200, 200)] if quick else [(200, 200), (512, 512), (2048, 2048)]
    scenes = [("longline", False), ("both", False), ("normal", True), ("woven", False)]
    print_table(
        [
            "Pixels",
            "Scene",
            "OpenCV, ms",
            "`estimate`, ms",
            "Ratio",
            "Worst",
            "Verdict, ms",
            "Ratio",
            "Worst",
        ],
        (
            race(kind, shape, stitched, 0 if quick else 0.2)
            for shape in shapes
            for kind, stitched in scenes
        ),
    )
    print()
    sizes = [(500, 500)] if quick else [(1000, 1000), (2500, 4000), (6000, 8500)]
    print_table(["Megapixels", "Bytes a pixel", "With a mask"], (memory(*size) for size in sizes))


if __name__ == "__main__":
    main()
