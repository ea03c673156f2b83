"""How do the fibre angle, θ and ρ describe one line? Draws conventions.png."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Arc

from houghkit import angles

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="changes nothing")
parser.parse_args()

ANGLE, RHO = 30, 30
theta = angles.theta_from_angle(ANGLE)
foot = RHO * np.array([np.cos(theta), np.sin(theta)])
along = np.array([np.sin(theta), -np.cos(theta)])
start = foot - 45 * along

figure, axes = plt.subplots(figsize=(5, 3.8), layout="constrained")
axes.set(xlim=(-75, 75), ylim=(56, -56), aspect="equal", xticks=[], yticks=[])
for tip, label, colour in [((55, 0), "x", "k"), ((0, 18), "y", "k"), (foot, "", "C0")]:
    axes.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": colour, "shrinkA": 0})
    axes.text(tip[0] - 5, tip[1] - 2, label)
axes.text(-3, -3, "pixel (H // 2, W // 2)", ha="center")
axes.text(14, 19, "ρ", color="C0")
axes.add_patch(Arc((0, 0), 22, 22, theta2=np.degrees(theta), color="C0"))
axes.text(12, 9, f"θ = {np.degrees(theta):.0f}°", color="C0")
axes.axline(foot, foot + along, color="C3", linewidth=2)
axes.plot([start[0], start[0] + 35], [start[1]] * 2, "C3:")
axes.add_patch(Arc(start, 44, 44, theta1=-ANGLE, color="C3"))
axes.text(start[0] + 25, start[1] - 4, f"fibre angle = 90° − θ = {ANGLE}°", color="C3")
figure.savefig("conventions.png", dpi=90)
