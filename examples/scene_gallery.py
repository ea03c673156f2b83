"""What do the generated scenes look like? Draws a column of each kind into scene_gallery.jpg."""

import argparse

import matplotlib.pyplot as plt

from fiber import scenes

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="one row instead of four")
rows = 1 if parser.parse_args().quick else 4

figure, axes = plt.subplots(rows, len(scenes.ALL_KINDS), figsize=(12, 1.5 * rows + 0.3))
for seed, axis in enumerate(axes.flat):
    kind = scenes.ALL_KINDS[seed % len(scenes.ALL_KINDS)]
    picture, _ = scenes.make_scene(kind, 37 * seed + 20, seed=seed, color=True)
    axis.imshow(picture)
    axis.set_axis_off()
    if seed < len(scenes.ALL_KINDS):
        axis.set_title(kind)
figure.subplots_adjust(0, 0, 1, 1 - 0.3 / figure.get_figheight(), wspace=0.02, hspace=0.02)
figure.savefig("scene_gallery.jpg", dpi=100)
