"""Can a network that never saw a mask find the ply? Table 6 and Fig. 9 of the fibre paper.

Scores the attention of the shipped AttNorm-DHN beside the shipped U-Net, which learnt from masks.
With --full both are first trained as in the paper.
"""

import matplotlib.pyplot as plt
from _experiments import options, print_row, scores, trained

import fiber

NAMES = ("attnorm_dhn", "unet")

args = options(__doc__)
if args.full:
    files = [trained(f"{n}-background", model=n, scenes="background", **args.recipe) for n in NAMES]
    rows = scores("background", args, weights=files)
    models = [fiber.load_network(weights=file) for file in files]
else:
    rows = scores("background", args, NAMES)
    models = [fiber.load_network(name) for name in NAMES]

print_row("network", "IoU", "pixel accuracy", heading=True)
for name, row in zip(NAMES, rows, strict=True):
    print_row(f"`{name}`", row.iou, row.accuracy)

figure, axes = plt.subplots(4, 6, figsize=(9, 6.2), subplot_kw={"xticks": [], "yticks": []})
for seed, column in enumerate(axes.T):
    picture, truth = fiber.make_scene("background", 20 + 27 * seed, seed=seed)
    panels = [picture, truth, *(model.segment(picture) for model in models)]
    for cell, panel in zip(column, panels, strict=True):
        cell.imshow(panel, cmap="gray")
for cell, title in zip(axes[:, 0], ("generated scene", "truth", *NAMES), strict=True):
    cell.set_ylabel(title)
figure.subplots_adjust(0.03, 0.01, 0.99, 0.99, 0.04, 0.04)
figure.savefig("weak_segmentation.png")
