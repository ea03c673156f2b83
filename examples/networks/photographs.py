"""Do networks trained on generated scenes carry over to photographs?

Measures the pictures of a labelled folder with each shipped network. Without a folder it
generates a few stitched plies, larger than those the networks learnt from.
"""

import argparse

import numpy as np
from _experiments import print_row

import fiber
from fiber import networks, scenes
from houghkit.angles import difference

TOLERANCE = 3.0

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="pictures with a labels.csv, or that table")
parser.add_argument("--quick", action="store_true", help="AttNorm-DHN alone")
args = parser.parse_args()

if args.folder:
    samples = scenes.read_dataset(args.folder)
    truth, pictures = [s.angle for s in samples], [s.read()[0] for s in samples]
else:
    truth = [12.3, 77.7, 141.5]
    pictures = [fiber.make_scene("normal", a, size=400, stitched=True)[0] for a in truth]

print_row("network", f"within {TOLERANCE:g}°", "refused", "median error", heading=True)
for name in networks.ANGLE_NAMES[-1:] if args.quick else networks.ANGLE_NAMES:
    found = [result.angle for result in fiber.load_network(name).estimate_many(pictures)]
    errors = np.abs(difference(found, truth))
    right = f"{np.sum(errors <= TOLERANCE)} of {len(errors)}"
    print_row(f"`{name}`", right, np.isnan(errors).sum(), f"{np.nanmedian(errors):.2f}°")
