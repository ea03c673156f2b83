"""What do hole filling, opening and closing add to the perceptron? (The paper's Fig. 3.)"""

from _potato_pictures import options_and_pictures
from matplotlib.figure import Figure

import potato

TITLES = ("(a) input", "(b) classified", "(c) after morphology", "(d) output")

_, labelled = options_and_pictures(__doc__)
model = potato.train(*zip(*labelled[::2], strict=True), preset="paper")
shown = labelled[1::2][:3] or labelled

figure = Figure(figsize=(11, 2.3 * len(shown)), layout="constrained")
for row, (rgb, _) in zip(figure.subplots(len(shown), 4, squeeze=False), shown, strict=True):
    mask = potato.segment(rgb, model)
    stages = (rgb, potato.classify(rgb, model), mask, rgb * mask[..., None])
    for axes, stage, title in zip(row, stages, TITLES, strict=True):
        axes.imshow(stage, cmap="gray")
        axes.set(title=title, xticks=[], yticks=[])
figure.savefig("potato_stages.png")
print(f"Wrote potato_stages.png; the model looks at {model.components[0]}.")
