"""With no model, how many pictures come out right, flagged, or wrong without a word?"""

import numpy as np
from _potato_pictures import options_and_pictures

import potato

options, labelled = options_and_pictures(__doc__)
rigs = {options.folder: labelled}
if options.folder is None:
    skins = ("tan", "yellow", "russet", "red", "purple")
    rigs = {
        belt: [
            potato.make_scene(belt, 10, skins=skins, touching=True, clutter=True, seed=100 + seed)
            for seed in range(1 if options.quick else 25)
        ]
        for belt in ("blue", "green", "white", "black")
    }

print("| Rig | Right | Flagged | Wrong | Mean IoU | Lowest |\n|" + "---|" * 6)
for rig, pictures in rigs.items():
    results = [potato.assess(rgb, truth) for rgb, truth in pictures]
    outcomes = [result.outcome for result in results]
    tally = " | ".join(str(outcomes.count(name)) for name in ("right", "flagged", "wrong"))
    overlaps = [result.scores.iou for result in results]
    print(f"| {rig} | {tally} | {np.mean(overlaps):.3f} | {min(overlaps):.3f} |")
