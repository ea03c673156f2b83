"""Which way do the fibres run at each place, and how well are they aligned?

Draws local_orientation.png: the picture, its angles as hues, and their histogram.
"""

import argparse

import matplotlib.pyplot as plt
from matplotlib.colors import hsv_to_rgb
from skimage import data

import baselines
import houghkit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture", nargs="?", help="by default scikit-image's grass")
parser.add_argument("--sigma", type=float, default=4.0, help="the window, in pixels")
parser.add_argument("--quick", action="store_true", help="a smaller figure")
options = parser.parse_args()

image = houghkit.read_image(options.picture) if options.picture else data.grass()
field = baselines.orientation_field(image, options.sigma)
histogram = field.histogram(60)
summary = f"mean {histogram.mean:.1f}°, spread {histogram.spread:.1f}°, order {histogram.order:.2f}"
print(summary)

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
left.imshow(image / image.max(), cmap="gray")
left.set_title("Picture")
middle.imshow(field.overlay(image))
middle.set_title("Hue is angle, saturation coherence")
hues = [hsv_to_rgb([angle / 180, 1, 0.9]) for angle in histogram.angles]
right.bar(histogram.angles, histogram.weights, width=3, color=hues)
right.set(title=summary, xlabel="angle, degrees", ylabel="weight")
figure.savefig("local_orientation.png", dpi=50 if options.quick else 120)
