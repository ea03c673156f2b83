"""How fine must the Hough layer's distance bins be? Fig. 6 of the fibre paper.

Trains AttNorm-DHN on the normal scenes at each Δρ, from one seed on the same batches.
"""

import math

import matplotlib.pyplot as plt
from _experiments import options, print_row, scores, trained

args = options(__doc__, steps=100)
steps = [4.0] if args.quick else [1.0, math.sqrt(2), 2.0, 4.0, 8.0, 16.0]
files = [
    trained(f"rho-{step:.2f}", rho_step=step, scenes="normal", **args.recipe) for step in steps
]
rows = scores("normal", args, weights=files)

print_row("Δρ", "macro-F1", "MAE", "RMSE", "unrounded MAE", "refused", heading=True)
for step, row in zip(steps, rows, strict=True):
    print_row(f"{step:.3g}", row.f1, row.mae, row.rmse, row.fine_mae, f"{row.refused:.1%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
left.plot(steps, [row.f1 for row in rows], "o-")
left.set(xlabel="Δρ (feature pixels)", ylabel="macro-F1")
for field, label in ("rmse", "RMSE"), ("mae", "MAE"), ("fine_mae", "unrounded MAE"):
    right.plot(steps, [getattr(row, field) for row in rows], "o-", label=label)
right.set(xlabel="Δρ (feature pixels)", ylabel="degrees")
right.legend()
figure.savefig("rho_sweep.png")
