"""How often does a wrong ply pass, and how often is a good one held up?

`--photographs FOLDER` lays real fabric and ground steel among the generated materials. It holds
plies.csv (file, angle_deg) for photographs of 640 pixels, and tile/ with upright grinding marks.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from _timing import print_table
from _trials import TRIALS, Workshop, attempt, is_right, status_of

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--photographs", type=Path, metavar="FOLDER")
parser.add_argument("--count", type=int, default=100, help="pictures a trial")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--quick", action="store_true", help="one picture a trial")
given = parser.parse_args()
shop, count = Workshop(given.seed, given.photographs), 1 if given.quick else given.count

for demand, trials in TRIALS.items():
    rows, wrong = [], []
    for name, trial in trials.items():
        found = Counter(status_of(attempt(trial, shop)) for _ in range(count))
        wrong.append(sum(n for status, n in found.items() if not is_right(demand, status)) / count)
        rows.append([name, *(found[status] for status in ("pass", "uncertain", "fail"))])
    print_table(
        [f"{demand.capitalize()}: {np.mean(wrong):.1%} wrong", "pass", "uncertain", "fail"], rows
    )
    print()
