"""How true are the histogram's spread and its families, from sparse fibres to a dense mat?"""

import argparse

import numpy as np
from _drawn_fibres import lines, moments
from _timing import print_table

from baselines import orientation_field
from houghkit import angles

COVERS = [0.03, 0.1, 0.3, 0.6, 1.0]
SPREADS = [0, 10, 25]
WEIGHTS = ["fibers", "coherence"]


def spreads(rng, cover, count):
    """Mean spread of parallel fibres, and of the others as a share of the drawn spread."""
    found = np.empty((count, len(SPREADS), len(WEIGHTS)))
    for trial, case in np.ndindex(found.shape[:2]):
        picture, [drawn] = lines(rng, [(rng.uniform(0, 180), SPREADS[case], 1)], cover)
        field, truth = orientation_field(picture), moments(*drawn)[1] if SPREADS[case] else 1
        found[trial, case] = [field.histogram(weight=w).spread / truth for w in WEIGHTS]
    for spread, (ours, plain) in zip(SPREADS, found.mean(axis=0), strict=True):
        yield f"{ours:.0%} ({plain:.0%})" if spread else f"{ours:.1f}° ({plain:.1f}°)"


def families(rng, cover, count):
    """The largest errors of angle and share, for two families 45° to 90° apart."""
    errors = []
    for _ in range(count):
        first = rng.uniform(0, 180)
        picture, drawn = lines(
            rng, [(first, 5, 0.65), (first + rng.uniform(45, 90), 5, 0.35)], cover, side=768
        )
        peaks = orientation_field(picture).histogram().peaks(2)
        for degrees, lengths in drawn:
            angle, share = (
                moments(degrees, lengths)[0],
                lengths.sum() / sum(d[1].sum() for d in drawn),
            )
            peak = min(peaks, key=lambda peak: abs(angles.difference(peak.angle, angle)))
            errors.append([angles.difference(peak.angle, angle), peak.share - share])
    angle, share = np.abs(errors).max(axis=0)
    return f"{angle:.1f}°", f"{share:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one picture a cell, in one row")
    covers, count = ([0.3], 1) if parser.parse_args().quick else (COVERS, 10)
    rng = np.random.default_rng(2027)
    print_table(
        ["Cover", "Parallel", "Spread of 10°", "Spread of 25°", "Families' angle", "Their share"],
        ([f"{c:.0%}", *spreads(rng, c, count), *families(rng, c, count)] for c in covers),
    )


if __name__ == "__main__":
    main()
