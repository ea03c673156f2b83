"""How good is the mask with no model, and how many tubers does it show?"""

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

print("| Rig | Pictures | Refused | Mean IoU | Lowest | Tubers counted |\n|" + "---|" * 6)
for rig, pictures in rigs.items():
    overlaps, counts = [], []
    for rgb, truth in pictures:
        try:
            mask = potato.segment(rgb)
        except ValueError:
            continue
        overlaps.append(potato.score(mask, truth).iou)
        counts.append(len(potato.tubers(mask)))
    tally = ", ".join(f"{count} in {counts.count(count)}" for count in sorted(set(counts)))
    refused = len(pictures) - len(overlaps)
    mean, lowest = (np.mean(overlaps), min(overlaps)) if overlaps else (np.nan, np.nan)
    print(f"| {rig} | {len(pictures)} | {refused} | {mean:.3f} | {lowest:.3f} | {tally} |")
