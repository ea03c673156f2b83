"""How long does the default method take beside Canny and OpenCV's Hough, and in what memory?"""

import argparse
import tracemalloc

import cv2
import numpy as np
from _timing import best_times, print_table

import baselines
import fiber
import houghkit


def canny_threshold(picture):
    """Find the threshold at which Canny keeps a tenth of the pixels."""
    low, high = 0.0, 1500.0
    for _ in range(12):
        middle = (low + high) / 2
        too_many = np.mean(cv2.Canny(picture, middle / 2, middle) > 0) > 0.1
        low, high = (middle, high) if too_many else (low, middle)
    return high


def race(kind, shape, stitched, budget):
    """Return the row of one generated scene, on all cores and on one."""
    picture, _ = fiber.make_scene(kind, 33.3, size=shape, seed=3, stitched=stitched)
    threshold = canny_threshold(picture)

    def peer():
        edges = cv2.Canny(picture, threshold / 2, threshold)
        return cv2.HoughLines(edges, 1, np.pi / 180, min(shape) // 2)

    row = [f"{shape[0]} × {shape[1]}", kind + ", stitched" * stitched]
    cores = houghkit.get_num_threads()
    for threads in 1, cores:
        houghkit.set_num_threads(threads)
        cv2.setNumThreads(threads)
        times = best_times({"ours": lambda: baselines.estimate(picture), "peer": peer}, budget)
        ours, theirs = 1e3 * times["ours"], 1e3 * times["peer"]
        row[2:2] = [f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"]
    return row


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
    shapes = [(200, 200)] if quick else [(200, 200), (512, 512), (1080, 1920), (2048, 2048)]
    scenes = [("longline", False), ("both", False), ("normal", True)]
    print_table(
        ["Pixels", "Scene", "Ours, ms", "OpenCV, ms", "Ratio", "One core: ours", "OpenCV", "Ratio"],
        (
            race(kind, shape, stitched, 0 if quick else 0.8)
            for shape in shapes
            for kind, stitched in scenes
        ),
    )
    print()
    sizes = [(500, 500)] if quick else [(1000, 1000), (2500, 4000), (6000, 8500)]
    print_table(["Megapixels", "Bytes a pixel", "With a mask"], (memory(*size) for size in sizes))


if __name__ == "__main__":
    main()
