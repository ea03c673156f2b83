"""Can a small network learn to find faint, broken lines among clutter?

Two convolutions look at the picture, the deep Hough transform sums their features along every
line, and two more convolutions score each line. Only the lines' bins are given as labels: the
first convolutions learn what a line looks like from the gradients that pass through the transform.
"""

import argparse
import time

import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import nn

import houghkit
from houghkit.deep import DeepHough

SIDE = 64
N_LINES = 2
HOUGH = DeepHough(n_angles=60, rho_step=1.5, normalize=True)
GRID = HOUGH.grid((SIDE, SIDE))
Y, X = torch.meshgrid(2 * [torch.arange(SIDE) - SIDE // 2], indexing="ij")


def offsets(theta, rho, other_theta, other_rho):
    """Return how far two lines are apart in bins. θ = π is θ = 0 with ρ mirrored."""
    turns = torch.round((theta - other_theta) / torch.pi)
    along_theta = (theta - other_theta - turns * torch.pi) * GRID.n_angles / torch.pi
    return torch.hypot(along_theta, (rho - other_rho * (1 - 2 * turns.abs())) / GRID.rho_step)


def make_batch(size):
    """Return pictures of thin broken lines under bright blobs and noise, and the lines' θ and ρ."""
    theta = torch.pi * torch.rand(size, N_LINES, 1, 1)
    rho = 0.7 * SIDE * (torch.rand(size, N_LINES, 1, 1) - 0.5)
    lines = torch.exp(-((X * theta.cos() + Y * theta.sin() - rho) ** 2))
    gaps = nn.functional.interpolate(torch.rand(size, N_LINES, 8, 8), SIDE) < 0.3
    x, y = SIDE * (torch.rand(2, size, 6, 1, 1) - 0.5)
    blobs = 3 * torch.exp(-((X - x) ** 2 + (Y - y) ** 2) / 30)
    pictures = (lines * ~gaps).sum(1, keepdim=True) + blobs.sum(1, keepdim=True)
    return pictures + 0.4 * torch.randn_like(pictures), theta, rho


class AcrossTheSeam(nn.Module):
    """Pad Hough space with the first and last two angles, mirrored, for two convolutions."""

    def forward(self, votes):
        return torch.cat([votes[:, :, -2:].flip(3), votes, votes[:, :, :2].flip(3)], dim=2)


def train(steps):
    network = nn.Sequential(
        *(nn.Conv2d(1, 8, 5, padding=2, padding_mode="reflect"), nn.ReLU()),
        *(nn.Conv2d(8, 8, 3, padding=1), nn.ReLU()),
        *(HOUGH, nn.BatchNorm2d(8), AcrossTheSeam()),
        *(nn.Conv2d(8, 8, 3, padding=(0, 1)), nn.ReLU()),
        nn.Conv2d(8, 1, 3, padding=(0, 1)),
    ).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=steps)
    bins = torch.tensor(GRID.theta[:, None]).float(), torch.tensor(GRID.rho).float()
    for _ in range(steps):
        pictures, theta, rho = make_batch(8)
        labels = torch.exp(-offsets(theta, rho, *bins).square()).sum(1).flatten(1)
        scores = network(pictures).flatten(1)
        loss = nn.functional.cross_entropy(scores, labels / labels.sum(1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def detect(model, pictures):
    """Return each picture's scores and its strongest lines."""
    with torch.inference_mode():
        scores = model(pictures)[:, 0].numpy()
    options = {"threshold": 0, "max_lines": N_LINES, "min_distance": 4}
    return scores, [houghkit.find_lines(s - s.min(), GRID, **options) for s in scores]


def recall(found, theta, rho):
    """Return the share of the true lines that were found to within two bins."""
    hits = [
        offsets(t[:, 0], r[:, 0], torch.tensor(lines.theta), torch.tensor(lines.rho)).amin(1) < 2
        for lines, t, r in zip(found, theta, rho, strict=True)
    ]
    return np.mean(hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few steps only")
    quick = parser.parse_args().quick
    torch.manual_seed(0)
    start = time.perf_counter()
    network = train(5 if quick else 500)
    print(f"Trained in {time.perf_counter() - start:.0f} s")

    pictures, theta, rho = make_batch(4 if quick else 200)
    scores, found = detect(network, pictures)
    print(f"Lines found by the network:         {recall(found, theta, rho):.0%}")
    print(
        f"Lines found by the transform alone: {recall(detect(HOUGH, pictures)[1], theta, rho):.0%}"
    )

    figure, axes = plt.subplots(3, 4, figsize=(10, 8), layout="constrained")
    for i, (plain, marked, hough) in enumerate(axes.T):
        for panel in plain, marked:
            panel.imshow(pictures[i, 0], cmap="gray", vmin=-0.5, vmax=2.5)
            panel.set(xticks=[], yticks=[])
        for ends in found[i].endpoints:
            marked.plot(*ends.T, color="tab:orange", scalex=False, scaley=False)
        extent = GRID.rho[0], GRID.rho[-1], 180, 0
        hough.imshow(scores[i], vmin=np.median(scores[i]), extent=extent, aspect="auto")
        hough.set_xlabel("ρ (pixels)")
    for panel, label in zip(axes[:, 0], ["picture", "lines found", "scores: θ (°)"], strict=True):
        panel.set_ylabel(label)
    figure.savefig("line_detector.png")
    print("Wrote line_detector.png")


if __name__ == "__main__":
    main()
