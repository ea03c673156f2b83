"""Time `orientation_field` beside other structure tensors, each taken as far as the angle."""

import argparse
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import cv2
import numpy as np
from _timing import best_times, print_table

import houghkit
from baselines import orientation_field

SIGMA = 4.0
SHAPES = [(200, 200), (512, 512), (601, 1103), (2048, 2048)]


def with_skimage(image):
    from skimage.feature import structure_tensor

    rr, rc, cc = structure_tensor(image, SIGMA, order="rc")
    return 0.5 * np.arctan2(2 * rc, rr - cc)


def with_diplib(image):
    import diplib

    tensor = diplib.StructureTensor(image, tensorSigmas=[SIGMA])
    return diplib.StructureTensorAnalysis(tensor, ["orientation"])


def with_orientationpy(image):
    import orientationpy

    gradients = orientationpy.computeGradient(image, mode="finite_difference")
    return orientationpy.computeOrientation(orientationpy.computeStructureTensor(gradients, SIGMA))


def with_structure_tensor(image):
    from structure_tensor import structure_tensor_2d

    xx, yy, xy = structure_tensor_2d(image, 1.0, SIGMA)
    return 0.5 * np.arctan2(2 * xy, xx - yy)


PEERS = {
    "skimage": with_skimage,
    "diplib": with_diplib,
    "orientationpy": with_orientationpy,
    "structure_tensor": with_structure_tensor,
}


def compare(shape, peers, budget):
    noise = np.random.default_rng(0).random(shape, np.float32)
    image = cv2.GaussianBlur(noise, (0, 0), sigmaX=6, sigmaY=1)
    calls = {name: partial(PEERS[name], image) for name in peers}
    times = best_times({"ours": partial(orientation_field, image, SIGMA), **calls}, budget)
    ratio = min(times[name] for name in peers) / times["ours"]
    return ["{} × {}".format(*shape), *(f"{1e3 * t:.2f}" for t in times.values()), f"{ratio:.1f}×"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small picture and one peer")
    parser.add_argument("--threads", type=int, default=houghkit.get_num_threads())
    options = parser.parse_args()
    peers = ["skimage"] if options.quick else [name for name in PEERS if find_spec(name)]
    houghkit.set_num_threads(options.threads)
    if "diplib" in peers:
        import_module("diplib").SetNumberOfThreads(options.threads)
    shapes, budget = (SHAPES[:1], 0) if options.quick else (SHAPES, 1.5)
    print_table(
        ["Picture", *(f"{name}, ms" for name in ["ours", *peers]), "Beside the fastest"],
        (compare(shape, peers, budget) for shape in shapes),
    )


if __name__ == "__main__":
    main()
