"""Do normalisation and attention help? Tables 4 and 5 of the fibre paper.

Trains the four networks from one seed on the same batches, and scores them beside every classical
method. With --full, as in the paper, each kind of scene has networks of its own.
"""

from _experiments import PAPER_KINDS, options, print_row, scores, trained

import baselines
from fiber import networks

args = options(__doc__, steps=100)
names = networks.ANGLE_NAMES[-1:] if args.quick else networks.ANGLE_NAMES
classical = ["fft"] if args.quick else baselines.METHODS

for kind in PAPER_KINDS:
    suffix, diet = (f"-{kind}", kind) if args.full else ("", "mixed")
    files = [trained(name + suffix, model=name, scenes=diet, **args.recipe) for name in names]
    print(f"\n{args.count} generated scenes, {kind}\n")
    print_row("method", "macro-F1", "MAE", "RMSE", "unrounded MAE", "refused", heading=True)
    for name, row in zip([*classical, *names], scores(kind, args, classical, files), strict=True):
        print_row(f"`{name}`", row.f1, row.mae, row.rmse, row.fine_mae, f"{row.refused:.1%}")
