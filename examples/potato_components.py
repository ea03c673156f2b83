"""Which colour component varies least over potato skin? (The paper's Table 1.)"""

import numpy as np
from _potato_pictures import options_and_pictures

import potato

_, labelled = options_and_pictures(__doc__)
random = np.random.default_rng(0)
skins = [rgb[mask] for rgb, mask in labelled if mask.any()]
pixels = np.concatenate([random.choice(skin, 10_000 // len(skins) + 1) for skin in skins])
spreads = potato.spreads(pixels)

print("|", " | ".join(spreads), "|\n|" + "---|" * len(spreads))
print("|", " | ".join(f"{spread:.1f}" for spread in spreads.values()), "|")
print("\nLeast spread:", min(spreads, key=spreads.get))
