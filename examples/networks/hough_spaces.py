"""What do the networks look at? Figs. 7 and 8 of the fibre paper.

Shows the final Hough space of each network, where parallel fibres are one bright column, and the
attention of the two that have one.
"""

import argparse

import matplotlib.pyplot as plt

import fiber
from fiber import networks

SCENES = (("normal", 30, 11), ("longline", 120, 21), ("background", 150, 6))

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("weights", nargs="*", help="files from fiber train; default: the shipped ones")
parser.add_argument("--quick", action="store_true", help="AttNorm-DHN alone")
args = parser.parse_args()
names = networks.ANGLE_NAMES[-1:] if args.quick else networks.ANGLE_NAMES
models = [fiber.load_network(weights=file) for file in args.weights]
models = models or [fiber.load_network(name) for name in names]

columns = 1 + len(models) + sum(model.segments for model in models)
figure, axes = plt.subplots(
    len(SCENES), columns, figsize=(1.7 * columns, 5.6), subplot_kw={"xticks": [], "yticks": []}
)
for (kind, angle, seed), row in zip(SCENES, axes, strict=True):
    picture, _ = fiber.make_scene(kind, angle, seed=seed)
    spaces, attentions = {}, {}
    for index, model in enumerate(models):
        spaces[index], attention = model.explain(picture)
        if attention is not None:
            attentions[index] = attention
    cells = iter(row)
    next(cells).imshow(picture, cmap="gray")
    row[0].set_title(f"{kind}, {angle}°", fontsize=9)
    for index, space in spaces.items():
        cell = next(cells)
        cell.imshow(space.T, aspect=space.shape[0] / space.shape[1], cmap="magma")
        cell.set_title(f"{models[index].name}: θ × ρ", fontsize=9)
    for index, attention in attentions.items():
        cell = next(cells)
        cell.imshow(attention, vmin=0, vmax=1)
        cell.set_title(f"{models[index].name}: attention", fontsize=9)
figure.subplots_adjust(0.01, 0.01, 0.99, 0.95, 0.05, 0.16)
figure.savefig("hough_spaces.png")
