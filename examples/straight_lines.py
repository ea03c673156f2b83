"""Where are the straight lines in a photograph?

Each edge pixel votes for every line through it, so a straight edge shows as a peak in the votes.
Draws straight_lines.png: the edges, their votes with the peaks marked, and the lines found.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, feature

import houghkit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture", nargs="?", help="by default scikit-image's brick wall")
parser.add_argument("--quick", action="store_true", help="a smaller figure")
options = parser.parse_args()

image = houghkit.read_image(options.picture) if options.picture else data.brick()
grey = np.atleast_3d(image).mean(axis=2)
edges = feature.canny(grey, sigma=2, low_threshold=0.7, high_threshold=0.85, use_quantiles=True)
grid = houghkit.Grid(edges.shape, n_angles=360)
votes = houghkit.hough(edges, grid)
lines = houghkit.find_lines(votes, grid, min_distance=20, max_lines=12)

for line in lines:
    print(f"{line.votes:5.0f} votes at {line.angle:5.1f}°, {line.rho:+4.0f} pixels from the centre")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
left.imshow(edges, cmap="gray_r")
left.set_title("Edges")
middle.pcolormesh(np.degrees(grid.theta), grid.rho, votes.T, cmap="gray_r")
middle.plot(np.degrees(lines.theta), lines.rho, "ro", fillstyle="none", clip_on=False)
middle.set(title="Votes", xlabel="θ, degrees", ylabel="ρ, pixels")
right.imshow(grey, cmap="gray")
right.plot(*lines.endpoints.T, color="red")
right.set_title("Lines")
figure.savefig("straight_lines.png", dpi=50 if options.quick else 120)
