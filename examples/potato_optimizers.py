"""Do weeds train the perceptron better than back-propagation? (The paper's Table 3.)"""

from _potato_pictures import options_and_pictures

import potato

options, labelled = options_and_pictures(__doc__)
variants = {"paper, Cr": {"preset": "paper", "components": "Cr"}, "default": {}}

print("| Preset | Optimiser | CDR, % | FAR, % | FRR, % | IoU, % | Training, ms |\n|" + "---|" * 7)
for name, training in variants.items():
    for row in potato.compare_optimizers(labelled, runs=1 if options.quick else 15, **training):
        scores = [f"{100 * row[s]:.2f} ± {100 * row[s + '_sd']:.2f}" for s in potato.Scores._fields]
        print(
            "|", " | ".join([name, row["optimizer"], *scores, f"{1e3 * row['seconds']:.0f}"]), "|"
        )
