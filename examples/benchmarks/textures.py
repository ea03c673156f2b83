"""How far can each method's angle, uncertainty and refusal be trusted on textures?

The textures are filtered noise whose directions scatter normally about a known angle.
"""

import argparse
from functools import partial

import cv2
import numpy as np
from _timing import best_times, print_table

from baselines import METHODS, estimate
from houghkit import angles

CLASSICAL = [method for method in METHODS if method != "robust_hough"]
# The side in pixels, the fibres' spread in degrees, and the noise beside a contrast of 1.
TEXTURES = [(256, 1, 0.3), (256, 1, 3), (256, 5, 0.3), (256, 15, 0.3), (64, 3, 0.3)]
# The side, and the blur in pixels.
NOISES = [(32, 0.1), (128, 0.1), (128, 2), (128, 8), (256, 1)]


def texture(rng, side, angle, spread, noise):
    canvas = side + 64  # cropped afterwards, so that the texture does not wrap around
    fy, fx = np.meshgrid(np.fft.fftfreq(canvas), np.fft.rfftfreq(canvas), indexing="ij")
    turn = angles.difference(angles.angle_from_theta(np.arctan2(fy, fx)), angle)
    amplitude = np.exp(-((turn / spread) ** 2) / 4 - (np.hypot(fx, fy) / 0.12) ** 2 / 2)
    waves = np.fft.rfft2(rng.normal(size=(canvas, canvas))) * amplitude
    image = np.fft.irfft2(waves)[:side, :side]
    return image / image.std() + noise * rng.normal(size=image.shape)


def accuracy(rng, count, side, spread, noise):
    truth = rng.uniform(0, 180, count)
    images = [texture(rng, side, angle, spread, noise) for angle in truth]
    yield f"side {side}, spread {spread}°, noise {noise}"
    for method in CLASSICAL:
        results = [estimate(image, method) for image in images]
        errors = np.abs(angles.difference([result.angle for result in results], truth))
        covered = errors < [2 * result.uncertainty for result in results]
        found = ~np.isnan(errors)
        cell = []
        if found.any():
            cell += [f"{np.sqrt(np.mean(errors[found] ** 2)):.2f}°", f"{covered[found].mean():.0%}"]
        if not found.all():
            cell += [f"{count - found.sum()} refused"]
        yield ", ".join(cell)


def false_alarms(rng, count, side, blur):
    noises = rng.normal(size=(count, side + 64, side + 64))
    images = [cv2.GaussianBlur(noise, (0, 0), blur)[32:-32, 32:-32] for noise in noises]
    yield f"side {side}, " + (f"blurred by {blur}" if blur >= 1 else "white")
    for method in CLASSICAL:
        yield sum(not np.isnan(estimate(image, method).angle) for image in images)


def speed(rng, side, budget):
    image = texture(rng, side, 30, 1, 0.3).astype(np.float32)
    times = best_times({method: partial(estimate, image, method) for method in CLASSICAL}, budget)
    return [side, *(f"{1e3 * time:.1f} ms" for time in times.values())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two pictures a row")
    parser.add_argument("--speed", action="store_true", help="time the methods instead")
    options = parser.parse_args()
    rng, count = np.random.default_rng(2027), 2 if options.quick else 100
    names = [f"`{method}`" for method in CLASSICAL]
    if options.speed:
        print_table(["Side", *names], (speed(rng, side, 1) for side in (200, 512, 2048)))
        return
    print_table(["Texture", *names], (list(accuracy(rng, count, *case)) for case in TEXTURES))
    print()
    print_table(["Noise", *names], (list(false_alarms(rng, count, *case)) for case in NOISES))


if __name__ == "__main__":
    main()
